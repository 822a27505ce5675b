//! Builds programs from source, binaries and other programs.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use super::shared::Shared;
use super::{Context, Device, Program};
use crate::backend::{Binary, Build, Header, Input, Options, Site};
use crate::{Error, Result, ensure, error};

impl Context {
    /// Builds OpenCL C for all the context's devices. A failure carries the compiler's logs.
    #[track_caller]
    pub fn build(&self, source: impl AsRef<[u8]>) -> Result<Program> {
        self.program(source).build()
    }

    /// Prepares a build of OpenCL C, to give it options, headers or more source.
    ///
    /// ```
    /// # fn demo(gpu: &cladding_core::Context, source: &str) -> cladding_core::Result<()> {
    /// let program = gpu.program(source).define("TILE", 16).options("-cl-std=CL3.0").build()?;
    /// # Ok(()) }
    /// ```
    pub fn program(&self, source: impl AsRef<[u8]>) -> ProgramBuilder<'_> {
        self.builder(Material::Source).source(source)
    }

    /// Prepares a link of [compiled](ProgramBuilder::compile) objects and libraries.
    /// The option `-create-library` makes another library.
    pub fn link<'a>(
        &'a self,
        programs: impl IntoIterator<Item = &'a Program>,
    ) -> ProgramBuilder<'a> {
        self.builder(Material::Other(Input::Link(programs.into_iter().map(Program::id).collect())))
    }

    /// Prepares a build from one [saved binary](Program::binary) for each device of the build.
    ///
    /// # Safety
    ///
    /// Each binary must be what the same driver gave for the same device. Drivers do not check.
    pub unsafe fn program_from_binaries<B: AsRef<[u8]>>(
        &self,
        binaries: impl IntoIterator<Item = B>,
    ) -> ProgramBuilder<'_> {
        // SAFETY: the caller vouches for each.
        let binaries = binaries.into_iter().map(|bytes| unsafe { Binary::new(bytes.as_ref()) });
        self.builder(Material::Other(Input::Binaries(binaries.collect())))
    }

    /// Prepares a build from SPIR-V, or another intermediate language that the devices list.
    ///
    /// # Safety
    ///
    /// The module must be valid. Drivers do not check it thoroughly.
    pub unsafe fn program_from_il(&self, module: &[u8]) -> ProgramBuilder<'_> {
        // SAFETY: the caller vouches for it.
        self.builder(Material::Other(Input::Il(unsafe { Binary::new(module) })))
    }

    fn builder(&self, material: Material) -> ProgramBuilder<'_> {
        ProgramBuilder {
            context: self,
            material,
            definitions: String::new(),
            source: String::new(),
            headers: Vec::new(),
            options: Options::default(),
            devices: (0..self.devices().len()).collect(),
            error: None,
        }
    }
}

#[derive(Debug)]
enum Material {
    Source,
    Other(Input),
}

/// A build that is being described. A mistake in any step is reported by the last.
#[derive(Debug)]
#[must_use = "nothing is built until `build` or `compile`"]
pub struct ProgramBuilder<'a> {
    context: &'a Context,
    material: Material,
    definitions: String,
    source: String,
    headers: Vec<Header>,
    options: Options,
    devices: Vec<usize>,
    error: Option<Error>,
}

/// Source as editors save it: perhaps with a byte-order mark, or Latin-1 in its comments.
fn text(source: &[u8]) -> String {
    String::from_utf8_lossy(source).trim_start_matches('\u{FEFF}').to_owned()
}

