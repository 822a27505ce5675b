//! Compiling and linking: the way from source to a program.

use std::fmt;
use std::sync::Arc;

use crate::check::Checker;
use crate::dialect::Dialect;
use crate::preprocess::{Lookup, Session, preprocess};
use crate::tree::Unit;
use crate::{
    Diagnostics, IncludedFile, Options, Signature, Source, Target, cache, ir, limits, parse, run,
    stack,
};

/// A compiled source or a library, ready to be linked. Clones are cheap.
#[derive(Clone)]
pub struct Object {
    units: Vec<Arc<Unit>>,
    warnings: Diagnostics,
    included: Arc<[IncludedFile]>,
}

impl Object {
    /// The files that its compilation read.
    pub fn included(&self) -> &[IncludedFile] {
        &self.included
    }

    /// The warnings of its compilation.
    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    fn joined(objects: &[Self]) -> Self {
        Self {
            units: objects.iter().flat_map(|object| object.units.clone()).collect(),
            warnings: Diagnostics::default(),
            included: Arc::default(),
        }
    }

    fn link(&self) -> Result<Program, Diagnostics> {
        let (module, kernels) = crate::link::link(&self.units)?;
        Ok(Program(Arc::new(Linked {
            kernels,
            warnings: self.warnings.clone(),
            included: Arc::clone(&self.included),
            module,
            code: run::Code::default(),
        })))
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Object").field("units", &self.units.len()).finish_non_exhaustive()
    }
}

/// A linked program. Clones are cheap and share machine code.
#[derive(Clone)]
pub struct Program(Arc<Linked>);

struct Linked {
    kernels: Vec<Signature>,
    warnings: Diagnostics,
    included: Arc<[IncludedFile]>,
    module: ir::Module,
    code: run::Code,
}

impl Program {
    pub(crate) fn module(&self) -> &ir::Module {
        &self.0.module
    }

    pub(crate) fn code(&self) -> &run::Code {
        &self.0.code
    }

    /// The kernels, in the order of their definitions.
    pub fn kernels(&self) -> &[Signature] {
        &self.0.kernels
    }

    /// The size of its program-scope and static variables in the `global` address space.
    pub fn global_variable_bytes(&self) -> u64 {
        let globals = self.module().globals.iter().map(|(_, global)| global);
        let variables = globals.filter(|global| global.writable);
        variables.map(|global| global.size).sum()
    }

    /// The warnings of its build. A program that was linked apart leaves them with its objects.
    pub fn warnings(&self) -> &Diagnostics {
        &self.0.warnings
    }

    /// The files that its build read. These too stay with the objects of a separate link.
    pub fn included(&self) -> &[IncludedFile] {
        &self.0.included
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").field("kernels", &self.0.kernels).finish_non_exhaustive()
    }
}

/// Compiles one source. `#include` finds `headers` by name, before any file.
pub fn compile(
    source: &Source,
    headers: &[Source],
    options: &Options,
    target: &Target,
) -> Result<Object, Diagnostics> {
    with_deep_stack(|| Ok(compile_here(source, headers, options, target)?.0))
}

/// Links objects and libraries into a program.
///
/// ```
/// use cladding_opencl_c::{Options, Source, Target, compile, link};
///
/// let (options, target) = (Options::default(), Target::default());
/// let header = [Source::new("twice.h", "int twice(int x);")];
/// let library = "int twice(int x) { return 2 * x; }";
/// let main = r#"
///     #include "twice.h"
///     kernel void run(global int *data) { *data = twice(*data); }
/// "#;
/// let program = link(&[
///     compile(&library.into(), &[], &options, &target)?,
///     compile(&main.into(), &header, &options, &target)?,
/// ])?;
/// assert_eq!(program.kernels()[0].name, "run");
/// # Ok::<(), cladding_opencl_c::Diagnostics>(())
/// ```
pub fn link(objects: &[Object]) -> Result<Program, Diagnostics> {
    with_deep_stack(|| Object::joined(objects).link())
}

/// Gathers objects and libraries into a library, which may leave names undefined.
pub fn link_library(objects: &[Object]) -> Result<Object, Diagnostics> {
    let library = Object::joined(objects);
    crate::link::check_library(&library.units)?;
    Ok(library)
}

/// Compiles and links one source.
///
/// The process remembers its latest programs. Building one again only checks that the files it
/// included are unchanged, and the result shares the earlier one's machine code.
///
/// ```
/// use cladding_opencl_c::{Options, Target, build};
///
/// let source = "kernel void fill(global uint *out) { out[get_global_id(0)] = VALUE; }";
/// let program = build(&source.into(), &Options::parse("-D VALUE=7")?, &Target::default())?;
/// assert_eq!(program.kernels()[0].parameters[0].type_name, "uint*");
///
/// let errors = build(&source.into(), &Options::default(), &Target::default()).unwrap_err();
/// assert_eq!(errors[0].message, "unknown name `VALUE`");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn build(source: &Source, options: &Options, target: &Target) -> Result<Program, Diagnostics> {
    if let Some(program) = cache::get(source, options, target) {
        return Ok(program);
    }
    with_deep_stack(|| {
        let (object, lookups) = compile_here(source, &[], options, target)?;
        let program = object.link()?;
        cache::insert(source, options, target, lookups, &program);
        Ok(program)
    })
}

/// Compiles on this thread, and also gives the files that `#include` looked for.
fn compile_here(
    source: &Source,
    headers: &[Source],
    options: &Options,
    target: &Target,
) -> Result<(Object, Vec<Lookup>), Diagnostics> {
    let refuse = |message| Diagnostics::general(source.name(), message);
    let dialect = Dialect::new(options, target).map_err(refuse)?;
    if source.text().len() > limits::SOURCE_BYTES {
        return Err(refuse(format!(
            "too many bytes of source: the limit is {}",
            limits::SOURCE_BYTES
        )));
    }

    let mut session = Session::default();
    let tokens = preprocess(&mut session, source, headers, dialect);
    let Session { sources, symbols, mut log, lookups, included, half_enabled } = session;
    let mut unit =
        Unit { sources, symbols, denorms_are_zero: options.denorms_are_zero, ..Unit::default() };
    let checker = Checker::new(&mut unit, &mut log, dialect, half_enabled);
    if let Err(report) = tokens.and_then(|tokens| parse::parse(tokens, checker)) {
        log.error(*report);
    }
    let warnings = log.render(options, &unit.sources, &unit.symbols)?;
    Ok((Object { units: vec![Arc::new(unit)], warnings, included: included.into() }, lookups))
}

/// Runs a step on a stack that holds the deepest source within the limits, even unoptimised.
///
/// The caller's may be small. Only the pages that the step touches are ever backed by memory.
fn with_deep_stack<T: Send>(
    step: impl FnOnce() -> Result<T, Diagnostics> + Send,
) -> Result<T, Diagnostics> {
    const STACK_BYTES: usize = 128 << 20;
    stack::run_with(STACK_BYTES, step).unwrap_or_else(|cause| {
        Err(Diagnostics::general("", format!("cannot start the compiler's thread: {cause}")))
    })
}
