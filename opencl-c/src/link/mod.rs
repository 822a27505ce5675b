//! Joins checked units into one module, lowering only what their kernels reach.

mod exports;
mod graph;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use exports::{Exports, Item};

use crate::arena::Id;
use crate::diagnostic::{Report, past_limit};
use crate::ir::{self, Location, Module, ParamKind};
use crate::lex::Symbol;
use crate::source::Span;
use crate::tree::{Function, Global, Unit};
use crate::types::Space;
use crate::{Diagnostics, ParameterKind, Signature, limits, lower};

/// An error, and the index of the unit that it is in.
type Failure = (usize, Box<Report>);

/// Checks that nothing is defined twice, which is all that a library must satisfy.
pub(crate) fn check_library(units: &[Arc<Unit>]) -> Result<(), Diagnostics> {
    Exports::new(units).map(drop).map_err(|failure| render(units, failure))
}

pub(crate) fn link(units: &[Arc<Unit>]) -> Result<(Module, Vec<Signature>), Diagnostics> {
    Linker::new(units).and_then(Linker::run).map_err(|failure| render(units, failure))
}

fn render(units: &[Arc<Unit>], (index, report): Failure) -> Diagnostics {
    [report.render(&units[index].sources, &units[index].symbols)].into_iter().collect()
}

pub(crate) struct Linker<'a> {
    units: &'a [Arc<Unit>],
    exports: Exports,
    module: Module,
    /// The index in the module of each unit's first file.
    first_files: Vec<usize>,
    functions: Numbering<Function>,
    globals: Numbering<Global>,
    /// The calls of the function that is being lowered.
    calls: Vec<graph::Call>,
    operations: usize,
    /// The first error, after which lowering goes on to no effect.
    failure: Option<Failure>,
}

/// Gives each item an index in the module when it is first needed.
struct Numbering<T> {
    items: Vec<Item<T>>,
    indices: FxHashMap<Item<T>, usize>,
}

impl<T> Numbering<T> {
    fn new() -> Self {
        Self { items: Vec::new(), indices: FxHashMap::default() }
    }

    fn index(&mut self, item: Item<T>) -> usize {
        *self.indices.entry(item).or_insert_with(|| {
            self.items.push(item);
            self.items.len() - 1
        })
    }
}

impl<'a> Linker<'a> {
    fn new(units: &'a [Arc<Unit>]) -> Result<Self, Failure> {
        let mut module = Module::default();
        let mut first_files = Vec::new();
        for unit in units {
            first_files.push(module.files.len());
            for file in unit.sources.files() {
                module.files.push(file.clone());
            }
        }
        Ok(Self {
            units,
            exports: Exports::new(units)?,
            module,
            first_files,
            functions: Numbering::new(),
            globals: Numbering::new(),
            calls: Vec::new(),
            operations: 0,
            failure: None,
        })
    }

    fn run(mut self) -> Result<(Module, Vec<Signature>), Failure> {
        let mut signatures = Vec::new();
        for (index, unit) in self.units.iter().enumerate() {
            for (id, signature) in &unit.kernels {
                let function = Id::new(self.functions.index((index, *id)));
                let params = parameters(unit, &unit.functions[*id], signature);
                self.module.kernels.push(ir::Kernel {
                    name: signature.name.clone(),
                    function,
                    params,
                });
                signatures.push(signature.clone());
            }
        }

        let mut calls = Vec::new();
        while let Some(&(index, id)) = self.functions.items.get(calls.len()) {
            let function = &self.units[index].functions[id];
            let body = function.body.as_ref().expect("only definitions are numbered");
            let lowered = lower::lower(&mut self, index, function, body);
            if self.is_too_large() {
                return Err((
                    index,
                    past_limit(
                        function.span,
                        "too many operations in the program",
                        limits::OPERATIONS,
                    ),
                ));
            }
            self.module.functions.push(lowered);
            calls.push(std::mem::take(&mut self.calls));
        }
        while let Some(&item) = self.globals.items.get(self.module.globals.len()) {
            let global = self.lower_global(item);
            self.module.globals.push(global);
        }
        if let Some(failure) = self.failure {
            return Err(failure);
        }

        graph::refuse_recursion(&calls)?;
        for (kernel, signature) in self.module.kernels.iter().zip(&mut signatures) {
            let reached = graph::reached(&calls, kernel.function.index());
            for (_, slot) in reached
                .into_iter()
                .flat_map(|index| self.module.functions[Id::new(index)].slots.iter())
            {
                match slot.space {
                    ir::Space::Local => signature.local_memory_bytes += slot.size,
                    _ => signature.private_memory_bytes += slot.size,
                }
            }
        }
        Ok((self.module, signatures))
    }

