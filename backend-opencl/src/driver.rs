//! Finds platforms and devices: the system's, a vendor library's, or those of a foreign context.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_void};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fmt, mem, ptr};

use cl3::context::CL_CONTEXT_DEVICES;
use cladding_core::backend::{Backend, DeviceId, Driver, Listing, Partition, RawHandle, Timers};
use cladding_core::info::{DeviceInfo, PlatformInfo};
use cladding_core::{Code, Result, ensure, error};
use libloading::Library;
use opencl3::device::CL_DEVICE_TYPE_ALL;
use parking_lot::Mutex;

use crate::backend::Native;
use crate::call::{call, check, fetch, table};
use crate::context::Context;
use crate::device::{Device, platform_info};
use crate::handle::{ClContext, Owned};

/// `clIcdGetPlatformIDsKHR`
type ListPlatforms = unsafe extern "system" fn(u32, *mut RawHandle, *mut u32) -> i32;

type Platforms = Arc<[(PlatformInfo, Vec<(DeviceId, Arc<Device>)>)]>;

/// What has been enumerated, by the address of the function that lists it; the loader's is 0.
/// Drivers initialise themselves in these calls, and show a second thread half-made platforms.
static ENUMERATED: Mutex<BTreeMap<usize, Platforms>> = Mutex::new(BTreeMap::new());

/// The sub-devices that have not been released.
static SUB_DEVICES: Mutex<BTreeMap<usize, Arc<Device>>> = Mutex::new(BTreeMap::new());

/// The [`Driver`] for real OpenCL implementations.
#[derive(Clone)]
pub struct OpenCl {
    platforms: Platforms,
    /// The context that `open` uses in place of a new one.
    context: Option<Arc<Owned<ClContext>>>,
}

impl OpenCl {
    /// The drivers that the system's loader lists. They are enumerated once in a process.
    ///
    /// Fails with [`Code::PLATFORM_NOT_FOUND_KHR`] if there is no loader or no driver.
    pub fn system() -> Result<Self> {
        // SAFETY: `enumerate` passes an array of that capacity.
        let list =
            |capacity, list, count| unsafe { call!(clGetPlatformIDs(capacity, list, count)) };
        Self::enumerate(0, list)
    }

    /// The driver in a vendor's library, whether or not the system lists it. The library is never
    /// unloaded. Calls still go through the system's loader.
    ///
    /// # Safety
    ///
    /// Opening a library runs its code. It must be a sound OpenCL driver.
    pub unsafe fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let about =
            |error: cladding_core::Error| error.on(format_args!("the driver {}", path.display()));
        // SAFETY: the caller vouches for the library.
        let entry = unsafe { entry_point(path) }.map_err(about)?;
        // SAFETY: no function of the table is called.
        unsafe { table() }?;
        let list = |capacity, list, count| {
            // SAFETY: `enumerate` passes an array of that capacity.
            check("clIcdGetPlatformIDsKHR", unsafe { entry(capacity, list, count) })
        };
        Self::enumerate(entry as usize, list).map_err(about)
    }

    /// A driver that lists the devices of a context made by other code, and opens backends on that
    /// same context, which it retains. The context's notices stay with whoever made it.
    ///
    /// # Safety
    ///
    /// `context` must be a live `cl_context`.
    pub unsafe fn of_context(context: RawHandle) -> Result<Self> {
        ensure!(!context.is_null(), INVALID_CONTEXT, "the context's handle is null");
        // SAFETY: the caller vouches for the handle.
        let context = unsafe { Owned::<ClContext>::retain(context) }?;
        // SAFETY: the context keeps its devices alive.
        let devices = unsafe { describe(context.query(CL_CONTEXT_DEVICES)?.handles()) };
        let (_, first) =
            devices.first().ok_or_else(|| error!(INVALID_CONTEXT, "the context has no device"))?;
        Ok(Self {
            platforms: Arc::new([(first.info.platform.clone(), devices)]),
            context: Some(Arc::new(context)),
        })
    }

    fn enumerate(
        key: usize,
        list: impl Fn(u32, *mut RawHandle, *mut u32) -> Result<()>,
    ) -> Result<Self> {
        let mut enumerated = ENUMERATED.lock();
        if let Some(platforms) = enumerated.get(&key).cloned() {
            return Ok(Self { platforms, context: None });
        }
        let handles = fetch(ptr::null_mut(), list).or_else(|error| match error.code() {
            Code::PLATFORM_NOT_FOUND_KHR if error.cure().is_none() => Ok(Vec::new()),
            _ => Err(error),
        })?;
        if handles.is_empty() {
            return Err(match key {
                0 => error!(PLATFORM_NOT_FOUND_KHR, "the OpenCL loader lists no driver")
                    .with_cure("install your device's OpenCL driver, or PoCL for the CPU"),
                _ => error!(PLATFORM_NOT_FOUND_KHR, "it lists no platform"),
            });
        }
        let with_devices = |platform| {
            // SAFETY: the driver listed the platform, and `fetch` passes an array of that capacity.
            let devices = fetch(ptr::null_mut(), |capacity, list, count| unsafe {
                call!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, capacity, list, count))
            });
            // One broken platform must not hide the others, so any failure means "no device".
            // SAFETY: the driver listed these handles.
            unsafe { (platform_info(platform), describe(devices.unwrap_or_default())) }
        };
        let platforms: Platforms = handles.into_iter().map(with_devices).collect();
        enumerated.insert(key, Arc::clone(&platforms));
        Ok(Self { platforms, context: None })
    }

    fn device(&self, id: DeviceId) -> Result<Arc<Device>> {
        let mut listed = self.platforms.iter().flat_map(|(_, devices)| devices);
        let root = listed.find(|(listed, _)| *listed == id).map(|(_, device)| Arc::clone(device));
        root.or_else(|| SUB_DEVICES.lock().get(&id.0).cloned()).ok_or_else(|| {
            error!(INVALID_DEVICE, "the device has been released, or is another driver's")
        })
    }
}

