//! The driver's settings, which reach it as environment variables.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::process::Command;
use std::str::FromStr;

use cladding_core::{Result, error};

macro_rules! settings {
    ($($(#[$doc:meta])* $variant:ident $variable:literal,)*) => {
        /// One thing that can be set.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Setting {
            $($(#[$doc])* #[doc = concat!("(`", $variable, "`)")] $variant,)*
        }

        impl Setting {
            const ALL: &[Self] = &[$(Self::$variant),*];

            /// The environment variable that holds it.
            pub fn variable(self) -> &'static str {
                match self {
                    $(Self::$variant => $variable,)*
                }
            }
        }
    };
}

settings! {
    /// The real device that the mock poses as.
    Persona "CLADDING_ICD_PERSONA",
    /// The seed or saved schedule that decides the order of commands.
    Seed "CLADDING_SEED",
    /// The faults to inject, separated by commas.
    Faults "CLADDING_ICD_FAULTS",
    /// The findings to leave out, as `KIND` or `KIND:KERNEL`, separated by commas.
    Allow "CLADDING_ICD_ALLOW",
    /// The findings that are raised only on request, separated by commas.
    Check "CLADDING_ICD_CHECK",
    /// The policy layers to apply, separated by commas.
    Layers "CLADDING_ICD_LAYERS",
    /// The seconds for which a wait on an unset user event may last.
    Patience "CLADDING_ICD_PATIENCE",
    /// The steps after which a kernel counts as endless.
    StepBudget "CLADDING_ICD_STEP_BUDGET",
    /// The file for a Chrome trace.
    Trace "CLADDING_ICD_TRACE",
    /// If `true`, each failed call prints its cause.
    Explain "CLADDING_ICD_EXPLAIN",
    /// An existing file to which findings go, in place of standard error.
    Journal "CLADDING_ICD_JOURNAL",
    /// If `true`, the journal lists each fault that could have been injected.
    Survey "CLADDING_ICD_SURVEY",
}

/// A value for some of the [`Setting`]s. An empty value is none.
///
/// ```
/// use cladding_icd::{Setting, Settings};
///
/// let mut settings = Settings::default();
/// settings.set(Setting::Allow, "data-race:relax");
/// settings.check()?;
/// settings.apply(&mut std::process::Command::new("clinfo"));
/// # Ok::<(), cladding_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Settings(BTreeMap<Setting, OsString>);

impl Settings {
    /// The settings in this process's environment.
    pub fn from_env() -> Self {
        let read = |&setting: &Setting| Some((setting, env::var_os(setting.variable())?));
        Self(Setting::ALL.iter().filter_map(read).collect())
    }

    /// Replaces one value.
    pub fn set(&mut self, setting: Setting, value: impl Into<OsString>) {
        self.0.insert(setting, value.into());
    }

    /// One value.
    pub fn get(&self, setting: Setting) -> Option<&OsStr> {
        self.0.get(&setting).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    /// Fails if the driver would refuse to start with these.
    pub fn check(&self) -> Result<()> {
        crate::session::Session::new(self).map(drop)
    }

    /// Gives a command these settings, and no others.
    pub fn apply(&self, command: &mut Command) {
        for &setting in Setting::ALL {
            match self.get(setting) {
                Some(value) => command.env(setting.variable(), value),
                None => command.env_remove(setting.variable()),
            };
        }
    }

    pub(crate) fn parsed<T: FromStr<Err: Display>>(&self, setting: Setting) -> Result<Option<T>> {
        let parse = |value: &OsStr| {
            let parsed = value.to_string_lossy().parse();
            parsed.map_err(|cause| {
                error!(INVALID_VALUE, "{value:?} will not do for {}: {cause}", setting.variable())
            })
        };
        self.get(setting).map(parse).transpose()
    }

    /// The items of a value that is a list.
    pub(crate) fn list(&self, setting: Setting) -> Vec<String> {
        let text = self.get(setting).unwrap_or_default().to_string_lossy();
        text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
    }
}
