//! Expressions that name objects: fields, vector components, elements, `*` and `&`.

use super::Checker;
use crate::Version;
use crate::diagnostic::{Result, bail, error};
use crate::lex::Symbol;
use crate::operator::Binary;
use crate::source::Span;
use crate::tree::{Expr, Node};
use crate::types::{Qualifiers, Scalar, Space, Type};

impl Checker<'_> {
    pub(crate) fn dereference(&mut self, pointer: Expr, span: Span) -> Result<Expr> {
        let pointer = self.value(pointer)?;
        match self.unit.types.pointee(pointer.ty) {
            Some(pointee) => self.place(Node::Dereference(pointer), pointee, span),
            None => bail!(span, "expected a pointer, found `{}`", self.name(pointer.ty)),
        }
    }

    pub(crate) fn address(&mut self, place: Expr, span: Span) -> Result<Expr> {
        match (place.place, place.ty, self.unit.node(&place)) {
            (None, ..) => bail!(span, "a temporary value has no address"),
            (.., Some(Node::Swizzle(..))) => bail!(span, "a vector's component has no address"),
            (_, Type::Image(..) | Type::Sampler, _) => {
                bail!(span, "`{}` has no address", self.name(place.ty))
            }
            (.., Some(&(Node::Local(local) | Node::Temporary(local, _)))) => {
                self.unit.locals[local].is_address_taken = true;
            }
            _ => {}
        }
        let ty = self.unit.types.pointer_to(place.qualified());
        self.node(Node::Address(place, None), ty, span)
    }

    pub(crate) fn index(&mut self, base: Expr, index: Expr, span: Span) -> Result<Expr> {
        if let Type::Number(element, 2..) = base.ty {
            return self.component(base, element, index, span);
        }
        let (base, index) = (self.value(base)?, self.value(index)?);
        let (base, index) = if index.ty.is_pointer() { (index, base) } else { (base, index) };
        if !base.ty.is_pointer() {
            bail!(base.span, "`{}` cannot be indexed", self.name(base.ty));
        }
        let element = self.offset(Binary::Add, base, index, span)?;
        self.dereference(element, span)
    }

    /// `vector[index]`, which the specification leaves out but every compiler takes.
    fn component(
        &mut self,
        mut vector: Expr,
        element: Scalar,
        index: Expr,
        span: Span,
    ) -> Result<Expr> {
        let index = self.promoted_integer(index, "an index")?;
        if let Some(lane) = index.bits().filter(|&lane| lane < vector.ty.lanes().into()) {
            return self.pick(vector, element, vec![lane as u8], span);
        }
        if vector.place.is_none() || matches!(self.unit.node(&vector), Some(Node::Swizzle(..))) {
            let value = self.value(vector)?;
            let copy = Qualifiers { is_const: true, ..Qualifiers::default() };
            vector = self.compound_literal(vector.ty.with(copy), vec![(0, value)], span)?;
        }
        let address = self.address(vector, span)?;
        let lanes =
            self.unit.types.pointer_to(Type::scalar(element).with(vector.qualified().qualifiers));
        let first = self.convert(address, lanes)?;
        self.index(first, index, span)
    }

    /// `base.name`
    pub(crate) fn member(&mut self, mut base: Expr, name: Symbol, span: Span) -> Result<Expr> {
        let whole = base.ty;
        loop {
            let record = match base.ty {
                Type::Record(record) => &self.unit.types.records[record],
                Type::Number(element, lanes @ 2..) => {
                    let picks = swizzle(self.text(name), lanes).ok_or_else(|| {
                        error(
                            span,
                            format!(
                                "`{}` has no components `{}`",
                                self.name(whole),
                                self.text(name)
                            ),
                        )
                    })?;
                    let is_colour = self.text(name).starts_with(['r', 'g', 'b', 'a']);
                    if is_colour && self.dialect.version < Version::V3_0 {
                        self.log.warn(span, "the component names `rgba` came with OpenCL C 3.0");
                    }
                    return self.pick(base, element, picks, span);
                }
                Type::Pointer(_) => {
                    return Err(error(span, "a pointer has no fields").help("use `->`"));
                }
                _ => bail!(span, "`{}` has no fields", self.name(whole)),
            };
            let Some(field) = record.index.get(&name).map(|&index| record.fields[index]) else {
                bail!(span, "`{}` has no field `{}`", self.name(whole), self.text(name));
            };
            let outer = base.place.unwrap_or(Qualifiers::of(Space::Private));
            let mut qualifiers = field.of.qualifiers.and(outer);
            // Inside a packed record, nothing is better aligned than the record.
            let own = self.unit.types.align(field.of).ilog2() as u8;
            qualifiers.align =
                outer.align.map(|outer| outer.min(own)).or(field.of.qualifiers.align);
            let place = base.place.map(|_| qualifiers);
            base = Expr { place, ..self.node(Node::Field(base, field.offset), field.of.ty, span)? };
            if field.name == name {
                return Ok(base);
            }
        }
    }

    fn pick(&mut self, vector: Expr, element: Scalar, picks: Vec<u8>, span: Span) -> Result<Expr> {
        let ty = Type::Number(element, picks.len() as u8);
        Ok(Expr { place: vector.place, ..self.node(Node::Swizzle(vector, picks), ty, span)? })
    }

    /// Refuses a place that cannot be assigned.
    pub(super) fn check_writable(&self, place: &Expr) -> Result<()> {
        let span = place.span;
        let Some(qualifiers) = place.place else {
            bail!(span, "cannot assign to a temporary value");
        };
        match place.ty {
            _ if qualifiers.space() == Space::Constant => {
                bail!(span, "cannot assign to `constant` memory")
            }
            _ if qualifiers.is_const => bail!(span, "cannot assign to something `const`"),
            Type::Record(id) if self.unit.types.records[id].has_const => {
                bail!(span, "cannot assign to `{}`, which has a `const` field", self.name(place.ty))
            }
            Type::Atomic(_) => {
                bail!(span, "an atomic object can only be written by an atomic function")
            }
            Type::Void | Type::Array(..) | Type::Image(..) | Type::Sampler => {
                bail!(span, "cannot assign to `{}`", self.name(place.ty))
            }
            _ => self.require_half(place.ty, span)?,
        }
        let mut part = place;
        while let Some(Node::Swizzle(vector, picks)) = self.unit.node(part) {
            if (1..picks.len()).any(|index| picks[..index].contains(&picks[index])) {
                bail!(span, "cannot assign to the same component twice");
            }
            part = vector;
        }
        Ok(())
    }
}

/// The lanes that `name` selects from a vector of so many.
fn swizzle(name: &str, lanes: u8) -> Option<Vec<u8>> {
    let (padded, half) = (lanes.next_power_of_two(), lanes.div_ceil(2));
    let letters = |set: &str| name.chars().map(|c| set.find(c).map(|lane| lane as u8)).collect();
    let picks: Option<Vec<u8>> = match name {
        "lo" => return Some((0..half).collect()),
        "hi" => return Some((half..padded).collect()),
        "even" => return Some((0..padded).step_by(2).collect()),
        "odd" => return Some((1..padded).step_by(2).collect()),
        _ if let Some(digits) = name.strip_prefix(['s', 'S']) => {
            digits.chars().map(|c| c.to_digit(16).map(|lane| lane as u8)).collect()
        }
        _ => Option::or_else(letters("xyzw"), || letters("rgba")),
    };
    picks.filter(|picks| {
        matches!(picks.len(), 1..=4 | 8 | 16) && picks.iter().all(|&pick| pick < lanes)
    })
}
