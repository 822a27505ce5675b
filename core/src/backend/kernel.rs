//! A kernel's signature and limits.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::ImageKind;
use crate::constants::constants;

/// What a driver says about a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelInfo {
    /// Its name in the source.
    pub name: String,
    /// Its `__attribute__`s.
    pub attributes: String,
    /// One entry per parameter, `None` where the driver does not describe it.
    pub params: Vec<Option<Param>>,
    /// One entry per device of the context, `None` where the program was not built for it.
    pub limits: Vec<Option<KernelLimits>>,
}

impl KernelInfo {
    /// A parameter as messages name it, such as ``argument 2 (`float a`)``.
    pub fn describe(&self, index: usize) -> String {
        match self.params.get(index) {
            Some(Some(param)) => format!("argument {index} (`{param}`)"),
            _ => format!("argument {index}"),
        }
    }
}

/// What a kernel allows and needs on one device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelLimits {
    /// The most work-items in a group.
    pub max_group_size: usize,
    /// The size in its `reqd_work_group_size` attribute.
    pub required_group_size: Option<[usize; 3]>,
    /// Groups of a multiple of this size run best.
    pub preferred_group_multiple: usize,
    /// The local memory that it needs, without its arguments'.
    pub local_bytes: u64,
    /// The private memory that each work-item needs.
    pub private_bytes: u64,
}

constants! {
    /// The address space that a parameter points to, or `PRIVATE` for a value.
    pub struct AddressSpace(u32), prefix "CL_KERNEL_ARG_ADDRESS_" {
        GLOBAL = 0x119B, LOCAL = 0x119C, CONSTANT = 0x119D, PRIVATE = 0x119E,
    }
}

constants! {
    /// The access qualifier of an image parameter, or `NONE` for any other.
    pub struct ImageAccess(u32), prefix "CL_KERNEL_ARG_ACCESS_" {
        READ_ONLY = 0x11A0, WRITE_ONLY = 0x11A1, READ_WRITE = 0x11A2, NONE = 0x11A3,
    }
}

bitflags::bitflags! {
    /// `cl_kernel_arg_type_qualifier`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Qualifiers: u64 {
        /// It points to `const`.
        const CONST = 1;
        /// It is a `restrict` pointer.
        const RESTRICT = 1 << 1;
        /// It points to `volatile`.
        const VOLATILE = 1 << 2;
        /// It is a pipe.
        const PIPE = 1 << 3;
    }
}

/// A kernel's parameter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Param {
    /// Its name.
    pub name: String,
    /// Its type without qualifiers, such as `float4*`. Typedefs are not resolved.
    pub type_name: String,
    /// Where it points.
    pub space: AddressSpace,
    /// How an image is accessed.
    pub access: ImageAccess,
    /// Its type's qualifiers.
    pub qualifiers: Qualifiers,
    /// The size of a value, if the backend knows it. Real drivers have no query for it.
    pub value_bytes: Option<usize>,
}

/// The sort of argument that a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    /// A scalar, vector or struct; or a sampler behind a typedef.
    Value,
    /// A buffer or a null pointer.
    Buffer,
    /// A size of local memory.
    Local,
    /// An image, whose kind a typedef may hide.
    Image(Option<ImageKind>),
    /// A sampler.
    Sampler,
}

impl Param {
    /// The sort of argument that it takes.
    #[inline]
    pub fn kind(&self) -> ParamKind {
        if self.access != ImageAccess::NONE && self.type_name != "sampler_t" {
            let mut kinds = ImageKind::NAMED.iter().map(|row| row.0);
            return ParamKind::Image(kinds.find(|kind| kind.type_name() == Some(&self.type_name)));
        }
        match self.space {
            _ if self.type_name == "sampler_t" => ParamKind::Sampler,
            AddressSpace::GLOBAL | AddressSpace::CONSTANT => ParamKind::Buffer,
            AddressSpace::LOCAL => ParamKind::Local,
            _ => ParamKind::Value,
        }
    }

    /// Whether the kernel may write to the memory passed here.
    #[inline]
    pub fn writes(&self) -> bool {
        self.space != AddressSpace::CONSTANT
            && self.access != ImageAccess::READ_ONLY
            && !self.qualifiers.contains(Qualifiers::CONST)
    }
}

impl fmt::Display for Param {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match (self.access, self.space) {
            (ImageAccess::READ_ONLY, _) => "read_only ",
            (ImageAccess::WRITE_ONLY, _) => "write_only ",
            (ImageAccess::READ_WRITE, _) => "read_write ",
            (_, AddressSpace::GLOBAL) if !self.writes() => "global const ",
            (_, AddressSpace::GLOBAL) => "global ",
            (_, AddressSpace::CONSTANT) => "constant ",
            (_, AddressSpace::LOCAL) => "local ",
            _ => "",
        };
        write!(f, "{prefix}{} {}", self.type_name, self.name)
    }
}
