//! `__attribute__((...))`

use super::{Keyword, Parser};
use crate::check::KernelAttributes;
use crate::diagnostic::{Result, bail};
use crate::lex::{Punct, TokenKind};
use crate::limits;
use crate::source::Span;
use crate::types::{Type, lanes_named};

/// The attributes that change what a declaration means.
#[derive(Clone, Debug, Default)]
pub(super) struct Attributes {
    pub is_packed: bool,
    pub is_overloadable: bool,
    pub align: Option<u64>,
    /// The length that `ext_vector_type` gives.
    pub lanes: Option<u8>,
    pub kernel: KernelAttributes,
}

/// Attributes that only help an optimiser or a linter. Host and device have one byte order.
#[rustfmt::skip]
const HINTS: &[&str] = &[
    "always_inline", "cold", "const", "convergent", "deprecated", "endian", "fallthrough",
    "flatten", "format", "hot", "may_alias", "noduplicate", "noinline", "nonnull", "noreturn",
    "nosvm", "nothrow", "opencl_unroll_hint", "optnone", "pure", "unused", "used", "visibility",
    "warn_unused_result",
];

/// Attributes of other compilers that it would be wrong to ignore.
const UNSUPPORTED: &[&str] =
    &["address_space", "alias", "cleanup", "mode", "transparent_union", "vector_size"];

/// What `aligned` alone asks for: the alignment of the largest type.
const LARGEST_ALIGNMENT: u64 = 128;

impl Parser<'_> {
    /// Adds any attributes at the cursor to `all`.
    pub(super) fn attributes(&mut self, all: &mut Attributes) -> Result<()> {
        while self.eat_keyword(Keyword::Attribute) {
            self.expect(Punct::Open)?;
            self.parenthesized(|this| {
                loop {
                    if this.peek().kind == TokenKind::Word {
                        this.attribute(all)?;
                    }
                    if !this.eat(Punct::Comma) {
                        return Ok(());
                    }
                }
            })?;
            self.expect(Punct::Close)?;
        }
        Ok(())
    }

    fn attribute(&mut self, all: &mut Attributes) -> Result<()> {
        let start = self.at;
        let token = self.bump();
        let name = self.check.text(token.symbol).trim_matches('_').to_owned();
        match name.as_str() {
            "packed" => all.is_packed = true,
            "overloadable" => all.is_overloadable = true,
            "aligned" if self.peek().is(Punct::Open) => self.alignment(all)?,
            "aligned" => all.align = all.align.max(Some(LARGEST_ALIGNMENT)),
            "ext_vector_type" => {
                let count = self.parenthesized(|this| this.constant("a vector's length"))?;
                all.lanes = lanes_named(&count.to_string());
                if all.lanes.is_none() {
                    bail!(self.since(token.span), "a vector has 2, 3, 4, 8 or 16 components");
                }
            }
            "reqd_work_group_size" | "work_group_size_hint" => {
                let size @ [x, y, z] = self.parenthesized(Self::work_group_size)?;
                all.kernel.spellings.push(format!("{name}({x},{y},{z})"));
                if name.starts_with("reqd") {
                    all.kernel.required_size = Some(size);
                }
            }
            "vec_type_hint" => {
                if !matches!(self.parenthesized(Self::type_name)?.ty, Type::Number(..)) {
                    bail!(self.since(token.span), "`vec_type_hint` takes a scalar or vector type");
                }
                let words = self.tokens[start..self.at]
                    .iter()
                    .map(|each| each.text(&self.check.unit.symbols));
                all.kernel.spellings.push(words.collect());
            }
            name if UNSUPPORTED.contains(&name) => {
                bail!(token.span, "the attribute `{name}` is not supported")
            }
            name => {
                if !HINTS.contains(&name) {
                    self.check
                        .log
                        .warn(token.span, format!("the unknown attribute `{name}` is ignored"));
                }
                self.skip_arguments(token.span)?;
            }
        }
        Ok(())
    }

    /// Passes over any attributes without looking at them.
    pub(super) fn skip_attributes(&mut self) -> Result<()> {
        while self.eat_keyword(Keyword::Attribute) {
            self.skip_arguments(self.tokens[self.at - 1].span)?;
        }
        Ok(())
    }

    /// The argument of `aligned` or `_Alignas`, with its parentheses.
    pub(super) fn alignment(&mut self, all: &mut Attributes) -> Result<()> {
        let start = self.peek().span;
        let align = self.parenthesized(|this| match this.starts_type(this.peek()) {
            true => this.type_name().map(|of| this.check.unit.types.align(of).into()),
            false => this.constant("an alignment"),
        })?;
        match u64::try_from(align) {
            Ok(align) if align.is_power_of_two() && align <= limits::OBJECT_BYTES => {
                all.align = all.align.max(Some(align))
            }
            _ => bail!(
                self.since(start),
                "an alignment must be a power of two, up to {}",
                limits::OBJECT_BYTES
            ),
        }
        Ok(())
    }

    fn work_group_size(&mut self) -> Result<[usize; 3]> {
        let mut sizes = [0; 3];
        for (dimension, size) in sizes.iter_mut().enumerate() {
            if dimension > 0 {
                self.expect(Punct::Comma)?;
            }
            let start = self.peek().span;
            match u32::try_from(self.constant("a work-group size")?) {
                Ok(value @ 1..) => *size = value as usize,
                _ => bail!(self.since(start), "a work-group size must be positive and fit 32 bits"),
            }
        }
        Ok(sizes)
    }

    fn skip_arguments(&mut self, attribute: Span) -> Result<()> {
        let mut depth = usize::from(self.eat(Punct::Open));
        while depth > 0 {
            match self.bump().kind {
                TokenKind::Punct(Punct::Open) => depth += 1,
                TokenKind::Punct(Punct::Close) => depth -= 1,
                TokenKind::End => bail!(attribute, "this attribute's arguments are never closed"),
                _ => {}
            }
        }
        Ok(())
    }
}
