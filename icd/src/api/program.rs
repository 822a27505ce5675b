//! Programs and their queries. In C one exists before its build, and has a state on each device.

use std::sync::Arc;

use cladding_core::backend::{Binary, ProgramId, ProgramInfo, ProgramKind};
use cladding_core::{Code, Result, error};
use opencl_sys::{
    CL_BUILD_NONE, CL_BUILD_SUCCESS, CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES,
    CL_PROGRAM_BINARY_TYPE, CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
    CL_PROGRAM_BINARY_TYPE_EXECUTABLE, CL_PROGRAM_BINARY_TYPE_LIBRARY, CL_PROGRAM_BINARY_TYPE_NONE,
    CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, CL_PROGRAM_BUILD_LOG, CL_PROGRAM_BUILD_OPTIONS,
    CL_PROGRAM_BUILD_STATUS, CL_PROGRAM_CONTEXT, CL_PROGRAM_DEVICES, CL_PROGRAM_IL,
    CL_PROGRAM_KERNEL_NAMES, CL_PROGRAM_NUM_DEVICES, CL_PROGRAM_NUM_KERNELS,
    CL_PROGRAM_REFERENCE_COUNT, CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT,
    CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, CL_PROGRAM_SOURCE,
};
use parking_lot::Mutex;

use super::context::Context;
use super::device::Device;
use super::owned::Owned;
use crate::c::call::Notifier;
use crate::c::handle::{Handle, Kind, Object, Ref};
use crate::c::pointer::{Address, In, Out, null};
use crate::c::reply::{Reply, check_room, unknown_query};

pub(crate) struct Program {
    pub(crate) context: Ref<Context>,
    pub(crate) origin: Origin,
    /// Its devices, by their index in the context.
    pub(crate) devices: Vec<usize>,
    /// One for each device of the context.
    pub(crate) states: Mutex<Vec<State>>,
    /// Each of its kernels holds a clone.
    pub(crate) attached: Arc<()>,
}

pub(crate) enum Origin {
    Source(Arc<str>),
    /// One for each of the program's devices.
    Binaries(Vec<Binary>),
    Link,
}

/// What the latest build for a device left behind.
#[derive(Clone)]
pub(crate) struct State {
    pub(crate) status: i32,
    pub(crate) options: String,
    pub(crate) log: String,
    pub(crate) built: Option<Arc<Built>>,
}

/// A program of the backend.
pub(crate) struct Built {
    pub(crate) owned: Owned<ProgramId>,
    pub(crate) info: Arc<ProgramInfo>,
}

impl Kind for Program {
    const NOUN: &'static str = "program";
    const INVALID: Code = Code::INVALID_PROGRAM;

    fn notifier(&self) -> Option<Notifier> {
        self.context.notifier()
    }
}

impl State {
    pub(crate) fn executable(&self) -> Option<&Arc<Built>> {
        let built = self.built.as_ref().filter(|_| self.status == CL_BUILD_SUCCESS);
        built.filter(|built| built.info.kind == ProgramKind::Executable)
    }
}

impl Program {
    /// A program for these devices or, if there are none, for all of the context's.
    pub(crate) fn new(context: Ref<Context>, origin: Origin, mut devices: Vec<usize>) -> Ref<Self> {
        if devices.is_empty() {
            devices.extend(0..context.devices.len());
        }
        let unbuilt = State {
            status: CL_BUILD_NONE,
            options: String::new(),
            log: String::new(),
            built: None,
        };
        Object::new(Self {
            states: Mutex::new(vec![unbuilt; context.devices.len()]),
            context,
            origin,
            devices,
            attached: Arc::default(),
        })
    }

    /// Where a device of the context stands among the program's own.
    pub(crate) fn position(&self, device: usize) -> Result<usize> {
        self.devices.iter().position(|&own| own == device).ok_or_else(|| {
            let name = &self.context.devices[device].info.name;
            error!(INVALID_DEVICE, "{name} is not one of the program's devices")
        })
    }

    pub(crate) fn state(&self, device: usize) -> State {
        self.states.lock()[device].clone()
    }

