//! Turns a plan into machine code with Cranelift.
//!
//! Every check has an inline test for the plain case and a cold call to the machine for the rest,
//! so a correct kernel spends its time in generated code, however its host was compiled.

mod access;
mod arithmetic;
mod call;
mod convert;
mod emitter;
mod flow;
mod guard;
mod image;
mod mixing;
mod op;
mod pointer;
mod race;
mod sampling;
mod value;
mod work_item;

use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::LazyLock;

use cranelift_codegen::ir::{AbiParam, InstBuilder, Signature, types::I64};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module};

use self::emitter::Emitter;
use super::abi::{Context, FrameLayout, Site};
use super::plan::Plan;
use super::taint::Causes;
use super::{LaunchError, machine};

/// A kernel's machine code, which is freed with this value.
#[derive(Debug)]
pub(super) struct Compiled {
    /// Runs one phase of a work-group.
    pub entry: unsafe extern "C" fn(*mut Context),
    /// What it takes of the stack.
    pub stack_bytes: usize,
    pub tables: Tables,
    _memory: Executable,
}

/// What the machine must know about a kernel's code.
#[derive(Debug)]
pub(super) struct Tables {
    pub sites: Vec<Site>,
    /// The site of each meeting.
    pub meetings: Vec<usize>,
    pub causes: Causes,
    pub frame: FrameLayout,
    /// The most operands that a call passes or returns.
    pub operands: usize,
    /// The size of a cell in global memory. Nothing else here depends on it.
    pub cell_bytes: usize,
}

struct Executable(ManuallyDrop<JITModule>);

// SAFETY: once the code is finished, only `drop` touches the module.
unsafe impl Sync for Executable {}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: the module is not used again, and a launch borrows the code that it runs.
        unsafe { ManuallyDrop::take(&mut self.0).free_memory() }
    }
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Executable")
    }
}

static HOST: LazyLock<Result<OwnedTargetIsa, LaunchError>> = LazyLock::new(|| {
    let mut flags = settings::builder();
    for (name, value) in [
        // The optimiser gains a few percent, but recomputes a value in each branch that uses it,
        // which on unrolled code takes time and memory in the square of its length.
        ("opt_level", "none"),
        ("enable_verifier", "false"),
        ("unwind_info", "false"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ] {
        flags.set(name, value).map_err(failed)?;
    }
    let host = cranelift_native::builder().map_err(failed)?;
    let isa = host.finish(settings::Flags::new(flags)).map_err(failed)?;
    if isa.pointer_type() != I64 || cfg!(target_endian = "big") {
        return Err(failed("the host is not 64-bit and little-endian"));
    }
    Ok(isa)
});

fn failed(error: impl fmt::Debug) -> LaunchError {
    LaunchError::MachineCode(format!("{error:?}"))
}

impl Compiled {
    pub(super) fn new(plan: &Plan, cell_bytes: usize) -> Result<Self, LaunchError> {
        let builder =
            JITBuilder::with_isa(HOST.clone()?, cranelift_module::default_libcall_names());
        let mut memory = Executable(ManuallyDrop::new(JITModule::new(builder)));
        let module = &mut *memory.0;
        let gate = define_gate(module)?;

        let mut context = module.make_context();
        context.func.signature.params.push(AbiParam::new(I64));
        let id = module.declare_anonymous_function(&context.func.signature).map_err(failed)?;
        let gate = module.declare_func_in_func(gate, &mut context.func);
        let mut scratch = FunctionBuilderContext::new();
        let builder = FunctionBuilder::new(&mut context.func, &mut scratch);
        let tables = Emitter::new(builder, module.target_config(), gate, plan, cell_bytes).kernel();

        module.define_function(id, &mut context).map_err(failed)?;

        let frame = context.compiled_code().and_then(|code| code.buffer.frame_layout());
        let stack_bytes = frame.map_or(0, |frame| frame.frame_to_fp_offset as usize);
        module.finalize_definitions().map_err(failed)?;
        let code = module.get_finalized_function(id);
        // SAFETY: the function has one pointer parameter and the host's C calling convention.
        let entry =
            unsafe { std::mem::transmute::<*const u8, unsafe extern "C" fn(*mut Context)>(code) };
        Ok(Self { entry, stack_bytes, tables, _memory: memory })
    }
}

/// Defines the function through which code calls the machine. It saves every register, so a cold
/// call costs the hot path around it nothing.
fn define_gate(module: &mut JITModule) -> Result<FuncId, LaunchError> {
    let mut native = module.make_signature();
    native.params = vec![AbiParam::new(I64); 4];
    let mut context = module.make_context();
    context.func.signature = Signature { call_conv: CallConv::PreserveAll, ..native.clone() };
    let id = module.declare_anonymous_function(&context.func.signature).map_err(failed)?;

    let mut scratch = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
    let block = builder.create_block();
    builder.append_block_params_for_function_params(block);
    builder.switch_to_block(block);
    let args = builder.block_params(block).to_vec();
    let native = builder.import_signature(native);
    let callee = builder.ins().iconst(I64, machine::serve as *const () as i64);
    builder.ins().call_indirect(native, callee, &args);
    builder.ins().return_(&[]);
    builder.seal_all_blocks();
    builder.finalize(module.target_config());
    module.define_function(id, &mut context).map_err(failed)?;
    Ok(id)
}
