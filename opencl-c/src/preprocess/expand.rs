//! Defining and expanding macros.

use std::cell::Cell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::body::Part;
use super::{Preprocessor, predefined};
use crate::diagnostic::{Result, bail, error, wrong_count};
use crate::lex::{Punct, Symbol, Token, TokenKind, literal};
use crate::source::Span;

/// What a name means to the preprocessor.
#[derive(Clone)]
pub(super) enum Definition {
    /// Not yet looked up among the predefined macros.
    Unseen,
    None,
    Macro(Rc<Macro>),
    Line,
    File,
    Counter,
    Pragma,
}

pub(super) struct Macro {
    /// How many parameters it has, if it is like a function.
    parameters: Option<usize>,
    pub is_variadic: bool,
    pub body: Vec<Part>,
    /// Whether its body is in no file, so that messages cannot show it.
    pub is_predefined: bool,
    /// Set while its expansion is being read.
    pub is_active: Cell<bool>,
}

pub(super) enum Pending {
    Token(Token),
    EndOf(Rc<Macro>),
}

impl Preprocessor<'_> {
    pub(super) fn definition(&mut self, name: &Token) -> Result<Definition> {
        match self.macros.get(name.symbol.index()) {
            None | Some(Definition::Unseen) => {}
            Some(known) => return Ok(known.clone()),
        }
        let definition = match self.text(name) {
            "__LINE__" => Definition::Line,
            "__FILE__" => Definition::File,
            "__COUNTER__" => Definition::Counter,
            "_Pragma" => Definition::Pragma,
            text => match predefined::definition(text, &self.dialect) {
                Some(text) => {
                    let tokens = self.synthesize(&text, name.span)?;
                    let parsed = self.parse_macro(&tokens, name.span)?;
                    Definition::Macro(Rc::new(Macro { is_predefined: true, ..parsed }))
                }
                None => Definition::None,
            },
        };
        self.set(name.symbol, definition.clone());
        Ok(definition)
    }

    pub(super) fn set(&mut self, name: Symbol, definition: Definition) {
        if self.macros.len() <= name.index() {
            self.macros.resize(name.index() + 1, Definition::Unseen);
        }
        self.macros[name.index()] = definition;
    }

    /// The name that `line` starts with, for a directive at `span`.
    pub(super) fn macro_name(&self, line: &[Token], span: Span) -> Result<Token> {
        match line.first() {
            Some(name) if name.kind == TokenKind::Word && self.text(name) != "defined" => Ok(*name),
            other => bail!(other.map_or(span, |token| token.span), "expected a macro name"),
        }
    }

    /// Obeys `#define`.
    pub(super) fn define(&mut self, line: &[Token], span: Span) -> Result<()> {
        let name = self.macro_name(line, span)?;
        let new = self.parse_macro(&line[1..], name.span)?;
        let spelling = |(token, role): &Part| (token.kind, token.symbol, *role);
        if let Definition::Macro(old) = self.definition(&name)?
            && (old.parameters != new.parameters
                || old.body.iter().map(spelling).ne(new.body.iter().map(spelling)))
        {
            let message = format!("the macro `{}` is redefined", self.text(&name));
            self.session.log.warn(name.span, message);
        }
        self.set(name.symbol, Definition::Macro(Rc::new(new)));
        Ok(())
    }

    /// Reads what follows the name in a definition.
    fn parse_macro(&mut self, mut rest: &[Token], name: Span) -> Result<Macro> {
        let mut names = FxHashMap::default();
        let mut is_variadic = false;
        let is_function =
            rest.first().is_some_and(|next| next.is(Punct::Open) && !next.follows_space);
        if is_function {
            let Some(close) = rest.iter().position(|token| token.is(Punct::Close)) else {
                bail!(name, "this macro's parameters are never closed by `)`");
            };
            for parameter in rest[1..close].split(|token| token.is(Punct::Comma)) {
                let follows_dots = is_variadic;
                is_variadic = parameter.last().is_some_and(|last| last.is(Punct::Ellipsis));
                let symbol = match &parameter[..parameter.len() - usize::from(is_variadic)] {
                    _ if follows_dots => bail!(name, "`...` must be a macro's last parameter"),
                    [] if close == 1 => break,
                    [] if is_variadic => self.session.symbols.intern("__VA_ARGS__"),
                    [word] if word.kind == TokenKind::Word => word.symbol,
                    _ => bail!(name, "this macro's parameters must be names between commas"),
                };
                if names.insert(symbol, names.len()).is_some() {
                    bail!(
                        name,
                        "this macro has two parameters named `{}`",
                        &self.session.symbols[symbol]
                    );
                }
            }
            rest = &rest[close + 1..];
        }

        let body = self.parse_body(rest, is_function.then_some(&names), is_variadic)?;
        Ok(Macro {
            parameters: is_function.then_some(names.len()),
            is_variadic,
            body,
            is_predefined: false,
            is_active: Cell::new(false),
        })
    }

    /// The next token that is no macro.
    pub(super) fn next_expanded(&mut self) -> Result<Token> {
        loop {
            let mut token = self.next_raw()?;
            if !matches!(token.kind, TokenKind::Word) || token.is_painted {
                return Ok(token);
            }
            let (kind, text) = match self.definition(&token)? {
                Definition::Unseen | Definition::None => return Ok(token),
                Definition::Macro(definition) => {
                    token.is_painted = definition.is_active.get();
                    if token.is_painted || !self.enter(token, definition)? {
                        return Ok(token);
                    }
                    continue;
                }
                Definition::Pragma => {
                    self.nested(token.span, |this| this.pragma_operator(token.span))?;
                    continue;
                }
                Definition::Counter => {
                    self.counter += 1;
                    (TokenKind::Number, (self.counter - 1).to_string())
                }
                place @ (Definition::Line | Definition::File) => {
                    let sources = &self.session.sources;
                    let position = sources.position(sources.call_site(token.span));
                    match place {
                        Definition::Line => (TokenKind::Number, position.line.to_string()),
                        _ => (TokenKind::String, quote(position.file)),
                    }
                }
            };
            return Ok(Token {
                follows_space: token.follows_space,
                ..self.token(kind, &text, token.span)
            });
        }
    }

    /// Expands a list of tokens as if nothing followed it, passing each result through `each`.
    pub(super) fn expand_alone(
        &mut self,
        tokens: &[Token],
        span: Span,
        each: fn(&mut Self, Token) -> Result<Token>,
    ) -> Result<Vec<Token>> {
        self.spend(tokens.len(), span)?;
        self.pending.push(Pending::Token(Token::end(span)));
        self.pending.extend(tokens.iter().rev().map(|&token| Pending::Token(token)));
        self.nested(span, |this| {
            let mut expanded = Vec::new();
            loop {
                match this.next_expanded()? {
                    Token { kind: TokenKind::End, .. } => return Ok(expanded),
                    token => expanded.push(each(this, token)?),
                }
            }
        })
    }

    fn pragma_operator(&mut self, span: Span) -> Result<()> {
        let mut expect = |kind| match self.next_expanded()? {
            token if token.kind == kind => Ok(token),
            _ => Err(error(span, "`_Pragma` takes one string in parentheses")),
        };
        expect(TokenKind::Punct(Punct::Open))?;
        let string = expect(TokenKind::String)?;
        expect(TokenKind::Punct(Punct::Close))?;
        let text = literal::string(self.text(&string), span)?;
        let line = self.synthesize(&String::from_utf8_lossy(&text), span)?;
        self.pragma(&line, span)
    }

    /// Queues the expansion of a macro, unless it needs arguments and none follow.
    fn enter(&mut self, name: Token, definition: Rc<Macro>) -> Result<bool> {
        let mut arguments = Vec::new();
        if let Some(count) = definition.parameters {
            let next = self.next_raw()?;
            if !next.is(Punct::Open) {
                self.pending.push(Pending::Token(next));
                return Ok(false);
            }
            arguments = self.arguments(&name, count, definition.is_variadic)?;
        }
        let mut tokens = self.substitute(&name, &definition, &arguments)?;
        if let Some(first) = tokens.first_mut() {
            first.follows_space = name.follows_space;
        }
        definition.is_active.set(true);
        self.pending.push(Pending::EndOf(definition));
        self.pending.extend(tokens.into_iter().rev().map(Pending::Token));
        Ok(true)
    }

    fn arguments(
        &mut self,
        name: &Token,
        count: usize,
        is_variadic: bool,
    ) -> Result<Vec<Vec<Token>>> {
        let mut arguments = Vec::new();
        let mut current = Vec::new();
        let mut depth = 0_usize;
        loop {
            let mut token = self.next_raw()?;
            match token.kind {
                TokenKind::End => {
                    bail!(
                        name.span,
                        "the arguments of the macro `{}` are never closed",
                        self.text(name)
                    )
                }
                TokenKind::Punct(Punct::Open) => depth += 1,
                TokenKind::Punct(Punct::Close) if depth == 0 => break,
                TokenKind::Punct(Punct::Close) => depth -= 1,
                TokenKind::Punct(Punct::Comma)
                    if depth == 0 && !(is_variadic && arguments.len() + 1 == count) =>
                {
                    arguments.push(std::mem::take(&mut current));
                    continue;
                }
                TokenKind::Word if let Definition::Macro(inner) = self.definition(&token)? => {
                    token.is_painted |= inner.is_active.get();
                }
                _ => {}
            }
            current.push(token);
        }
        if count > 0 || !arguments.is_empty() || !current.is_empty() {
            arguments.push(current);
        }
        if is_variadic && arguments.len() + 1 == count {
            arguments.push(Vec::new());
        }
        if arguments.len() != count {
            let what = format!("the macro `{}`", self.text(name));
            return Err(wrong_count(name.span, &what, count, arguments.len()));
        }
        Ok(arguments)
    }
}

pub(super) fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
