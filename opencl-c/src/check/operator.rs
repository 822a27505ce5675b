//! The types of operators' operands and results.

use super::Checker;
use crate::constant;
use crate::diagnostic::{Report, Result, bail, error};
use crate::operator::Binary;
use crate::source::Span;
use crate::tree::{Expr, Node, Update};
use crate::types::{Scalar, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unary {
    Plus,
    Minus,
    Complement,
    Not,
}

impl Checker<'_> {
    pub(crate) fn unary(&mut self, operator: Unary, operand: Expr, span: Span) -> Result<Expr> {
        let value = self.value(operand)?;
        let value = self.promote(value)?;
        match (operator, value.ty) {
            (Unary::Not, Type::Number(..) | Type::Pointer(_)) => {
                self.against_zero(Binary::Eq, value, span)
            }
            (Unary::Plus, Type::Number(..)) => Ok(Expr { span, ..value }),
            (Unary::Minus, Type::Number(..)) => self.negate(value, span),
            (Unary::Complement, Type::Number(scalar, _)) if !scalar.is_float() => {
                match value.bits() {
                    Some(bits) => {
                        Ok(Expr::constant(constant::complement(scalar, bits), value.ty, span))
                    }
                    None => self.node(Node::Complement(value), value.ty, span),
                }
            }
            _ => {
                let sign = ["+", "-", "~", "!"][operator as usize];
                bail!(span, "`{sign}` cannot be applied to `{}`", self.name(value.ty))
            }
        }
    }

    fn against_zero(&mut self, comparison: Binary, value: Expr, span: Span) -> Result<Expr> {
        let zero = self.convert(Expr::constant(0, Type::INT, span), value.ty)?;
        self.apply(comparison, value, zero, span)
    }

    /// An operation on operands that already have one type.
    fn apply(&mut self, operator: Binary, a: Expr, b: Expr, span: Span) -> Result<Expr> {
        let ty = if operator.is_comparison() { a.ty.truth() } else { a.ty };
        if let (Some(scalar), Some(a), Some(b)) = (a.ty.element(), a.bits(), b.bits())
            && let Some(bits) = constant::binary(operator, scalar, a, b)
        {
            return Ok(Expr::constant(bits, ty, span));
        }
        self.node(Node::Binary(operator, a, b), ty, span)
    }

    fn unsuitable(&self, operator: &str, a: &Expr, b: &Expr, span: Span) -> Box<Report> {
        let (a, b) = (self.name(a.ty), self.name(b.ty));
        error(span, format!("`{operator}` cannot be applied to `{a}` and `{b}`"))
    }

    /// The type that two numbers are brought to.
    fn common_number(&self, operator: &str, a: &Expr, b: &Expr, span: Span) -> Result<Type> {
        match (a.ty, b.ty) {
            (Type::Number(a, 1), Type::Number(b, 1)) => Ok(Type::scalar(a.common(b))),
            (vector @ Type::Number(element, _), Type::Number(scalar, 1))
            | (Type::Number(scalar, 1), vector @ Type::Number(element, _)) => {
                if scalar <= element {
                    return Ok(vector);
                }
                let help = format!(
                    "the scalar has a higher rank than the components: cast it to `{}`",
                    element.name()
                );
                Err(self.unsuitable(operator, a, b, span).help(help))
            }
            (Type::Number(..), _) if a.ty == b.ty => Ok(a.ty),
            _ => Err(self.unsuitable(operator, a, b, span)),
        }
    }

    /// The type that two pointers, or a pointer and null, are brought to.
    fn common_pointer(&mut self, operator: &str, a: &Expr, b: &Expr, span: Span) -> Result<Type> {
        match (self.unit.types.pointee(a.ty), self.unit.types.pointee(b.ty)) {
            (Some(_), _) if self.is_null(b) => Ok(a.ty),
            (_, Some(_)) if self.is_null(a) => Ok(b.ty),
            (Some(x), Some(y)) => {
                let (wide, narrow) = if x.qualifiers.space().contains(y.qualifiers.space()) {
                    (x, y)
                } else {
                    (y, x)
                };
                if !wide.qualifiers.space().contains(narrow.qualifiers.space()) {
                    return Err(self
                        .unsuitable(operator, a, b, span)
                        .help("the address spaces differ"));
                }
                let is_same = self.unit.types.compatible(x.ty, y.ty);
                if !is_same && x.ty != Type::Void && y.ty != Type::Void {
                    self.log.warn(
                        span,
                        format!("the operands of `{operator}` point to different types"),
                    );
                }
                let pointee = if is_same { x.ty } else { Type::Void };
                Ok(self.unit.types.pointer_to(pointee.with(wide.qualifiers.and(narrow.qualifiers))))
            }
            _ => Err(self.unsuitable(operator, a, b, span)),
        }
    }

    pub(crate) fn binary(
        &mut self,
        operator: Binary,
        a: Expr,
        b: Expr,
        span: Span,
    ) -> Result<Expr> {
        let (a, b) = (self.value(a)?, self.value(b)?);
        let text = operator.text();
        let has_float = [a, b].iter().any(|each| each.ty.element().is_some_and(Scalar::is_float));
        let ty = match (operator, a.ty, b.ty) {
            (Binary::LogicalAnd | Binary::LogicalOr, ..) => {
                return self.logical(operator, a, b, span);
            }
            (Binary::Sub, Type::Pointer(_), Type::Pointer(_)) => return self.distance(a, b, span),
            (Binary::Add | Binary::Sub, Type::Pointer(_), _) => {
                return self.offset(operator, a, b, span);
            }
            (Binary::Add, _, Type::Pointer(_)) => return self.offset(operator, b, a, span),
            (_, Type::Pointer(_), _) | (_, _, Type::Pointer(_)) if operator.is_comparison() => {
                self.common_pointer(text, &a, &b, span)?
            }
            _ if has_float && operator.needs_integers() => {
                return Err(self.unsuitable(text, &a, &b, span));
            }
            (Binary::Shl | Binary::Shr, Type::Number(scalar, 1), Type::Number(_, 1)) => {
                Type::scalar(scalar.promoted())
            }
            (Binary::Shl | Binary::Shr, Type::Number(_, lanes), Type::Number(_, counts))
                if counts == 1 || counts == lanes =>
            {
                a.ty
            }
            (Binary::Shl | Binary::Shr, ..) => return Err(self.unsuitable(text, &a, &b, span)),
            _ => self.common_number(text, &a, &b, span)?,
        };
        let (a, b) = (self.convert(a, ty)?, self.convert(b, ty)?);
        self.apply(operator, a, b, span)
    }

    fn logical(&mut self, operator: Binary, a: Expr, b: Expr, span: Span) -> Result<Expr> {
        let is_and = operator == Binary::LogicalAnd;
        if a.ty.is_vector() || b.ty.is_vector() {
            let ty = self.common_number(operator.text(), &a, &b, span)?;
            let (a, b) = (self.convert(a, ty)?, self.convert(b, ty)?);
            let (a, b) =
                (self.against_zero(Binary::Ne, a, span)?, self.against_zero(Binary::Ne, b, span)?);
            return self.apply(if is_and { Binary::And } else { Binary::Or }, a, b, span);
        }
        let (a, b) = (self.condition(a)?, self.condition(b)?);
        let b = self.against_zero(Binary::Ne, b, b.span)?;
        let decided = Expr::constant((!is_and).into(), Type::INT, span);
        self.choose(if is_and { [a, b, decided] } else { [a, decided, b] }, span)
    }

    fn choose(&mut self, parts: [Expr; 3], span: Span) -> Result<Expr> {
        let [condition, yes, no] = parts;
        let test = condition.ty.element().zip(condition.bits());
        match test.map(|(scalar, bits)| scalar.convert(bits, Scalar::Bool)) {
            Some(truth) => Ok(Expr { span, ..if truth == 1 { yes } else { no } }),
            None => self.node(Node::Conditional(Box::new(parts)), yes.ty, span),
        }
    }

    /// The bytes between neighbouring elements. As in GCC, `void` counts as one.
    fn stride(&self, pointer: &Expr, span: Span) -> Result<i64> {
        match self.unit.types.pointee(pointer.ty).map(|pointee| pointee.ty) {
            Some(Type::Void) | None => Ok(1),
            Some(element) => Ok(self.size(element, span)? as i64),
        }
    }

    pub(super) fn offset(
        &mut self,
        direction: Binary,
        pointer: Expr,
        index: Expr,
        span: Span,
    ) -> Result<Expr> {
        let index = self.promoted_integer(index, "an index")?;
        let index = self.convert(index, Type::LONG)?;
        let stride = self.stride(&pointer, span)?;
        let stride = if direction == Binary::Sub { -stride } else { stride };
        self.node(Node::Offset(pointer, index, stride), pointer.ty, span)
    }

    fn distance(&mut self, a: Expr, b: Expr, span: Span) -> Result<Expr> {
        self.common_pointer("-", &a, &b, span)?;
        let [x, y] = [a, b]
            .map(|each| self.unit.types.pointee(each.ty).map_or(Type::Void, |pointee| pointee.ty));
        if !self.unit.types.compatible(x, y) {
            return Err(self.unsuitable("-", &a, &b, span));
        }
        let stride = Expr::constant(self.stride(&a, span)? as u64, Type::LONG, span);
        let (a, b) = (self.convert(a, Type::LONG)?, self.convert(b, Type::LONG)?);
        let bytes = self.apply(Binary::Sub, a, b, span)?;
        self.apply(Binary::Div, bytes, stride, span)
    }

    pub(crate) fn conditional(
        &mut self,
        condition: Expr,
        yes: Expr,
        no: Expr,
        span: Span,
    ) -> Result<Expr> {
        let (condition, yes, no) = (self.value(condition)?, self.value(yes)?, self.value(no)?);
        if condition.ty.element().is_some_and(Scalar::is_float) {
            bail!(condition.span, "the condition of `?:` cannot be `{}`", self.name(condition.ty));
        }
        let ty = if let Type::Number(test, lanes @ 2..) = condition.ty {
            let ty = match (yes.ty, no.ty) {
                // Two scalars are not promoted here, so that they can suit narrow lanes.
                (Type::Number(a, 1), Type::Number(b, 1)) => Type::Number(a.max(b), lanes),
                _ => self.common_number("?:", &yes, &no, span)?,
            };
            if ty.truth() != Type::Number(test.signed(), lanes)
                || ty.element() == Some(Scalar::Bool)
            {
                let (test, result) = (self.name(condition.ty), self.name(ty));
                bail!(span, "a condition of `{test}` cannot choose between values of `{result}`");
            }
            ty
        } else {
            self.condition(condition)?;
            match (yes.ty, no.ty) {
                (Type::Void, _) | (_, Type::Void) => Type::Void,
                (Type::Pointer(_), _) | (_, Type::Pointer(_)) => {
                    self.common_pointer("?:", &yes, &no, span)?
                }
                (Type::Record(_) | Type::Event, _) if yes.ty == no.ty => yes.ty,
                _ => self.common_number("?:", &yes, &no, span)?,
            }
        };
        let parts = [condition, self.convert(yes, ty)?, self.convert(no, ty)?];
        self.choose(parts, span)
    }

    pub(crate) fn comma(&mut self, first: Expr, second: Expr, span: Span) -> Result<Expr> {
        let (first, second) = (self.value(first)?, self.value(second)?);
        self.node(Node::Comma(first, second), second.ty, span)
    }

    pub(crate) fn assign(&mut self, place: Expr, value: Expr, span: Span) -> Result<Expr> {
        self.check_writable(&place)?;
        let value = self.coerce(value, place.ty)?;
        self.node(Node::Assign(place, value), place.ty, span)
    }

    /// `place += operand` and its kin.
    pub(crate) fn update(
        &mut self,
        operator: Binary,
        place: Expr,
        operand: Expr,
        is_postfix: bool,
        span: Span,
    ) -> Result<Expr> {
        self.check_writable(&place)?;
        let previous = self.node(Node::Previous, place.ty, place.span)?;
        let mut right = self.value(operand)?;
        let operand = right.bits().is_none().then_some(right);
        if operand.is_some() {
            right = self.node(Node::Operand, right.ty, right.span)?;
        }
        let value = self.binary(operator, previous, right, span)?;
        let value = self.coerce(value, place.ty)?;
        self.node(
            Node::Update(Box::new(Update { place, operand, value, is_postfix })),
            place.ty,
            span,
        )
    }

    /// `++` and `--`
    pub(crate) fn step(
        &mut self,
        direction: Binary,
        place: Expr,
        is_postfix: bool,
        span: Span,
    ) -> Result<Expr> {
        if place.ty.element().is_some_and(Scalar::is_float) {
            let message = format!(
                "OpenCL C has no `{0}{0}` for `{1}`",
                direction.text(),
                self.name(place.ty)
            );
            if place.ty.is_vector() {
                return Err(error(span, message));
            }
            self.log.warn(span, message);
        }
        let one = Expr::constant(1, Type::scalar(Scalar::Char), span);
        self.update(direction, place, one, is_postfix, span)
    }
}
