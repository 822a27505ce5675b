//! What a kernel declares, in the terms of `clGetKernelInfo` and `clGetKernelArgInfo`.

/// A kernel's name, parameters and needs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signature {
    /// The function's name.
    pub name: String,
    /// The parameters, in order.
    pub parameters: Vec<Parameter>,
    /// The sizes in `reqd_work_group_size`.
    pub required_work_group_size: Option<[usize; 3]>,
    /// The kernel's attributes, separated by spaces, as `CL_KERNEL_ATTRIBUTES` gives them.
    pub attributes: String,
    /// Whether the local size must divide the global size, as it must before OpenCL C 2.0.
    pub uniform_work_groups: bool,
    /// Bytes of `local` variables, without the kernel's `local` arguments.
    pub local_memory_bytes: u64,
    /// Bytes of private variables that each work-item keeps in memory.
    pub private_memory_bytes: u64,
}

/// One parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its type as written, without qualifiers or spaces before `*`, such as `uint*` or `real4`.
    pub type_name: String,
    /// What the host must pass.
    pub kind: ParameterKind,
    /// Whether it points to `const` or `constant` data.
    pub is_const: bool,
    /// Whether it is a `restrict` pointer.
    pub is_restrict: bool,
    /// Whether it points to `volatile` data.
    pub is_volatile: bool,
}

/// What the host passes for a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ParameterKind {
    /// A buffer, for a `global` pointer.
    Global,
    /// A buffer, for a `constant` pointer.
    Constant,
    /// A size, for a `local` pointer.
    Local,
    /// A scalar, vector, structure or union.
    Value {
        /// The size of its type.
        bytes: usize,
    },
    /// An image.
    Image(ImageKind, ImageAccess),
    /// A sampler.
    Sampler,
}

/// The shape of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageKind {
    /// `image1d_t`
    Image1d,
    /// `image1d_buffer_t`
    Image1dBuffer,
    /// `image1d_array_t`
    Image1dArray,
    /// `image2d_t`
    Image2d,
    /// `image2d_array_t`
    Image2dArray,
    /// `image3d_t`
    Image3d,
}

/// What a kernel may do with an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageAccess {
    /// `read_only`, the default.
    ReadOnly,
    /// `write_only`
    WriteOnly,
    /// `read_write`
    ReadWrite,
}
