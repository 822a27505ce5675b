//! What names mean, scope by scope.

use rustc_hash::FxHashMap;

use super::Checker;
use crate::arena::Id;
use crate::diagnostic::{Report, Result, error};
use crate::lex::Symbol;
use crate::source::Span;
use crate::tree::{Global, Local};
use crate::types::{Qualified, Record, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Entity {
    Local(Id<Local>),
    Global(Id<Global>),
    /// One function, or several overloads.
    Functions,
    Enumerator(u64, Type),
    Typedef(Qualified),
}

/// What follows `struct`, `union` or `enum`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Tag {
    Record(Id<Record>),
    Enum(Type),
}

#[derive(Clone, Copy, Debug)]
struct Binding<T> {
    meaning: T,
    depth: usize,
    span: Span,
}

/// One of C's name spaces.
#[derive(Debug)]
struct Table<T> {
    visible: FxHashMap<Symbol, Binding<T>>,
    /// Each binding's depth and name, and the binding that it hides.
    history: Vec<(usize, Symbol, Option<Binding<T>>)>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { visible: FxHashMap::default(), history: Vec::new() }
    }
}

impl<T> Table<T> {
    fn bind(&mut self, name: Symbol, binding: Binding<T>) {
        self.history.push((binding.depth, name, self.visible.insert(name, binding)));
    }

    fn leave_to(&mut self, depth: usize) {
        while let Some((_, name, hidden)) = self.history.pop_if(|last| last.0 > depth) {
            match hidden {
                Some(binding) => self.visible.insert(name, binding),
                None => self.visible.remove(&name),
            };
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Scopes {
    names: Table<Entity>,
    tags: Table<Tag>,
    depth: usize,
}

impl Scopes {
    /// Zero at program scope, and one in a function's outermost block.
    pub(crate) fn depth(&self) -> usize {
        self.depth
    }

    pub(crate) fn enter(&mut self) {
        self.depth += 1;
    }

    pub(crate) fn leave(&mut self) {
        self.depth -= 1;
        self.names.leave_to(self.depth);
        self.tags.leave_to(self.depth);
    }

    pub(crate) fn get(&self, name: Symbol) -> Option<Entity> {
        self.names.visible.get(&name).map(|binding| binding.meaning)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = Symbol> {
        self.names.visible.keys().copied()
    }

    /// What a tag means, and whether this very scope declared it.
    pub(crate) fn tag(&self, name: Symbol) -> Option<(Tag, bool)> {
        self.tags.visible.get(&name).map(|binding| (binding.meaning, binding.depth == self.depth))
    }

    pub(crate) fn bind_tag(&mut self, name: Symbol, meaning: Tag, span: Span) {
        if name != Symbol::EMPTY {
            self.tags.bind(name, Binding { meaning, depth: self.depth, span });
        }
    }
}

impl Checker<'_> {
    /// Gives a name its meaning in the current scope, where it must have no other.
    pub(crate) fn bind(&mut self, name: Symbol, meaning: Entity, span: Span) -> Result<()> {
        let depth = self.scopes.depth;
        let old = self.scopes.names.visible.get(&name).filter(|old| old.depth == depth);
        match (old.map(|old| (old.meaning, old.span)), meaning) {
            _ if name == Symbol::EMPTY => {}
            (None, _) => self.scopes.names.bind(name, Binding { meaning, depth, span }),
            (Some((old, _)), Entity::Functions | Entity::Global(_) | Entity::Typedef(_))
                if old == meaning => {}
            (Some((_, first)), _) => {
                return Err(self.conflict(name, "is already declared", span, first));
            }
        }
        Ok(())
    }

    pub(super) fn conflict(
        &self,
        name: Symbol,
        problem: &str,
        span: Span,
        first: Span,
    ) -> Box<Report> {
        error(span, format!("`{}` {problem}", self.text(name)))
            .note(first, "the earlier declaration")
    }
}
