//! The parser. C's grammar depends on what names mean, so it checks each construct as it reads it.

mod attribute;
mod declaration;
mod declarator;
mod expression;
mod initializer;
mod keyword;
mod specifier;
mod statement;
mod tagged;

use keyword::Keyword;

use crate::check::{Checker, Declared, Scopes};
use crate::diagnostic::{Report, Result, bail, error, nested_too_deeply};
use crate::lex::{self, Punct, Token, TokenKind};
use crate::source::Span;
use crate::types::Type;
use crate::{builtin, limits};

/// Reads a whole compilation into the checker's unit. Errors that it gets past go to the log.
pub(crate) fn parse(tokens: Vec<Token>, checker: Checker<'_>) -> Result<()> {
    let mut parser = Parser {
        tokens: Vec::new(),
        at: 0,
        keywords: Vec::new(),
        check: checker,
        nesting: 0,
        flow: statement::Flow::default(),
    };
    parser.start(tokens);
    while parser.peek().kind != TokenKind::End {
        parser.recovering(Parser::declaration)?;
    }
    parser.builtin_bodies()
}

struct Parser<'a> {
    tokens: Vec<Token>,
    at: usize,
    /// What each symbol is, by its index.
    keywords: Vec<Keyword>,
    check: Checker<'a>,
    nesting: usize,
    flow: statement::Flow,
}

impl Parser<'_> {
    fn start(&mut self, tokens: Vec<Token>) {
        let words = self.check.unit.symbols.iter().skip(self.keywords.len());
        let version = self.check.dialect.version;
        self.keywords.extend(words.map(|word| Keyword::of(word, version)));
        (self.tokens, self.at) = (tokens, 0);
    }

    /// Reads the built-in functions that were called, out of reach of the program's names.
    fn builtin_bodies(&mut self) -> Result<()> {
        self.check.scopes = Scopes::default();
        while let Some((id, text)) = self.check.wanted.pop() {
            let unit = &mut *self.check.unit;
            let function = &unit.functions[id];
            let span = function.span;
            let name = |(&ty, name): (&Type, _)| Declared {
                name: unit.symbols.intern(name),
                of: ty.into(),
                span,
            };
            let parameters: Vec<_> =
                function.parameters.iter().zip(builtin::PARAMETERS).map(name).collect();
            let mut tokens = lex::tokenize(&text, 0, &mut unit.symbols)?;
            for token in &mut tokens {
                token.span = span;
            }
            self.start(tokens);
            self.function_body(id, &parameters, span)?;
        }
        Ok(())
    }

    fn peek(&self) -> &Token {
        &self.tokens[self.at]
    }

    fn peek_second(&self) -> &Token {
        self.tokens.get(self.at + 1).unwrap_or(self.peek())
    }

    fn bump(&mut self) -> Token {
        let token = self.tokens[self.at];
        self.at += usize::from(!matches!(token.kind, TokenKind::End));
        token
    }

    /// From `start` to the last token read.
    fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.at.saturating_sub(1)].span)
    }

    fn keyword(&self, token: &Token) -> Option<Keyword> {
        match token.kind {
            TokenKind::Word => Some(self.keywords[token.symbol.index()]),
            _ => None,
        }
    }

    fn is_name(&self, token: &Token) -> bool {
        matches!(
            self.keyword(token),
            Some(Keyword::Name | Keyword::Predeclared(..) | Keyword::Unsupported(_))
        )
    }

    fn eat(&mut self, punct: Punct) -> bool {
        let is_next = self.peek().is(punct);
        self.at += usize::from(is_next);
        is_next
    }

    fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        let is_next = self.keyword(self.peek()) == Some(keyword);
        self.at += usize::from(is_next);
        is_next
    }

    fn eat_name(&mut self) -> Option<Token> {
        self.is_name(self.peek()).then(|| self.bump())
    }

    fn name(&mut self) -> Result<Token> {
        self.eat_name().ok_or_else(|| self.expected("a name"))
    }

    fn expect(&mut self, punct: Punct) -> Result<()> {
        if self.eat(punct) {
            return Ok(());
        }
        // A missing semicolon is best shown on the line that lacks it.
        if punct == Punct::Semicolon
            && self.peek().starts_line
            && self.peek().kind != TokenKind::Stray
        {
            bail!(self.tokens[self.at - 1].span, "expected `;` after this");
        }
        Err(self.expected(&format!("`{}`", punct.text())))
    }

    fn expected(&self, what: &str) -> Box<Report> {
        let token = self.peek();
        let text = token.text(&self.check.unit.symbols);
        let message = match (token.kind, self.keyword(token)) {
            (TokenKind::End, _) => format!("expected {what}, but the source ends"),
            (TokenKind::Stray, _) if text.starts_with(['"', '\'']) => {
                "this quotation is never closed".to_owned()
            }
            (TokenKind::Stray, _) if text == "\u{fffd}" => "this text is not UTF-8".to_owned(),
            (TokenKind::Stray, _) => {
                format!("the character `{}` has no meaning here", text.escape_default())
            }
            (TokenKind::Punct(Punct::Caret), _) => "blocks are not supported".to_owned(),
            (_, Some(Keyword::Assembly)) => "inline assembly is not supported".to_owned(),
            (TokenKind::Word, _) if !self.is_name(token) => {
                format!("expected {what}, found the keyword `{text}`")
            }
            _ => format!("expected {what}, found `{text}`"),
        };
        error(token.span, message)
    }

    fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Punct::Open)?;
        let result = self.nested(inside)?;
        self.expect(Punct::Close)?;
        Ok(result)
    }

    /// Runs one level of a recursion.
    fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == limits::NESTING {
            return Err(nested_too_deeply(self.peek().span));
        }
        self.nesting += 1;
        let result = inside(self);
        self.nesting -= 1;
        result
    }

    fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.check.scopes.enter();
        let result = inside(self);
        self.check.scopes.leave();
        result
    }

    /// Reads one declaration or statement. If it is wrong, logs that and goes on after it.
    fn recovering(&mut self, item: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let start = self.at;
        let is_declaration = self.check.function.is_none() || self.starts_declaration();
        let Err(report) = item(self) else {
            return Ok(());
        };
        if report.is_fatal || self.peek().kind == TokenKind::End || !self.check.log.has_room() {
            return Err(report);
        }
        self.check.log.error(*report);

        self.at = start;
        let mut depth = 0_usize;
        loop {
            let token = self.bump();
            match token.kind {
                TokenKind::End => return Ok(()),
                TokenKind::Word if is_declaration => _ = self.check.poisoned.insert(token.symbol),
                TokenKind::Punct(Punct::Open | Punct::OpenBrace) => depth += 1,
                TokenKind::Punct(Punct::CloseBrace) if depth == 0 && self.at > start + 1 => {
                    self.at -= 1;
                    return Ok(());
                }
                TokenKind::Punct(Punct::Close | Punct::CloseBrace) => {
                    depth = depth.saturating_sub(1)
                }
                _ => {}
            }
            let next = self.peek();
            let goes_on = self.keyword(next) == Some(Keyword::Else)
                || token.is(Punct::CloseBrace)
                    && (next.is(Punct::Comma) || self.peek_second().is(Punct::Semicolon));
            if depth == 0 && (token.is(Punct::Semicolon) || token.is(Punct::CloseBrace)) && !goes_on
            {
                return Ok(());
            }
        }
    }
}
