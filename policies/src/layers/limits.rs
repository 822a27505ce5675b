//! Corrects the facts that a device reports.

use std::sync::Arc;

use cladding_core::backend::{Backend, KernelId, KernelInfo, Layer};
use cladding_core::info::DeviceInfo;
use cladding_core::{Place, Policy, Result};

use crate::Match;

/// Passes the facts of the matching devices through `amend`, for validation, the layers above and
/// the program to see. No kernel then claims larger work-groups than its device.
pub fn amend_devices(
    name: &'static str,
    matches: Match,
    amend: impl Fn(&mut DeviceInfo) + Send + Sync + 'static,
) -> Policy {
    let amend: Arc<Amend> = Arc::new(move |device| {
        if matches.holds(device) {
            amend(device);
        }
    });
    Policy::new(name, move |_| AmendDevices(Arc::clone(&amend)))
        .at(Place::Driver)
        .allowing_repeats()
}

/// `limit-allocations`: no matching device claims to allocate more than this at once.
pub fn limit_allocations(matches: Match, bytes: u64) -> Policy {
    amend_devices("limit-allocations", matches, move |device| {
        device.max_mem_alloc_bytes = device.max_mem_alloc_bytes.min(bytes);
    })
}

/// `limit-local-memory`: no matching device claims more local memory than this.
pub fn limit_local_memory(matches: Match, bytes: u64) -> Policy {
    amend_devices("limit-local-memory", matches, move |device| {
        device.local_mem_bytes = device.local_mem_bytes.min(bytes);
    })
}

/// `limit-work-groups`: no matching device claims more work-items in a group than this.
pub fn limit_work_groups(matches: Match, items: usize) -> Policy {
    amend_devices("limit-work-groups", matches, move |device| {
        let sizes = device.max_work_item_sizes.iter_mut();
        for size in sizes.chain([&mut device.max_work_group_size]) {
            *size = items.min(*size);
        }
    })
}

type Amend = dyn Fn(&mut DeviceInfo) + Send + Sync;

/// The devices beneath a layer, each passed through `amend`.
pub(super) fn amended(
    next: &dyn Backend,
    amend: impl Fn(&mut DeviceInfo),
) -> Result<Arc<[DeviceInfo]>> {
    let mut devices = next.devices()?;
    Arc::make_mut(&mut devices).iter_mut().for_each(amend);
    Ok(devices)
}

struct AmendDevices(Arc<Amend>);

impl Layer for AmendDevices {
    fn devices(&self, next: &dyn Backend) -> Result<Arc<[DeviceInfo]>> {
        amended(next, &*self.0)
    }

    fn kernel_info(&self, next: &dyn Backend, kernel: KernelId) -> Result<Arc<KernelInfo>> {
        let (mut info, devices) = (next.kernel_info(kernel)?, self.devices(next)?);
        for (limits, device) in Arc::make_mut(&mut info).limits.iter_mut().zip(&*devices) {
            if let Some(limits) = limits {
                limits.max_group_size = limits.max_group_size.min(device.max_work_group_size);
            }
        }
        Ok(info)
    }
}
