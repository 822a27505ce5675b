//! What a layer must remember about memory objects and kernels to tell which bytes a command uses.

use std::sync::Arc;

use super::{
    Arg, Block, Command, KernelId, KernelInfo, MemoryId, MemoryInfo, Migration, Object, Region,
    Table,
};
use crate::Result;

/// A memory object, and where it lies in the one that owns its memory.
#[derive(Clone, Copy, Debug)]
pub struct MemoryRecord {
    /// Its shape, and its flags with the inherited ones.
    pub info: MemoryInfo,
    /// The object that owns the memory; itself, unless it has a parent. It may have been released.
    pub root: MemoryId,
    /// Its offset in `root`.
    pub offset: usize,
}

impl MemoryRecord {
    /// A use of all its bytes.
    #[inline]
    fn whole(&self, memory: MemoryId, writes: bool) -> Result<Access> {
        Ok(Access {
            memory,
            root: self.root,
            block: Block::span(self.offset, self.info.bytes())?,
            writes,
        })
    }
}

/// Some bytes that a command uses.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// The object that the command names.
    pub memory: MemoryId,
    /// The object that owns the memory.
    pub root: MemoryId,
    /// The bytes, within `root`.
    pub block: Block,
    /// Whether the command may change them.
    pub writes: bool,
}

impl Access {
    /// Whether the result depends on which of the two comes first.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.root == other.root
            && (self.writes || other.writes)
            && self.block.overlaps(&other.block)
    }
}

/// The live memory objects and kernels of a context.
#[derive(Debug, Default)]
pub struct Catalog {
    memory: Table<MemoryId, MemoryRecord>,
    kernels: Table<KernelId, Arc<KernelInfo>>,
}

impl Catalog {
    /// Notes a new memory object.
    pub fn add_memory(&mut self, id: MemoryId, mut info: MemoryInfo) {
        let (mut root, mut offset) = (id, 0);
        if let Some((parent, start)) = info.parent()
            && let Ok(parent) = self.memory.get(parent)
        {
            (root, offset) = (parent.root, parent.offset.saturating_add(start));
            info.flags = info.flags.inheriting(parent.info.flags);
        }
        self.memory.insert(id, MemoryRecord { info, root, offset });
    }

    /// Notes a new kernel.
    pub fn add_kernel(&mut self, id: KernelId, info: Arc<KernelInfo>) {
        self.kernels.insert(id, info);
    }

    /// Forgets a released memory object or kernel, and ignores objects of other kinds.
    pub fn remove(&mut self, object: Object) -> Result<()> {
        match object {
            Object::Memory(id) => self.memory.remove(id).map(drop),
            Object::Kernel(id) => self.kernels.remove(id).map(drop),
            _ => Ok(()),
        }
    }

    /// A live memory object.
    #[inline]
    pub fn memory(&self, id: MemoryId) -> Result<&MemoryRecord> {
        self.memory.get(id)
    }

    /// A live kernel.
    #[inline]
    pub fn kernel(&self, id: KernelId) -> Result<&Arc<KernelInfo>> {
        self.kernels.get(id)
    }

    /// The bytes of a region. Fails unless it lies within a live object.
    #[inline]
    pub fn access(&self, region: Region, writes: bool) -> Result<Access> {
        let record = self.memory(region.memory)?;
        let block = region.area.locate(&record.info)?.shifted(record.offset);
        Ok(Access { memory: region.memory, root: record.root, block, writes })
    }

    /// Visits everything that a command may use.
    ///
    /// A kernel may use the whole of each argument, and write to it unless the parameter or the
    /// object's flags forbid that. A map and its unmap write if the host may.
    #[inline]
    pub fn footprint(&self, command: &Command<'_>, mut visit: impl FnMut(Access)) -> Result<()> {
        let mut touch = |region, writes| self.access(region, writes).map(&mut visit);
        match command {
            Command::Read { from, .. } => touch(*from, false),
            Command::Write { to, .. } | Command::Fill { to, .. } => touch(*to, true),
            Command::Copy { from, to } => touch(*from, false).and_then(|()| touch(*to, true)),
            Command::Map { request, .. } => touch(request.region, request.access.writes()),
            Command::Unmap(mapping) => mapping.iter().try_for_each(|mapping| {
                touch(mapping.request().region, mapping.request().access.writes())
            }),
            Command::Migrate(objects, migration) => objects.iter().try_for_each(|&id| {
                let writes = migration.contains(Migration::DISCARD);
                self.memory(id)?.whole(id, writes).map(&mut visit)
            }),
            Command::Launch(launch) => {
                let params = &self.kernel(launch.kernel())?.params;
                for (arg, param) in launch.args().iter().zip(params) {
                    if let Arg::Memory(id) = *arg {
                        let record = self.memory(id)?;
                        let writes = param.as_ref().is_none_or(|param| param.writes());
                        visit(record.whole(id, writes && record.info.flags.kernel_writes())?);
                    }
                }
                Ok(())
            }
            Command::Marker | Command::Barrier => Ok(()),
        }
    }
}
