//! Allowances: leave to commit one kind of fault.

use cladding_opencl_c::run;

use crate::{Finding, Involved, Kind};

/// Leave to commit one kind of fault: anywhere, or only in one kernel or buffer.
///
/// ```
/// use cladding_mock::{Allowance, Kind, Mock};
///
/// let benign = Allowance::new(Kind::DataRace).in_kernel("relax").on_buffer("distances");
/// let mock = Mock::builder().allow(benign).allow(Kind::Leak).build();
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allowance {
    kind: Kind,
    kernel: Option<String>,
    buffer: Option<String>,
}

impl Allowance {
    /// Allows this kind anywhere.
    pub fn new(kind: Kind) -> Self {
        Self { kind, kernel: None, buffer: None }
    }

    /// Only where the kernel of this name is involved.
    #[must_use]
    pub fn in_kernel(mut self, name: impl Into<String>) -> Self {
        self.kernel = Some(name.into());
        self
    }

    /// Only in memory with this label or, inside a kernel, with this name in the source.
    #[must_use]
    pub fn on_buffer(mut self, label: impl Into<String>) -> Self {
        self.buffer = Some(label.into());
        self
    }

    /// The executor judges faults inside kernels, by [`for_executor`](Self::for_executor).
    pub(crate) fn covers(&self, finding: &Finding) -> bool {
        let launches = |name: &str| {
            let is_it = |call: &Involved| call.kernel.as_deref() == Some(name);
            finding.calls.iter().any(is_it)
        };
        let concerns = |name: &str| finding.labels.iter().any(|label| **label == *name);
        self.kind == finding.kind
            && finding.in_kernel.is_none()
            && self.kernel.as_deref().is_none_or(launches)
            && self.buffer.as_deref().is_none_or(concerns)
    }

    pub(crate) fn for_executor(&self) -> Option<run::Allowance> {
        Some(run::Allowance {
            kind: self.kind.in_kernel()?,
            kernel: self.kernel.clone(),
            buffer: self.buffer.clone(),
        })
    }
}

impl From<Kind> for Allowance {
    fn from(kind: Kind) -> Self {
        Self::new(kind)
    }
}
