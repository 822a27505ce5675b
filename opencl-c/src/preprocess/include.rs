//! Finding and reading what `#include` names.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Preprocessor;
use crate::diagnostic::{Result, bail, error, past_limit};
use crate::lex::{Punct, Token, TokenKind};
use crate::source::Span;
use crate::{IncludedFile, Source, limits};

/// A path that was tried, and what was there. A build is good for as long as these stay true.
#[derive(Clone, Debug)]
pub(crate) struct Lookup {
    pub path: PathBuf,
    pub found: Option<Source>,
}

impl Lookup {
    pub(crate) fn still_holds(&self) -> bool {
        read(&self.path).is_ok_and(|found| found == self.found)
    }
}

/// Reads a regular file, up to just past the limit. Anything else could block or never end.
fn read(path: &Path) -> io::Result<Option<Source>> {
    if !path.is_file() {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(2 * limits::SOURCE_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(Some(Source::new(&path.to_string_lossy(), bytes)))
}

impl Preprocessor<'_> {
    pub(super) fn include(&mut self, line: &[Token], span: Span) -> Result<()> {
        let line = match line.first() {
            Some(first) if first.kind == TokenKind::Word => {
                self.expand_alone(line, span, |_, token| Ok(token))?
            }
            _ => line.to_vec(),
        };
        let (name, span) = match &line[..] {
            [string, ..] if string.kind == TokenKind::String => {
                (self.text(string).trim_matches('"').to_owned(), string.span)
            }
            [open, name @ .., close] if open.is(Punct::Less) && close.is(Punct::Greater) => {
                (self.spell(name), open.span.to(close.span))
            }
            _ => bail!(span, "expected `\"file\"` or `<file>` after `#include`"),
        };
        if self.files.len() > limits::INCLUDE_DEPTH {
            return Err(past_limit(span, "includes are nested too deeply", limits::INCLUDE_DEPTH));
        }

        let includer = Rc::clone(&self.file().name);
        let beside = Path::new(&*includer).with_file_name(&name);
        let wanted = [beside.as_path(), Path::new(&name)];
        let header = wanted
            .iter()
            .find_map(|&path| self.headers.iter().find(|each| Path::new(each.name()) == path));
        if let Some(header) = header {
            self.try_open(header.name().into(), span, |_| Ok(Some(header.clone())))?;
            return Ok(());
        }

        // Drivers give a program no folder of its own, but look in the working directory.
        let listed = self.dialect.options.include_dirs.iter().map(|dir| dir.join(&name));
        let own = (line[0].kind == TokenKind::String).then_some(beside);
        for path in own.into_iter().chain(listed).chain([PathBuf::from(&name)]) {
            if self.try_open(path.to_string_lossy().into(), span, |this| this.load(&path, span))? {
                return Ok(());
            }
        }
        Err(error(span, format!("cannot find `{name}`")).help("name its folder with `-I`"))
    }

    fn load(&mut self, path: &Path, span: Span) -> Result<Option<Source>> {
        let name = path.to_string_lossy();
        let found = if self.dialect.options.files.is_some() {
            self.given_file(&name).map(|file| file.source.clone())
        } else {
            let found = read(path)
                .map_err(|cause| error(span, format!("cannot read `{name}`: {cause}")))?;
            self.session.lookups.push(Lookup { path: path.into(), found: found.clone() });
            found
        };
        if let Some(source) = found.clone() {
            self.session.included.push(IncludedFile { source, identity: self.identity(&name) });
        }
        Ok(found)
    }

    fn given_file(&self, name: &str) -> Option<&IncludedFile> {
        self.dialect.options.files.iter().flatten().find(|file| file.source.name() == name)
    }

    /// One name for all the ways to a file.
    fn identity(&self, name: &str) -> String {
        let known = match self.dialect.options.files {
            Some(_) => self.given_file(name).map(|file| file.identity.clone()),
            None => fs::canonicalize(name).ok().map(|path| path.to_string_lossy().into()),
        };
        known.unwrap_or_else(|| name.into())
    }

    /// Starts reading `name` if it exists, calling `load` only the first time.
    fn try_open(
        &mut self,
        name: Rc<str>,
        span: Span,
        load: impl FnOnce(&mut Self) -> Result<Option<Source>>,
    ) -> Result<bool> {
        if !self.loaded.contains_key(&name) {
            let tokens = load(self)?.map(|source| self.tokenize(&source, span)).transpose()?;
            self.loaded.insert(Rc::clone(&name), tokens);
        }
        let Some(tokens) = self.loaded[&name].clone() else {
            return Ok(false);
        };
        if self.once.is_empty() || !self.once.contains(&self.identity(&name)) {
            self.open(name, tokens);
        }
        Ok(true)
    }

    pub(super) fn include_only_once(&mut self) {
        let name = Rc::clone(&self.file().name);
        self.once.insert(self.identity(&name));
    }
}
