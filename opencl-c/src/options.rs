//! The standard build options.

use std::path::PathBuf;

use crate::{IncludedFile, Version};

/// Options for compiling or linking, as `clBuildProgram` takes them.
///
/// ```
/// use cladding_opencl_c::Options;
///
/// let options = Options::parse(r#"-D TILE=16 -I "my kernels" -cl-std=CL3.0"#)?;
/// assert_eq!(options.definitions, ["TILE=16"]);
/// assert!(Options::parse("-O9000").is_err());
/// # Ok::<(), cladding_opencl_c::OptionError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    /// `-D`: each is `NAME`, `NAME=VALUE` or `NAME(ARGUMENTS)=VALUE`.
    pub definitions: Vec<String>,
    /// `-I`: where `#include` looks, in order.
    pub include_dirs: Vec<PathBuf>,
    /// `-cl-std`: the language version.
    pub language: Option<Version>,
    /// `-w`: report no warnings.
    pub no_warnings: bool,
    /// `-Werror`: make every warning an error.
    pub warnings_are_errors: bool,
    /// `-cl-single-precision-constant`: a literal such as `1.0` is a `float`.
    pub single_precision_constants: bool,
    /// `-cl-denorms-are-zero`: the operators on `float` take and give a denormal as zero.
    pub denorms_are_zero: bool,
    /// `-cl-fast-relaxed-math`: defines `__FAST_RELAXED_MATH__`. Results stay exact.
    pub fast_relaxed_math: bool,
    /// `-cl-uniform-work-group-size`: the local size must divide the global size.
    pub uniform_work_groups: bool,
    /// `-create-library`: the caller should link with [`link_library`](crate::link_library).
    pub create_library: bool,
    /// What `#include` finds in place of the file system. With the [`included`] files of a build,
    /// it repeats that build wherever they have gone.
    ///
    /// [`included`]: crate::Program::included
    pub files: Option<Vec<IncludedFile>>,
}

/// Why a string of options was refused, which OpenCL tells apart from a failed build.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OptionError {
    /// The specification has no such option for this step.
    #[error("unknown build option `{0}`")]
    Unknown(String),
    /// `-D` or `-I` came last.
    #[error("the build option `{0}` needs a value")]
    MissingValue(String),
    /// `-cl-std` names no version of OpenCL C.
    #[error("`-cl-std={0}` names no language version: use CL1.0, CL1.1, CL1.2, CL2.0 or CL3.0")]
    Language(String),
    /// A quoted value has no end.
    #[error("a quotation mark in the build options is never closed")]
    OpenQuote,
    /// `-enable-link-options` came alone.
    #[error("`-enable-link-options` needs `-create-library`")]
    NotALibrary,
}

/// Options that allow a compiler or linker to be less exact, which this one never is.
const RELAXATIONS: &[&str] = &[
    "-cl-finite-math-only",
    "-cl-no-signed-zeroes",
    "-cl-no-signed-zeros",
    "-cl-no-subgroup-ifp",
    "-cl-unsafe-math-optimizations",
];

/// Compiler options that ask for what is done anyway, or allow what is never done.
const HINTS: &[&str] = &[
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-kernel-arg-info",
    "-cl-mad-enable",
    "-cl-opt-disable",
    "-cl-strict-aliasing",
    "-g",
];

impl Options {
    /// Reads the options of `clBuildProgram` or `clCompileProgram`.
    ///
    /// Double quotes keep spaces in a value, and `\"` is a quotation mark itself.
    pub fn parse(text: &str) -> Result<Self, OptionError> {
        let mut options = Self::default();
        let mut words = split(text)?.into_iter();
        while let Some(word) = words.next() {
            let mut value = |attached: &str| match attached {
                "" => words.next().ok_or(OptionError::MissingValue(word.clone())),
                _ => Ok(attached.to_owned()),
            };
            match word.as_str() {
                "-w" => options.no_warnings = true,
                "-Werror" => options.warnings_are_errors = true,
                "-cl-single-precision-constant" => options.single_precision_constants = true,
                "-cl-fast-relaxed-math" => options.fast_relaxed_math = true,
                "-cl-denorms-are-zero" => options.denorms_are_zero = true,
                "-cl-uniform-work-group-size" => options.uniform_work_groups = true,
                word if RELAXATIONS.contains(&word) || HINTS.contains(&word) => {}
                word if let Some(rest) = word.strip_prefix("-D") => {
                    options.definitions.push(value(rest)?);
                }
                word if let Some(rest) = word.strip_prefix("-I") => {
                    options.include_dirs.push(value(rest)?.into());
                }
                word if let Some(name) = word.strip_prefix("-cl-std=") => {
                    options.language = Some(language(name)?);
                }
                _ => return Err(OptionError::Unknown(word)),
            }
        }
        Ok(options)
    }

    /// Reads the options of `clLinkProgram`.
    pub fn parse_link(text: &str) -> Result<Self, OptionError> {
        let mut options = Self::default();
        let mut needs_library = false;
        for word in split(text)? {
            match word.as_str() {
                "-create-library" => options.create_library = true,
                "-enable-link-options" => needs_library = true,
                "-cl-denorms-are-zero" | "-cl-fast-relaxed-math" | "-cl-kernel-arg-info" => {}
                word if RELAXATIONS.contains(&word) => {}
                _ => return Err(OptionError::Unknown(word)),
            }
        }
        if needs_library && !options.create_library {
            return Err(OptionError::NotALibrary);
        }
        Ok(options)
    }
}

fn language(name: &str) -> Result<Version, OptionError> {
    match name {
        "CL1.0" => Ok(Version::V1_0),
        "CL1.1" => Ok(Version::V1_1),
        "CL1.2" => Ok(Version::V1_2),
        "CL2.0" => Ok(Version::V2_0),
        "CL3.0" => Ok(Version::V3_0),
        _ => Err(OptionError::Language(name.to_owned())),
    }
}

/// Splits at white space. A shell's rules would eat the backslashes of a Windows path.
fn split(text: &str) -> Result<Vec<String>, OptionError> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quoted = false;
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\\' if chars.next_if_eq(&'"').is_some() => word.get_or_insert_default().push('"'),
            '"' => {
                quoted = !quoted;
                word.get_or_insert_default();
            }
            c if c.is_whitespace() && !quoted => words.extend(word.take()),
            c => word.get_or_insert_default().push(c),
        }
    }
    if quoted {
        return Err(OptionError::OpenQuote);
    }
    words.extend(word);
    Ok(words)
}
