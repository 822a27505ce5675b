//! The layers that tests stack up, kept away from the developer's own files.

use std::path::Path;
use std::sync::LazyLock;

use cladding::{Policy, Rules, layers};

/// The built-in rules, with the cache and the trace in the build's scratch folder.
pub(crate) fn rules() -> &'static Rules {
    static RULES: LazyLock<Rules> = LazyLock::new(|| {
        let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let trace = scratch.join(format!(
            "trace-{}.json",
            std::env::var("CLADDING_TEST_SERVE").unwrap_or_default()
        ));
        Rules::builtin()
            .caching_in(layers::ProgramCache::in_folder(scratch.join("programs")))
            .offering(layers::trace_to(trace))
    });
    &RULES
}

/// Every built-in layer but the one whose flag and option only Intel's GPUs take.
pub(crate) fn general_layers() -> impl Iterator<Item = &'static Policy> {
    rules().layers().iter().filter(|layer| layer.name() != "intel-large-buffers")
}
