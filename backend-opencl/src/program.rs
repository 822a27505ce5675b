//! Programs: building, compiling and linking them, their logs and their binaries.

use std::ffi::{CString, c_char, c_void};
use std::sync::Arc;
use std::{mem, ptr};

use cladding_core::backend::{
    Binary, Build, Header, Input, Options, ProgramId, ProgramInfo, ProgramKind, RawHandle,
};
use cladding_core::{BuildLog, Code, Result, ensure, error};
use opencl3::kernel::CL_KERNEL_FUNCTION_NAME;
use opencl3::program::{
    CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_BINARY_TYPE,
    CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, CL_PROGRAM_BINARY_TYPE_LIBRARY,
    CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, CL_PROGRAM_BUILD_LOG, CL_PROGRAM_DEVICES,
    CL_PROGRAM_KERNEL_NAMES, CL_PROGRAM_NUM_KERNELS,
};

use crate::call::{
    Answer, V1_2, V2_1, c_string, call, check, counted, created, fetch, invoke, query, require,
};
use crate::context::Context;
use crate::device::Device;
use crate::handle::{ClContext, ClKernel, ClProgram, Owned, own};

type Handle = Owned<ClProgram>;

pub(crate) struct Program {
    pub(crate) handle: Handle,
    pub(crate) info: Arc<ProgramInfo>,
}

/// What the steps of one build share.
struct Builder<'a> {
    context: &'a Context,
    handle: Arc<Owned<ClContext>>,
    devices: Vec<&'a Device>,
    device_handles: Vec<RawHandle>,
    options: CString,
}

impl Program {
    pub(crate) fn build(context: &Context, build: Build) -> Result<Self> {
        let builder = Builder::new(context, &build)?;
        let (handle, kind) = match &build.input {
            Input::Source(source) => builder.executable(builder.source(source)?),
            Input::Compile { source, headers } => builder.compile(source, headers),
            Input::Link(inputs) => builder.link(inputs, build.options.contains("-create-library")),
            Input::Binaries(binaries) => builder.binaries(binaries),
            Input::Il(module) => builder.executable(builder.il(module.bytes())?),
        }?;
        Self::describe(context, handle, kind, build.devices, build.options)
    }

    /// Reads the facts of a program that was built for these devices.
    pub(crate) fn describe(
        context: &Context,
        handle: Handle,
        kind: ProgramKind,
        devices: Vec<usize>,
        options: Options,
    ) -> Result<Self> {
        let kernel_names = match kind {
            ProgramKind::Executable if context.version < V1_2 => names_of_all_kernels(&handle)?,
            ProgramKind::Executable => kernel_names(&handle)?,
            ProgramKind::Object | ProgramKind::Library => Vec::new(),
        };
        let logs = devices.iter().map(|&index| log(&handle, &context.devices[index])).collect();
        // Before OpenCL 2.0 there is neither such a variable nor the query.
        let globals = devices.first().and_then(|&index| {
            let name = CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE;
            let device = &context.devices[index];
            device.info.max_global_variable_bytes?;
            build_info(&handle, device, name).and_then(Answer::one).ok()
        });
        let info = Arc::new(ProgramInfo {
            global_variable_bytes: globals.unwrap_or(0),
            kind,
            devices,
            logs,
            options,
            kernel_names,
        });
        Ok(Self { handle, info })
    }

    /// Some drivers make a kernel of any name.
    pub(crate) fn check_has_kernel(&self, name: &str) -> Result<()> {
        let ProgramInfo { kind, kernel_names, .. } = &*self.info;
        ensure!(
            *kind == ProgramKind::Executable,
            INVALID_PROGRAM_EXECUTABLE,
            "the program has yet to be linked into an executable"
        );
        ensure!(
            kernel_names.iter().any(|known| known == name),
            INVALID_KERNEL_NAME,
            "the program has no kernel {name:?}, only {kernel_names:?}"
        );
        Ok(())
    }

