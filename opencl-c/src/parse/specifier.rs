//! The words at the start of a declaration: a type, qualifiers and a storage class.

use super::attribute::Attributes;
use super::{Keyword, Parser};
use crate::check::{Entity, Storage};
use crate::diagnostic::{Result, bail, error};
use crate::dialect::Feature;
use crate::lex::{Symbol, Token};
use crate::source::Span;
use crate::types::{Qualified, Qualifiers, Scalar, Space, Type};
use crate::{ImageAccess, ImageKind, Version};

#[derive(Debug)]
pub(super) struct Specifiers {
    pub of: Qualified,
    /// The typedef or other single name that gave the type, if one did.
    pub alias: Option<Symbol>,
    pub storage: Option<Storage>,
    pub is_inline: bool,
    pub is_kernel: bool,
    pub attributes: Attributes,
}

/// The words that make up a type, which may come in any order.
#[derive(Default)]
struct TypeWords {
    base: Option<Qualified>,
    size: Option<Scalar>,
    is_signed: Option<bool>,
    access: Option<ImageAccess>,
}

impl TypeWords {
    fn is_empty(&self) -> bool {
        self.base.is_none() && self.size.is_none() && self.is_signed.is_none()
    }
}

impl Parser<'_> {
    /// Whether `token` begins the name of a type.
    pub(super) fn starts_type(&self, token: &Token) -> bool {
        use Keyword::*;
        match self.keyword(token) {
            Some(Base(_) | Short | Long | Signed | Unsigned | Struct | Union | Enum | Typeof) => {
                true
            }
            Some(
                Const | Volatile | Restrict | Space(_) | Access(_) | Attribute | Alignas | Excluded,
            ) => true,
            Some(keyword @ (Name | Predeclared(..) | Unsupported(_))) => {
                match self.check.scopes.get(token.symbol) {
                    Some(entity) => matches!(entity, Entity::Typedef(_)),
                    None => matches!(keyword, Predeclared(..)),
                }
            }
            _ => false,
        }
    }

    pub(super) fn starts_declaration(&self) -> bool {
        let token = self.peek();
        match self.keyword(token) {
            Some(
                Keyword::Storage(_) | Keyword::Inline | Keyword::Kernel | Keyword::StaticAssert,
            ) => true,
            // Two names in a row can only be a declaration, of an unknown type.
            Some(Keyword::Name) if self.check.scopes.get(token.symbol).is_none() => {
                self.is_name(self.peek_second())
            }
            _ => self.starts_type(token),
        }
    }

    /// Reads a qualifier into `all`, if one is next.
    pub(super) fn qualifier(&mut self, all: &mut Qualifiers) -> Result<bool> {
        let span = self.peek().span;
        match self.keyword(self.peek()) {
            Some(Keyword::Const) => all.is_const = true,
            Some(Keyword::Volatile) => all.is_volatile = true,
            Some(Keyword::Restrict) => all.is_restrict = true,
            Some(Keyword::Space(space)) => {
                if space == Space::Generic {
                    self.check.require(
                        Feature::GenericAddressSpace,
                        "the generic address space",
                        span,
                    )?;
                }
                *all = merged(*all, Qualifiers::of(space), span)?;
            }
            _ => return Ok(false),
        }
        self.bump();
        Ok(true)
    }

    pub(super) fn specifiers(&mut self) -> Result<Specifiers> {
        let start = self.peek().span;
        let mut all = Specifiers {
            of: Type::Void.into(),
            alias: None,
            storage: None,
            is_inline: false,
            is_kernel: false,
            attributes: Attributes::default(),
        };
        let mut words = TypeWords::default();
        while self.qualifier(&mut all.of.qualifiers)? || self.specifier(&mut all, &mut words)? {}
        if words.is_empty() {
            let token = *self.peek();
            return Err(match self.keyword(&token) {
                Some(Keyword::Name) if self.check.scopes.get(token.symbol).is_none() => {
                    self.check.unknown(token.symbol, "type", token.span)
                }
                _ => self.expected("a type"),
            });
        }
        let span = self.since(start);
        let of = self.combine(&words, span)?;
        all.of = of.ty.with(merged(all.of.qualifiers, of.qualifiers, span)?);
        Ok(all)
    }

    /// Reads one specifier other than a qualifier, if one is next.
    fn specifier(&mut self, all: &mut Specifiers, words: &mut TypeWords) -> Result<bool> {
        let token = *self.peek();
        let Some(keyword) = self.keyword(&token) else {
            return Ok(false);
        };
        if keyword == Keyword::Attribute {
            return self.attributes(&mut all.attributes).map(|()| true);
        }
        self.bump();
        let is_repeated = match keyword {
            Keyword::Base(ty) => words.base.replace(ty.into()).is_some(),
            Keyword::Short => words.size.replace(Scalar::Short).is_some(),
            Keyword::Long if words.size == Some(Scalar::Long) => {
                return Err(
                    error(token.span, "OpenCL C reserves `long long`").help("`long` has 64 bits")
                );
            }
            Keyword::Long => words.size.replace(Scalar::Long).is_some(),
            Keyword::Signed | Keyword::Unsigned => {
                words.is_signed.replace(keyword == Keyword::Signed).is_some()
            }
            Keyword::Access(access) => words.access.replace(access).is_some(),
            Keyword::Struct | Keyword::Union => {
                let ty = self.nested(|this| this.record(keyword == Keyword::Union, token.span))?;
                words.base.replace(ty.into()).is_some()
            }
            Keyword::Enum => words.base.replace(self.nested(Self::enumeration)?.into()).is_some(),
            Keyword::Typeof => words.base.replace(self.type_of()?).is_some(),
            Keyword::Storage(storage) => {
                if storage != Storage::Typedef && self.check.dialect.version < Version::V1_2 {
                    bail!(token.span, "`{}` came with OpenCL C 1.2", self.check.text(token.symbol));
                }
                all.storage.replace(storage).is_some()
            }
            Keyword::Inline => {
                all.is_inline = true;
                false
            }
            Keyword::Kernel => {
                all.is_kernel = true;
                false
            }
            Keyword::Alignas => self.alignment(&mut all.attributes).map(|()| false)?,
            Keyword::Excluded => {
                bail!(token.span, "OpenCL C has no `{}`", self.check.text(token.symbol))
            }
            _ if words.is_empty()
                && let Some(of) = self.named_type(&token, keyword)? =>
            {
                (words.base, all.alias) = (Some(of), Some(token.symbol));
                false
            }
            _ => {
                self.at -= 1;
                return Ok(false);
            }
        };
        if is_repeated {
            bail!(
                token.span,
                "`{}` does not go with the words before it",
                self.check.text(token.symbol)
            );
        }
        Ok(true)
    }

    fn named_type(&self, token: &Token, keyword: Keyword) -> Result<Option<Qualified>> {
        match (self.check.scopes.get(token.symbol), keyword) {
            (Some(Entity::Typedef(of)), _) => Ok(Some(of)),
            (None, Keyword::Predeclared(of, needs)) => {
                if let Some(feature) = needs {
                    self.check.require(
                        feature,
                        &format!("`{}`", self.check.text(token.symbol)),
                        token.span,
                    )?;
                }
                Ok(Some(of))
            }
            (None, Keyword::Unsupported(what)) => bail!(token.span, "{what} not supported"),
            _ => Ok(None),
        }
    }

    fn type_of(&mut self) -> Result<Qualified> {
        self.parenthesized(|this| {
            if this.starts_type(this.peek()) {
                return this.type_name();
            }
            let of = this.expression()?.qualified();
            Ok(of.ty.with(Qualifiers { space: None, ..of.qualifiers }))
        })
    }

    fn combine(&self, words: &TypeWords, span: Span) -> Result<Qualified> {
        let mut of = words.base.unwrap_or(Type::INT.into());
        if words.size.is_some() || words.is_signed.is_some() {
            let scalar = match (of.ty, words.size) {
                (Type::INT, size) => size.unwrap_or(Scalar::Int),
                (Type::Number(Scalar::Char, 1), None) => Scalar::Char,
                _ => bail!(span, "these words name no type of OpenCL C"),
            };
            of.ty = Type::scalar(if words.is_signed == Some(false) {
                scalar.unsigned()
            } else {
                scalar
            });
        }
        match (of.ty, words.access) {
            (Type::Image(kind, _), Some(access)) => {
                if access == ImageAccess::ReadWrite {
                    self.check.require(Feature::ReadWriteImages, "`read_write`", span)?;
                }
                if kind == ImageKind::Image3d && access != ImageAccess::ReadOnly {
                    self.check.require(Feature::ImageWrites3d, "writing to a 3D image", span)?;
                }
                of.ty = Type::Image(kind, access);
            }
            (_, Some(_)) => bail!(span, "only an image can have an access qualifier"),
            (Type::Number(Scalar::Double, _), _) => {
                self.check.require(Feature::Double, "`double`", span)?
            }
            (Type::Atomic(scalar), _) if scalar.bytes() == 8 => {
                self.check.require(Feature::Atomics64, "a 64-bit atomic type", span)?;
            }
            _ => {}
        }
        Ok(of)
    }
}

fn merged(a: Qualifiers, b: Qualifiers, span: Span) -> Result<Qualifiers> {
    match (a.space, b.space) {
        (Some(a), Some(b)) if a != b => {
            bail!(span, "a type cannot be both `{}` and `{}`", a.name(), b.name())
        }
        _ => Ok(a.and(b)),
    }
}
