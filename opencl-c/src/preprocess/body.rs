//! The body of a macro: its parameters, `#`, `##` and `__VA_OPT__`.

use rustc_hash::FxHashMap;

use super::Preprocessor;
use super::expand::{Macro, quote};
use crate::diagnostic::{Result, bail};
use crate::lex::{Punct, Symbol, Token, TokenKind};
use crate::source::Span;

pub(super) type Part = (Token, Role);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Text,
    Parameter(usize),
    /// `#`, in a macro that is like a function.
    Quote,
    /// `__VA_OPT__`, whose closing parenthesis is this many parts further on.
    Optional(usize),
    /// One of its parentheses.
    Bracket,
}

/// One use of a macro.
struct Call<'a> {
    definition: &'a Macro,
    span: Span,
    /// Where a token of the body counts as being.
    place: &'a dyn Fn(&Token) -> Span,
    arguments: &'a [Vec<Token>],
    /// Those that have been needed with their macros expanded.
    expanded: Vec<Option<Vec<Token>>>,
}

impl Preprocessor<'_> {
    /// Gives each token its role. Only a macro that is like a function has `parameters`.
    pub(super) fn parse_body(
        &self,
        tokens: &[Token],
        parameters: Option<&FxHashMap<Symbol, usize>>,
        is_variadic: bool,
    ) -> Result<Vec<Part>> {
        let role = |token: &Token| match parameters.map(|names| names.get(&token.symbol)) {
            Some(Some(&index)) => Role::Parameter(index),
            Some(None) if token.is(Punct::Hash) => Role::Quote,
            _ if is_variadic && self.text(token) == "__VA_OPT__" => Role::Optional(0),
            _ => Role::Text,
        };
        let mut body: Vec<_> = tokens.iter().map(|token| (*token, role(token))).collect();
        check_ends(&body)?;
        for at in 0..body.len() {
            match (body[at], body.get(at + 1)) {
                ((_, Role::Quote), Some((_, Role::Parameter(_) | Role::Optional(_)))) => {}
                ((token, Role::Quote), _) => {
                    bail!(token.span, "`#` must be followed by a parameter of the macro")
                }
                ((_, Role::Optional(_)), _) => enclose(&mut body[at..])?,
                _ => {}
            }
        }
        Ok(body)
    }

    /// The body of a macro with its arguments in place and its operators applied.
    pub(super) fn substitute(
        &mut self,
        name: &Token,
        definition: &Macro,
        arguments: &[Vec<Token>],
    ) -> Result<Vec<Token>> {
        let expansion = self.session.sources.expand(name.symbol, name.span);
        let place = &|token: &Token| match definition.is_predefined {
            true => name.span,
            false => Span { expansion, ..token.span },
        };
        let expanded = vec![None; arguments.len()];
        let mut call = Call { definition, span: name.span, place, arguments, expanded };
        self.replace(&mut call, &definition.body)
    }

    fn replace(&mut self, call: &mut Call<'_>, body: &[Part]) -> Result<Vec<Token>> {
        let is_paste = |at: usize| body.get(at).is_some_and(|part| part.0.is(Punct::Paste));
        let rest = call.arguments.len().wrapping_sub(1);
        let mut output: Vec<Token> = Vec::new();
        // Where the left operand of a `##` starts in `output`.
        let mut operand = 0;
        let mut pastes = false;
        let mut next = 0;
        while let Some(&(ref token, role)) = body.get(next) {
            let (at, start) = (next, output.len());
            next += 1;
            match role {
                Role::Text if token.is(Punct::Paste) => {
                    pastes = true;
                    continue;
                }
                Role::Text => output.push(Token { span: (call.place)(token), ..*token }),
                Role::Parameter(index) if is_paste(at.wrapping_sub(1)) || is_paste(next) => {
                    output.extend(&call.arguments[index])
                }
                Role::Parameter(index) => output.extend(self.argument(call, index)?),
                Role::Optional(length) if length == 2 || self.argument(call, rest)?.is_empty() => {
                    next += length
                }
                Role::Optional(_) | Role::Bracket => continue,
                Role::Quote => {
                    let text = match body[next].1 {
                        Role::Parameter(index) => self.spell(&call.arguments[index]),
                        Role::Optional(length) => {
                            let tokens = self.replace(call, &body[next..=next + length])?;
                            next += length;
                            self.spell(&tokens)
                        }
                        _ => unreachable!("the definition was checked"),
                    };
                    next += 1;
                    self.spend(text.len() / 4, call.span)?;
                    output.push(self.token(TokenKind::String, &quote(&text), (call.place)(token)));
                }
            }
            self.spend((output.len() - start).max(1), call.span)?;
            if let Some(first) = output.get_mut(start) {
                first.follows_space = token.follows_space;
            }

            let is_rest = call.definition.is_variadic && role == Role::Parameter(rest);
            if !std::mem::take(&mut pastes) || start == operand {
                operand = start;
            } else if is_rest && output[start - 1].is(Punct::Comma) {
                // As in GCC, `, ## __VA_ARGS__` drops the comma if nothing follows it.
                if output.len() == start {
                    output.pop();
                }
            } else if output.len() > start {
                let right = output.remove(start);
                output[start - 1] = self.paste(&output[start - 1], &right, (call.place)(token))?;
            }
        }
        Ok(output)
    }

    /// An argument with its macros expanded.
    fn argument<'c>(&mut self, call: &'c mut Call<'_>, index: usize) -> Result<&'c [Token]> {
        Ok(match &mut call.expanded[index] {
            Some(tokens) => tokens,
            slot => {
                slot.insert(self.expand_alone(&call.arguments[index], call.span, |_, it| Ok(it))?)
            }
        })
    }

    fn paste(&mut self, left: &Token, right: &Token, span: Span) -> Result<Token> {
        let text = [self.text(left), self.text(right)].concat();
        match self.synthesize(&text, span)?[..] {
            [token] => Ok(Token { follows_space: left.follows_space, ..token }),
            _ => bail!(span, "pasting gives `{text}`, which is not one token"),
        }
    }
}

fn check_ends(parts: &[Part]) -> Result<()> {
    match [parts.first(), parts.last()].into_iter().flatten().find(|it| it.0.is(Punct::Paste)) {
        Some((token, _)) => bail!(token.span, "`##` needs a token on each side"),
        None => Ok(()),
    }
}

/// Marks the parentheses of the `__VA_OPT__` that `parts` start with.
fn enclose(parts: &mut [Part]) -> Result<()> {
    let (name, mut depth) = (parts[0].0, 0);
    let end = parts[1..].iter().position(|(token, _)| {
        depth += i64::from(token.is(Punct::Open)) - i64::from(token.is(Punct::Close));
        depth <= 0
    });
    let Some(close @ 2..) = end.map(|end| end + 1) else {
        bail!(name.span, "`__VA_OPT__` must be followed by tokens in parentheses");
    };
    let inner = &parts[2..close];
    if let Some((token, _)) = inner.iter().find(|part| matches!(part.1, Role::Optional(_))) {
        bail!(token.span, "`__VA_OPT__` cannot be nested");
    }
    check_ends(inner)?;
    (parts[0].1, parts[1].1, parts[close].1) =
        (Role::Optional(close), Role::Bracket, Role::Bracket);
    parts[2].0.follows_space = name.follows_space;
    Ok(())
}
