//! Building programs, and the mock's binaries, which hold the sources to build again.

use std::sync::Arc;

use cladding_core::backend::{Build, Input, ProgramInfo, ProgramKind};
use cladding_core::{BuildLog, Code, Error, Result, ensure, error};
use cladding_opencl_c::run::Instance;
use cladding_opencl_c::{
    self as compiler, Diagnostics, IncludedFile, Object, Options, Source, Target,
};
use serde::{Deserialize, Serialize};

use crate::device::Model;

/// Starts each binary. The number counts versions of [`Recipe`].
const MAGIC: &[u8] = b"cladding mock binary 2\n";

/// How a program is made.
#[derive(Debug, Serialize, Deserialize)]
struct Recipe {
    step: Step,
    options: String,
    /// What the step included when it was first taken. Taking it again reads no file.
    files: Vec<File>,
}

#[derive(Debug, Serialize, Deserialize)]
struct File {
    path: String,
    identity: String,
    text: String,
}

#[derive(Debug, Serialize, Deserialize)]
enum Step {
    Build(Arc<str>),
    Compile(Arc<str>, Vec<(String, Arc<str>)>),
    Link(Vec<Arc<Recipe>>),
}

#[derive(Clone, Debug)]
enum Product {
    Unlinked(ProgramKind, Object),
    Executable(Arc<Instance>),
}

/// A program as it was built for one device.
#[derive(Debug)]
struct Built {
    recipe: Arc<Recipe>,
    product: Product,
}

/// A program for some of a context's devices.
#[derive(Debug)]
pub(crate) struct Program {
    pub(crate) info: Arc<ProgramInfo>,
    /// Whether OpenCL promises a description of its kernels' arguments.
    pub(crate) describes_arguments: bool,
    /// In the order of `info.devices`.
    built: Vec<Built>,
}

