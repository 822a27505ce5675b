//! What whoever runs the tests asks for: one case, more seeds, or a share of them.

use cladding_core::{Result, error};
use cladding_policies::faults::Fault;

use super::Case;
use crate::startup::Variables;

pub(super) struct Environment {
    pub(super) replay: Option<Case>,
    seeds: Option<u64>,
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

    /// This machine's share of the seeds, of which the test asks for `count`.
    pub(super) fn own_seeds(&self, count: u64) -> impl Iterator<Item = u64> {
        (1..=self.seeds.unwrap_or(count)).filter(|seed| self.owns(seed - 1))
    }

    /// This machine's share of a sweep. It goes by each fault's text and not by its position, since
    /// a test with threads makes a few calls more on one machine than on another.
    pub(super) fn own_faults(&self, faults: Vec<Fault>) -> impl Iterator<Item = Fault> {
        faults.into_iter().filter(|fault| self.owns(fault.to_string().bytes().map(u64::from).sum()))
    }

    fn owns(&self, number: u64) -> bool {
        let (own, machines) = self.shard;
        number % machines == own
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