    pub(crate) fn binary(&self, context: &Context, index: usize) -> Result<Vec<u8>> {
        let device = context.device(index)?;
        let unbuilt =
            || error!(INVALID_DEVICE, "the program was not built for {}", device.info.name);
        if !self.info.devices.contains(&index) {
            return Err(unbuilt());
        }
        let devices = self.handle.query(CL_PROGRAM_DEVICES)?.handles();
        let position = devices
            .iter()
            .position(|&raw| raw == device.raw())
            // PoCL lists the parent in place of its sub-devices.
            .or((devices.len() == 1).then_some(0))
            .ok_or_else(unbuilt)?;
        // The specification lets the other devices' pointers be null, but not every driver does.
        let sizes = self.handle.query(CL_PROGRAM_BINARY_SIZES)?.list::<usize>();
        let mut binaries: Vec<_> = sizes.into_iter().map(|bytes| vec![0_u8; bytes]).collect();
        binaries.resize(binaries.len().max(devices.len()), Vec::new());
        let or_null = |binary: &mut Vec<u8>| {
            if binary.is_empty() { ptr::null_mut() } else { binary.as_mut_ptr() }
        };
        let mut pointers: Vec<_> = binaries.iter_mut().map(or_null).collect();
        let (bytes, pointers) = (size_of_val(&*pointers), pointers.as_mut_ptr().cast());
        // SAFETY: the program is live, and each pointer has the room that the driver asked for.
        unsafe {
            call!(clGetProgramInfo(
                self.handle.raw(),
                CL_PROGRAM_BINARIES,
                bytes,
                pointers,
                ptr::null_mut()
            ))
        }?;
        let binary = binaries.swap_remove(position);
        ensure!(!binary.is_empty(), INVALID_OPERATION, "the driver keeps no binary of the program");
        Ok(binary)
    }
}

impl<'a> Builder<'a> {
    fn new(context: &'a Context, build: &Build) -> Result<Self> {
        let devices = build.devices.iter().map(|&index| context.device(index));
        let devices = devices.collect::<Result<Vec<_>>>()?;
        let is_repeated = |(at, index)| build.devices[..at].contains(index);
        ensure!(!devices.is_empty(), INVALID_VALUE, "the build is for no device");
        ensure!(
            !build.devices.iter().enumerate().any(is_repeated),
            INVALID_DEVICE,
            "the build names a device twice"
        );
        let refusal = match build.input {
            Input::Compile { .. } => Code::INVALID_COMPILER_OPTIONS,
            Input::Link(_) => Code::INVALID_LINKER_OPTIONS,
            _ => Code::INVALID_BUILD_OPTIONS,
        };
        Ok(Self {
            context,
            handle: context.handle()?,
            device_handles: devices.iter().map(|device| device.raw()).collect(),
            devices,
            options: c_string(&build.options.to_string(), "the options", refusal)?,
        })
    }

    /// Null if there are none, since PoCL takes an empty string as a wish for no argument info.
    fn options(&self) -> *const c_char {
        if self.options.is_empty() { ptr::null() } else { self.options.as_ptr() }
    }

    fn source(&self, source: &str) -> Result<Handle> {
        // An empty source crashes some drivers, and others read on to a NUL whatever the length.
        let text = format!("{source}\n\0");
        let (start, bytes) = (text.as_ptr().cast(), text.len() - 1);
        // SAFETY: the context is live, and there is one string of that length.
        unsafe {
            own!(clCreateProgramWithSource(
                self.handle.raw(),
                1,
                &raw const start,
                &raw const bytes
            ))
        }
    }

    fn executable(&self, program: Handle) -> Result<(Handle, ProgramKind)> {
        let ((count, devices), options) = (counted(&self.device_handles), self.options());
        // SAFETY: the program and the devices are live, and the options are a C string.
        let outcome = unsafe {
            call!(clBuildProgram(program.raw(), count, devices, options, None, ptr::null_mut()))
        };
        self.conclude(program, outcome, ProgramKind::Executable)
    }

