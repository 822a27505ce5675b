//! Building from source: logs, options, macros and included files.

use cladding_core::backend::ProgramKind;
use cladding_core::{Context, Program};

use super::prelude::*;

cases! {
    given(&[Need::Compiler]) => a_program_lists_its_kernels;
    given(&[Need::Builds]) =>
        pieces_of_source_form_one_program,
        a_syntax_error_is_logged_with_its_line,
        a_warning_is_logged,
        warnings_become_errors_on_request,
        an_unknown_option_is_refused,
        macros_keep_awkward_values,
        a_folder_is_searched_for_includes,
        a_folder_with_spaces_is_searched_for_includes,
        a_changed_include_is_seen,
        source_is_taken_as_editors_save_it,
        a_kernel_outlives_its_program;
    given(&[Need::Builds]).risking(Hazard::Process) =>
        an_empty_source_gives_no_kernel,
        threads_build_at_once;
}

/// A kernel that gives the value of the macro `ANSWER`.
pub(super) const ANSWER: &str =
    "kernel void answer(global int* out, int term) { *out = ANSWER + term; }\n";

pub(super) const SIGNATURE: &str = "answer(global int* out, int term)";

/// What the `answer` kernel gives in a program made from source, whose signature must be known.
pub(super) fn answer(context: &Context, program: &Program) -> Outcome<i32> {
    same(program.kernel("answer")?.to_string(), SIGNATURE)?;
    loaded_answer(context, program)
}

/// [`answer`] for a program that may have come from a binary.
pub(super) fn loaded_answer(context: &Context, program: &Program) -> Outcome<i32> {
    let (kernel, out) = (program.kernel("answer")?, context.buffer::<i32>(1)?);
    context.queue().run(&kernel, (), (&out, 0))?;
    Ok(context.queue().read(&out)?[0])
}

/// Whether the stack asks every build to keep quiet, which is the user's wish and no fault.
fn is_quiet(program: &Program) -> bool {
    program.options().split(' ').any(|option| option == "-w")
}

fn a_program_lists_its_kernels(lab: &Lab) -> Outcome {
    let program = lab.kernels()?;
    same(program.kind(), ProgramKind::Executable)?;
    same(program.devices().collect::<Vec<_>>(), [lab.device()])?;
    for name in ["add", "affine", "translate"] {
        require!(program.kernel_names().iter().any(|other| other == name), "{name} is not listed");
    }
    refused(program.only_kernel(), Code::INVALID_KERNEL_NAME)?;
    refused(program.kernel("absent"), Code::INVALID_KERNEL_NAME).map(drop)
}

fn pieces_of_source_form_one_program(lab: &Lab) -> Outcome {
    let program =
        lab.program("#define ANSWER 42 // no line break follows").source(ANSWER).build()?;
    same(program.only_kernel()?.name(), "answer")?;
    same(answer(lab, &program)?, 42)
}

fn a_syntax_error_is_logged_with_its_line(lab: &Lab) -> Outcome {
    let source =
        format!("{}kernel void k(global int* out) {{ *out = misspelt; }}", "\n".repeat(76));
    let built = lab.program(source).define("SHIFTS_NO_LINE", "(1)").build();
    let error = refused(built, Code::BUILD_PROGRAM_FAILURE)?;
    let [log] = error.logs() else {
        return Err(Stop::failed(format_args!("one device gave {} logs", error.logs().len())));
    };
    same(&log.device[..], lab.device().name())?;
    require!(log.text.contains("misspelt") && log.text.contains("77"), "the log is {:?}", log.text);
    Ok(())
}

const WARNS: &str = "#warning mind the gap\nkernel void k(int unused) {}";

fn a_warning_is_logged(lab: &Lab) -> Outcome {
    // A driver's own cache keeps no log, so the source must be new to it.
    let program = lab.build(format!("{WARNS} // {:?}", std::time::SystemTime::now()))?;
    let logs = program.logs();
    same(logs.len(), 1)?;
    require!(
        is_quiet(&program) || logs[0].text.contains("mind the gap"),
        "the log is {:?}",
        logs[0].text
    );
    Ok(())
}

fn warnings_become_errors_on_request(lab: &Lab) -> Outcome {
    match lab.program(WARNS).options("-Werror").build() {
        Ok(program) if is_quiet(&program) => Ok(()),
        built => refused(built, Code::BUILD_PROGRAM_FAILURE).map(drop),
    }
}

fn an_unknown_option_is_refused(lab: &Lab) -> Outcome {
    let built = lab.program("kernel void k(void) {}").options("-cl-no-such-option").build();
    refused(built, Code::INVALID_BUILD_OPTIONS).map(drop)
}

fn macros_keep_awkward_values(lab: &Lab) -> Outcome {
    let program = lab
        .program(ANSWER)
        .options("-D PLAIN=1   -DFLAG -cl-mad-enable")
        .define("NEGATIVE", -10)
        .define("REAL", "2.5e+2f")
        .define("TEXT", r#""a \" -D PLAIN=9  b""#)
        .define("QUOTE", r#"'"'"#)
        .define("EMPTY", "")
        .define("ANSWER", "(PLAIN + FLAG + NEGATIVE + (int)REAL + (int)sizeof(TEXT) + QUOTE EMPTY)")
        .build()?;
    require!(program.options().contains("-cl-mad-enable"), "the options are {}", program.options());
    same(answer(lab, &program)?, 1 + 1 - 10 + 250 + 18 + 34)
}

/// Builds once for each value, which an included file in a folder of this name defines.
fn include_from(lab: &Lab, name: &str, values: &[i32]) -> Outcome {
    let root = tempfile::tempdir()?;
    let folder = root.path().join(name);
    std::fs::create_dir(&folder)?;
    for &value in values {
        std::fs::write(folder.join("answer.h"), format!("#define ANSWER {value}\n"))?;
        let program =
            lab.program("#include \"answer.h\"").source(ANSWER).include_dir(&folder).build()?;
        same(answer(lab, &program)?, value)?;
    }
    Ok(())
}

fn a_folder_is_searched_for_includes(lab: &Lab) -> Outcome {
    include_from(lab, "headers", &[42])
}

fn a_folder_with_spaces_is_searched_for_includes(lab: &Lab) -> Outcome {
    include_from(lab, "my kernel headers", &[42])
}

/// A cache that goes by the source and the options alone would give the old program.
fn a_changed_include_is_seen(lab: &Lab) -> Outcome {
    include_from(lab, "headers", &[42, 43])
}

fn source_is_taken_as_editors_save_it(lab: &Lab) -> Outcome {
    let marked = b"\xEF\xBB\xBF// caf\xE9\r\n#define ANSWER \\\r\n  42\r\n";
    same(answer(lab, &lab.program(marked).source(ANSWER).build()?)?, 42)
}

fn a_kernel_outlives_its_program(lab: &Lab) -> Outcome {
    let out = lab.buffer::<i32>(1)?;
    let kernel = lab.program(ANSWER).define("ANSWER", 42).build()?.only_kernel()?;
    lab.queue().run(&kernel, (), (&out, 1))?;
    drop(kernel);
    same(lab.queue().read(&out)?, [43])
}

fn an_empty_source_gives_no_kernel(lab: &Lab) -> Outcome {
    same(lab.build("")?.kernel_names().len(), 0)
}

fn threads_build_at_once(lab: &Lab) -> Outcome {
    let context = &**lab;
    on_threads(|number| {
        let value = 42 + number as i32 % 2;
        same(answer(context, &context.program(ANSWER).define("ANSWER", value).build()?)?, value)
    })
}
