//! Expressions.

use super::{Keyword, Parser};
use crate::check::{Entity, Unary};
use crate::diagnostic::{Result, bail};
use crate::lex::{Punct, Token, TokenKind, literal};
use crate::operator::Binary;
use crate::source::Span;
use crate::tree::Expr;
use crate::types::{Qualified, Qualifiers, Space, Type};

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        let mut left = self.assignment()?;
        while self.eat(Punct::Comma) {
            let right = self.assignment()?;
            left = self.check.comma(left, right, self.since(left.span))?;
        }
        Ok(left)
    }

    /// An integer constant, which a message calls `what`.
    pub(super) fn constant(&mut self, what: &str) -> Result<i128> {
        let expr = self.conditional()?;
        self.check.integer_constant(expr, what)
    }

    pub(super) fn assignment(&mut self) -> Result<Expr> {
        let left = self.conditional()?;
        let operator = Binary::from_assignment(self.peek());
        if operator.is_none() && !self.peek().is(Punct::Assign) {
            return Ok(left);
        }
        self.bump();
        let right = self.nested(Self::assignment)?;
        let span = self.since(left.span);
        match operator {
            Some(operator) => self.check.update(operator, left, right, false, span),
            None => self.check.assign(left, right, span),
        }
    }

    fn conditional(&mut self) -> Result<Expr> {
        let condition = self.binary(0)?;
        if !self.eat(Punct::Question) {
            return Ok(condition);
        }
        let (condition, yes) = match self.peek().is(Punct::Colon) {
            true => self.check.used_twice(condition)?,
            false => (condition, self.nested(Self::expression)?),
        };
        self.expect(Punct::Colon)?;
        let no = self.nested(Self::conditional)?;
        self.check.conditional(condition, yes, no, self.since(condition.span))
    }

    /// Operators whose precedence is above the given one.
    fn binary(&mut self, above: u8) -> Result<Expr> {
        let mut left = self.unary()?;
        while let Some((operator, precedence)) = Binary::from_token(self.peek())
            && precedence > above
        {
            self.bump();
            let right = self.binary(precedence)?;
            left = self.check.binary(operator, left, right, self.since(left.span))?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr> {
        use Punct::*;
        let token = *self.peek();
        match (token.kind, self.keyword(&token)) {
            (
                TokenKind::Punct(
                    sign @ (Plus | Minus | Tilde | Bang | Star | Amp | Increment | Decrement),
                ),
                _,
            ) => self.prefix(sign),
            (_, Some(keyword @ (Keyword::Sizeof | Keyword::Alignof | Keyword::VecStep))) => {
                self.nested(|this| this.measure(keyword))
            }
            (_, Some(Keyword::Extension)) => {
                self.bump();
                self.nested(Self::unary)
            }
            _ if self.at_parenthesized_type() => {
                let of = self.parenthesized(Self::type_name)?;
                self.nested(|this| this.after_type(of, token.span))
            }
            _ => {
                let primary = self.primary()?;
                self.postfix(primary)
            }
        }
    }

    fn at_parenthesized_type(&self) -> bool {
        self.peek().is(Punct::Open) && self.starts_type(self.peek_second())
    }

    fn prefix(&mut self, sign: Punct) -> Result<Expr> {
        let start = self.bump().span;
        let operand = self.nested(Self::unary)?;
        let span = self.since(start);
        match sign {
            Punct::Plus => self.check.unary(Unary::Plus, operand, span),
            Punct::Minus => self.check.unary(Unary::Minus, operand, span),
            Punct::Tilde => self.check.unary(Unary::Complement, operand, span),
            Punct::Bang => self.check.unary(Unary::Not, operand, span),
            Punct::Star => self.check.dereference(operand, span),
            Punct::Amp => self.check.address(operand, span),
            Punct::Increment => self.check.step(Binary::Add, operand, false, span),
            _ => self.check.step(Binary::Sub, operand, false, span),
        }
    }

    /// `sizeof`, `_Alignof` or `vec_step`
    fn measure(&mut self, keyword: Keyword) -> Result<Expr> {
        let start = self.bump().span;
        let of = if self.at_parenthesized_type() {
            let of = self.parenthesized(Self::type_name)?;
            match self.peek().is(Punct::OpenBrace) {
                true => self.after_type(of, start)?.qualified(),
                false => of,
            }
        } else {
            self.unary()?.qualified()
        };
        let span = self.since(start);
        let size = self.check.size(of.ty, span)?;
        Ok(match (keyword, of.ty) {
            (Keyword::Sizeof, _) => Expr::constant(size, Type::SIZE, span),
            (Keyword::Alignof, _) => {
                Expr::constant(self.check.unit.types.align(of), Type::SIZE, span)
            }
            (_, Type::Number(_, lanes)) => {
                Expr::constant(lanes.next_power_of_two().into(), Type::INT, span)
            }
            _ => bail!(span, "`vec_step` takes a scalar or a vector"),
        })
    }

    /// A compound literal, a vector literal or a cast.
    fn after_type(&mut self, of: Qualified, start: Span) -> Result<Expr> {
        let has_list = self.peek().is(Punct::Open)
            && !self.at_parenthesized_type()
            && !self.peek_second().is(Punct::OpenBrace);
        let literal = if self.peek().is(Punct::OpenBrace) {
            let (ty, values) = self.initializer(of.ty)?;
            self.check.compound_literal(ty.with(of.qualifiers), values, self.since(start))?
        } else if of.ty.is_vector() && has_list {
            match self.arguments()? {
                parts if let [only] = parts[..] => {
                    self.check.vector_of_one(of.ty, only, self.since(start))?
                }
                parts => self.check.vector(of.ty, parts, self.since(start))?,
            }
        } else {
            let operand = self.unary()?;
            return self.check.cast(operand, of.ty, self.since(start));
        };
        self.postfix(literal)
    }

    fn arguments(&mut self) -> Result<Vec<Expr>> {
        self.parenthesized(|this| {
            let mut all = Vec::new();
            while if all.is_empty() {
                !this.peek().is(Punct::Close)
            } else {
                this.eat(Punct::Comma)
            } {
                all.push(this.assignment()?);
            }
            Ok(all)
        })
    }

    fn postfix(&mut self, mut base: Expr) -> Result<Expr> {
        loop {
            let TokenKind::Punct(punct) = self.peek().kind else {
                return Ok(base);
            };
            base = match punct {
                Punct::OpenSquare => {
                    self.bump();
                    let index = self.nested(Self::expression)?;
                    self.expect(Punct::CloseSquare)?;
                    self.check.index(base, index, self.since(base.span))?
                }
                Punct::Dot | Punct::Arrow => {
                    self.bump();
                    let name = self.name()?;
                    if punct == Punct::Arrow {
                        base = self.check.dereference(base, base.span)?;
                    }
                    self.check.member(base, name.symbol, self.since(base.span))?
                }
                Punct::Increment | Punct::Decrement => {
                    self.bump();
                    let direction =
                        if punct == Punct::Increment { Binary::Add } else { Binary::Sub };
                    self.check.step(direction, base, true, self.since(base.span))?
                }
                Punct::Open => bail!(base.span, "`{}` cannot be called", self.check.name(base.ty)),
                _ => return Ok(base),
            };
        }
    }

    fn primary(&mut self) -> Result<Expr> {
        let token = *self.peek();
        let Token { symbol, span, .. } = token;
        match (token.kind, self.keyword(&token)) {
            (TokenKind::String, _) => {
                let bytes = self.strings()?;
                self.check.string(bytes, self.since(span))
            }
            (TokenKind::Punct(Punct::Open), _) if self.peek_second().is(Punct::OpenBrace) => {
                self.parenthesized(Self::statement_expression)
            }
            (TokenKind::Punct(Punct::Open), _) => {
                let inner = self.parenthesized(Self::expression)?;
                Ok(Expr { span: self.since(span), ..inner })
            }
            (TokenKind::Number, _) => {
                self.bump();
                self.check.number(symbol, span)
            }
            (TokenKind::Character, _) => {
                self.bump();
                let value = literal::character(self.check.text(symbol), span)?;
                Ok(Expr::constant(value.cast_unsigned().into(), Type::INT, span))
            }
            (_, Some(Keyword::Truth(truth))) => {
                Ok(Expr::constant(truth.into(), Type::BOOL, self.bump().span))
            }
            (_, Some(Keyword::Offsetof)) => {
                self.bump();
                self.parenthesized(|this| this.offset_of(span))
            }
            (_, Some(Keyword::Expect)) => {
                self.bump();
                let value = self.parenthesized(Self::expectation)?;
                Ok(Expr { span: self.since(span), ..value })
            }
            (_, Some(Keyword::Unsupported(what))) if self.check.scopes.get(symbol).is_none() => {
                bail!(span, "{what} not supported")
            }
            _ if self.is_name(&token) && !self.starts_type(&token) => self.name_or_call(),
            _ => Err(self.expected("an expression")),
        }
    }

    fn name_or_call(&mut self) -> Result<Expr> {
        let Token { symbol, span, .. } = self.bump();
        if !self.peek().is(Punct::Open)
            || !matches!(self.check.scopes.get(symbol), None | Some(Entity::Functions))
        {
            return self.check.identifier(symbol, span);
        }
        let arguments = self.arguments()?;
        self.check.call(symbol, span, arguments, self.since(span))
    }

    /// The arguments of `__builtin_offsetof`, worked out as the address of a field at null.
    fn offset_of(&mut self, span: Span) -> Result<Expr> {
        let record = self.type_name()?.ty.with(Qualifiers::of(Space::Private));
        let null = Expr::constant(0, self.check.declared_pointer(record, span)?, span);
        self.expect(Punct::Comma)?;
        let name = self.name()?;
        let record = self.check.dereference(null, span)?;
        let field = self.check.member(record, name.symbol, name.span)?;
        let part = self.postfix(field)?;
        let address = self.check.address(part, span)?;
        self.check.cast(address, Type::SIZE, span)
    }

    /// The arguments of `__builtin_expect`, which gives the first.
    fn expectation(&mut self) -> Result<Expr> {
        let value = self.assignment()?;
        self.expect(Punct::Comma)?;
        let likely = self.assignment()?;
        let value = self.check.coerce(value, Type::LONG)?;
        match self.check.coerce(likely, Type::LONG)? {
            likely if likely.bits().is_some() => Ok(value),
            likely => self.check.comma(likely, value, value.span),
        }
    }

    /// The bytes of one string or of several in a row.
    pub(super) fn strings(&mut self) -> Result<Vec<u8>> {
        if self.peek().kind != TokenKind::String {
            return Err(self.expected("a string"));
        }
        let mut bytes = Vec::new();
        while self.peek().kind == TokenKind::String {
            let token = self.bump();
            bytes.extend(literal::string(self.check.text(token.symbol), token.span)?);
        }
        Ok(bytes)
    }
}
