//! Ad hoc kernels, kept by name.

use super::prelude::*;

cases! {
    given(&[Need::Builds]) =>
        a_kernel_is_built_once_and_found_by_its_name,
        a_failure_says_why_and_leaves_the_name_free;
    ALWAYS => a_name_that_is_no_identifier_reaches_no_source;
}

const SEVEN: &str =
    "kernel void seven(global uint *out) { *out = 7; } kernel void other(int unused) {}";

fn says(error: &cladding_core::Error, words: &str) -> Outcome {
    require!(error.to_string().contains(words), "{words:?} is missing from: {error}");
    Ok(())
}

fn a_kernel_is_built_once_and_found_by_its_name(lab: &Lab) -> Outcome {
    let context = lab.open()?;
    require!(!context.has_kernel("seven"), "a new context has a kernel");
    let kernel = context.find_or_compile_kernel("seven", || SEVEN)?;
    same(&context.find_or_compile_kernel("seven", || "not even C")?, &kernel)?;
    same(&context.clone().kernel("seven")?, &kernel)?;
    same(context.find_kernel("other"), None)?;
    says(&refused(context.kernel("eight"), Code::INVALID_KERNEL_NAME)?, "[\"seven\"]")?;
    for (source, words) in [(SEVEN, "the same source"), ("", "a different source")] {
        says(&refused(context.compile_kernel("seven", source), Code::INVALID_KERNEL_NAME)?, words)?;
    }

    let out = context.buffer::<u32>(1)?;
    context.queue().run(&kernel, (), (&out,))?;
    same(context.queue().read(&out)?, [7])
}

fn a_failure_says_why_and_leaves_the_name_free(lab: &Lab) -> Outcome {
    let lacking = refused(lab.compile_kernel("eight", SEVEN), Code::INVALID_KERNEL_NAME)?;
    says(&lacking, "seven").and(says(&lacking, "other"))?;
    let broken = lab.compile_kernel("eight", "kernel void eight() { undeclared = 1; }");
    says(&refused(broken, Code::BUILD_PROGRAM_FAILURE)?, "undeclared")?;
    require!(!lab.has_kernel("eight"), "a failed kernel was kept");
    Ok(())
}

fn a_name_that_is_no_identifier_reaches_no_source(lab: &Lab) -> Outcome {
    for name in ["", "1st", "a b", "a() {} kernel void b", "a\0", "a\n#error", "é"] {
        let mut was_asked = false;
        let source = || {
            was_asked = true;
            format!("kernel void {name}() {{}}")
        };
        refused(lab.find_or_compile_kernel(name, source), Code::INVALID_KERNEL_NAME)?;
        require!(!was_asked, "source was made for {name:?}");
    }
    Ok(())
}