    fn compile(&self, source: &str, headers: &[Header]) -> Result<(Handle, ProgramKind)> {
        require(self.context.version, V1_2, "clCompileProgram")?;
        let program = self.source(source)?;
        let prepare = |header: &Header| {
            let name = c_string(&header.name, "the header's name", Code::INVALID_VALUE)?;
            Ok((self.source(&header.source)?, name))
        };
        let headers = headers.iter().map(prepare).collect::<Result<Vec<_>>>()?;
        let (texts, names): (Vec<_>, Vec<_>) =
            headers.iter().map(|(text, name)| (text.raw(), name.as_ptr())).unzip();
        let ((header_count, texts), (_, names)) = (counted(&texts), counted(&names));
        let ((count, devices), options) = (counted(&self.device_handles), self.options());
        // SAFETY: all handles are live, and there is one C string for each header.
        let outcome = unsafe {
            call!(clCompileProgram(
                program.raw(),
                count,
                devices,
                options,
                header_count,
                texts,
                names,
                None,
                ptr::null_mut()
            ))
        };
        self.context.dispose(Arc::new(headers));
        self.conclude(program, outcome, ProgramKind::Object)
    }

    fn link(&self, inputs: &[ProgramId], is_library: bool) -> Result<(Handle, ProgramKind)> {
        require(self.context.version, V1_2, "clLinkProgram")?;
        ensure!(!inputs.is_empty(), INVALID_VALUE, "there is nothing to link");
        let linkable = |&id| {
            let input = self.context.program(id)?;
            let has = |device: &&Device| {
                input
                    .info
                    .devices
                    .iter()
                    .any(|&index| self.context.devices[index].raw() == device.raw())
            };
            ensure!(
                input.info.kind != ProgramKind::Executable,
                INVALID_OPERATION,
                "{id} is an executable already"
            );
            ensure!(
                self.devices.iter().all(has),
                INVALID_OPERATION,
                "{id} was not compiled for every device of the link"
            );
            Ok(input)
        };
        let programs = inputs.iter().map(linkable).collect::<Result<Vec<_>>>()?;
        let handles: Vec<_> = programs.iter().map(|input| input.handle.raw()).collect();
        let ((inputs, handles), (count, devices)) =
            (counted(&handles), counted(&self.device_handles));
        let (context, options, mut status) = (self.handle.raw(), self.options(), 0);
        // SAFETY: all handles are live, and the options are a C string.
        let raw = unsafe {
            invoke!(clLinkProgram(
                context,
                count,
                devices,
                options,
                inputs,
                handles,
                None,
                ptr::null_mut(),
                &raw mut status
            ))
        }?;
        // A failed link may still give a program, for the sake of its log.
        let has_log = status == Code::LINK_PROGRAM_FAILURE.0 && !raw.is_null();
        let raw = if has_log { raw } else { created("clLinkProgram", raw, status)? };
        let kind = if is_library { ProgramKind::Library } else { ProgramKind::Executable };
        // SAFETY: the new program comes with a reference.
        self.conclude(unsafe { Owned::new(raw) }, check("clLinkProgram", status), kind)
    }

    fn binaries(&self, binaries: &[Binary]) -> Result<(Handle, ProgramKind)> {
        let (count, devices) = counted(&self.device_handles);
        ensure!(
            binaries.len() == self.devices.len(),
            INVALID_VALUE,
            "there are {} binaries for {count} devices",
            binaries.len()
        );
        let (sizes, starts): (Vec<_>, Vec<_>) =
            binaries.iter().map(|binary| (binary.bytes().len(), binary.bytes().as_ptr())).unzip();
        ensure!(!sizes.contains(&0), INVALID_VALUE, "a binary is empty");
        // SAFETY: all handles are live, each device has a binary, and their makers vouch for those.
        let program = unsafe {
            own!(clCreateProgramWithBinary(
                self.handle.raw(),
                count,
                devices,
                sizes.as_ptr(),
                starts.as_ptr(),
                ptr::null_mut()
            ))
        }?;
        match kind_of(&program, self.devices[0]) {
            ProgramKind::Executable => self.executable(program),
            kind => Ok((program, kind)),
        }
    }

