//! How a defect shows: as a finding, where the real driver would crash, hang or go wrong.

use cladding_core::Error;
use cladding_core::backend::Site;

use crate::{Finding, Kind, Reporter};

/// Raises the findings of one defect.
#[derive(Clone)]
pub(super) struct Alarm {
    pub(super) id: &'static str,
    pub(super) reporter: Reporter,
}

impl Alarm {
    /// Raises a finding that fails the next blocking call, and lets this one go on.
    pub(super) fn report(&self, kind: Kind, symptom: &str, site: Site) {
        self.reporter.report(&self.finding(kind, symptom, Some(site)));
    }

    /// The error for a call that would crash. An interceptor does not know the site.
    pub(super) fn crash(&self, symptom: &str, site: impl Into<Option<Site>>) -> Error {
        self.reporter.fail(self.finding(Kind::DriverCrash, symptom, site.into()))
    }

    /// The error for a call that would hang.
    pub(super) fn hang(&self, symptom: &str, site: Site) -> Error {
        self.reporter.fail(self.finding(Kind::DriverHang, symptom, Some(site)))
    }

    fn finding(&self, kind: Kind, symptom: &str, site: Option<Site>) -> Finding {
        let cure = format!("keep the layer of the rule `{}` in the stack", self.id);
        let finding = Finding::new(kind, symptom).with_cure(cure);
        match site {
            Some(site) => finding.at("the call", site),
            None => finding,
        }
    }
}
