//! The interface beneath the typed API: what backends implement and layers wrap.
//!
//! A call travels `typed API -> validation -> layers, outermost first -> backend`. Everything here
//! is untyped: objects are [handles](Object), sizes are bytes, and a device is its index in
//! [`Backend::devices`].
//!
//! A layer overrides the operations it cares about, and forwards the rest by default:
//!
//! ```
//! use cladding_core::backend::{Backend, Build, Layer, ProgramId};
//! use cladding_core::{Policy, Result, Stack};
//!
//! struct FusedMultiplyAdd;
//!
//! impl Layer for FusedMultiplyAdd {
//!     fn build(&self, next: &dyn Backend, mut build: Build) -> Result<ProgramId> {
//!         build.options.push("-cl-mad-enable");
//!         next.build(build)
//!     }
//! }
//!
//! let stack = Stack::new().with(Policy::new("mad", |_| FusedMultiplyAdd));
//! ```

mod catalog;
mod command;
mod driver;
mod event;
mod generator;
mod handle;
mod host;
mod image;
mod kernel;
mod launch;
mod mapping;
mod memory;
mod operations;
mod options;
mod program;
mod queue;
mod raw;
mod region;
mod site;
mod table;

pub use catalog::{Access, Catalog, MemoryRecord};
pub use command::{Command, CommandKind, Migration, Submission};
pub use driver::{DeviceId, Driver, Listing, Partition, Timers};
pub use dyn_clone::clone_box;
pub use event::{Callback, Listener, Notice, Profile, Stage, Status};
pub use generator::Generator;
pub use handle::{EventId, Handle, KernelId, MemoryId, Object, ProgramId, QueueId, SamplerId};
pub use host::{Claim, HostMemory, Loan, Source, Target, Unmanaged};
pub use image::{
    Addressing, ChannelOrder, ChannelType, Filter, ImageFormat, ImageInfo, ImageKind, SamplerInfo,
};
pub use kernel::{
    AddressSpace, ImageAccess, KernelInfo, KernelLimits, Param, ParamKind, Qualifiers,
};
pub use launch::{Arg, Extent, Launch, NdRange};
pub use mapping::{MapAccess, MapRequest, Mapping};
pub use memory::{Contents, MemoryFlags, MemoryInfo, NewMemory, Shape};
pub(crate) use operations::Layers;
pub use operations::{Around, Backend, Interceptor, Layer, Operation, wrap};
pub use options::Options;
pub use program::{Binary, Build, Header, Input, ProgramInfo, ProgramKind};
pub use queue::{QueueFlags, QueueInfo};
pub use raw::{Adopted, Foreign, ForeignKind, RawHandle, RawOf};
pub use region::{Area, Block, Pitch, Region};
pub use site::Site;
pub use table::{HandleMap, Table};
