//! Splits text into preprocessing tokens.

pub(crate) mod literal;
mod token;

pub(crate) use token::{Punct, Symbol, Symbols, Token, TokenKind};

use crate::diagnostic::{Result, bail, too_many_tokens};
use crate::limits;
use crate::source::Span;

/// The tokens of `text`, which starts at `offset` of the source map. The last is `End`.
pub(crate) fn tokenize(text: &str, offset: u32, symbols: &mut Symbols) -> Result<Vec<Token>> {
    let mut lexer = Lexer { text, offset, at: 0, end: 0 };
    lexer.skip_splices();
    let mut tokens: Vec<Token> = Vec::new();
    loop {
        let before = lexer.at;
        let starts_line = lexer.skip_blanks()? || tokens.is_empty();
        let start = lexer.at;
        if start == text.len() {
            let last = tokens.last().map_or(lexer.span(0, 0), |last| last.span);
            tokens.push(Token::end(last));
            return Ok(tokens);
        }
        let kind = lexer.token();
        let span = lexer.span(start, lexer.end);
        if tokens.len() == limits::TOKENS {
            return Err(too_many_tokens(span));
        }
        let spelling = &text[start..lexer.end];
        let symbol = match kind {
            TokenKind::Punct(_) => Symbol::EMPTY,
            _ if spelling.contains('\\') => symbols.intern(&without_splices(spelling)),
            _ => symbols.intern(spelling),
        };
        tokens.push(Token {
            starts_line,
            follows_space: start > before,
            ..Token::new(kind, symbol, span)
        });
    }
}

fn without_splices(text: &str) -> String {
    let mut lexer = Lexer { text, offset: 0, at: 0, end: 0 };
    std::iter::from_fn(|| lexer.bump()).collect()
}

/// A cursor that does not see a backslash at the end of a line, nor that line's ending.
#[derive(Clone, Copy)]
struct Lexer<'a> {
    text: &'a str,
    offset: u32,
    /// Where the next character is.
    at: usize,
    /// Where the last character ended.
    end: usize,
}

impl Lexer<'_> {
    fn span(&self, start: usize, end: usize) -> Span {
        Span { start: self.offset + start as u32, end: self.offset + end as u32, expansion: None }
    }

    fn peek(&self) -> Option<char> {
        let bytes = self.text.as_bytes();
        match bytes.len() > self.at {
            true if bytes[self.at] < 0x80 => Some(bytes[self.at] as char),
            true => self.text[self.at..].chars().next(),
            false => None,
        }
    }

    fn peek_second(&self) -> Option<char> {
        let mut ahead = *self;
        ahead.bump();
        ahead.peek()
    }

    fn bump(&mut self) -> Option<char> {
        let c = self.peek()?;
        self.at += c.len_utf8();
        self.end = self.at;
        self.skip_splices();
        Some(c)
    }

    fn skip_splices(&mut self) {
        while let Some('\\') = self.peek() {
            let rest = self.text[self.at + 1..].trim_start_matches([' ', '\t']);
            let rest = rest.strip_prefix("\r\n").or_else(|| rest.strip_prefix(['\n', '\r']));
            match rest {
                Some(rest) => self.at = self.text.len() - rest.len(),
                None => break,
            }
        }
    }

    fn skip_while(&mut self, wanted: impl Fn(char) -> bool) {
        while let Some(c) = self.peek()
            && wanted(c)
        {
            self.bump();
        }
    }

    /// Skips white space and comments, and says whether a line ended.
    fn skip_blanks(&mut self) -> Result<bool> {
        let mut new_line = false;
        loop {
            match self.peek() {
                Some('\n' | '\r') => new_line = true,
                // Joined files have byte-order marks inside, and C callers count the final NUL.
                Some(c) if c.is_whitespace() || matches!(c, '\u{feff}' | '\0' | '\x1a') => {}
                Some('/') if self.peek_second() == Some('/') => {
                    self.skip_while(|c| c != '\n' && c != '\r');
                    continue;
                }
                Some('/') if self.peek_second() == Some('*') => self.skip_block_comment()?,
                _ => return Ok(new_line),
            }
            self.bump();
        }
    }

    /// Stops at the comment's last character.
    fn skip_block_comment(&mut self) -> Result<()> {
        let start = self.at;
        self.bump();
        self.bump();
        while let Some(star) = self.text[self.at..].find('*') {
            self.at += star;
            self.bump();
            if self.peek() == Some('/') {
                return Ok(());
            }
        }
        bail!(self.span(start, start + 2), "this comment is never closed")
    }

    fn token(&mut self) -> TokenKind {
        let is_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
        match self.peek() {
            Some('0'..='9') => self.number(),
            Some('.') if matches!(self.peek_second(), Some('0'..='9')) => self.number(),
            Some('"') => self.quoted('"', TokenKind::String),
            Some('\'') => self.quoted('\'', TokenKind::Character),
            Some(c) if is_word(c) => {
                self.skip_while(is_word);
                TokenKind::Word
            }
            _ => self.punctuator(),
        }
    }

    fn number(&mut self) -> TokenKind {
        while let Some(c) = self.peek()
            && (c.is_ascii_alphanumeric() || c == '.' || c == '_')
        {
            self.bump();
            if matches!(c, 'e' | 'E' | 'p' | 'P') && matches!(self.peek(), Some('+' | '-')) {
                self.bump();
            }
        }
        TokenKind::Number
    }

    /// A quotation with no end is one stray token up to the end of its line.
    fn quoted(&mut self, quote: char, kind: TokenKind) -> TokenKind {
        self.bump();
        let mut escaped = false;
        while let Some(c) = self.peek()
            && c != '\n'
            && c != '\r'
        {
            self.bump();
            if c == quote && !escaped {
                return kind;
            }
            escaped = c == '\\' && !escaped;
        }
        TokenKind::Stray
    }

    fn punctuator(&mut self) -> TokenKind {
        let mut ahead = *self;
        self.bump();
        let mut kind = TokenKind::Stray;
        let mut spelling = [0; 3];
        for length in 1..=spelling.len() {
            match ahead.bump() {
                Some(c) if c.is_ascii_punctuation() => spelling[length - 1] = c as u8,
                _ => break,
            }
            if let Some(punct) = Punct::from_text(&spelling[..length]) {
                (kind, *self) = (TokenKind::Punct(punct), ahead);
            }
        }
        kind
    }
}
