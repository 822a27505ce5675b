//! Statements, which become a flat list with labels and jumps.

use rustc_hash::FxHashMap;

use super::attribute::Attributes;
use super::{Keyword, Parser};
use crate::arena::Id;
use crate::check::Declared;
use crate::diagnostic::{Result, bail, error};
use crate::lex::{Punct, Symbol, Token, TokenKind};
use crate::source::Span;
use crate::tree::{Body, Expr, Function, Label, Node, Statement};
use crate::types::{Scalar, Type};

/// The function body that is being read.
#[derive(Default)]
pub(super) struct Flow {
    pub statements: Vec<Statement>,
    labels: u32,
    named: FxHashMap<Symbol, NamedLabel>,
    on_break: Option<Label>,
    on_continue: Option<Label>,
    switch: Option<Switch>,
    /// Whether the statements are part of an expression.
    in_expression: bool,
}

struct NamedLabel {
    label: Label,
    first_seen: Span,
    is_defined: bool,
}

struct Switch {
    scalar: Scalar,
    /// By value, or `None` for the default.
    cases: FxHashMap<Option<u64>, (Label, Span)>,
}

impl Parser<'_> {
    pub(super) fn function_body(
        &mut self,
        id: Id<Function>,
        parameters: &[Declared],
        span: Span,
    ) -> Result<()> {
        let parameters = self.scoped(|this| {
            let parameters = this.check.begin_function(id, parameters, span)?;
            this.block_items().map(|()| parameters)
        });
        self.check.function = None;
        let Flow { mut statements, named, .. } = std::mem::take(&mut self.flow);
        let parameters = parameters?;
        let end = self.tokens[self.at - 1].span;
        statements.push(Statement::Return(None, end));
        self.check.unit.functions[id].body = Some(Body { parameters, statements });

        // After an error, a label may only seem to be missing.
        let missing =
            named.iter().filter(|(_, label)| !label.is_defined && !self.check.log.has_errors());
        match missing.min_by_key(|(_, label)| label.label.0) {
            Some((&name, label)) => {
                bail!(label.first_seen, "there is no label `{}`", self.check.text(name))
            }
            None => Ok(()),
        }
    }

    fn label(&mut self) -> Label {
        self.flow.labels += 1;
        Label(self.flow.labels)
    }

    fn emit(&mut self, statement: Statement) {
        self.flow.statements.push(statement);
    }

    fn block_items(&mut self) -> Result<()> {
        let open = self.peek().span;
        self.expect(Punct::OpenBrace)?;
        while !self.eat(Punct::CloseBrace) {
            if self.peek().kind == TokenKind::End {
                let mut report = error(open, "this brace is never closed");
                report.is_echo = self.check.log.has_errors();
                return Err(report);
            }
            self.recovering(Self::block_item)?;
        }
        Ok(())
    }

    fn block_item(&mut self) -> Result<()> {
        // What follows any attributes tells a declaration from a statement.
        let start = self.at;
        self.skip_attributes()?;
        let is_declaration = self.starts_declaration() && !self.peek_second().is(Punct::Colon);
        self.at = start;
        if is_declaration { self.declaration() } else { self.statement() }
    }

    /// The inside of GCC's `({ ... })`.
    pub(super) fn statement_expression(&mut self) -> Result<Expr> {
        let start = self.peek().span;
        if self.check.function.is_none() {
            bail!(start, "a block in an expression must be inside a function");
        }
        let outer = std::mem::take(&mut self.flow.statements);
        let outside =
            (self.flow.switch.take(), std::mem::replace(&mut self.flow.in_expression, true));
        let deepest = std::mem::take(&mut self.check.deepest);
        let result = self.scoped(Self::block_items);
        let mut statements = std::mem::replace(&mut self.flow.statements, outer);
        (self.flow.switch, self.flow.in_expression) = outside;
        result?;
        let ends_in_value = self.tokens[self.at - 2].is(Punct::Semicolon);
        let value = match statements
            .pop_if(|last| ends_in_value && matches!(last, Statement::Evaluate(_)))
        {
            Some(Statement::Evaluate(value)) => Some(value),
            _ => None,
        };
        let ty = value.map_or(Type::Void, |value| value.ty);
        let block = self.check.node(Node::Block(statements, value), ty, self.since(start));
        self.check.deepest = self.check.deepest.max(deepest);
        block
    }

    fn statement(&mut self) -> Result<()> {
        while self.labelled()? {}
        self.attributes(&mut Attributes::default())?;
        let token = *self.peek();
        let compound: fn(&mut Self) -> Result<()> = match self.keyword(&token) {
            Some(Keyword::If) => Self::if_statement,
            Some(Keyword::Switch) => Self::switch,
            Some(Keyword::While | Keyword::For) => Self::top_tested_loop,
            Some(Keyword::Do) => Self::do_loop,
            None if token.is(Punct::OpenBrace) => Self::block_items,
            _ => return self.simple_statement(&token),
        };
        self.nested(|this| this.scoped(compound))
    }

    fn simple_statement(&mut self, token: &Token) -> Result<()> {
        let span = token.span;
        if self.eat_keyword(Keyword::Break) {
            let target = self
                .flow
                .on_break
                .ok_or_else(|| error(span, "`break` is outside any loop or `switch`"))?;
            self.emit(Statement::Jump(target, span));
        } else if self.eat_keyword(Keyword::Continue) {
            let target = self
                .flow
                .on_continue
                .ok_or_else(|| error(span, "`continue` is outside any loop"))?;
            self.emit(Statement::Jump(target, span));
        } else if self.eat_keyword(Keyword::Goto) {
            let name = self.name()?;
            let target = self.named_label(&name).label;
            self.emit(Statement::Jump(target, span));
        } else if self.eat_keyword(Keyword::Return) {
            self.return_statement(span)?;
        } else if !token.is(Punct::Semicolon) {
            let statement = self.evaluation()?;
            self.emit(statement);
        }
        self.expect(Punct::Semicolon)
    }

    fn evaluation(&mut self) -> Result<Statement> {
        let expr = self.expression()?;
        Ok(Statement::Evaluate(self.check.value(expr)?))
    }

    fn return_statement(&mut self, span: Span) -> Result<()> {
        let function = self.check.function.expect("statements are inside functions");
        let result = self.check.unit.functions[function].result;
        let given = if self.peek().is(Punct::Semicolon) { None } else { Some(self.expression()?) };
        let value = match (given, result) {
            (None, Type::Void) => None,
            (None, _) => bail!(span, "this function must return `{}`", self.check.name(result)),
            (Some(nothing @ Expr { ty: Type::Void, .. }), Type::Void) => {
                Some(self.check.value(nothing)?)
            }
            (Some(value), Type::Void) => bail!(value.span, "this function returns no value"),
            (Some(value), _) => Some(self.check.coerce(value, result)?),
        };
        self.emit(Statement::Return(value, span));
        Ok(())
    }

    fn named_label(&mut self, name: &Token) -> &mut NamedLabel {
        let fresh = NamedLabel { label: self.label(), first_seen: name.span, is_defined: false };
        self.flow.named.entry(name.symbol).or_insert(fresh)
    }

    /// Reads a label of any kind, if one is next.
    fn labelled(&mut self) -> Result<bool> {
        let token = *self.peek();
        let label = if self.is_name(&token) && self.peek_second().is(Punct::Colon) {
            self.bump();
            if self.flow.in_expression {
                bail!(token.span, "a label inside an expression is not supported");
            }
            let named = self.named_label(&token);
            let (label, is_repeated) =
                (named.label, std::mem::replace(&mut named.is_defined, true));
            if is_repeated {
                bail!(
                    token.span,
                    "the label `{}` is already defined",
                    self.check.text(token.symbol)
                );
            }
            label
        } else if self.eat_keyword(Keyword::Case) {
            let value = self.constant("a case")?;
            self.case(Some(value), self.since(token.span))?
        } else if self.eat_keyword(Keyword::Default) {
            self.case(None, token.span)?
        } else {
            return Ok(false);
        };
        if self.peek().is(Punct::Ellipsis) {
            bail!(self.peek().span, "ranges of cases are not supported");
        }
        self.expect(Punct::Colon)?;
        self.emit(Statement::Label(label));
        Ok(true)
    }

    fn case(&mut self, value: Option<i128>, span: Span) -> Result<Label> {
        let label = self.label();
        let Some(switch) = &mut self.flow.switch else {
            bail!(span, "this case is outside any `switch`");
        };
        match switch
            .cases
            .insert(value.map(|value| switch.scalar.bits_of_integer(value)), (label, span))
        {
            Some((_, first)) => {
                Err(error(span, "this case is already handled").note(first, "the earlier case"))
            }
            None => Ok(label),
        }
    }

    fn condition(&mut self) -> Result<Expr> {
        let expr = self.expression()?;
        self.check.condition(expr)
    }

    /// Goes on if the condition holds, and otherwise jumps.
    fn unless(&mut self, condition: Expr, otherwise: Label) {
        let then = self.label();
        self.emit(Statement::Branch(condition, then, otherwise));
        self.emit(Statement::Label(then));
    }

    /// A whole chain of `else if`, which is no nesting however long it is.
    fn if_statement(&mut self) -> Result<()> {
        let end = self.label();
        while self.eat_keyword(Keyword::If) {
            let condition = self.parenthesized(Self::condition)?;
            let otherwise = self.label();
            self.unless(condition, otherwise);
            self.statement()?;
            if !self.eat_keyword(Keyword::Else) {
                self.emit(Statement::Label(otherwise));
                break;
            }
            self.emit(Statement::Jump(end, condition.span));
            self.emit(Statement::Label(otherwise));
            if self.keyword(self.peek()) != Some(Keyword::If) {
                self.statement()?;
                break;
            }
        }
        self.emit(Statement::Label(end));
        Ok(())
    }

    /// Reads the body of a loop or a `switch`.
    fn body(&mut self, on_break: Label, on_continue: Option<Label>) -> Result<()> {
        let outer = (self.flow.on_break, self.flow.on_continue);
        (self.flow.on_break, self.flow.on_continue) = (Some(on_break), on_continue.or(outer.1));
        let result = self.statement();
        (self.flow.on_break, self.flow.on_continue) = outer;
        result
    }

    /// `while` and `for`
    fn top_tested_loop(&mut self) -> Result<()> {
        let keyword = self.bump();
        let is_for = self.keyword(&keyword) == Some(Keyword::For);
        let (top, next, end) = (self.label(), self.label(), self.label());
        self.expect(Punct::Open)?;
        if is_for && self.starts_declaration() {
            self.declaration()?;
        } else if is_for && !self.eat(Punct::Semicolon) {
            let first = self.evaluation()?;
            self.emit(first);
            self.expect(Punct::Semicolon)?;
        }
        self.emit(Statement::Label(top));
        if !is_for || !self.peek().is(Punct::Semicolon) {
            let condition = self.condition()?;
            self.unless(condition, end);
        }
        let mut step = None;
        if is_for {
            self.expect(Punct::Semicolon)?;
            if !self.peek().is(Punct::Close) {
                step = Some(self.evaluation()?);
            }
        }
        self.expect(Punct::Close)?;
        self.body(end, Some(next))?;
        self.emit(Statement::Label(next));
        self.flow.statements.extend(step);
        self.emit(Statement::Jump(top, keyword.span));
        self.emit(Statement::Label(end));
        Ok(())
    }

    fn do_loop(&mut self) -> Result<()> {
        self.bump();
        let (top, next, end) = (self.label(), self.label(), self.label());
        self.emit(Statement::Label(top));
        self.body(end, Some(next))?;
        if !self.eat_keyword(Keyword::While) {
            return Err(self.expected("`while`"));
        }
        self.emit(Statement::Label(next));
        let condition = self.parenthesized(Self::condition)?;
        self.emit(Statement::Branch(condition, top, end));
        self.emit(Statement::Label(end));
        self.expect(Punct::Semicolon)
    }

    fn switch(&mut self) -> Result<()> {
        self.bump();
        let value = self.parenthesized(Self::expression)?;
        let value = self.check.promoted_integer(value, "the value of a `switch`")?;
        let scalar = value.ty.element().expect("it is an integer");
        let end = self.label();
        let at = self.flow.statements.len();
        self.emit(Statement::Switch { value, cases: Vec::new(), default: end });

        let outer = self.flow.switch.replace(Switch { scalar, cases: FxHashMap::default() });
        let result = self.body(end, None);
        let found =
            std::mem::replace(&mut self.flow.switch, outer).expect("it was set above").cases;
        result?;
        let default = found.get(&None).map_or(end, |&(label, _)| label);
        let mut cases: Vec<_> =
            found.into_iter().filter_map(|(value, (label, _))| Some((value?, label))).collect();
        cases.sort_unstable_by_key(|&(value, _)| value);
        self.flow.statements[at] = Statement::Switch { value, cases, default };
        self.emit(Statement::Label(end));
        Ok(())
    }
}
