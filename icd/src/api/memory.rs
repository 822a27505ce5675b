//! Memory objects, and the making of buffers.

use std::sync::{Arc, OnceLock};

use cladding_core::backend::{
    Area, Contents, Mapping, MemoryFlags, MemoryId, MemoryInfo, NewMemory, Pitch, Region, Shape,
};
use cladding_core::{Code, Result, ensure};
use opencl_sys::{
    CL_BUFFER_CREATE_TYPE_REGION, CL_MEM_ASSOCIATED_MEMOBJECT, CL_MEM_CONTEXT,
    CL_MEM_COPY_HOST_PTR, CL_MEM_FLAGS, CL_MEM_HOST_PTR, CL_MEM_MAP_COUNT, CL_MEM_OBJECT_BUFFER,
    CL_MEM_OFFSET, CL_MEM_PROPERTIES, CL_MEM_REFERENCE_COUNT, CL_MEM_SIZE, CL_MEM_TYPE,
    CL_MEM_USE_HOST_PTR, CL_MEM_USES_SVM_POINTER, cl_buffer_region,
};
use parking_lot::Mutex;

use super::context::Context;
use super::destructor::{Callback, Destructors};
use super::owned::Owned;
use super::properties::Properties;
use crate::c::call::{self, Notifier};
use crate::c::handle::{Handle, Kind, Object, Ref};
use crate::c::pointer::{Address, Host, In};
use crate::c::reply::{Reply, unknown_query};

/// The flags that say what `host_ptr` is for.
const HOST_POINTER: u64 = CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;

// The fields are dropped in order: the object goes before its destructors run, and before its parent.
pub(crate) struct Memory {
    pub(crate) owned: Owned<MemoryId>,
    pub(crate) info: MemoryInfo,
    pub(crate) mappings: Mutex<Vec<Mapping>>,
    /// The caller's memory that it lives in, or null, and that memory's layout.
    host: Address,
    pub(crate) pitch: Pitch,
    /// Its `cl_mem_flags`, with the inherited ones.
    flags: u64,
    properties: Properties<u64>,
    destructors: OnceLock<Arc<Destructors>>,
    pub(crate) parent: Option<Ref<Memory>>,
}

impl Kind for Memory {
    const NOUN: &'static str = "memory object";
    const INVALID: Code = Code::INVALID_MEM_OBJECT;

    fn notifier(&self) -> Option<Notifier> {
        self.owned.context.notifier()
    }
}

impl Memory {
    pub(crate) fn region(&self, area: Area) -> Region {
        let memory = self.owned.id;
        Region { memory, area }
    }
}

impl Drop for Memory {
    /// Keeps the destructors back while a command may still use the memory.
    fn drop(&mut self) {
        if let Some(destructors) = self.destructors.get() {
            let context = &self.owned.context;
            // In this order, a queue that another thread releases meanwhile is not missed.
            for queue in context.queues.all() {
                queue.hold(Arc::clone(destructors));
            }
            for waiting in context.leaving.all() {
                waiting.lock().push(Arc::clone(destructors));
            }
        }
    }
}

/// What a call asks of a new memory object.
pub(crate) struct Request {
    pub(crate) shape: Shape,
    pub(crate) flags: u64,
    pub(crate) host: Host,
    pub(crate) pitch: Pitch,
    pub(crate) parent: Option<Ref<Memory>>,
    pub(crate) properties: Properties<u64>,
}

impl Request {
    pub(crate) fn create(self, context: &Ref<Context>) -> Result<Address> {
        let info = MemoryInfo {
            shape: self.shape,
            flags: MemoryFlags::from_bits_retain(self.flags & !HOST_POINTER),
        };
        let id = context.backend.create_memory(NewMemory {
            info,
            contents: self.contents(&info)?,
            site: call::site(),
        })?;
        let (flags, host, pitch) = match (&self.parent, info.parent()) {
            (Some(parent), Some((_, offset))) => {
                let inherited = info.flags.inheriting(MemoryFlags::from_bits_retain(parent.flags));
                let offset = if parent.host.is_null() { 0 } else { offset };
                let host = Address(parent.host.0.wrapping_byte_add(offset));
                (inherited.bits() | parent.flags & HOST_POINTER, host, Pitch::TIGHT)
            }
            _ if self.flags & CL_MEM_USE_HOST_PTR != 0 => {
                (self.flags, self.host.address(), self.pitch)
            }
            _ => (self.flags, Address::NULL, Pitch::TIGHT),
        };
        Ok(Object::publish(Memory {
            owned: Owned::new(context, id),
            info,
            mappings: Mutex::default(),
            host,
            pitch,
            flags,
            properties: self.properties,
            destructors: OnceLock::new(),
            parent: self.parent,
        }))
    }

