//! Declarators: the name in a declaration, and the `*`, `[]` and `()` around it.

use super::attribute::Attributes;
use super::specifier::Specifiers;
use super::{Keyword, Parser};
use crate::check::{Declared, ParameterDeclaration, Storage};
use crate::diagnostic::{Result, bail, error, nested_too_deeply};
use crate::lex::{Punct, Symbol, Token};
use crate::limits;
use crate::types::{Qualified, Qualifiers, Scalar, Type};

pub(super) struct Declarator {
    /// For a function, the type is that of its result. The name is empty if there is none.
    pub declared: Declared,
    pub parameters: Option<Vec<ParameterDeclaration>>,
    /// Those of the specifiers too.
    pub attributes: Attributes,
}

/// One step from the specifiers' type toward the declared one.
enum Derivation {
    Pointer(Qualifiers),
    Array(Option<u64>),
    Function(Vec<ParameterDeclaration>),
}

impl Parser<'_> {
    pub(super) fn declarator(&mut self, specifiers: &Specifiers) -> Result<Declarator> {
        let mut attributes = specifiers.attributes.clone();
        let unnamed = (Symbol::EMPTY, self.peek().span);
        let mut steps = Vec::new();
        let (name, span) = self
            .derivations(&mut steps, &mut attributes)?
            .map_or(unnamed, |name| (name.symbol, name.span));
        let mut of = specifiers.of;
        match (attributes.lanes, of.ty) {
            (None, _) => {}
            (Some(lanes), Type::Number(scalar, 1)) if scalar != Scalar::Bool => {
                of.ty = Type::Number(scalar, lanes)
            }
            _ => bail!(span, "there are no vectors of `{}`", self.check.name(of.ty)),
        }
        let mut parameters = None;
        for step in steps {
            if self.check.unit.types.depth(of.ty) >= limits::NESTING {
                return Err(nested_too_deeply(span));
            }
            match step {
                _ if parameters.is_some() => bail!(span, "OpenCL C has no pointers to functions"),
                Derivation::Pointer(qualifiers) => {
                    of = self.check.declared_pointer(of, span)?.with(qualifiers)
                }
                Derivation::Array(length) => of.ty = self.check.array(of.ty, length, span)?,
                Derivation::Function(list) => parameters = Some(list),
            }
        }
        Ok(Declarator { declared: Declared { name, of, span }, parameters, attributes })
    }

    /// A declarator that must not be a function's.
    pub(super) fn object_declarator(&mut self, specifiers: &Specifiers) -> Result<Declarator> {
        let declarator = self.declarator(specifiers)?;
        if declarator.parameters.is_some() {
            bail!(declarator.declared.span, "OpenCL C has no pointers to functions");
        }
        Ok(declarator)
    }

    /// Appends a declarator's steps in the order in which they apply, and returns its name.
    fn derivations(
        &mut self,
        steps: &mut Vec<Derivation>,
        attributes: &mut Attributes,
    ) -> Result<Option<Token>> {
        self.attributes(attributes)?;
        while self.eat(Punct::Star) {
            let mut qualifiers = Qualifiers::default();
            while self.attributes(attributes).and_then(|()| self.qualifier(&mut qualifiers))? {}
            steps.push(Derivation::Pointer(qualifiers));
        }
        let mut inner = Vec::new();
        let second = self.peek_second();
        let name =
            if self.peek().is(Punct::Open) && !second.is(Punct::Close) && !self.starts_type(second)
            {
                self.parenthesized(|this| this.derivations(&mut inner, attributes))?
            } else {
                self.eat_name()
            };
        let first_suffix = steps.len();
        loop {
            if self.eat(Punct::OpenSquare) {
                steps.push(Derivation::Array(self.nested(Self::array_length)?));
                self.expect(Punct::CloseSquare)?;
            } else if self.peek().is(Punct::Open) {
                steps.push(Derivation::Function(self.parenthesized(Self::parameters)?));
            } else {
                break;
            }
        }
        steps[first_suffix..].reverse();
        steps.append(&mut inner);
        self.attributes(attributes)?;
        Ok(name)
    }

    fn array_length(&mut self) -> Result<Option<u64>> {
        // These are promises about a parameter, and change nothing here.
        while self.qualifier(&mut Qualifiers::default())?
            || self.eat_keyword(Keyword::Storage(Storage::Static))
        {}
        if self.peek().is(Punct::CloseSquare) {
            return Ok(None);
        }
        let expr = self.assignment()?;
        let length = self.check.integer_constant(expr, "an array's length");
        let length =
            length.map_err(|report| report.help("OpenCL C has no arrays of variable length"))?;
        Ok(Some(
            length
                .try_into()
                .map_err(|_| error(expr.span, "an array's length cannot be negative"))?,
        ))
    }

    fn parameters(&mut self) -> Result<Vec<ParameterDeclaration>> {
        let mut all = Vec::new();
        while if all.is_empty() { !self.peek().is(Punct::Close) } else { self.eat(Punct::Comma) } {
            if self.peek().is(Punct::Ellipsis) {
                bail!(self.peek().span, "OpenCL C has no variadic functions");
            }
            let specifiers = self.plain_specifiers()?;
            let mut declared = self.object_declarator(&specifiers)?.declared;
            if declared.of.ty == Type::Void && declared.name == Symbol::EMPTY && all.is_empty() {
                break;
            }
            let types = &self.check.unit.types;
            let stars = "*".repeat(types.depth(declared.of.ty) - types.depth(specifiers.of.ty));
            let base = match specifiers.alias {
                Some(alias) => self.check.text(alias).to_owned(),
                None => types.name(specifiers.of.ty),
            };
            if let Type::Array(element, _) = declared.of.ty {
                let pointee = types.inner(element).ty.with(declared.of.qualifiers);
                declared.of = self.check.declared_pointer(pointee, declared.span)?.into();
            }
            all.push(ParameterDeclaration { declared, type_name: base + &stars });
        }
        Ok(all)
    }

    /// Specifiers where no storage class belongs.
    pub(super) fn plain_specifiers(&mut self) -> Result<Specifiers> {
        let start = self.peek().span;
        let specifiers = self.specifiers()?;
        if specifiers.storage.is_some() || specifiers.is_inline || specifiers.is_kernel {
            bail!(self.since(start), "only a type and its qualifiers belong here");
        }
        Ok(specifiers)
    }

    /// A type with no name declared, as in a cast.
    pub(super) fn type_name(&mut self) -> Result<Qualified> {
        let specifiers = self.plain_specifiers()?;
        let Declared { name, of, span } = self.object_declarator(&specifiers)?.declared;
        if name != Symbol::EMPTY {
            bail!(span, "expected `)`, found `{}`", self.check.text(name));
        }
        Ok(of)
    }
}
