//! Declarations of variables, and where each address space allows them.

use super::{Checker, Entity};
use crate::arena::Id;
use crate::diagnostic::{Result, bail, error};
use crate::dialect::Feature;
use crate::lex::Symbol;
use crate::source::Span;
use crate::tree::{Data, Expr, Global, Initializer, Linkage, Local, Node, Statement};
use crate::types::{Qualified, Space, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Typedef,
    Static,
    Extern,
}

/// A name with the type that its declaration gives it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Declared {
    pub name: Symbol,
    pub of: Qualified,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Variable {
    Local(Id<Local>),
    /// A variable that lasts, and whether this declaration is `extern`.
    Global(Id<Global>, bool),
}

impl Checker<'_> {
    /// Brings a variable into scope, ahead of its initialiser.
    pub(crate) fn declare_variable(
        &mut self,
        mut declared: Declared,
        storage: Option<Storage>,
    ) -> Result<Variable> {
        let Declared { name, of, span } = declared;
        let is_lasting = self.function.is_none() || storage.is_some();
        let space = self.variable_space(of, is_lasting, span)?;
        declared.of.qualifiers.space = Some(space);
        let element = self.unit.types.innermost(of.ty);
        self.require_half(element, span)?;
        match (element, space) {
            (Type::Image(..), _) => bail!(span, "an image can only be a parameter"),
            (Type::Sampler, Space::Local | Space::Global)
            | (Type::Event, Space::Local | Space::Global | Space::Constant) => {
                bail!(
                    span,
                    "`{}` cannot be in the `{}` address space",
                    self.name(element),
                    space.name()
                )
            }
            _ => {}
        }

        if let Space::Private | Space::Local = space {
            let id = self.local(declared);
            self.bind(name, Entity::Local(id), span)?;
            return Ok(Variable::Local(id));
        }
        let id = self.declare_global(declared, storage)?;
        self.bind(name, Entity::Global(id), span)?;
        Ok(Variable::Global(id, storage == Some(Storage::Extern)))
    }

    fn variable_space(&self, of: Qualified, is_lasting: bool, span: Span) -> Result<Space> {
        let in_kernel =
            self.function.is_some_and(|function| self.unit.functions[function].is_kernel);
        match of.qualifiers.space {
            None if is_lasting && of.ty == Type::Sampler && of.qualifiers.is_const => {
                Ok(Space::Constant)
            }
            Some(Space::Constant) if is_lasting => Ok(Space::Constant),
            None | Some(Space::Global)
                if is_lasting && self.dialect.has(Feature::GlobalVariables) =>
            {
                Ok(Space::Global)
            }
            None | Some(Space::Global) if is_lasting => {
                let what =
                    "a program-scope or static variable outside the `constant` address space";
                self.require(Feature::GlobalVariables, what, span).map(|()| Space::Global)
            }
            Some(space) if is_lasting => {
                bail!(span, "a program-scope or static variable cannot be `{}`", space.name())
            }
            None | Some(Space::Private) => Ok(Space::Private),
            Some(space @ (Space::Local | Space::Constant))
                if in_kernel && self.scopes.depth() == 1 =>
            {
                Ok(space)
            }
            Some(space @ (Space::Local | Space::Constant)) => {
                bail!(
                    span,
                    "a `{}` variable must be in the outermost block of a kernel",
                    space.name()
                )
            }
            Some(space) => bail!(span, "a variable in a function cannot be `{}`", space.name()),
        }
    }

    pub(super) fn local(&mut self, Declared { name, mut of, span }: Declared) -> Id<Local> {
        of.qualifiers.space.get_or_insert(Space::Private);
        self.unit.locals.push(Local { name, of, span, is_address_taken: false, constant: None })
    }

    fn declare_global(
        &mut self,
        Declared { name, of, span }: Declared,
        storage: Option<Storage>,
    ) -> Result<Id<Global>> {
        let is_linked = self.function.is_none() || storage == Some(Storage::Extern);
        if is_linked && let Some(&id) = self.linked.get(&name) {
            let old = &self.unit.globals[id];
            if !self.unit.types.compatible(old.of.ty, of.ty)
                || old.of.qualifiers.space != of.qualifiers.space
            {
                return Err(self.conflict(name, "is declared with another type", span, old.span));
            }
            if self.unit.types.size(of.ty).is_some() {
                self.unit.globals[id].of = of;
            }
            return Ok(id);
        }
        let is_visible = is_linked && storage != Some(Storage::Static) && of.ty != Type::Sampler;
        let linkage = if is_visible { Linkage::External } else { Linkage::Internal };
        let id = self.unit.globals.push(Global { name, of, span, linkage, data: None });
        if is_linked {
            self.linked.insert(name, id);
        }
        Ok(id)
    }

    /// Ends a declaration. `ty` has the length that the initialiser gave to an array without one.
    pub(crate) fn define_variable(
        &mut self,
        variable: Variable,
        ty: Type,
        initializer: Option<Initializer>,
        span: Span,
    ) -> Result<Option<Statement>> {
        let (id, is_extern) = match variable {
            Variable::Global(_, true) if initializer.is_none() => return Ok(None),
            Variable::Global(id, is_extern) => (id, is_extern),
            Variable::Local(id) => {
                self.size(ty, span)?;
                let local = &mut self.unit.locals[id];
                local.of.ty = ty;
                if local.of.qualifiers.space() == Space::Local && initializer.is_some() {
                    bail!(span, "a `local` variable cannot have an initialiser");
                }
                if let Some([(_, value)]) = initializer.as_deref()
                    && value.ty == ty
                    && local.of.qualifiers.is_const
                {
                    local.constant = value.bits();
                }
                return Ok(Some(Statement::Declare(id, initializer)));
            }
        };

        self.size(ty, span)?;
        let global = &self.unit.globals[id];
        let is_initialized = global.data.as_ref().is_some_and(|data| !data.is_tentative);
        let data = match initializer {
            Some(_) if is_extern && self.function.is_some() => {
                bail!(span, "an `extern` variable in a function cannot have an initialiser")
            }
            Some(_) if is_initialized => {
                return Err(self.conflict(global.name, "is already defined", span, global.span));
            }
            Some(initializer) => self.unit.data(&initializer)?,
            None if is_initialized => return Ok(None),
            None if global.of.qualifiers.space() == Space::Constant => {
                return Err(error(span, "a `constant` variable needs an initialiser"));
            }
            None => Data { is_tentative: true, ..Data::default() },
        };
        self.count_data(&data, span)?;
        let global = &mut self.unit.globals[id];
        (global.of.ty, global.data) = (ty, Some(data));
        Ok(None)
    }

    /// The `a` of `a ?: b`: an expression that evaluates it, and one that repeats its value.
    pub(crate) fn used_twice(&mut self, expr: Expr) -> Result<(Expr, Expr)> {
        let value @ Expr { ty, span, .. } = self.value(expr)?;
        if value.bits().is_some() {
            return Ok((value, value));
        }
        let local = self.local(Declared { name: Symbol::EMPTY, of: ty.into(), span });
        let of = self.unit.locals[local].of;
        let first = self.place(Node::Temporary(local, vec![(0, value)]), of, span)?;
        Ok((first, self.place(Node::Local(local), of, span)?))
    }

    /// `(type){ ... }`
    pub(crate) fn compound_literal(
        &mut self,
        mut of: Qualified,
        initializer: Initializer,
        span: Span,
    ) -> Result<Expr> {
        self.size(of.ty, span)?;
        if self.function.is_none() {
            of.qualifiers.space.get_or_insert(Space::Constant);
            let data = self.unit.data(&initializer)?;
            return self.nameless_global(of, data, span);
        }
        if of.qualifiers.space() != Space::Private {
            bail!(span, "a compound literal in a function must be `private`");
        }
        let local = self.local(Declared { name: Symbol::EMPTY, of, span });
        self.place(Node::Temporary(local, initializer), self.unit.locals[local].of, span)
    }
}
