//! Semantic analysis. The parser calls in here for each construct, and gets it back typed.

mod access;
mod call;
mod convert;
mod function;
mod operator;
mod overload;
mod scope;
mod variable;

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use function::{KernelAttributes, ParameterDeclaration, Prototype};
pub(crate) use operator::Unary;
pub(crate) use scope::{Entity, Scopes, Tag};
pub(crate) use variable::{Declared, Storage};

use crate::arena::Id;
use crate::diagnostic::{Log, Report, Result, bail, error, object_too_large, past_limit};
use crate::dialect::{Dialect, Feature};
use crate::lex::Symbol;
use crate::lex::literal::{self, Number};
use crate::limits;
use crate::source::Span;
use crate::tree::{Data, Expr, ExprKind, Function, Global, Linkage, Node, Unit};
use crate::types::{Qualified, Qualifiers, Scalar, Space, Type};

pub(crate) struct Checker<'a> {
    pub unit: &'a mut Unit,
    pub log: &'a mut Log,
    pub dialect: Dialect<'a>,
    pub scopes: Scopes,
    /// The function whose body is being read.
    pub function: Option<Id<Function>>,
    /// Names that a failed declaration may have meant to declare.
    pub poisoned: FxHashSet<Symbol>,
    /// Built-in functions that are called and whose bodies, in OpenCL C, are yet to be read.
    pub wanted: Vec<(Id<Function>, String)>,
    /// The depth of the deepest expression so far.
    pub deepest: u32,
    /// Whether a pragma enabled `cl_khr_fp16`.
    half_enabled: bool,
    /// The variables with linkage, whatever scope declared them.
    linked: FxHashMap<Symbol, Id<Global>>,
    overloads: FxHashMap<Symbol, Vec<Id<Function>>>,
    kernel_attributes: FxHashMap<Id<Function>, KernelAttributes>,
    /// Calls of built-ins by name, argument types, and whether another built-in made them.
    resolved: FxHashMap<(Symbol, Vec<Type>, bool), call::Resolved>,
    /// Bytes in the initial values of all variables.
    data_bytes: u64,
}

impl<'a> Checker<'a> {
    pub(crate) fn new(
        unit: &'a mut Unit,
        log: &'a mut Log,
        dialect: Dialect<'a>,
        half_enabled: bool,
    ) -> Self {
        Self {
            unit,
            log,
            dialect,
            scopes: Scopes::default(),
            function: None,
            poisoned: FxHashSet::default(),
            wanted: Vec::new(),
            deepest: 0,
            half_enabled,
            linked: FxHashMap::default(),
            overloads: FxHashMap::default(),
            kernel_attributes: FxHashMap::default(),
            resolved: FxHashMap::default(),
            data_bytes: 0,
        }
    }

    pub(crate) fn text(&self, symbol: Symbol) -> &str {
        &self.unit.symbols[symbol]
    }

    pub(crate) fn name(&self, ty: Type) -> String {
        self.unit.types.name(ty)
    }

    pub(crate) fn in_builtin(&self) -> bool {
        self.function.is_some_and(|function| self.unit.functions[function].is_builtin)
    }

    /// Refuses `what` if it needs a missing feature. Built-in functions may use them all.
    pub(crate) fn require(&self, feature: Feature, what: &str, span: Span) -> Result<()> {
        if self.in_builtin() { Ok(()) } else { self.dialect.require(feature, what, span) }
    }

    /// Refuses a value of type `half` where that is only a storage format.
    pub(crate) fn require_half(&self, ty: Type, span: Span) -> Result<()> {
        if ty.element() != Some(Scalar::Half) || self.half_enabled || self.in_builtin() {
            return Ok(());
        }
        let refusal = error(span, "a value of type `half` needs the extension `cl_khr_fp16`");
        Err(refusal.help(match self.dialect.has(Feature::Half) {
            true => "add `#pragma OPENCL EXTENSION cl_khr_fp16 : enable`",
            false => "the device does not have it: use `vload_half` and `vstore_half`",
        }))
    }

    pub(crate) fn node(&mut self, node: Node, ty: Type, span: Span) -> Result<Expr> {
        let depth = 1 + if let Node::Block(..) = node { self.deepest } else { node.depth() };
        if depth as usize > limits::EXPRESSION_DEPTH {
            return Err(past_limit(span, "this expression is too deep", limits::EXPRESSION_DEPTH));
        }
        self.deepest = self.deepest.max(depth);
        let kind = ExprKind::Node(self.unit.nodes.push(node));
        Ok(Expr { kind, ty, place: None, span, depth })
    }

    fn place(&mut self, node: Node, of: Qualified, span: Span) -> Result<Expr> {
        Ok(Expr { place: Some(of.qualifiers), ..self.node(node, of.ty, span)? })
    }

