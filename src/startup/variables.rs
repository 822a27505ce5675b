//! The environment variables of start-up: the one place that reads them and says what they do.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use cladding_core::{Error, Policy, Result, Stack, ensure, error};
use cladding_policies::{Rules, layers};

const BUILD_OPTIONS: &str = "CLADDING_BUILD_OPTIONS";
const CACHE_DIR: &str = "CLADDING_CACHE_DIR";
const DEVICE: &str = "CLADDING_DEVICE";
const DRIVER: &str = "CLADDING_DRIVER";
const LAYERS: &str = "CLADDING_LAYERS";
const SEED: &str = "CLADDING_SEED";
const SEEDS: &str = "CLADDING_SEEDS";
const SHARD: &str = "CLADDING_SHARD";
const TIME_LIMIT: &str = "CLADDING_TIME_LIMIT";
const TRACE_FILE: &str = "CLADDING_TRACE_FILE";

/// The variables that are set. An empty one counts as unset.
#[derive(Clone, Debug)]
pub(crate) struct Variables {
    values: BTreeMap<&'static str, OsString>,
    /// Whether they come from whoever runs the program, who could load any library into it anyway.
    is_trusted: bool,
}

impl Variables {
    pub(super) fn read(lookup: impl Fn(&str) -> Option<OsString>) -> Self {
        let names = [
            BUILD_OPTIONS,
            CACHE_DIR,
            DEVICE,
            DRIVER,
            LAYERS,
            SEED,
            SEEDS,
            SHARD,
            TIME_LIMIT,
            TRACE_FILE,
        ];
        let set = names.into_iter().filter_map(|name| Some((name, lookup(name)?)));
        Self { values: set.filter(|(_, value)| !value.is_empty()).collect(), is_trusted: true }
    }

    pub(super) fn untrusted(self) -> Self {
        Self { is_trusted: false, ..self }
    }

    pub(super) fn names_a_driver(&self) -> bool {
        self.values.contains_key(DRIVER)
    }

    pub(super) fn with_driver<T>(
        &self,
        load: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<Option<T>> {
        let load = |path| {
            ensure!(
                self.is_trusted,
                INVALID_OPERATION,
                "only the process's own environment can name a library"
            );
            load(path)
        };
        self.path(DRIVER).map(load).transpose().map_err(|error| error.during(DRIVER))
    }

    pub(super) fn with_device<T>(&self, find: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        self.parsed(DEVICE, find)
    }

    #[cfg(feature = "mock")]
    pub(crate) fn with_seed_count<T>(
        &self,
        parse: impl FnOnce(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        self.parsed(SEEDS, parse)
    }

    #[cfg(feature = "mock")]
    pub(crate) fn with_shard<T>(&self, parse: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        self.parsed(SHARD, parse)
    }

    #[cfg(feature = "mock")]
    pub(crate) fn with_seed<T>(&self, parse: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        self.parsed(SEED, parse)
    }

    /// Applies the changes to the rules. `CLADDING_LAYERS` comes last, and so can undo the others.
    pub(super) fn edit(&self, mut rules: Rules) -> Result<Rules> {
        if let Some(folder) = self.path(CACHE_DIR) {
            rules = rules.caching_in(layers::ProgramCache::in_folder(folder));
        }
        if let Some(path) = self.path(TRACE_FILE) {
            rules = rules.with_layer(asked(layers::trace_to(path), TRACE_FILE));
        }
        if let Some(limit) = self.parsed(TIME_LIMIT, seconds)? {
            rules = rules.with_layer(asked(layers::time_limit(limit), TIME_LIMIT));
        }
        let edited = self.parsed(LAYERS, |edits| rules.clone().edited(edits))?;
        Ok(edited.unwrap_or(rules))
    }

    /// Applies the settings that hold under any stack, even `none`.
    pub(super) fn complete(&self, mut stack: Stack) -> Result<Stack> {
        if let Some(policy) =
            self.parsed(BUILD_OPTIONS, |options| Ok(layers::build_options(options)))?
        {
            // The program may have a layer of this kind itself, which must stay.
            stack = stack.with(asked(policy, BUILD_OPTIONS).named("environment-options"));
        }
        Ok(stack)
    }

    fn path(&self, name: &str) -> Option<&Path> {
        self.values.get(name).map(Path::new)
    }

    /// What `parse` makes of a variable, with the variable named in any error.
    fn parsed<T>(
        &self,
        name: &'static str,
        parse: impl FnOnce(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        let parse = |value: &OsString| {
            let text =
                value.to_str().ok_or_else(|| error!(INVALID_VALUE, "{value:?} is not UTF-8"));
            text.and_then(parse).map_err(|error: Error| error.during(name))
        };
        self.values.get(name).map(parse).transpose()
    }
}

fn asked(policy: Policy, variable: &str) -> Policy {
    policy.because(format!("asked for with {variable}"))
}

fn seconds(text: &str) -> Result<Duration> {
    let limit =
        text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit
        .filter(|limit| !limit.is_zero())
        .ok_or_else(|| error!(INVALID_VALUE, "{text:?} is not a positive number of seconds"))
}
