//! The words that OpenCL C gives a meaning.

use crate::check::Storage;
use crate::dialect::Feature;
use crate::types::{Qualified, Qualifiers, Scalar, Space, Type};
use crate::{ImageAccess, Version};

#[derive(Clone, Copy, Debug, PartialEq)]
#[rustfmt::skip]
pub(super) enum Keyword {
    /// No keyword, but an ordinary name.
    Name,
    /// The name of a type, unless the program declares it as something else.
    Predeclared(Qualified, Option<Feature>),
    /// The name of something that this compiler does not have, unless the program declares it.
    Unsupported(&'static str),

    // Parts of a declaration's specifiers.
    Base(Type), Short, Long, Signed, Unsigned, Struct, Union, Enum, Typeof,
    Const, Volatile, Restrict, Space(Space), Access(ImageAccess),
    Storage(Storage), Inline, Kernel, Attribute, Alignas,
    /// A keyword of C that OpenCL C leaves out.
    Excluded,

    If, Else, Switch, Case, Default, While, Do, For, Break, Continue, Goto, Return,
    StaticAssert, Assembly,

    Sizeof, Alignof, VecStep, Offsetof, Expect, Truth(bool), Extension,
}

impl Keyword {
    pub(super) fn of(word: &str, version: Version) -> Self {
        let is_new = version >= Version::V2_0;
        match word {
            "void" => Self::Base(Type::Void),
            "bool" | "_Bool" => Self::Base(Type::BOOL),
            "char" => Self::Base(Type::scalar(Scalar::Char)),
            "int" => Self::Base(Type::INT),
            "half" => Self::Base(Type::scalar(Scalar::Half)),
            "float" => Self::Base(Type::scalar(Scalar::Float)),
            "double" => Self::Base(Type::scalar(Scalar::Double)),
            "short" => Self::Short,
            "long" => Self::Long,
            "signed" | "__signed" | "__signed__" => Self::Signed,
            "unsigned" => Self::Unsigned,
            "struct" => Self::Struct,
            "union" => Self::Union,
            "enum" => Self::Enum,
            "__typeof" | "__typeof__" => Self::Typeof,
            "const" | "__const" | "__const__" => Self::Const,
            "volatile" | "__volatile" | "__volatile__" => Self::Volatile,
            "restrict" | "__restrict" | "__restrict__" => Self::Restrict,
            "private" | "__private" => Self::Space(Space::Private),
            "local" | "__local" => Self::Space(Space::Local),
            "global" | "__global" => Self::Space(Space::Global),
            "constant" | "__constant" => Self::Space(Space::Constant),
            "generic" | "__generic" => Self::Space(Space::Generic),
            "read_only" | "__read_only" => Self::Access(ImageAccess::ReadOnly),
            "write_only" | "__write_only" => Self::Access(ImageAccess::WriteOnly),
            "read_write" | "__read_write" => Self::Access(ImageAccess::ReadWrite),
            "typedef" => Self::Storage(Storage::Typedef),
            "static" => Self::Storage(Storage::Static),
            "extern" => Self::Storage(Storage::Extern),
            "inline" | "__inline" | "__inline__" => Self::Inline,
            "kernel" | "__kernel" => Self::Kernel,
            "__attribute" | "__attribute__" => Self::Attribute,
            "_Alignas" => Self::Alignas,
            "auto" | "register" | "_Atomic" | "_Complex" | "_Imaginary" | "_Thread_local" => {
                Self::Excluded
            }
            "if" => Self::If,
            "else" => Self::Else,
            "switch" => Self::Switch,
            "case" => Self::Case,
            "default" => Self::Default,
            "while" => Self::While,
            "do" => Self::Do,
            "for" => Self::For,
            "break" => Self::Break,
            "continue" => Self::Continue,
            "goto" => Self::Goto,
            "return" => Self::Return,
            "_Static_assert" => Self::StaticAssert,
            "__asm" | "__asm__" => Self::Assembly,
            "sizeof" => Self::Sizeof,
            "_Alignof" | "__alignof" | "__alignof__" => Self::Alignof,
            "vec_step" => Self::VecStep,
            "__builtin_offsetof" => Self::Offsetof,
            "__builtin_expect" => Self::Expect,
            "true" => Self::Truth(true),
            "false" => Self::Truth(false),
            "__extension__" => Self::Extension,
            "asm" => Self::Unsupported("inline assembly is"),
            "_Generic" => Self::Unsupported("`_Generic` is"),
            "pipe" | "reserve_id_t" if is_new => Self::Unsupported("pipes are"),
            "queue_t" | "clk_event_t" | "ndrange_t" if is_new => {
                Self::Unsupported("device-side enqueue is")
            }
            "image2d_depth_t" | "image2d_array_depth_t" => Self::Unsupported("depth images are"),
            "image2d_msaa_t" | "image2d_array_msaa_t" => {
                Self::Unsupported("multi-sample images are")
            }
            _ => predeclared(word).unwrap_or(Self::Name),
        }
    }
}

fn predeclared(word: &str) -> Option<Keyword> {
    let address_sized =
        |ty: Type| ty.with(Qualifiers { is_address_sized: true, ..Qualifiers::default() });
    let (of, needs) = match word {
        "size_t" | "uintptr_t" => (address_sized(Type::SIZE), None),
        "ptrdiff_t" | "intptr_t" => (address_sized(Type::LONG), None),
        "cl_mem_fence_flags" => (Type::UINT.into(), None),
        "event_t" => (Type::Event.into(), None),
        "sampler_t" => (Type::Sampler.into(), Some(Feature::Images)),
        "memory_order" | "memory_scope" => (Type::UINT.into(), Some(Feature::Version2)),
        _ if let Some(value) = word.strip_prefix("atomic_") => {
            let scalar = match value {
                "flag" => Scalar::Int,
                "size_t" | "uintptr_t" => Scalar::ULong,
                "ptrdiff_t" | "intptr_t" => Scalar::Long,
                _ => Scalar::from_name(value).filter(|scalar| scalar.bytes() >= 4)?,
            };
            (Type::Atomic(scalar).into(), Some(Feature::Version2))
        }
        _ if word.starts_with("image") => (
            Type::Image(Type::image_named(word)?, ImageAccess::ReadOnly).into(),
            Some(Feature::Images),
        ),
        _ => {
            let (scalar, lanes) = Type::number_named(word)?;
            (Type::Number(scalar, lanes).into(), None)
        }
    };
    Some(Keyword::Predeclared(of, needs))
}