    /// The error for a name that nothing declares.
    pub(crate) fn unknown(&mut self, name: Symbol, what: &str, span: Span) -> Box<Report> {
        let mut report = error(span, format!("unknown {what} `{}`", self.text(name)));
        report.is_echo = !self.poisoned.insert(name);
        let wanted = self.text(name);
        let similar =
            self.scopes.names().map(|name| self.text(name)).chain(crate::builtin::names());
        let near = |other: &&str| other.len().abs_diff(wanted.len()) <= 2 && wanted.len() < 64;
        let best =
            similar.filter(near).map(|other| (strsim::osa_distance(wanted, other), other)).min();
        match best {
            Some((distance @ 1.., other)) if distance * 3 <= wanted.len() => {
                report.help(format!("did you mean `{other}`?"))
            }
            _ => report,
        }
    }

    pub(crate) fn identifier(&mut self, name: Symbol, span: Span) -> Result<Expr> {
        match self.scopes.get(name) {
            Some(Entity::Local(id)) => self.place(Node::Local(id), self.unit.locals[id].of, span),
            Some(Entity::Global(id)) => {
                self.place(Node::Global(id), self.unit.globals[id].of, span)
            }
            Some(Entity::Enumerator(bits, ty)) => Ok(Expr::constant(bits, ty, span)),
            Some(Entity::Functions) => bail!(span, "OpenCL C has no pointers to functions"),
            Some(Entity::Typedef(_)) => {
                bail!(span, "expected a value, found the type `{}`", self.text(name))
            }
            None => match self.function {
                Some(function) if matches!(self.text(name), "__func__" | "__FUNCTION__") => {
                    self.string(self.text(self.unit.functions[function].name).into(), span)
                }
                _ => Err(self.unknown(name, "name", span)),
            },
        }
    }

    pub(crate) fn number(&mut self, spelling: Symbol, span: Span) -> Result<Expr> {
        let (bits, scalar) = match literal::number(self.text(spelling), span)? {
            Number::Integer(value, scalar) => (value, scalar),
            Number::Float(value, suffix) => {
                let is_double = self.dialect.has(Feature::Double)
                    && !self.dialect.options.single_precision_constants;
                let plain =
                    if is_double || self.in_builtin() { Scalar::Double } else { Scalar::Float };
                let scalar = suffix.unwrap_or(plain);
                self.require_half(Type::scalar(scalar), span)?;
                (scalar.bits_of_float(value), scalar)
            }
        };
        Ok(Expr::constant(bits, Type::scalar(scalar), span))
    }

    pub(crate) fn string(&mut self, mut bytes: Vec<u8>, span: Span) -> Result<Expr> {
        bytes.push(0);
        let ty = self.unit.types.array_of(Type::scalar(Scalar::Char), Some(bytes.len() as u32));
        self.nameless_global(
            ty.with(Qualifiers::of(Space::Constant)),
            Data { bytes, ..Data::default() },
            span,
        )
    }

    fn nameless_global(&mut self, of: Qualified, data: Data, span: Span) -> Result<Expr> {
        self.count_data(&data, span)?;
        let global =
            Global { name: Symbol::EMPTY, of, span, linkage: Linkage::Internal, data: Some(data) };
        let id = self.unit.globals.push(global);
        self.place(Node::Global(id), of, span)
    }

    fn count_data(&mut self, data: &Data, span: Span) -> Result<()> {
        self.data_bytes += (data.bytes.len() + 8 * data.pointers.len()) as u64;
        if self.data_bytes > limits::DATA_BYTES {
            return Err(past_limit(span, "too many bytes of initialised data", limits::DATA_BYTES));
        }
        Ok(())
    }

    /// The value of what must be an integer constant, which a message calls `what`.
    pub(crate) fn integer_constant(&mut self, expr: Expr, what: &str) -> Result<i128> {
        let expr = self.value(expr)?;
        match (expr.ty, self.unit.evaluate(&expr)) {
            (Type::Number(scalar, 1), Some(lanes)) if !scalar.is_float() => {
                Ok(scalar.integer(lanes[0]))
            }
            _ => bail!(expr.span, "{what} must be an integer constant"),
        }
    }

    /// The size of a type that must be complete.
    pub(crate) fn size(&self, ty: Type, span: Span) -> Result<u64> {
        let incomplete = || error(span, format!("the size of `{}` is not known", self.name(ty)));
        self.unit.types.size(ty).ok_or_else(incomplete)
    }

    /// A pointer type as a declaration spells it, which may leave the address space out.
    pub(crate) fn declared_pointer(&mut self, mut pointee: Qualified, span: Span) -> Result<Type> {
        if let Type::Image(..) | Type::Sampler = pointee.ty {
            bail!(span, "there are no pointers to `{}`", self.name(pointee.ty));
        }
        let is_generic = self.dialect.has(Feature::GenericAddressSpace);
        pointee.qualifiers.space.get_or_insert(if is_generic {
            Space::Generic
        } else {
            Space::Private
        });
        Ok(self.unit.types.pointer_to(pointee))
    }

    pub(crate) fn array(&mut self, element: Type, length: Option<u64>, span: Span) -> Result<Type> {
        if let Type::Image(..) | Type::Sampler = element {
            bail!(span, "there are no arrays of `{}`", self.name(element));
        }
        if self.size(element, span)?.max(1).saturating_mul(length.unwrap_or(0))
            > limits::OBJECT_BYTES
        {
            return Err(object_too_large(span));
        }
        Ok(self.unit.types.array_of(element, length.map(|length| length as u32)))
    }
}
