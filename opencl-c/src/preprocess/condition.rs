//! The expressions of `#if` and `#elif`.

use super::Preprocessor;
use crate::diagnostic::{Result, bail};
use crate::lex::literal::{self, Number};
use crate::lex::{Punct, Token, TokenKind};
use crate::operator::Binary;
use crate::source::Span;
use crate::types::Scalar;

/// A value, and whether its type is `long` or `ulong`.
type Value = (i128, Scalar);

impl Preprocessor<'_> {
    pub(super) fn condition(&mut self, line: &[Token], span: Span) -> Result<bool> {
        let mut tokens = self.expand_alone(line, span, Self::resolve_defined)?;
        tokens.push(Token::end(line.last().map_or(span, |last| last.span)));
        tokens.reverse();
        let (value, _) = self.ternary(&mut tokens, true)?;
        self.expect(&mut tokens, TokenKind::End, "an operator")?;
        Ok(value != 0)
    }

    fn resolve_defined(&mut self, token: Token) -> Result<Token> {
        if self.text(&token) != "defined" {
            return Ok(token);
        }
        let mut name = self.next_raw()?;
        let has_parentheses = name.is(Punct::Open);
        if has_parentheses {
            name = self.next_raw()?;
        }
        let answer = if self.is_defined(&[name], token.span)? { "1" } else { "0" };
        if has_parentheses && !self.next_raw()?.is(Punct::Close) {
            bail!(name.span, "expected `)` after this name");
        }
        Ok(self.token(TokenKind::Number, answer, token.span))
    }

    fn expect(&self, tokens: &mut Vec<Token>, kind: TokenKind, what: &str) -> Result<()> {
        match tokens.pop().expect("the end marker is read last") {
            token if token.kind == kind => Ok(()),
            token => bail!(token.span, "expected {what} in this condition"),
        }
    }

    /// `tokens` is in reverse. Only a part that `counts` may not divide by zero.
    fn ternary(&mut self, tokens: &mut Vec<Token>, counts: bool) -> Result<Value> {
        let condition = self.binary(tokens, 0, counts)?;
        let Some(question) = tokens.pop_if(|token| token.is(Punct::Question)) else {
            return Ok(condition);
        };
        let is_true = condition.0 != 0;
        self.nested(question.span, |this| {
            let yes = this.ternary(tokens, counts && is_true)?;
            this.expect(tokens, TokenKind::Punct(Punct::Colon), "`:`")?;
            let no = this.ternary(tokens, counts && !is_true)?;
            let scalar = yes.1.common(no.1);
            Ok((scalar.wrap(if is_true { yes.0 } else { no.0 }), scalar))
        })
    }

    fn binary(&mut self, tokens: &mut Vec<Token>, above: u8, counts: bool) -> Result<Value> {
        let mut left = self.operand(tokens, counts)?;
        while let Some(&token) = tokens.last()
            && let Some((operator, precedence)) = Binary::from_token(&token)
            && precedence > above
        {
            tokens.pop();
            let is_decided = operator.short_circuit() == Some(left.0 != 0);
            let right = self.binary(tokens, precedence, counts && !is_decided)?;
            let scalar = if operator.is_shift() { left.1 } else { left.1.common(right.1) };
            left = match operator.on_integers(scalar.wrap(left.0), scalar.wrap(right.0), scalar) {
                Some(value) if operator.gives_truth() => (value, Scalar::Long),
                None if counts => bail!(token.span, "this condition divides by zero"),
                value => (value.unwrap_or(0), scalar),
            };
        }
        Ok(left)
    }

    fn operand(&mut self, tokens: &mut Vec<Token>, counts: bool) -> Result<Value> {
        let token = tokens.pop().expect("the end marker is read last");
        let text = self.text(&token);
        match token.kind {
            TokenKind::Word if tokens.last().is_some_and(|next| next.is(Punct::Open)) => {
                bail!(token.span, "there is no macro `{text}` that takes arguments")
            }
            TokenKind::Word => Ok((i128::from(text == "true"), Scalar::Long)),
            TokenKind::Character => {
                Ok((literal::character(text, token.span)?.into(), Scalar::Long))
            }
            TokenKind::Number
                if let Number::Integer(value, scalar) = literal::number(text, token.span)? =>
            {
                let is_unsigned = scalar == Scalar::ULong || text.contains(['u', 'U']);
                Ok((value.into(), if is_unsigned { Scalar::ULong } else { Scalar::Long }))
            }
            TokenKind::Punct(Punct::Open) => {
                let value = self.nested(token.span, |this| this.ternary(tokens, counts))?;
                self.expect(tokens, TokenKind::Punct(Punct::Close), "`)`")?;
                Ok(value)
            }
            TokenKind::Punct(sign @ (Punct::Plus | Punct::Minus | Punct::Tilde | Punct::Bang)) => {
                let (value, scalar) =
                    self.nested(token.span, |this| this.operand(tokens, counts))?;
                Ok(match sign {
                    Punct::Minus => (scalar.wrap(-value), scalar),
                    Punct::Tilde => (scalar.wrap(!value), scalar),
                    Punct::Bang => ((value == 0).into(), Scalar::Long),
                    _ => (value, scalar),
                })
            }
            _ => bail!(token.span, "expected an integer in this condition"),
        }
    }
}
