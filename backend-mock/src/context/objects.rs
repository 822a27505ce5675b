//! The objects that a context has handed out, with where each was made.

use std::sync::Arc;

use cladding_core::Result;
use cladding_core::backend::{
    EventId, KernelId, MemoryId, Object, ProgramId, QueueId, Region, SamplerId, SamplerInfo, Site,
    Table,
};

use super::NodeId;
use super::map::Map;
use super::memory::{MemoryObject, Part};
use crate::kernel::Kernel;
use crate::program::Program;

#[derive(Clone)]
pub(super) struct Tag {
    pub(super) site: Site,
    pub(super) label: Option<Arc<str>>,
}

pub(super) type Tagged<T> = (T, Tag);

pub(super) fn tagged<T>(value: T, site: Site) -> Tagged<T> {
    (value, Tag { site, label: None })
}

pub(super) struct Event {
    /// It is pinned for as long as the event lives.
    pub(super) node: NodeId,
    pub(super) references: usize,
    pub(super) is_profiled: bool,
}

macro_rules! objects {
    ($($variant:ident $field:ident: $id:ty => $value:ty,)*) => {
        #[derive(Default)]
        pub(super) struct Objects {
            $(pub(super) $field: Table<$id, Tagged<$value>>,)*
            /// The maps that no unmap has been enqueued for.
            pub(super) maps: std::collections::BTreeMap<NodeId, Arc<Map>>,
        }

        impl Objects {
            pub(super) fn len(&self) -> usize {
                0 $(+ self.$field.len())*
            }

            pub(super) fn tag(&mut self, object: Object) -> Result<&mut Tag> {
                Ok(match object {
                    $(Object::$variant(id) => &mut self.$field.get_mut(id)?.1,)*
                })
            }

            pub(super) fn remove(&mut self, object: Object) -> Result<()> {
                match object {
                    $(Object::$variant(id) => self.$field.remove(id).map(drop),)*
                }
            }

            /// Every live object, in a fixed order.
            pub(super) fn list(&self) -> Vec<(Object, Tag)> {
                let mut all = Vec::new();
                $(all.extend(self.$field.iter().map(|(id, (_, tag))| (Object::from(id), tag.clone())));)*
                all.sort_by_key(|(object, _)| *object);
                all
            }
        }
    };
}

objects! {
    Queue queues: QueueId => usize,
    Memory memory: MemoryId => Arc<MemoryObject>,
    Sampler samplers: SamplerId => SamplerInfo,
    Program programs: ProgramId => Arc<Program>,
    Kernel kernels: KernelId => Arc<Kernel>,
    Event events: EventId => Event,
}

impl Objects {
    pub(super) fn lane(&self, queue: QueueId) -> Result<usize> {
        Ok(self.queues.get(queue)?.0)
    }

    pub(super) fn node(&self, event: EventId) -> Result<NodeId> {
        Ok(self.events.get(event)?.0.node)
    }

    pub(super) fn memory(&self, id: MemoryId) -> Result<&Arc<MemoryObject>> {
        Ok(&self.memory.get(id)?.0)
    }

    pub(super) fn part(&self, region: Region) -> Result<Part> {
        Part::new(self.memory(region.memory)?, region.area)
    }
}
