//! Conversions, implicit and explicit.

use super::Checker;
use crate::constant;
use crate::diagnostic::{Report, Result, bail, error};
use crate::source::Span;
use crate::tree::{Expr, Node};
use crate::types::{Qualifiers, Scalar, Space, Type};

impl Checker<'_> {
    /// What an expression gives when used as a value: a place is read, and an array decays.
    pub(crate) fn value(&mut self, expr: Expr) -> Result<Expr> {
        if let Type::Array(element, length) = expr.ty {
            // C programs index past a last field of one element or none, to reach what follows.
            let bound = match self.unit.node(&expr) {
                Some(Node::Field(record, offset))
                    if length > Some(1) || !self.is_last_field(record.ty, *offset) =>
                {
                    self.unit.types.size(expr.ty)
                }
                _ => None,
            };
            let qualifiers = expr.place.unwrap_or(Qualifiers::of(Space::Private));
            let ty = self.unit.types.pointer_to(self.unit.types.inner(element).ty.with(qualifiers));
            return self.node(Node::Address(expr, bound), ty, expr.span);
        }
        let Some(qualifiers) = expr.place else {
            return Ok(expr);
        };
        match expr.ty {
            Type::Atomic(_) => {
                bail!(expr.span, "an atomic object can only be read by an atomic function")
            }
            Type::Void => return self.node(Node::Convert(expr), Type::Void, expr.span),
            ty => self.size(ty, expr.span)?,
        };
        self.require_half(expr.ty, expr.span)?;
        let known = match self.unit.node(&expr) {
            _ if qualifiers.is_volatile || expr.ty.is_vector() => None,
            Some(Node::Local(local)) => self.unit.locals[*local].constant,
            Some(Node::Global(_)) if !expr.ty.is_aggregate() => {
                self.unit.evaluate(&expr).map(|lanes| lanes[0])
            }
            _ => None,
        };
        match known {
            Some(bits) => Ok(Expr::constant(bits, expr.ty, expr.span)),
            None => self.node(Node::Read(expr), expr.ty, expr.span),
        }
    }

    fn is_last_field(&self, record: Type, offset: u64) -> bool {
        let Type::Record(id) = record else {
            return false;
        };
        self.unit.types.records[id].fields.last().is_some_and(|last| last.offset == offset)
    }

    /// Converts a value to a type that is known to suit it.
    pub(super) fn convert(&mut self, value: Expr, ty: Type) -> Result<Expr> {
        let span = value.span;
        match (value.ty, ty, value.bits()) {
            _ if value.ty == ty => Ok(value),
            (Type::Number(from, 1), Type::Number(to, 1), Some(bits)) => {
                Ok(Expr::constant(from.convert(bits, to), ty, span))
            }
            (Type::Number(_, 1), Type::Number(to, 2..), _) => {
                let lane = self.convert(value, Type::scalar(to))?;
                self.node(Node::Convert(lane), ty, span)
            }
            (_, Type::Pointer(_) | Type::Event, Some(0)) => Ok(Expr::constant(0, ty, span)),
            (_, Type::Sampler, Some(bits)) => Ok(Expr::constant(bits, ty, span)),
            (Type::Number(..), Type::Pointer(_), _) => {
                let address = self.convert(value, Type::SIZE)?;
                self.node(Node::Convert(address), ty, span)
            }
            (Type::Pointer(_), Type::Number(..), _) if ty != Type::BOOL => {
                let address = match self.unit.pointer(&value) {
                    Some((None, offset)) => Expr::constant(offset as u64, Type::SIZE, span),
                    _ => self.node(Node::Convert(value), Type::SIZE, span)?,
                };
                self.convert(address, ty)
            }
            _ => self.node(Node::Convert(value), ty, span),
        }
    }

    /// Converts as a cast or an assignment does. There, but not as an operand, true sets every
    /// bit of a vector.
    fn convert_whole(&mut self, mut value: Expr, ty: Type) -> Result<Expr> {
        if value.ty == Type::BOOL && ty.is_vector() {
            let one = self.convert(value, Type::INT)?;
            value = self.negate(one, value.span)?;
        }
        self.convert(value, ty)
    }

    pub(super) fn negate(&mut self, value: Expr, span: Span) -> Result<Expr> {
        match (value.ty.element(), value.bits()) {
            (Some(scalar), Some(bits)) => {
                Ok(Expr::constant(constant::negate(scalar, bits), value.ty, span))
            }
            _ => self.node(Node::Negate(value), value.ty, span),
        }
    }

    /// Whether a value is `0` or `(void*)0`, which suit every pointer type.
    pub(super) fn is_null(&self, value: &Expr) -> bool {
        let is_untyped = self.unit.types.pointee(value.ty).is_some_and(|pointee| {
            pointee.ty == Type::Void
                && matches!(pointee.qualifiers.space(), Space::Private | Space::Generic)
        });
        value.bits() == Some(0) && (value.ty.is_integer() || is_untyped)
    }

    /// Converts as an assignment does.
    pub(crate) fn coerce(&mut self, expr: Expr, ty: Type) -> Result<Expr> {
        let value = self.value(expr)?;
        match (value.ty, ty) {
            (from, to) if from == to && from != Type::Void => {}
            (Type::Number(_, 1), Type::Number(..)) | (Type::Pointer(_), Type::BOOL) => {}
            (_, Type::Pointer(_) | Type::Event) if self.is_null(&value) => {}
            (Type::Number(Scalar::Int | Scalar::UInt, 1), Type::Sampler)
                if value.bits().is_some() => {}
            (Type::Pointer(from), Type::Pointer(to)) => {
                let (from, to) = (self.unit.types.inner(from), self.unit.types.inner(to));
                if !to.qualifiers.space().contains(from.qualifiers.space()) {
                    return Err(self.mismatch(&value, ty).help("the address spaces differ"));
                }
                let is_untyped = from.ty == Type::Void || to.ty == Type::Void;
                let problem = if !is_untyped && !self.unit.types.compatible(from.ty, to.ty) {
                    Some("they point to different types")
                } else if from.qualifiers.is_const && !to.qualifiers.is_read_only() {
                    Some("that drops `const`")
                } else {
                    (from.qualifiers.is_volatile && !to.qualifiers.is_volatile)
                        .then_some("that drops `volatile`")
                };
                if let Some(problem) = problem {
                    let (from, to) = (self.name(value.ty), self.name(ty));
                    self.log.warn(value.span, format!("`{from}` is used as `{to}`, but {problem}"));
                }
            }
            _ => return Err(self.mismatch(&value, ty)),
        }
        self.convert_whole(value, ty)
    }

    fn mismatch(&self, value: &Expr, ty: Type) -> Box<Report> {
        let message = format!("expected `{}`, found `{}`", self.name(ty), self.name(value.ty));
        self.suggest_conversion(error(value.span, message), value.ty, ty)
    }

    fn suggest_conversion(&self, report: Box<Report>, from: Type, to: Type) -> Box<Report> {
        match from.is_vector() && from.lanes() == to.lanes() {
            true => report.help(format!("use `convert_{}`", self.name(to))),
            false => report,
        }
    }

    pub(crate) fn cast(&mut self, expr: Expr, ty: Type, span: Span) -> Result<Expr> {
        let value = self.value(expr)?;
        self.require_half(ty, span)?;
        let is_allowed = match (value.ty, ty) {
            (_, Type::Void) | (Type::Number(_, 1), Type::Number(..)) => true,
            (_, Type::Pointer(_) | Type::Event) if self.is_null(&value) => true,
            (Type::Pointer(from), Type::Pointer(to)) => {
                let [from, to] = [from, to].map(|id| self.unit.types.inner(id).qualifiers.space());
                from.contains(to) || to.contains(from)
            }
            (Type::Pointer(_), other) | (other, Type::Pointer(_)) => other.is_integer(),
            (from, Type::Sampler) if from.is_integer() => value.bits().is_some(),
            (from, to) => from == to,
        };
        if !is_allowed {
            let message = format!("cannot cast `{}` to `{}`", self.name(value.ty), self.name(ty));
            return Err(self.suggest_conversion(error(span, message), value.ty, ty));
        }
        Ok(Expr { span, ..self.convert_whole(value, ty)? })
    }

    /// A value that decides a branch.
    pub(crate) fn condition(&mut self, expr: Expr) -> Result<Expr> {
        let value = self.value(expr)?;
        let refusal = |this: &Self| {
            error(value.span, format!("`{}` cannot be a condition", this.name(value.ty)))
        };
        match value.ty {
            Type::Number(_, 1) | Type::Pointer(_) => Ok(value),
            Type::Number(..) => Err(refusal(self).help("use `any` or `all`")),
            _ => Err(refusal(self)),
        }
    }

    /// An integer after C's promotions, which a message calls `what`.
    pub(crate) fn promoted_integer(&mut self, expr: Expr, what: &str) -> Result<Expr> {
        let value = self.value(expr)?;
        if !value.ty.is_integer() {
            bail!(value.span, "{what} must be an integer, not `{}`", self.name(value.ty));
        }
        self.promote(value)
    }

    pub(super) fn promote(&mut self, value: Expr) -> Result<Expr> {
        match value.ty {
            Type::Number(scalar, 1) => self.convert(value, Type::scalar(scalar.promoted())),
            _ => Ok(value),
        }
    }

    /// `(float4)(a)`, which is a cast except that a `bool` counts as a number.
    pub(crate) fn vector_of_one(&mut self, ty: Type, part: Expr, span: Span) -> Result<Expr> {
        let part = if part.ty == Type::BOOL { self.coerce(part, Type::INT)? } else { part };
        self.cast(part, ty, span)
    }

    /// `(float4)(a, b, ...)`, or the same in braces.
    pub(crate) fn vector(&mut self, ty: Type, parts: Vec<Expr>, span: Span) -> Result<Expr> {
        let element = ty.element().expect("the parser saw a vector type");
        self.require_half(ty, span)?;
        let mut values = Vec::new();
        for part in parts {
            let value = self.value(part)?;
            values.push(self.coerce(value, Type::Number(element, value.ty.lanes().max(1)))?);
        }
        let given: usize = values.iter().map(|value| usize::from(value.ty.lanes())).sum();
        if given != ty.lanes().into() {
            bail!(span, "`{}` has {} components, not {given}", self.name(ty), ty.lanes());
        }
        self.node(Node::Vector(values), ty, span)
    }
}
