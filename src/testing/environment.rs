//! What whoever runs the tests asks for: one case, more seeds, or a share of them.

use cladding_core::{Result, error};

use super::Case;
use crate::startup::Variables;

pub(super) struct Environment {
    pub(super) replay: Option<Case>,
    pub(super) seeds: Option<u64>,
    /// This machine's number, from 0, and the number of machines.
    shard: (u64, u64),
}

impl Environment {
    pub(super) fn read(variables: &Variables) -> Result<Self> {
        let seeds = |text: &str| {
            let count = text.trim().parse();
            count.map_err(|_| error!(INVALID_VALUE, "{text:?} is not a number of seeds"))
        };
        Ok(Self {
            replay: variables.with_seed(str::parse)?,
            seeds: variables.with_seed_count(seeds)?,
            shard: variables.with_shard(shard)?.unwrap_or((0, 1)),
        })
    }

    /// This machine's share of some cases.
    pub(super) fn share<T>(&self, cases: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        let (own, machines) = self.shard;
        let numbered = (0_u64..).zip(cases);
        numbered.filter_map(move |(number, case)| (number % machines == own).then_some(case))
    }
}

fn shard(text: &str) -> Result<(u64, u64)> {
    let numbers = text.trim().split_once('/');
    let numbers = numbers.and_then(|(own, all)| own.parse().ok().zip(all.parse().ok()));
    match numbers {
        Some((own @ 1.., all)) if own <= all => Ok((own - 1, all)),
        _ => Err(error!(INVALID_VALUE, "{text:?} is no share").with_cure("write 1/4 to 4/4, say")),
    }
}