    /// The executable of the first device that has one.
    pub(crate) fn executable(&self) -> Result<Arc<Built>> {
        let built = self.states.lock().iter().find_map(State::executable).cloned();
        built.ok_or_else(|| error!(INVALID_PROGRAM_EXECUTABLE, "no executable has been built"))
    }

    fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        let binary = |&device: &usize| match self.state(device).built {
            Some(built) => self.context.backend.program_binary(built.owned.id, device),
            None => Ok(Vec::new()),
        };
        self.devices.iter().map(binary).collect()
    }
}

pub(crate) fn from_source(
    context: Handle<Context>,
    count: u32,
    strings: In<In<u8>>,
    lengths: In<usize>,
) -> Result<Address> {
    let context = context.get()?;
    let mut lengths = lengths.items();
    let mut source = Vec::new();
    for string in strings.some(count, "strings")? {
        if string.is_null() {
            return Err(null("strings[i]"));
        }
        let length = lengths.next().filter(|&length| length > 0).unwrap_or(usize::MAX);
        // Many programs count the NUL in the length.
        source.extend(string.items().take(length).take_while(|&byte| byte != 0));
    }
    let origin = Origin::Source(String::from_utf8_lossy(&source).into());
    Ok(Program::new(context, origin, Vec::new()).retain())
}

pub(crate) fn from_built_ins(
    context: Handle<Context>,
    count: u32,
    devices: In<Handle<Device>>,
    names: In<u8>,
) -> Result<Address> {
    context.get()?.indices(count, devices)?;
    let names = names.text().ok_or_else(|| null("kernel_names"))?;
    Err(error!(INVALID_VALUE, "no device has the built-in kernels `{names}`"))
}

pub(crate) fn info(
    program: Handle<Program>,
    name: u32,
    room: usize,
    value: Out<u8>,
    bytes: Out<usize>,
) -> Result<()> {
    let program = program.get()?;
    let (context, devices) = (&program.context, &program.devices);
    let reply = match name {
        CL_PROGRAM_REFERENCE_COUNT => program.count(),
        CL_PROGRAM_CONTEXT => context.into(),
        CL_PROGRAM_NUM_DEVICES => (devices.len() as u32).into(),
        CL_PROGRAM_DEVICES => Reply::list(devices.iter().map(|&index| &context.devices[index])),
        CL_PROGRAM_SOURCE => match &program.origin {
            Origin::Source(source) => Reply::from(&**source),
            _ => "".into(),
        },
        CL_PROGRAM_IL => Reply(Vec::new()),
        CL_PROGRAM_BINARY_SIZES => Reply::list(program.binaries()?.iter().map(Vec::len)),
        // The one query whose answer goes through the pointers that the caller passes.
        CL_PROGRAM_BINARIES => {
            let needed = devices.len() * size_of::<Address>();
            check_room(needed, room, value)?;
            for (binary, target) in program.binaries()?.iter().zip(value.input::<Out<u8>>().items())
            {
                target.fill(binary);
            }
            bytes.set(needed);
            return Ok(());
        }
        CL_PROGRAM_NUM_KERNELS => program.executable()?.info.kernel_names.len().into(),
        CL_PROGRAM_KERNEL_NAMES => {
            program.executable()?.info.kernel_names.join(";").as_str().into()
        }
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
            false.into()
        }
        _ => return Err(unknown_query(name)),
    };
    reply.deliver(room, value, bytes)
}

pub(crate) fn build_info(
    program: Handle<Program>,
    device: Handle<Device>,
    name: u32,
) -> Result<Reply> {
    let program = program.get()?;
    let device = program.context.index(device)?;
    program.position(device)?;
    let state = program.state(device);
    Ok(match name {
        CL_PROGRAM_BUILD_STATUS => state.status.into(),
        CL_PROGRAM_BUILD_OPTIONS => state.options.as_str().into(),
        CL_PROGRAM_BUILD_LOG => state.log.as_str().into(),
        CL_PROGRAM_BINARY_TYPE => Reply::from(match state.built.map(|built| built.info.kind) {
            None => CL_PROGRAM_BINARY_TYPE_NONE,
            Some(ProgramKind::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            Some(ProgramKind::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            Some(ProgramKind::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        }),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
            state.built.map_or(0, |built| built.info.global_variable_bytes).into()
        }
        _ => return Err(unknown_query(name)),
    })
}
