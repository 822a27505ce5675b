//! Programs made in steps: headers, objects, libraries, binaries and SPIR-V.

use cladding_core::backend::ProgramKind;
use cladding_core::{Context, Program};

use super::prelude::*;
use super::programs::{ANSWER, SIGNATURE, answer, loaded_answer};

cases! {
    given(&[Need::Builds]) =>
        headers_are_given_in_memory,
        objects_are_linked,
        a_library_is_linked_again,
        a_compile_error_is_logged,
        a_missing_function_fails_the_link,
        a_binary_loads_in_another_context,
        a_binary_keeps_its_signatures,
        the_binary_of_a_linked_program_loads,
        the_binary_of_an_object_is_linked;
    given(&[Need::Builds]).risking(Hazard::Process) => junk_is_no_binary;
    given(&[Need::SpirV]).risking(Hazard::Process) => a_spir_v_module_runs;
    ALWAYS => spir_v_is_refused_where_no_language_is_listed;
}

fn caller(context: &Context) -> Outcome<Program> {
    Ok(context.program("int helper(void);\n#define ANSWER helper()").source(ANSWER).compile()?)
}

fn helper(context: &Context) -> Outcome<Program> {
    Ok(context.program("int helper(void) { return 42; }").compile()?)
}

/// Saves a program and loads it into `context`.
fn reload(program: &Program, context: &Context) -> Outcome<Program> {
    let binary = program.binary(context.device())?;
    // SAFETY: the driver has just given this binary for this device.
    Ok(unsafe { context.program_from_binaries([binary]) }.build()?)
}

fn headers_are_given_in_memory(lab: &Lab) -> Outcome {
    let program = lab
        .program("#include \"outer.h\"")
        .source(ANSWER)
        .header("outer.h", "#include \"inner.h\"\n#define ANSWER (2 * HALF)\n")
        .header("inner.h", "#define HALF 21\n")
        .build()?;
    same(answer(lab, &program)?, 42)
}

fn objects_are_linked(lab: &Lab) -> Outcome {
    let objects = [caller(lab)?, helper(lab)?];
    same(objects[0].kind(), ProgramKind::Object)?;
    refused(objects[0].kernel("answer"), Code::INVALID_PROGRAM_EXECUTABLE)?;
    let program = lab.link(&objects).build()?;
    drop(objects);
    same(answer(lab, &program)?, 42)
}

fn a_library_is_linked_again(lab: &Lab) -> Outcome {
    let library = lab.link([&helper(lab)?]).options("-create-library").build()?;
    same(library.kind(), ProgramKind::Library)?;
    same(answer(lab, &lab.link([&caller(lab)?, &library]).build()?)?, 42)
}

fn a_compile_error_is_logged(lab: &Lab) -> Outcome {
    let compiled = lab.program("int helper(void) { return misspelt; }").compile();
    let error = refused(compiled, Code::COMPILE_PROGRAM_FAILURE)?;
    require!(error.logs().iter().any(|log| log.text.contains("misspelt")), "the error is: {error}");
    Ok(())
}

fn a_missing_function_fails_the_link(lab: &Lab) -> Outcome {
    refused(lab.link([&caller(lab)?]).build(), Code::LINK_PROGRAM_FAILURE).map(drop)
}

fn a_binary_loads_in_another_context(lab: &Lab) -> Outcome {
    let (program, other) = (lab.program(ANSWER).define("ANSWER", 42).build()?, lab.open()?);
    same(loaded_answer(&other, &reload(&program, &other)?)?, 42)
}

fn a_binary_keeps_its_signatures(lab: &Lab) -> Outcome {
    let kernel = reload(&lab.program(ANSWER).define("ANSWER", 42).build()?, lab)?.only_kernel()?;
    if kernel.params() == [None, None] {
        return Err(Stop::Skipped("it needs argument info from binaries".into()));
    }
    same(kernel.to_string(), SIGNATURE)
}

fn the_binary_of_a_linked_program_loads(lab: &Lab) -> Outcome {
    let linked = lab.link([&caller(lab)?, &helper(lab)?]).build()?;
    same(loaded_answer(lab, &reload(&linked, lab)?)?, 42)
}

fn the_binary_of_an_object_is_linked(lab: &Lab) -> Outcome {
    let object = reload(&helper(lab)?, lab)?;
    same(object.kind(), ProgramKind::Object)?;
    same(loaded_answer(lab, &lab.link([&caller(lab)?, &object]).build()?)?, 42)
}

fn junk_is_no_binary(lab: &Lab) -> Outcome {
    // SAFETY: the specification has a driver refuse this. Some abort instead, which is the hazard.
    let built =
        unsafe { lab.program_from_binaries([b"this is no binary of any driver at all"]) }.build();
    refused(built, Code::INVALID_BINARY).map(drop)
}

/// `kernel void put(global uint* out) { *out = 42; }`, each row an opcode and its operands.
const INSTRUCTIONS: &[(u32, &[u32])] = &[
    (17, &[4]),                                   // Capability Addresses
    (17, &[6]),                                   // Capability Kernel
    (14, &[2, 2]),                                // MemoryModel Physical64 OpenCL
    (15, &[6, 6, u32::from_le_bytes(*b"put\0")]), // EntryPoint Kernel %6 "put"
    (19, &[1]),                                   // %1 = TypeVoid
    (21, &[2, 32, 0]),                            // %2 = TypeInt 32
    (32, &[3, 5, 2]),                             // %3 = TypePointer CrossWorkgroup %2
    (33, &[4, 1, 3]),                             // %4 = TypeFunction %1 %3
    (43, &[2, 5, 42]),                            // %5 = Constant %2 42
    (54, &[1, 6, 0, 4]),                          // %6 = Function %1 None %4
    (55, &[3, 7]),                                // %7 = FunctionParameter %3
    (248, &[8]),                                  // %8 = Label
    (62, &[7, 5, 2, 4]),                          // Store %7 %5 Aligned 4
    (253, &[]),                                   // Return
    (56, &[]),                                    // FunctionEnd
];

fn build_spir_v(lab: &Lab) -> cladding_core::Result<Program> {
    // The magic number, version 1.0, no generator, the bound on ids, and a reserved word.
    let mut words = vec![0x0723_0203, 0x0001_0000, 0, 9, 0];
    for &(opcode, operands) in INSTRUCTIONS {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(operands);
    }
    // SAFETY: the module is valid.
    unsafe { lab.program_from_il(bytemuck::cast_slice(&words)) }.build()
}

fn a_spir_v_module_runs(lab: &Lab) -> Outcome {
    let (program, out) = (build_spir_v(lab)?, lab.buffer::<u32>(1)?);
    lab.queue().run(&program.only_kernel()?, (), (&out,))?;
    same(lab.queue().read(&out)?, [42])
}

fn spir_v_is_refused_where_no_language_is_listed(lab: &Lab) -> Outcome {
    if lab.device_infos()[0].il_version.iter().any(|listed| !listed.trim().is_empty()) {
        return Err(Stop::Skipped("it needs a device without an intermediate language".into()));
    }
    refused(build_spir_v(lab), Code::INVALID_OPERATION).map(drop)
}
