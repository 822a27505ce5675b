//! Tokens, and the table of their spellings.

use std::ops::Index;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::source::Span;

/// A spelling, stored once in [`Symbols`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Symbol(u32);

impl Symbol {
    /// The empty spelling, for what has no name.
    pub(crate) const EMPTY: Self = Self(0);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Every spelling of one compilation.
#[derive(Debug)]
pub(crate) struct Symbols {
    texts: Vec<Arc<str>>,
    known: FxHashMap<Arc<str>, Symbol>,
}

impl Default for Symbols {
    fn default() -> Self {
        let mut symbols = Self { texts: Vec::new(), known: FxHashMap::default() };
        symbols.intern("");
        symbols
    }
}

impl Symbols {
    pub(crate) fn intern(&mut self, text: &str) -> Symbol {
        if let Some(&symbol) = self.known.get(text) {
            return symbol;
        }
        let symbol = Symbol(self.texts.len() as u32);
        let text = Arc::<str>::from(text);
        self.texts.push(text.clone());
        self.known.insert(text, symbol);
        symbol
    }

    /// The spellings, in the order of their indices.
    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.texts.iter().map(|text| &**text)
    }
}

impl Index<Symbol> for Symbols {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        &self.texts[symbol.index()]
    }
}

/// Declares the punctuators with their spellings.
macro_rules! punctuators {
    ($($name:ident $text:literal $(| $digraph:literal)?,)*) => {
        /// An operator or separator.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Punct { $($name,)* }

        impl Punct {
            pub(crate) fn text(self) -> &'static str {
                match self { $(Self::$name => $text,)* }
            }

            /// The punctuator that is spelled exactly `text`.
            pub(super) fn from_text(text: &[u8]) -> Option<Self> {
                match str::from_utf8(text).ok()? {
                    $($text $(| $digraph)? => Some(Self::$name),)*
                    _ => None,
                }
            }
        }
    };
}

punctuators! {
    Open "(", Close ")", Semicolon ";", Comma ",", Assign "=", Dot ".", Star "*", Plus "+",
    OpenSquare "[" | "<:", CloseSquare "]" | ":>", OpenBrace "{" | "<%", CloseBrace "}" | "%>",
    Minus "-", Slash "/", Percent "%", Amp "&", Pipe "|", Caret "^", Tilde "~", Bang "!",
    Less "<", Greater ">", LessEqual "<=", GreaterEqual ">=", Equal "==", NotEqual "!=",
    ShiftLeft "<<", ShiftRight ">>", AndAnd "&&", OrOr "||", Question "?", Colon ":",
    Increment "++", Decrement "--", Arrow "->", Ellipsis "...", Hash "#" | "%:", Paste "##",
    StarAssign "*=", SlashAssign "/=", PercentAssign "%=", PlusAssign "+=", MinusAssign "-=",
    ShiftLeftAssign "<<=", ShiftRightAssign ">>=", AmpAssign "&=", CaretAssign "^=", PipeAssign "|=",
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    /// A name or a keyword.
    Word,
    Number,
    Character,
    String,
    Punct(Punct),
    /// A character that starts no token. It is an error only if it reaches the parser.
    Stray,
    /// The end of a file, or of a list of tokens that is expanded alone.
    End,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: TokenKind,
    /// The spelling of anything but a punctuator.
    pub symbol: Symbol,
    pub span: Span,
    pub starts_line: bool,
    pub follows_space: bool,
    /// Set on the name of a macro met inside its own expansion, which never expands.
    pub is_painted: bool,
}

impl Token {
    pub(crate) fn new(kind: TokenKind, symbol: Symbol, span: Span) -> Self {
        Self { kind, symbol, span, starts_line: false, follows_space: false, is_painted: false }
    }

    pub(crate) fn end(span: Span) -> Self {
        Self { starts_line: true, ..Self::new(TokenKind::End, Symbol::EMPTY, span) }
    }

    pub(crate) fn is(&self, punct: Punct) -> bool {
        matches!(self.kind, TokenKind::Punct(own) if own as u8 == punct as u8)
    }

    pub(crate) fn text<'a>(&self, symbols: &'a Symbols) -> &'a str {
        match self.kind {
            TokenKind::Punct(punct) => punct.text(),
            _ => &symbols[self.symbol],
        }
    }
}