    fn contents(&self, info: &MemoryInfo) -> Result<Contents<'_>> {
        let purpose = self.flags & HOST_POINTER;
        ensure!(
            purpose != HOST_POINTER,
            INVALID_VALUE,
            "host memory cannot be both used and copied"
        );
        ensure!(
            purpose == 0 || self.parent.is_none(),
            INVALID_VALUE,
            "a view of a buffer takes no `host_ptr`"
        );
        ensure!(
            self.host.address().is_null() == (purpose == 0),
            INVALID_HOST_PTR,
            "`host_ptr` goes with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR, and only with them"
        );
        // A shape that has no extent is invalid, and validation says why.
        let rows = Area::whole(info).locate(info);
        let rows = rows.and_then(|rows| rows.on_host(self.pitch, isize::MAX.cast_unsigned()));
        let extent = rows.map_or(0..0, |rows| rows.hull());
        Ok(match purpose {
            CL_MEM_USE_HOST_PTR => Contents::Use(self.host.unmanaged(extent)?, self.pitch),
            CL_MEM_COPY_HOST_PTR => Contents::Copy(self.host.bytes(extent)?, self.pitch),
            _ => Contents::Undefined,
        })
    }
}

/// OpenCL 3.0 itself defines no property of a memory object.
pub(crate) fn read_properties(list: In<u64>) -> Result<Properties<u64>> {
    Properties::read(list, &[], Code::INVALID_PROPERTY)
}

pub(crate) fn create(
    context: Handle<Context>,
    flags: u64,
    bytes: usize,
    host: Host,
) -> Result<Address> {
    create_with_properties(context, In::NULL, flags, bytes, host)
}

pub(crate) fn create_with_properties(
    context: Handle<Context>,
    properties: In<u64>,
    flags: u64,
    bytes: usize,
    host: Host,
) -> Result<Address> {
    let context = context.get()?;
    let request = Request {
        shape: Shape::Buffer { bytes },
        flags,
        host,
        pitch: Pitch::TIGHT,
        parent: None,
        properties: read_properties(properties)?,
    };
    request.create(&context)
}

pub(crate) fn create_part(
    buffer: Handle<Memory>,
    flags: u64,
    kind: u32,
    region: In<cl_buffer_region>,
) -> Result<Address> {
    let parent = buffer.get()?;
    ensure!(
        kind == CL_BUFFER_CREATE_TYPE_REGION,
        INVALID_VALUE,
        "{kind:#x} is no way to make a sub-buffer"
    );
    let region = region.required("buffer_create_info")?;
    let request = Request {
        shape: Shape::SubBuffer {
            parent: parent.owned.id,
            offset: region.origin,
            bytes: region.size,
        },
        flags,
        host: Host::NULL,
        pitch: Pitch::TIGHT,
        parent: Some(parent.clone()),
        properties: Properties::NONE,
    };
    request.create(&parent.owned.context)
}

pub(crate) fn info(memory: Handle<Memory>, name: u32) -> Result<Reply> {
    let memory = memory.get()?;
    let info = &memory.info;
    Ok(match name {
        CL_MEM_TYPE => info.image().map_or(CL_MEM_OBJECT_BUFFER, |image| image.kind.0).into(),
        CL_MEM_FLAGS => memory.flags.into(),
        CL_MEM_SIZE => info.bytes().into(),
        CL_MEM_HOST_PTR => memory.host.into(),
        CL_MEM_MAP_COUNT => (memory.mappings.lock().len() as u32).into(),
        CL_MEM_REFERENCE_COUNT => memory.count(),
        CL_MEM_CONTEXT => (&memory.owned.context).into(),
        CL_MEM_ASSOCIATED_MEMOBJECT => memory.parent.as_ref().into(),
        CL_MEM_OFFSET => info.parent().map_or(0, |(_, offset)| offset).into(),
        CL_MEM_USES_SVM_POINTER => false.into(),
        CL_MEM_PROPERTIES => memory.properties.reply(),
        _ => return Err(unknown_query(name)),
    })
}

pub(crate) fn on_deletion(memory: Handle<Memory>, callback: Callback, data: Address) -> Result<()> {
    let memory = memory.get()?;
    let destructors = memory
        .destructors
        .get_or_init(|| Arc::new(Destructors::keeping(memory.owned.context.clone())));
    destructors.add(memory.address(), callback, data)
}
