//! Mappings. The host gets a copy, so that a missing wait or unmap shows as it would on a GPU.

use std::sync::Arc;

use cladding_core::backend::{Area, MapAccess, MapRequest, Mapping};
use cladding_core::{Result, ensure, error};
use parking_lot::Mutex;

use super::checks::Checks;
use super::graph::Op;
use super::host::HostRows;
use super::memory::{ActiveMap, Aligned, Part};
use crate::{Finding, Kind};

pub(super) struct Map {
    pub(super) op: Arc<Op>,
    pub(super) part: Part,
    pub(super) access: MapAccess,
    /// Within `_copy`, or else within the memory that the object was made over.
    pub(super) rows: HostRows,
    _copy: Option<Aligned>,
    element_bytes: usize,
    /// For a map that only reads, what the host was shown.
    shown: Mutex<Option<Vec<u8>>>,
}

impl Map {
    pub(super) fn new(
        op: Arc<Op>,
        part: Part,
        request: MapRequest,
        element_bytes: usize,
    ) -> Result<Arc<Self>> {
        let (object, block) = (&part.object, part.block);
        ensure!(block.bytes() > 0, INVALID_VALUE, "the region is empty");
        let (rows, copy) = match (object.host, request.region.area) {
            (_, Area::Rect { .. }) => {
                return Err(error!(INVALID_VALUE, "a box of a buffer cannot be mapped"));
            }
            (Some(host), Area::Span { offset, .. }) => (host.part(offset, block)?, None),
            (Some(host), Area::Pixels { origin, size }) => {
                let (pixel, pitch) = (block.size()[0] / size[0], host.pitch());
                let start = origin[0] * pixel + origin[1] * pitch.row + origin[2] * pitch.slice;
                (host.part(start, block)?, None)
            }
            (None, _) => {
                let copy = Aligned::new(block.hull().len())?;
                (HostRows::new(copy.as_ptr(), block, block.pitch())?, Some(copy))
            }
        };
        Ok(Arc::new(Self {
            op,
            part,
            access: request.access,
            rows,
            _copy: copy,
            element_bytes,
            shown: Mutex::default(),
        }))
    }

    pub(super) fn mapping(self: &Arc<Self>, request: MapRequest) -> Mapping {
        let host = self.part.object.host;
        let pitch = host.map_or(self.rows.pitch(), |host| host.pitch());
        // SAFETY: the rows lie in our copy, which `keep` owns, or in memory whose maker has
        // vouched for it for as long as the object exists.
        unsafe { Mapping::new(request, self.rows.as_ptr(), pitch, Box::new(Arc::clone(self))) }
    }

    pub(super) fn begin(&self, checks: &mut Checks<'_>) {
        let (part, writes) = (&self.part, self.access.writes());
        checks.maps(part, writes);
        if self.access != MapAccess::Overwrite {
            // SAFETY: the rows are ours or vouched for, and the host may not use them yet.
            unsafe { self.rows.receive(part.memory(), part.block) };
        }
        if !writes {
            checks.reads_back(part, self.element_bytes);
            // SAFETY: as above.
            *self.shown.lock() = Some(unsafe { self.rows.snapshot() });
        }
        part.object.storage.usage.lock().maps.push(ActiveMap {
            op: Arc::clone(&self.op),
            extent: part.object.extent(),
            writes,
        });
    }

    pub(super) fn end(&self, checks: &mut Checks<'_>) {
        let part = &self.part;
        // Noted even if the map has yet to run, which then finds that nothing orders the two.
        checks.maps(part, self.access.writes());
        if !self.forget() {
            return;
        }
        match self.shown.lock().take() {
            // SAFETY: the rows are ours or vouched for, and the host has given them up.
            None => unsafe { self.rows.send(part.memory(), part.block) },
            // SAFETY: as above.
            Some(shown) if unsafe { self.rows.equals(&shown) } => {}
            Some(_) => {
                let object = &part.object;
                let message = format!("the host wrote to {object} through a map for reading");
                let finding = Finding::new(Kind::WriteToReadMap, message)
                    .involving(self.op.involved())
                    .with_cure("map it for writing");
                checks.raise_on(object, finding);
            }
        }
    }

    /// Counts the object as no longer mapped by this. Says whether the map had run.
    pub(super) fn forget(&self) -> bool {
        let maps = &mut self.part.object.storage.usage.lock().maps;
        let index = maps.iter().position(|map| Arc::ptr_eq(&map.op, &self.op));
        index.map(|index| maps.remove(index)).is_some()
    }
}
