//! Contexts, each of which is one backend.

use std::sync::{Arc, Weak};
use std::{mem, thread};

use cladding_core::backend::Backend;
use cladding_core::{Code, Result, ensure, error};
use opencl_sys::{
    CL_CONTEXT_DEVICES, CL_CONTEXT_INTEROP_USER_SYNC, CL_CONTEXT_NUM_DEVICES, CL_CONTEXT_PLATFORM,
    CL_CONTEXT_PROPERTIES, CL_CONTEXT_REFERENCE_COUNT,
};
use parking_lot::Mutex;

use super::destructor::{Callback, Destructors};
use super::device::{self, Device};
use super::platform::Platform;
use super::properties::Properties;
use super::queue::Queue;
use crate::c::call::{self, Notifier, Notify};
use crate::c::handle::{Handle, Kind, Object, Ref};
use crate::c::pointer::{Address, In};
use crate::c::reply::{Reply, unknown_query};

pub(crate) struct Context {
    pub(crate) backend: Box<dyn Backend>,
    pub(crate) devices: Vec<Ref<Device>>,
    pub(crate) queues: Living<Object<Queue>>,
    /// For each released queue whose commands have yet to end, the destructors that wait for them.
    pub(crate) leaving: Living<Mutex<Vec<Arc<Destructors>>>>,
    properties: Properties<isize>,
    notifier: Option<Notifier>,
    destructors: Destructors,
}

impl Kind for Context {
    const NOUN: &'static str = "context";
    const INVALID: Code = Code::INVALID_CONTEXT;

    fn notifier(&self) -> Option<Notifier> {
        self.notifier
    }
}

impl Context {
    /// The index by which the backend knows one of its devices.
    pub(crate) fn index(&self, device: Handle<Device>) -> Result<usize> {
        let device = device.get()?;
        let index = self.devices.iter().position(|own| Arc::ptr_eq(own, &device));
        index.ok_or_else(|| error!(INVALID_DEVICE, "{} is not in the context", device.info.name))
    }

    /// The indices of a `device_list`, which may be empty.
    pub(crate) fn indices(&self, count: u32, list: In<Handle<Device>>) -> Result<Vec<usize>> {
        let devices = list.list(count, "device_list", Code::INVALID_VALUE)?;
        devices.into_iter().map(|device| self.index(device)).collect()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let (backend, destructors) = (self.backend.clone(), mem::take(&mut self.destructors));
        let close = move || {
            // Findings have gone to the sink, and there is no call left to fail.
            let _ = backend.close();
            drop(destructors);
        };
        // Closing waits for the backend's callbacks, and so cannot be done by one of them.
        if call::in_callback() {
            thread::spawn(close);
        } else {
            close();
        }
    }
}

/// Some values that live elsewhere, for as long as they do.
pub(crate) struct Living<T>(Mutex<Vec<Weak<T>>>);

impl<T> Living<T> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    pub(crate) fn add(&self, value: &Arc<T>) {
        let mut values = self.0.lock();
        if values.len() == values.capacity() {
            values.retain(|value| value.strong_count() > 0);
        }
        values.push(Arc::downgrade(value));
    }

    pub(crate) fn all(&self) -> Vec<Arc<T>> {
        self.0.lock().iter().filter_map(Weak::upgrade).collect()
    }
}

/// Reads a context's properties, and finds the platform that they name.
fn read_properties(list: In<isize>) -> Result<(Properties<isize>, Option<Ref<Platform>>)> {
    let known = [CL_CONTEXT_PLATFORM, CL_CONTEXT_INTEROP_USER_SYNC];
    let properties = Properties::read(list, &known, Code::INVALID_PROPERTY)?;
    let platform = properties.get(CL_CONTEXT_PLATFORM).map(|word| {
        Handle::new(Address(std::ptr::without_provenance_mut(word.cast_unsigned()))).get()
    });
    Ok((properties, platform.transpose()?))
}

pub(crate) fn create(
    properties: In<isize>,
    count: u32,
    list: In<Handle<Device>>,
    notify: Option<Notify>,
    data: Address,
) -> Result<Address> {
    let (properties, platform) = read_properties(properties)?;
    data.check_user_data(notify)?;
    let mut devices: Vec<Ref<Device>> = Vec::new();
    for device in list.some(count, "devices")? {
        let device = device.get()?;
        if !devices.iter().any(|other| Arc::ptr_eq(other, &device)) {
            devices.push(device);
        }
    }
    let platform = platform.unwrap_or_else(|| devices[0].platform.clone());
    ensure!(
        devices.iter().all(|device| Arc::ptr_eq(&device.platform, &platform)),
        INVALID_DEVICE,
        "a device belongs to another platform"
    );
    open(&platform, devices, properties, notify.map(|notify| Notifier(notify, data)))
}

pub(crate) fn create_from_type(
    properties: In<isize>,
    kind: u64,
    notify: Option<Notify>,
    data: Address,
) -> Result<Address> {
    let (properties, platform) = read_properties(properties)?;
    data.check_user_data(notify)?;
    let platform = platform.map_or_else(|| Platform::or_first(Handle::new(Address::NULL)), Ok)?;
    let devices = device::of_type(&platform, kind)?;
    open(&platform, devices, properties, notify.map(|notify| Notifier(notify, data)))
}

fn open(
    platform: &Platform,
    devices: Vec<Ref<Device>>,
    properties: Properties<isize>,
    notifier: Option<Notifier>,
) -> Result<Address> {
    let ids: Vec<_> = devices.iter().map(|device| device.id).collect();
    let context = Object::new(Context {
        backend: platform.session.open(&ids)?,
        devices,
        queues: Living::new(),
        leaving: Living::new(),
        properties,
        notifier,
        destructors: Destructors::default(),
    });
    if let Some(notifier) = notifier {
        context.backend.listen(Arc::new(move |notice| notifier.send(notice)))?;
    }
    Ok(context.retain())
}

pub(crate) fn info(context: Handle<Context>, name: u32) -> Result<Reply> {
    let context = context.get()?;
    Ok(match name {
        CL_CONTEXT_REFERENCE_COUNT => context.count(),
        CL_CONTEXT_NUM_DEVICES => (context.devices.len() as u32).into(),
        CL_CONTEXT_DEVICES => Reply::list(&context.devices),
        CL_CONTEXT_PROPERTIES => context.properties.reply(),
        _ => return Err(unknown_query(name)),
    })
}

pub(crate) fn on_deletion(
    context: Handle<Context>,
    callback: Callback,
    data: Address,
) -> Result<()> {
    let context = context.get()?;
    context.destructors.add(context.address(), callback, data)
}