/// Opens a library and finds its `clIcdGetPlatformIDsKHR`, which few export by name.
unsafe fn entry_point(path: &Path) -> Result<ListPlatforms> {
    type Lookup = unsafe extern "system" fn(*const c_char) -> *mut c_void;
    const NAME: &std::ffi::CStr = c"clIcdGetPlatformIDsKHR";
    // SAFETY: the caller vouches for the library.
    let library = unsafe { Library::new(path) }.map_err(|error| {
        let cause = std::error::Error::source(&error).unwrap_or(&error);
        error!(PLATFORM_NOT_FOUND_KHR, "it could not be opened: {cause}")
    })?;
    // Drivers start threads and register exit handlers, so unloading one crashes.
    let library = mem::ManuallyDrop::new(library);
    // SAFETY: these are the types that `cl_khr_icd` gives the two functions, and a null pointer is
    // the `None` of a function pointer.
    let entry = unsafe {
        let lookup = library.get::<Lookup>(c"clGetExtensionFunctionAddress").ok();
        lookup
            .and_then(|lookup| {
                mem::transmute::<*mut c_void, Option<ListPlatforms>>(lookup(NAME.as_ptr()))
            })
            .or_else(|| library.get::<ListPlatforms>(NAME).ok().map(|entry| *entry))
    };
    entry.ok_or_else(|| {
        error!(
            PLATFORM_NOT_FOUND_KHR,
            "it has no clIcdGetPlatformIDsKHR, so it is no OpenCL driver"
        )
        .with_cure("name the library that the vendor's .icd file names")
    })
}

/// Describes live devices, passing over any that cannot even name its platform.
unsafe fn describe(handles: Vec<RawHandle>) -> Vec<(DeviceId, Arc<Device>)> {
    // SAFETY: the caller vouches for the handles.
    let devices = handles.into_iter().filter_map(|raw| unsafe { Device::new(raw) }.ok());
    devices.map(|device| (new_id(), Arc::new(device))).collect()
}

fn new_id() -> DeviceId {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    DeviceId(NEXT.fetch_add(1, Ordering::Relaxed))
}

impl Driver for OpenCl {
    fn platforms(&self) -> Result<Vec<Listing>> {
        let listings = self.platforms.iter().map(|(platform, devices)| Listing {
            platform: platform.clone(),
            devices: devices.iter().map(|(id, device)| (*id, device.info.clone())).collect(),
        });
        Ok(listings.collect())
    }

    fn open(&self, ids: &[DeviceId]) -> Result<Box<dyn Backend>> {
        let devices = ids.iter().map(|&id| self.device(id));
        let context = Context::open(devices.collect::<Result<_>>()?, self.context.clone())?;
        Ok(Box::new(Native(Arc::new(context))))
    }

    fn partition(&self, device: DeviceId, how: &Partition) -> Result<Vec<(DeviceId, DeviceInfo)>> {
        let register = |part: Device| {
            let (id, info) = (new_id(), part.info.clone());
            SUB_DEVICES.lock().insert(id.0, Arc::new(part));
            (id, info)
        };
        let parts = self.device(device)?.partition(how)?;
        Ok(parts.into_iter().map(register).collect())
    }

    fn release_device(&self, device: DeviceId) -> Result<()> {
        let _kept_past_the_lock = self.device(device)?;
        SUB_DEVICES.lock().remove(&device.0);
        Ok(())
    }

    fn timers(&self, device: DeviceId) -> Result<Timers> {
        self.device(device)?.timers()
    }

    fn identity(&self) -> *const () {
        Arc::as_ptr(&self.platforms).cast()
    }
}

impl fmt::Debug for OpenCl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.platforms.iter().map(|(info, _)| &info.name).collect();
        f.debug_tuple("OpenCl").field(&names).finish()
    }
}