/// Whether `name` is an identifier of OpenCL C.
pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl ProgramBuilder<'_> {
    fn step(mut self, step: impl FnOnce(&mut Self) -> Result<()>) -> Self {
        if let Err(error) = step(&mut self) {
            self.error.get_or_insert(error.during("build"));
        }
        self
    }

    /// Appends another piece of source, starting on a new line.
    pub fn source(mut self, source: impl AsRef<[u8]>) -> Self {
        if !self.source.is_empty() && !self.source.ends_with('\n') {
            self.source.push('\n');
        }
        self.source += &text(source.as_ref());
        self
    }

    /// Gives the text of a file that the source includes, so that it need not be on disk.
    pub fn header(mut self, name: &str, source: impl AsRef<[u8]>) -> Self {
        self.headers.push(Header { name: name.into(), source: text(source.as_ref()).into() });
        self
    }

    /// Appends options, as the driver's compiler takes them.
    pub fn options(mut self, options: &str) -> Self {
        self.options.push(options);
        self
    }

    /// Defines a macro. The value is one line of tokens, and never becomes an option or a directive.
    pub fn define(self, name: &str, value: impl Display) -> Self {
        let value = value.to_string();
        self.step(|this| {
            ensure!(is_identifier(name), INVALID_BUILD_OPTIONS, "{name:?} is no name for a macro");
            ensure!(
                !value.contains(|c: char| c.is_control() && c != '\t')
                    && !value.contains("/*")
                    && !["\\", "??/"].iter().any(|splice| value.trim_end().ends_with(splice)),
                INVALID_BUILD_OPTIONS,
                "the value {value:?} of {name} would reach beyond its line"
            );
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.+".contains(c);
            if !value.is_empty() && value.chars().all(is_plain) {
                this.options.push(&format!("-D{name}={value}"));
            } else {
                // No two drivers split or unquote options alike.
                this.definitions += &format!("#define {name} {value}\n");
            }
            Ok(())
        })
    }

    /// Adds a folder in which to look for included files.
    pub fn include_dir(self, folder: impl AsRef<Path>) -> Self {
        let folder = folder.as_ref();
        self.step(|this| {
            let unusable = |c: char| c == '"' || c.is_control();
            let path = folder.to_str().filter(|path| !path.is_empty() && !path.contains(unusable));
            let refusal =
                || error!(INVALID_BUILD_OPTIONS, "{folder:?} cannot be written as an option");
            let path = path.ok_or_else(refusal)?.replace(std::path::MAIN_SEPARATOR, "/");
            if path.contains('\\') {
                return Err(refusal());
            }
            let quoted = path.contains(|c: char| c.is_whitespace() || c == '\'');
            // Some drivers search the options for what looks like another one, even within quotes.
            if quoted
                && path.contains(" -")
                && !path.split(" -").skip(1).all(|rest| rest.starts_with(' '))
            {
                return Err(refusal());
            }
            let path = if path.starts_with('-') { format!("./{path}") } else { path };
            this.options
                .words_mut()
                .extend(["-I".into(), if quoted { format!("\"{path}\"") } else { path }]);
            Ok(())
        })
    }

    /// Builds for these devices of the context only.
    pub fn devices<'d>(self, devices: impl IntoIterator<Item = &'d Device>) -> Self {
        self.step(|this| {
            let indices = devices.into_iter().map(|device| this.context.shared.index_of(device));
            this.devices = indices.collect::<Result<_>>()?;
            Ok(())
        })
    }

    /// Builds the program.
    #[track_caller]
    pub fn build(self) -> Result<Program> {
        if self.headers.is_empty() {
            return self.run(|source, _| Input::Source(source));
        }
        // OpenCL takes headers only when compiling and linking apart.
        let (context, devices) = (self.context, self.devices.clone());
        let object = self.compile()?;
        ProgramBuilder { devices, ..context.link([&object]) }.build()
    }

    /// Compiles the source into an object, to [link](Context::link) later.
    #[track_caller]
    pub fn compile(self) -> Result<Program> {
        let checked = self.step(|this| {
            ensure!(
                matches!(this.material, Material::Source),
                INVALID_OPERATION,
                "only source is compiled"
            );
            Ok(())
        });
        checked.run(|source, headers| Input::Compile { source, headers })
    }

    #[track_caller]
    fn run(self, from_source: impl FnOnce(Arc<str>, Vec<Header>) -> Input) -> Result<Program> {
        let Self { context, material, definitions, source, headers, mut options, devices, error } =
            self;
        error.map_or(Ok(()), Err)?;
        let input = match material {
            Material::Source if definitions.is_empty() => from_source(source.into(), headers),
            Material::Source => {
                from_source(format!("{definitions}#line 1\n{source}").into(), headers)
            }
            Material::Other(input) if source.is_empty() => input,
            Material::Other(_) => {
                return Err(
                    error!(INVALID_OPERATION, "source is added only to source").during("build")
                );
            }
        };
        if input.is_compiled() && !options.contains(Options::ARG_INFO) {
            options.push(Options::ARG_INFO);
        }
        build(&context.shared, Build { input, options, devices, site: Site::here() })
    }
}

fn build(shared: &Arc<Shared>, build: Build) -> Result<Program> {
    let site = build.site;
    Program::new(shared.create(site, |backend| backend.build(build))?)
}