    fn lower_global(&mut self, (index, id): Item<Global>) -> ir::Global {
        let unit = self.unit(index);
        let Global { name, of, span, data, .. } = &unit.globals[id];
        let data = data.as_ref().expect("only definitions are numbered");
        let relocate = |(&at, &(target, offset))| ir::Relocation {
            at,
            target: self.global(index, target, *span),
            offset,
        };
        ir::Global {
            name: if *name == Symbol::EMPTY { "a literal" } else { &unit.symbols[*name] }.into(),
            size: unit.types.size(of.ty).expect("a definition has a size"),
            element_bytes: unit.types.element_bytes(of.ty),
            writable: of.qualifiers.space() != Space::Constant,
            bytes: data.bytes.clone(),
            pointers: data.pointers.iter().map(relocate).collect(),
        }
    }

    pub(crate) fn unit(&self, index: usize) -> &'a Unit {
        &self.units[index]
    }

    pub(crate) fn location(&self, unit: usize, span: Span) -> Location {
        let (file, offset) = self.units[unit].sources.locate(span);
        Location { file: Id::new(self.first_files[unit] + file), offset }
    }

    pub(crate) fn count_operation(&mut self) {
        self.operations += 1;
    }

    pub(crate) fn is_too_large(&self) -> bool {
        self.operations > limits::OPERATIONS
    }

    /// The function of the module that a call at `span` reaches.
    pub(crate) fn callee(&mut self, unit: usize, id: Id<Function>, span: Span) -> Id<ir::Function> {
        let definition = self.exports.function(self.units, (unit, id), span);
        let callee = definition
            .map(|item| self.functions.index(item))
            .unwrap_or_else(|failure| self.fail(failure));
        self.calls.push(graph::Call { callee, unit, span });
        Id::new(callee)
    }

    /// The variable of the module that a use at `span` reaches.
    pub(crate) fn global(&mut self, unit: usize, id: Id<Global>, span: Span) -> Id<ir::Global> {
        let definition = self.exports.global(self.units, (unit, id), span);
        Id::new(
            definition
                .map(|item| self.globals.index(item))
                .unwrap_or_else(|failure| self.fail(failure)),
        )
    }

    /// Notes an error, and returns an index that stands in for the missing one.
    fn fail(&mut self, failure: Failure) -> usize {
        self.failure.get_or_insert(failure);
        0
    }
}

fn parameters(unit: &Unit, function: &Function, signature: &Signature) -> Vec<ir::Param> {
    let parameter = |(&ty, declared): (_, &crate::Parameter)| {
        let element_bytes =
            unit.types.pointee(ty).map_or(1, |pointee| unit.types.element_bytes(pointee.ty));
        let kind = match declared.kind {
            ParameterKind::Global | ParameterKind::Constant => {
                ParamKind::Pointer { space: ir::Space::Global, element_bytes }
            }
            ParameterKind::Local => ParamKind::Pointer { space: ir::Space::Local, element_bytes },
            ParameterKind::Value { bytes } if ty.is_aggregate() => {
                ParamKind::Aggregate(bytes as u64)
            }
            ParameterKind::Value { .. } => ParamKind::Lanes(ty.lanes()),
            ParameterKind::Image(..) => ParamKind::Image,
            ParameterKind::Sampler => ParamKind::Sampler,
        };
        ir::Param { name: declared.name.as_str().into(), kind }
    };
    function.parameters.iter().zip(&signature.parameters).map(parameter).collect()
}