    fn il(&self, module: &[u8]) -> Result<Handle> {
        type Create =
            unsafe extern "system" fn(RawHandle, *const c_void, usize, *mut i32) -> RawHandle;
        for Device { info, .. } in &self.devices {
            let is_core =
                info.il_version.as_ref().is_some_and(|languages| !languages.trim().is_empty());
            ensure!(
                is_core || info.has_extension("cl_khr_il_program"),
                INVALID_OPERATION,
                "{} takes no intermediate language",
                info.name
            );
        }
        ensure!(!module.is_empty(), INVALID_VALUE, "the module is empty");
        let (context, start, bytes) = (self.handle.raw(), module.as_ptr().cast(), module.len());
        if self.context.version >= V2_1 {
            // SAFETY: the context is live, and the module's maker vouches for it.
            return unsafe { own!(clCreateProgramWithIL(context, start, bytes)) };
        }
        require(self.context.version, V1_2, "clCreateProgramWithILKHR")?;
        let (platform, name, mut status) =
            (self.devices[0].platform, c"clCreateProgramWithILKHR", 0);
        // SAFETY: `cl_khr_il_program` gives the function this type, and its arguments are as above.
        unsafe {
            let address =
                invoke!(clGetExtensionFunctionAddressForPlatform(platform, name.as_ptr()))?;
            let create =
                mem::transmute::<*mut c_void, Option<Create>>(address).ok_or_else(|| {
                    error!(INVALID_OPERATION, "the driver has no clCreateProgramWithILKHR")
                })?;
            let raw = create(context, start, bytes, &raw mut status);
            created("clCreateProgramWithILKHR", raw, status).map(|raw| Owned::new(raw))
        }
    }

    fn conclude(
        &self,
        program: Handle,
        outcome: Result<()>,
        kind: ProgramKind,
    ) -> Result<(Handle, ProgramKind)> {
        let logs = || self.devices.iter().map(|device| log(&program, device)).collect();
        if let Err(error) = outcome {
            let error = error.with_logs(logs());
            self.context.dispose(Arc::new(program));
            return Err(error);
        }
        Ok((program, kind))
    }
}

pub(crate) fn build_info(program: &Handle, device: &Device, name: u32) -> Result<Answer> {
    // SAFETY: the program and the device are live.
    unsafe { query!(clGetProgramBuildInfo(program.raw(), device.raw(), name)) }
}

/// How far the driver says that a program has been linked. Old drivers have only executables.
pub(crate) fn kind_of(program: &Handle, device: &Device) -> ProgramKind {
    match build_info(program, device, CL_PROGRAM_BINARY_TYPE).and_then(Answer::one) {
        Ok(CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT) => ProgramKind::Object,
        Ok(CL_PROGRAM_BINARY_TYPE_LIBRARY) => ProgramKind::Library,
        _ => ProgramKind::Executable,
    }
}

fn log(program: &Handle, device: &Device) -> BuildLog {
    BuildLog {
        device: device.info.name.clone(),
        text: build_info(program, device, CL_PROGRAM_BUILD_LOG)
            .map(Answer::text)
            .unwrap_or_default(),
    }
}

fn kernel_names(program: &Handle) -> Result<Vec<String>> {
    // Of an executable with no code, one driver says that it is none, and another crashes when
    // asked for the names.
    match program.query(CL_PROGRAM_NUM_KERNELS).and_then(|answer| answer.one::<usize>()) {
        Ok(0) => return Ok(Vec::new()),
        Err(error) if error.code() == Code::INVALID_PROGRAM_EXECUTABLE => return Ok(Vec::new()),
        count => count?,
    };
    let names = program.query(CL_PROGRAM_KERNEL_NAMES)?.text();
    Ok(names.split_terminator(';').map(str::to_owned).collect())
}

/// Before OpenCL 1.2, only a kernel knows its name.
fn names_of_all_kernels(program: &Handle) -> Result<Vec<String>> {
    // SAFETY: the program is live, and `fetch` passes an array of that capacity.
    let handles = fetch(ptr::null_mut(), |capacity, list, count| unsafe {
        call!(clCreateKernelsInProgram(program.raw(), capacity, list, count))
    })?;
    // SAFETY: each new kernel comes with a reference.
    let kernels: Vec<Owned<ClKernel>> =
        handles.into_iter().map(|raw| unsafe { Owned::new(raw) }).collect();
    kernels.iter().map(|kernel| Ok(kernel.query(CL_KERNEL_FUNCTION_NAME)?.text())).collect()
}
