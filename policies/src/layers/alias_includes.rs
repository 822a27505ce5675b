//! Gives a folder of headers another name, for drivers that take no space in an option.

use std::io;
#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_dir as symlink;
use std::path::Path;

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
                let link = link_to(folder, &std::env::temp_dir()).map_err(|cause| {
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

fn link_to(folder: &str, temporary: &Path) -> io::Result<TempDir> {
    // The link's own path must be one word of the options.
    let is_word = |path: &str| !path.contains(|c: char| c.is_whitespace() || c == '"');
    let home = tempfile::tempdir_in(temporary.to_str().filter(|it| is_word(it)).unwrap_or("/tmp"))?;
    symlink(std::path::absolute(folder)?, home.path().join(LINK))?;
    Ok(home)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_link_has_no_space_though_the_temporary_folder_has() -> io::Result<()> {
        let spaced = tempfile::Builder::new().prefix("a b").tempdir()?;
        std::fs::write(spaced.path().join("set.h"), "")?;
        let home = link_to(&spaced.path().to_string_lossy(), spaced.path())?;
        assert!(!home.path().to_string_lossy().contains(' '), "{home:?}");
        assert!(home.path().join(LINK).join("set.h").is_file());
        Ok(())
    }
}
