//! Lines that start with `#`.

use std::rc::Rc;

use super::Preprocessor;
use super::expand::Definition;
use crate::diagnostic::{Result, bail, error};
use crate::lex::{Punct, Token, TokenKind, literal};
use crate::source::Span;

/// An `#if` whose `#endif` is still to come.
pub(super) struct Conditional {
    pub span: Span,
    was_taken: bool,
    has_else: bool,
}

impl Preprocessor<'_> {
    /// Obeys the directive at the cursor, and passes over any lines that it switches off.
    pub(super) fn directive(&mut self) -> Result<()> {
        let tokens = Rc::clone(&self.file().tokens);
        let mut is_skipping = false;
        // Conditionals opened inside the lines that are being skipped.
        let mut depth = 0_usize;
        loop {
            let rest = &tokens[self.file().at..];
            if rest[0].kind == TokenKind::End {
                return Ok(());
            }
            let length = 1 + rest[1..].iter().take_while(|token| !token.starts_line).count();
            self.file().at += length;
            self.spend(length, rest[0].span)?;
            if let [hash, name, line @ ..] = &rest[..length]
                && hash.is(Punct::Hash)
            {
                let span = hash.span.to(name.span);
                match self.text(name) {
                    "if" | "ifdef" | "ifndef" if is_skipping => depth += 1,
                    "endif" if depth > 0 => depth -= 1,
                    _ if depth > 0 => {}
                    "if" | "ifdef" | "ifndef" | "elif" | "else" | "endif" => {
                        is_skipping = !self.conditional(name, line, span)?;
                    }
                    _ if is_skipping => {}
                    _ if name.kind == TokenKind::Number => self.line(&rest[1..length], span)?,
                    _ => self.command(name, line, span)?,
                }
            }
            if !is_skipping {
                return Ok(());
            }
        }
    }

    /// Obeys `#if` or one of its kin, and says whether the lines after it count.
    fn conditional(&mut self, name: &Token, line: &[Token], span: Span) -> Result<bool> {
        let name = self.text(name).to_owned();
        let mut state = if name.starts_with("if") {
            Conditional { span, was_taken: false, has_else: false }
        } else {
            let open = self.file().conditionals.pop();
            open.ok_or_else(|| error(span, format!("`#{name}` has no `#if` before it")))?
        };
        let is_taken = match name.as_str() {
            "endif" => return Ok(true),
            _ if state.has_else => bail!(span, "`#{name}` cannot follow `#else`"),
            _ if state.was_taken => false,
            "else" => true,
            "if" | "elif" => self.condition(line, span)?,
            _ => self.is_defined(line, span)? == (name == "ifdef"),
        };
        state.was_taken |= is_taken;
        state.has_else = name == "else";
        self.file().conditionals.push(state);
        Ok(is_taken)
    }

    pub(super) fn is_defined(&mut self, line: &[Token], span: Span) -> Result<bool> {
        let name = self.macro_name(line, span)?;
        Ok(!matches!(self.definition(&name)?, Definition::None))
    }

    fn command(&mut self, name: &Token, line: &[Token], span: Span) -> Result<()> {
        match self.text(name) {
            "define" => self.define(line, span)?,
            "undef" => self.set(self.macro_name(line, span)?.symbol, Definition::None),
            "include" => self.include(line, span)?,
            "line" => self.line(line, span)?,
            "pragma" => self.pragma(line, span)?,
            "error" => bail!(span, "#error {}", self.spell(line)),
            "warning" => self.session.log.warn(span, format!("#warning {}", self.spell(line))),
            other => bail!(span, "unknown directive `#{other}`"),
        }
        Ok(())
    }

    fn line(&mut self, line: &[Token], span: Span) -> Result<()> {
        let line = self.expand_alone(line, span, |_, token| Ok(token))?;
        let number = line.first().and_then(|number| self.text(number).parse::<i32>().ok());
        let Some(number) = number else {
            bail!(span, "`#line` needs a line number");
        };
        let file = match line.get(1) {
            Some(name) if name.kind == TokenKind::String => {
                Some(String::from_utf8_lossy(&literal::string(self.text(name), name.span)?).into())
            }
            Some(other) => bail!(other.span, "expected a file name in quotation marks"),
            None => None,
        };
        self.session.sources.renumber(span, number.unsigned_abs(), file);
        Ok(())
    }

    pub(super) fn pragma(&mut self, line: &[Token], span: Span) -> Result<()> {
        let words: Vec<_> = line.iter().map(|token| self.text(token)).collect();
        match words[..] {
            ["once"] => self.include_only_once(),
            ["pack", ..] => {
                let refusal = error(span, "`#pragma pack` is not supported");
                return Err(refusal.help("put `__attribute__((packed))` on the structure"));
            }
            ["OPENCL", "EXTENSION", "all", ":", "disable"] => {}
            ["OPENCL", "EXTENSION", name, ":", state @ ("enable" | "disable")] => {
                if name != "all" && !self.dialect.target.has_extension(name) {
                    let message = format!("the device does not have the extension `{name}`");
                    self.session.log.warn(line[2].span, message);
                } else if state == "enable" && matches!(name, "all" | "cl_khr_fp16") {
                    self.session.half_enabled = self.dialect.target.has_extension("cl_khr_fp16");
                }
            }
            ["OPENCL", "EXTENSION", ..] => {
                self.session
                    .log
                    .warn(span, "expected `#pragma OPENCL EXTENSION name : enable`, or `disable`");
            }
            // C ignores the pragmas that it does not know; the rest, such as `unroll`, are hints.
            _ => {}
        }
        Ok(())
    }
}