impl Program {
    /// Builds a program. `parts` are those that a link names.
    pub(crate) fn build(build: Build, parts: &[Arc<Self>], models: &[Arc<Model>]) -> Result<Self> {
        let (mut built, mut logs, mut failure) = (Vec::new(), Vec::new(), None);
        for (position, &device) in build.devices.iter().enumerate() {
            let model = (models.get(device))
                .ok_or_else(|| error!(INVALID_DEVICE, "the context has no device {device}"))?;
            let mut recipe = Recipe::of(&build, parts, position)?;
            let made = match build.input {
                // The files that the parts included may have changed since they were compiled.
                Input::Link(_) => {
                    let products = parts.iter().map(|part| Ok(part.on(device)?.product.clone()));
                    link(products, &recipe.options)
                }
                _ => recipe.make(&model.target),
            };
            let text = match &made {
                Ok(product) => product.warnings().to_string(),
                Err(error) => error.logs().iter().map(|log| &*log.text).collect(),
            };
            let device = model.info().name.clone();
            logs.push(BuildLog { device, text });
            match made {
                Ok(product) => {
                    recipe.files = product.included().iter().map(File::of).collect();
                    built.push(Built { recipe: Arc::new(recipe), product });
                }
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        if let Some(error) = failure {
            return Err(error.with_logs(logs));
        }
        let first = built.first();
        let first = first.ok_or_else(|| error!(INVALID_VALUE, "no device was given"))?;
        let (kind, kernel_names, global_variable_bytes) = match &first.product {
            Product::Unlinked(kind, _) => (*kind, Vec::new(), 0),
            Product::Executable(instance) => {
                let kernels = instance.program().kernels().iter();
                let names = kernels.map(|kernel| kernel.name.clone());
                let bytes = instance.program().global_variable_bytes() as usize;
                (ProgramKind::Executable, names.collect(), bytes)
            }
        };
        let describes_arguments = match build.input {
            Input::Binaries(_) | Input::Il(_) => false,
            Input::Link(_) => parts.iter().all(|part| part.describes_arguments),
            _ => build.options.contains(cladding_core::backend::Options::ARG_INFO),
        };
        let info = Arc::new(ProgramInfo {
            kind,
            devices: build.devices,
            logs,
            options: build.options,
            kernel_names,
            global_variable_bytes,
        });
        Ok(Self { info, describes_arguments, built })
    }

    /// The executable for a device, if there is one.
    pub(crate) fn instance(&self, device: usize) -> Option<&Arc<Instance>> {
        match &self.on(device).ok()?.product {
            Product::Executable(instance) => Some(instance),
            Product::Unlinked(..) => None,
        }
    }

    pub(crate) fn binary(&self, device: usize) -> Result<Vec<u8>> {
        let mut binary = MAGIC.to_vec();
        serde_json::to_writer(&mut binary, &self.on(device)?.recipe)
            .map_err(|cause| Error::carrying(Code::OUT_OF_HOST_MEMORY, cause))?;
        Ok(binary)
    }

    fn on(&self, device: usize) -> Result<&Built> {
        let position = self.info.devices.iter().position(|&it| it == device);
        let built = position.map(|position| &self.built[position]);
        built.ok_or_else(|| error!(INVALID_DEVICE, "the program was not built for device {device}"))
    }
}

impl Product {
    fn warnings(&self) -> &Diagnostics {
        match self {
            Self::Unlinked(_, object) => object.warnings(),
            Self::Executable(instance) => instance.program().warnings(),
        }
    }

    fn included(&self) -> &[IncludedFile] {
        match self {
            Self::Unlinked(_, object) => object.included(),
            Self::Executable(instance) => instance.program().included(),
        }
    }

    fn executable(program: compiler::Program) -> Self {
        Self::Executable(Arc::new(Instance::new(&program)))
    }
}

impl File {
    fn of(IncludedFile { source, identity }: &IncludedFile) -> Self {
        Self { path: source.name().into(), identity: identity.clone(), text: source.text().into() }
    }

    fn included(&self) -> IncludedFile {
        IncludedFile {
            source: Source::new(&self.path, &self.text),
            identity: self.identity.clone(),
        }
    }
}

impl Recipe {
    /// The recipe for the device at `position` among the build's.
    fn of(build: &Build, parts: &[Arc<Program>], position: usize) -> Result<Self> {
        let options = build.options.to_string();
        let step = match &build.input {
            Input::Source(source) => Step::Build(Arc::clone(source)),
            Input::Compile { source, headers } => {
                let headers = headers.iter().map(|it| (it.name.clone(), it.source.clone()));
                Step::Compile(Arc::clone(source), headers.collect())
            }
            Input::Link(_) => {
                let device = build.devices[position];
                let recipes = parts.iter().map(|it| Ok(Arc::clone(&it.on(device)?.recipe)));
                Step::Link(recipes.collect::<Result<_>>()?)
            }
            Input::Binaries(binaries) => {
                Options::parse(&options).map_err(refusal(Code::INVALID_BUILD_OPTIONS))?;
                let json = binaries.get(position);
                let json = json.and_then(|binary| binary.bytes().strip_prefix(MAGIC));
                let recipe = json.and_then(|json| serde_json::from_slice(json).ok());
                return recipe.ok_or_else(|| error!(INVALID_BINARY, "it is no binary of the mock"));
            }
            Input::Il(_) => {
                let cause = "the mock takes OpenCL C, and no intermediate language";
                return Err(Error::new(Code::INVALID_OPERATION, cause));
            }
        };
        Ok(Self { step, options, files: Vec::new() })
    }

    fn make(&self, target: &Target) -> Result<Product> {
        let parse = |code| -> Result<Options> {
            let mut options = Options::parse(&self.options).map_err(refusal(code))?;
            if !self.files.is_empty() {
                options.files = Some(self.files.iter().map(File::included).collect());
            }
            Ok(options)
        };
        match &self.step {
            Step::Build(source) => {
                let options = parse(Code::INVALID_BUILD_OPTIONS)?;
                compiler::build(&Source::from(&**source), &options, target)
                    .map(Product::executable)
                    .map_err(failure(Code::BUILD_PROGRAM_FAILURE, "build"))
            }
            Step::Compile(source, headers) => {
                let options = parse(Code::INVALID_COMPILER_OPTIONS)?;
                let header = |(name, text): &(String, Arc<str>)| Source::new(name, &**text);
                let headers: Vec<_> = headers.iter().map(header).collect();
                compiler::compile(&Source::from(&**source), &headers, &options, target)
                    .map(|object| Product::Unlinked(ProgramKind::Object, object))
                    .map_err(failure(Code::COMPILE_PROGRAM_FAILURE, "compile"))
            }
            Step::Link(parts) => link(parts.iter().map(|part| part.make(target)), &self.options),
        }
    }
}

fn link(parts: impl Iterator<Item = Result<Product>>, options: &str) -> Result<Product> {
    let options = Options::parse_link(options).map_err(refusal(Code::INVALID_LINKER_OPTIONS))?;
    let object = |part: Result<Product>| match part? {
        Product::Unlinked(_, object) => Ok(object),
        Product::Executable(_) => Err(error!(INVALID_OPERATION, "an executable cannot be linked")),
    };
    let objects: Vec<_> = parts.map(object).collect::<Result<_>>()?;
    ensure!(!objects.is_empty(), INVALID_VALUE, "there is nothing to link");
    let linked = if options.create_library {
        compiler::link_library(&objects).map(|it| Product::Unlinked(ProgramKind::Library, it))
    } else {
        compiler::link(&objects).map(Product::executable)
    };
    linked.map_err(failure(Code::LINK_PROGRAM_FAILURE, "link"))
}

fn refusal(code: Code) -> impl Fn(compiler::OptionError) -> Error {
    move |cause| Error::carrying(code, cause)
}

fn failure(code: Code, verb: &str) -> impl Fn(Diagnostics) -> Error {
    move |diagnostics| {
        let log = BuildLog { text: diagnostics.to_string(), ..BuildLog::default() };
        Error::new(code, format!("the program does not {verb}")).with_logs(vec![log])
    }
}
