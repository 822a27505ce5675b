//! The preprocessor: turns a source and what it includes into one list of tokens.

mod body;
mod condition;
mod directive;
mod expand;
mod include;
mod predefined;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use include::Lookup;

use crate::diagnostic::{Log, Result, bail, nested_too_deeply, past_limit, too_many_tokens};
use crate::dialect::Dialect;
use crate::lex::{self, Punct, Symbols, Token, TokenKind};
use crate::source::{SourceMap, Span};
use crate::{IncludedFile, Source, limits};
use expand::{Definition, Pending};

/// What preprocessing leaves behind, even if it fails.
#[derive(Debug, Default)]
pub(crate) struct Session {
    pub sources: SourceMap,
    pub symbols: Symbols,
    pub log: Log,
    /// Every file that `#include` looked for.
    pub lookups: Vec<Lookup>,
    /// Those that it read.
    pub included: Vec<IncludedFile>,
    /// Whether a pragma enabled `cl_khr_fp16`.
    pub half_enabled: bool,
}

/// The tokens of `source` with every directive obeyed and every macro expanded.
pub(crate) fn preprocess(
    session: &mut Session,
    source: &Source,
    headers: &[Source],
    dialect: Dialect<'_>,
) -> Result<Vec<Token>> {
    let mut preprocessor = Preprocessor {
        session,
        dialect,
        headers,
        files: Vec::new(),
        loaded: FxHashMap::default(),
        once: FxHashSet::default(),
        macros: Vec::new(),
        pending: Vec::new(),
        nesting: 0,
        spent: 0,
        counter: 0,
    };
    let tokens = preprocessor.tokenize(source, Span::default())?;
    preprocessor.open(source.name().into(), tokens);
    for definition in &dialect.options.definitions {
        let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
        let text = Source::new("<build options>", format!("#define {name} {value}"));
        let tokens = preprocessor.tokenize(&text, Span::default())?;
        preprocessor.define(&tokens[2..tokens.len() - 1], tokens[1].span)?;
    }

    let mut tokens = Vec::new();
    loop {
        let token = preprocessor.next_expanded()?;
        // A macro repeats a long token cheaply, but later stages pay for its every byte.
        let length = preprocessor.session.symbols[token.symbol].len();
        preprocessor.spend(
            if token.kind == TokenKind::String { length } else { length / 32 },
            token.span,
        )?;
        tokens.push(token);
        if token.kind == TokenKind::End {
            return Ok(tokens);
        }
    }
}

/// A file that is being read.
struct OpenFile {
    name: Rc<str>,
    tokens: Rc<[Token]>,
    at: usize,
    conditionals: Vec<directive::Conditional>,
}

struct Preprocessor<'a> {
    session: &'a mut Session,
    dialect: Dialect<'a>,
    headers: &'a [Source],
    /// The include stack, which is never empty.
    files: Vec<OpenFile>,
    /// The tokens of each header or path looked for, if it exists.
    loaded: FxHashMap<Rc<str>, Option<Rc<[Token]>>>,
    /// The files that said `#pragma once`.
    once: FxHashSet<String>,
    /// What each symbol means, by its index.
    macros: Vec<Definition>,
    /// What to read before going on in the file, last first.
    pending: Vec<Pending>,
    nesting: usize,
    spent: usize,
    counter: u32,
}

impl Preprocessor<'_> {
    fn text(&self, token: &Token) -> &str {
        token.text(&self.session.symbols)
    }

    fn tokenize(&mut self, source: &Source, cause: Span) -> Result<Rc<[Token]>> {
        let Some(offset) = self.session.sources.add(source) else {
            return Err(past_limit(cause, "too many bytes of source", limits::SOURCE_BYTES));
        };
        Ok(lex::tokenize(source.text(), offset, &mut self.session.symbols)?.into())
    }

    /// The tokens of text that the preprocessor made itself, all placed at `span`.
    fn synthesize(&mut self, text: &str, span: Span) -> Result<Vec<Token>> {
        self.spend(text.len() / 4, span)?;
        let Ok(mut tokens) = lex::tokenize(text, 0, &mut self.session.symbols) else {
            bail!(span, "`{text}` is not a valid token");
        };
        tokens.pop();
        for token in &mut tokens {
            token.span = span;
        }
        Ok(tokens)
    }

    fn open(&mut self, name: Rc<str>, tokens: Rc<[Token]>) {
        self.files.push(OpenFile { name, tokens, at: 0, conditionals: Vec::new() });
    }

    fn file(&mut self) -> &mut OpenFile {
        self.files.last_mut().expect("the main file is never closed")
    }

    /// Counts work, so that no source takes long however its macros multiply.
    fn spend(&mut self, tokens: usize, span: Span) -> Result<()> {
        self.spent += tokens;
        if self.spent > limits::TOKENS {
            return Err(too_many_tokens(span));
        }
        Ok(())
    }

    /// Runs one level of a recursion.
    fn nested<T>(&mut self, span: Span, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == limits::NESTING {
            return Err(nested_too_deeply(span));
        }
        self.nesting += 1;
        let result = run(self);
        self.nesting -= 1;
        result
    }

    /// The next token that is no part of a directive, unexpanded.
    fn next_raw(&mut self) -> Result<Token> {
        while let Some(pending) = self.pending.pop() {
            match pending {
                Pending::Token(token) => return Ok(token),
                Pending::EndOf(definition) => definition.is_active.set(false),
            }
        }
        loop {
            let file = self.file();
            let token = file.tokens[file.at];
            if let TokenKind::End = token.kind {
                if let Some(open) = file.conditionals.last() {
                    bail!(open.span, "this conditional has no `#endif`");
                }
                if self.files.len() == 1 {
                    return Ok(token);
                }
                self.files.pop();
            } else if token.starts_line && token.is(Punct::Hash) {
                self.directive()?;
            } else {
                file.at += 1;
                self.spend(1, token.span)?;
                return Ok(token);
            }
        }
    }

    fn token(&mut self, kind: TokenKind, text: &str, span: Span) -> Token {
        let symbol = self.session.symbols.intern(text);
        Token::new(kind, symbol, span)
    }

    /// The tokens as they were written, with single spaces.
    fn spell(&self, tokens: &[Token]) -> String {
        let mut text = String::new();
        for token in tokens {
            if token.follows_space && !text.is_empty() {
                text.push(' ');
            }
            text.push_str(self.text(token));
            if text.len() > limits::SOURCE_BYTES {
                break;
            }
        }
        text
    }
}
