//! The mock as a driver: its platforms, devices and sub-devices.

use std::collections::BTreeMap;
use std::sync::Arc;

use cladding_core::backend::{Backend, DeviceId, Driver, Listing, Partition, Timers};
use cladding_core::info::{DeviceInfo, PartitionProperty};
use cladding_core::{Result, Stack, ensure, error};

use crate::Mock;
use crate::context::Context;
use crate::device::Model;
use crate::shared::OVERHEAD_NS;

/// The root devices, numbered from 0, and the sub-devices that have not been released.
#[derive(Debug)]
pub(crate) struct Devices {
    live: BTreeMap<usize, Arc<Model>>,
    made: usize,
}

impl Devices {
    pub(crate) fn new(roots: &[Arc<Model>]) -> Self {
        Self { live: roots.iter().cloned().enumerate().collect(), made: roots.len() }
    }

    fn get(&self, DeviceId(id): DeviceId) -> Result<Arc<Model>> {
        let model = self.live.get(&id).cloned();
        model.ok_or_else(|| error!(INVALID_DEVICE, "the mock has no device {id}"))
    }

    fn add(&mut self, info: DeviceInfo) -> (DeviceId, DeviceInfo) {
        self.live.insert(self.made, Model::new(info.clone()));
        self.made += 1;
        (DeviceId(self.made - 1), info)
    }
}

impl Driver for Mock {
    fn platforms(&self) -> Result<Vec<Listing>> {
        let mut listings: Vec<Listing> = Vec::new();
        for (id, model) in self.0.shared.recipe.devices.iter().enumerate() {
            let platform = &model.info().platform;
            let device = (DeviceId(id), model.info().clone());
            match listings.iter_mut().find(|it| it.platform == *platform) {
                Some(listing) => listing.devices.push(device),
                None => {
                    listings.push(Listing { platform: platform.clone(), devices: vec![device] })
                }
            }
        }
        Ok(listings)
    }

    fn identity(&self) -> *const () {
        Arc::as_ptr(&self.0).cast()
    }

    fn open(&self, devices: &[DeviceId]) -> Result<Box<dyn Backend>> {
        let models = devices.iter().map(|&id| self.0.devices.lock().get(id));
        let models: Vec<_> = models.collect::<Result<_>>()?;
        ensure!(!models.is_empty(), INVALID_VALUE, "no device was given");
        let on_first_platform = |it: &Arc<Model>| it.info().platform == models[0].info().platform;
        ensure!(
            models[1..].iter().all(on_first_platform),
            INVALID_DEVICE,
            "the devices belong to different platforms"
        );
        let shared = &self.0.shared;
        let (context, backend) = Context::open(Arc::clone(shared), models);
        let mut contexts = self.0.contexts.lock();
        contexts.retain(|context| !context.is_spent());
        contexts.push(context);
        drop(contexts);
        let bugs = shared.recipe.bugs.iter().map(|make| make(self.reporter()));
        let layers = shared.recipe.defects.layers(self.reporter()).chain(bugs);
        Ok(layers.collect::<Stack>().apply(backend))
    }

    fn partition(&self, device: DeviceId, how: &Partition) -> Result<Vec<(DeviceId, DeviceInfo)>> {
        let mut devices = self.0.devices.lock();
        let parent = devices.get(device)?;
        let (description, counts) = split(parent.info(), how)?;
        let part = |units: u32| {
            let mut info = parent.info().clone();
            info.max_compute_units = units;
            info.partition_max_sub_devices = Some(units);
            info.partition_type = Some(description.clone());
            devices.add(info)
        };
        Ok(counts.into_iter().map(part).collect())
    }

    fn release_device(&self, device: DeviceId) -> Result<()> {
        let mut devices = self.0.devices.lock();
        devices.get(device)?;
        if device.0 >= self.0.shared.recipe.devices.len() {
            devices.live.remove(&device.0);
        }
        Ok(())
    }

    fn timers(&self, device: DeviceId) -> Result<Timers> {
        let model = self.0.devices.lock().get(device)?;
        let resolution = model.info().platform.host_timer_resolution_ns;
        ensure!(
            resolution.is_some_and(|ns| ns > 0),
            INVALID_OPERATION,
            "the platform has no timers"
        );
        self.0.shared.await_late_callbacks();
        let now = self.0.shared.spend(OVERHEAD_NS);
        Ok(Timers { device_ns: now, host_ns: now })
    }
}

/// The split as `CL_DEVICE_PARTITION_TYPE` describes it, and the compute units of each part.
fn split(device: &DeviceInfo, how: &Partition) -> Result<(Vec<PartitionProperty>, Vec<u32>)> {
    let units = device.max_compute_units;
    let number = |count: &u32| PartitionProperty(*count as isize);
    let end = PartitionProperty(0);
    let (description, counts) = match how {
        Partition::Equally(each) => {
            ensure!(*each > 0, INVALID_VALUE, "a sub-device needs a compute unit");
            ensure!(
                *each <= units,
                DEVICE_PARTITION_FAILED,
                "the device has {units} compute units, not {each}"
            );
            let description = vec![PartitionProperty::EQUALLY, number(each), end];
            (description, vec![*each; (units / each) as usize])
        }
        Partition::ByCounts(counts) => {
            let total: u64 = counts.iter().copied().map(u64::from).sum();
            ensure!(
                !counts.contains(&0) && (1..=units.into()).contains(&total),
                INVALID_DEVICE_PARTITION_COUNT,
                "{units} compute units cannot be split into {counts:?}"
            );
            let mut description = vec![PartitionProperty::BY_COUNTS];
            description.extend(counts.iter().map(number).chain([end, end]));
            (description, counts.clone())
        }
        Partition::ByAffinity(_) => {
            return Err(error!(INVALID_VALUE, "the device has no affinity domains"));
        }
    };
    let mut ways = device.partition_properties.iter().flatten();
    ensure!(
        ways.any(|way| *way == description[0]),
        INVALID_VALUE,
        "the device does not offer {}",
        description[0]
    );
    Ok((description, counts))
}
