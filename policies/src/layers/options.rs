//! Adds, removes and respells build options.

use std::sync::Arc;

use cladding_core::backend::{Backend, Build, Layer, Options, ProgramId};
use cladding_core::{Place, Policy, Result};

/// Passes the compiler's options of every build through `rewrite`. A link takes other options, and
/// is left alone.
pub fn rewrite_options(
    name: &'static str,
    rewrite: impl Fn(&mut Options) + Send + Sync + 'static,
) -> Policy {
    let rewrite = Arc::new(rewrite);
    Policy::new(name, move |_| Rewrite(Arc::clone(&rewrite))).at(Place::Options).allowing_repeats()
}

/// `build-options`: adds any options to every build. Use [`Policy::named`] to stack several.
pub fn build_options(options: &str) -> Policy {
    let extra = options.to_owned();
    rewrite_options("build-options", move |options| options.push(&extra))
}

/// `fast-math`: builds with `-cl-unsafe-math-optimizations`. It changes results, so no rule adds it.
pub fn fast_math() -> Policy {
    build_options("-cl-unsafe-math-optimizations").named("fast-math")
}

/// `no-warnings`: builds with `-w`.
pub fn no_warnings() -> Policy {
    build_options("-w").named("no-warnings")
}

/// `drop-option`: withholds one option from the driver, whoever added it.
pub fn drop_option(option: &str) -> Policy {
    let option = option.to_owned();
    rewrite_options("drop-option", move |options| options.remove(&option)).at(Place::Driver)
}

/// `unquote-includes`: respells `-I "a b"` as `-I a\ b`.
pub fn unquote_includes() -> Policy {
    let rewrite = |options: &mut Options| {
        let mut is_path = false;
        for word in options.words_mut() {
            if is_path || word.starts_with("-I") {
                *word = unquoted(word);
            }
            is_path = word == "-I";
        }
    };
    rewrite_options("unquote-includes", rewrite).at(Place::Driver)
}

fn unquoted(word: &str) -> String {
    let (mut plain, mut characters) = (String::new(), word.chars());
    while let Some(character) = characters.next() {
        match character {
            '"' => {}
            '\\' => plain.extend(std::iter::once('\\').chain(characters.next())),
            space if space.is_whitespace() => plain.extend(['\\', space]),
            other => plain.push(other),
        }
    }
    plain
}

struct Rewrite<F>(Arc<F>);

impl<F: Fn(&mut Options) + Send + Sync + 'static> Layer for Rewrite<F> {
    fn build(&self, next: &dyn Backend, mut build: Build) -> Result<ProgramId> {
        if build.input.is_compiled() {
            (self.0)(&mut build.options);
        }
        next.build(build)
    }
}
