//! Whatever changes a build's result misses the cache.

use std::fs;
use std::path::Path;

use cladding::info::DeviceInfo;
use cladding::layers::{ProgramCache, build_options};
use cladding::mock::Mock;
use cladding::{Context, Device, Program, Result};
use libtest_mimic::Trial;
use tempfile::tempdir;

use super::{BUMP, MOCK, PLACES, Seen, Spy, checked_cases, device_of, open};
use crate::support::{Outcome, Subject, cases};

const ANSWER: &str = "\nkernel void answer(global int* out) { *out = VALUE; }";

pub(super) fn trials() -> Vec<Trial> {
    let anywhere = checked_cases![PLACES => a_changed_nested_include_is_noticed];
    let on_the_mock = checked_cases![MOCK =>
        a_new_file_that_shadows_an_include_is_noticed,
        the_options_of_other_layers_count,
        what_cannot_be_keyed_is_not_cached,
    ];
    let others = cases![MOCK => each_string_of_the_drivers_identity_counts];
    anywhere.into_iter().chain(on_the_mock).chain(others).collect()
}

/// What the program's kernel gives, and whether the program was compiled.
fn answer(context: &Context, spy: &Spy, program: Result<Program>) -> Result<(i32, bool)> {
    let (kernel, out) = (program?.kernel("answer")?, context.buffer::<i32>(1)?);
    // SAFETY: it writes the one element.
    unsafe { context.queue().launch(&kernel, (), (&out,)) }?;
    Ok((context.queue().read(&out)?[0], spy.take(Seen::SourceBuild) > 0))
}

fn define(file: impl AsRef<Path>, value: i32) -> std::io::Result<()> {
    fs::write(file, format!("#define VALUE {value}\n"))
}

fn a_changed_nested_include_is_noticed(device: &Device) -> Outcome {
    let (cache, headers) = (tempdir()?, tempdir()?);
    let (context, spy) = open(device, [ProgramCache::in_folder(cache.path()).into()])?;
    let library = headers.path().join("library");
    fs::create_dir(&library)?;
    let guarded =
        "#ifndef OUTER\n#define OUTER\n#include \"outer.h\"\n#include \"inner.h\"\n#endif\n";
    fs::write(library.join("outer.h"), guarded)?;
    for (value, is_compiled) in [(1, true), (1, false), (2, true), (1, false)] {
        define(library.join("inner.h"), value)?;
        let program = context.program(format!("#include <library/outer.h>{ANSWER}"));
        assert_eq!(
            answer(&context, &spy, program.include_dir(&headers).build())?,
            (value, is_compiled)
        );
    }
    Ok(())
}

fn a_new_file_that_shadows_an_include_is_noticed(device: &Device) -> Outcome {
    let (cache, first, second) =
        (tempdir()?, tempdir()?, tempfile::TempDir::with_prefix("with space")?);
    let (context, spy) = open(device, [ProgramCache::in_folder(cache.path()).into()])?;
    let build = || {
        context
            .program(format!("#include \"value.h\"{ANSWER}"))
            .include_dir(&first)
            .include_dir(&second)
            .build()
    };
    define(second.path().join("value.h"), 2)?;
    assert_eq!(answer(&context, &spy, build())?, (2, true));
    assert_eq!(answer(&context, &spy, build())?, (2, false));
    define(first.path().join("value.h"), 1)?;
    assert_eq!(answer(&context, &spy, build())?, (1, true));
    Ok(())
}

fn the_options_of_other_layers_count(device: &Device) -> Outcome {
    let cache = tempdir()?;
    for (value, is_compiled) in [(1, true), (2, true), (1, false)] {
        let layers = [
            ProgramCache::in_folder(cache.path()).into(),
            build_options(&format!("-D VALUE={value}")),
        ];
        let (context, spy) = open(device, layers)?;
        assert_eq!(answer(&context, &spy, context.build(ANSWER))?, (value, is_compiled));
    }
    Ok(())
}

fn what_cannot_be_keyed_is_not_cached(device: &Device) -> Outcome {
    let (cache, headers) = (tempdir()?, tempdir()?);
    let (context, spy) = open(device, [ProgramCache::in_folder(cache.path()).into()])?;
    define(headers.path().join("value.h"), 1)?;
    for preamble in [
        "#define NAME \"value.h\"\n#include NAME",
        "#if 0\n#include <elsewhere.h>\n#endif\n#define VALUE 1",
        "#define VALUE 1\n#define STAMP __TIME__",
    ] {
        for _ in 0..2 {
            let program =
                context.program(format!("{preamble}{ANSWER}")).include_dir(&headers).build();
            assert_eq!(answer(&context, &spy, program)?, (1, true), "{preamble}");
        }
    }
    Ok(())
}

fn each_string_of_the_drivers_identity_counts(_: &Subject) -> Outcome {
    let strings: [fn(&mut DeviceInfo) -> &mut String; 7] = [
        |device| &mut device.name,
        |device| &mut device.vendor,
        |device| &mut device.version,
        |device| &mut device.driver_version,
        |device| &mut device.platform.name,
        |device| &mut device.platform.version,
        |device| &mut device.platform.extensions,
    ];
    let cache = tempdir()?;
    for string in strings {
        let mock = Mock::builder().amend_devices(|device| string(device).push_str(" new")).build();
        for builds in [(1, 0), (0, 1)] {
            let (context, spy) =
                open(&device_of(&mock)?, [ProgramCache::in_folder(cache.path()).into()])?;
            context.build(BUMP)?;
            assert_eq!((spy.take(Seen::SourceBuild), spy.take(Seen::BinaryBuild)), builds);
        }
    }
    Ok(())
}
