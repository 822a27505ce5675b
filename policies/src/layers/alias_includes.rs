//! Gives a folder of headers another name, for drivers that take no space in an option.

use std::io;
#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_dir as symlink;

use cladding_core::backend::{Backend, Build, Layer, ProgramId};
use cladding_core::{Place, Policy, Result, error};
use tempfile::TempDir;

/// `alias-includes`: replaces the folder in `-I "a b"` with a link to it, which lasts for the build.
pub fn alias_includes() -> Policy {
    Policy::new("alias-includes", |_| AliasIncludes).at(Place::Driver).allowing_repeats()
}

struct AliasIncludes;

impl Layer for AliasIncludes {
    fn build(&self, next: &dyn Backend, mut build: Build) -> Result<ProgramId> {
        let (mut links, mut follows_flag) = (Vec::new(), false);
        for word in build.options.words_mut() {
            let flag = if follows_flag { "" } else { "-I" };
            follows_flag = word == "-I";
            let quoted = word.strip_prefix(flag).and_then(|rest| rest.strip_prefix('"'));
            if let Some(folder) = quoted.and_then(|rest| rest.strip_suffix('"')) {
                let link = link_to(folder).map_err(|cause| {
                    error!(INVALID_BUILD_OPTIONS, "the driver needs a link to {folder:?}: {cause}")
                })?;
                *word = format!("{flag}{}", link.path().join(LINK).display());
                links.push(link);
            }
        }
        next.build(build)
    }
}

const LINK: &str = "include";

fn link_to(folder: &str) -> io::Result<TempDir> {
    let home = tempfile::tempdir()?;
    symlink(std::path::absolute(folder)?, home.path().join(LINK))?;
    Ok(home)
}
