//! What a launch checks, and in which order it runs.

use super::FindingKind;

/// How to run a launch. The default checks everything.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// The steps that one work-item may take, a step being about one simple operation. In a
    /// kernel with barriers a work-group shares them. The default stops an endless loop in about
    /// a second.
    pub step_budget: u64,
    /// The steps that a whole launch may take. The default is worth a few minutes.
    pub launch_step_budget: u64,
    /// The order of the work-groups.
    pub group_order: GroupOrder,
    /// Whether work-items that write one same value to one place are a race.
    pub same_value_races: bool,
    /// The findings to leave out.
    pub allowed: Vec<Allowance>,
    /// The bytes that one launch may print. Past them, `printf` prints nothing and returns -1.
    pub printf_bytes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            step_budget: 3_000_000_000,
            launch_step_budget: 1 << 40,
            group_order: GroupOrder::Ascending,
            same_value_races: false,
            allowed: Vec::new(),
            printf_bytes: 16 << 20,
        }
    }
}

/// The order in which work-groups run. They are numbered with the first dimension fastest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum GroupOrder {
    /// By number.
    #[default]
    Ascending,
    /// Shuffled, in the same way for the same seed on any machine. Past 4,096 groups, runs of
    /// neighbours are shuffled.
    Seeded(u64),
    /// In this order, which must name every group once.
    Explicit(Vec<usize>),
}

/// Leave to commit one kind of fault.
///
/// The kernel goes on as it might on a GPU, touching no other allocation. One past its step budget
/// stops and is reported whatever is allowed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allowance {
    /// The kind.
    pub kind: FindingKind,
    /// Only in the kernel of this name.
    pub kernel: Option<String>,
    /// Only in memory with this label, or with this name in the source. For an undefined value
    /// that is where it came from, or where it is stored.
    pub buffer: Option<String>,
}
