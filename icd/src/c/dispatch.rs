//! The dispatch table: every function of OpenCL 3.0, with the Rust function that serves it.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use cladding_core::Code;
use opencl_sys::cl_icd::cl_icd_dispatch;

use super::handle::Handle;
use super::refusal::Refusal;
use super::shim::shim;
use crate::api::{
    argument, build, context, device, event, image, kernel, mapping, memory, platform, program,
    queue, sampler, transfer,
};

macro_rules! table {
    (
        $(served as $shape:ident { $($name:ident: $module:ident::$function:ident[$($arg:ident)*],)* })*
        counted { $($retain:ident $release:ident: $home:ident::$kind:ident,)* }
        $(refused with $code:ident { $($absent:ident)* })*
        ; $($other:ident: $value:expr,)*
    ) => {
        cl_icd_dispatch {
            $($($name: shim!($shape $name self::$module::$function, $($arg)*),)*)*
            $($retain: shim!(status $retain Handle::<$home::$kind>::retain, handle),)*
            $($release: shim!(status $release Handle::<$home::$kind>::release, handle),)*
            $($($absent: Some(Refusal::<{ Code::$code.0 }>::REFUSE),)*)*
            $($other: Some($value),)*
            // SAFETY: what is left is null function pointers, of versions after 3.0.
            ..unsafe { std::mem::zeroed() }
        }
    };
}

/// What the first word behind every handle points to.
pub(crate) static DISPATCH: cl_icd_dispatch = table! {
    served as listing {
        clGetPlatformIDs: platform::list[],
        clGetDeviceIDs: device::list[platform kind],
        clCreateSubDevices: device::partition[device properties],
        clGetSupportedImageFormats: image::formats[context flags kind],
        clCreateKernelsInProgram: kernel::create_all[program],
    }
    served as query {
        clGetPlatformInfo: platform::info[platform name],
        clGetDeviceInfo: device::info[device name],
        clGetContextInfo: context::info[context name],
        clGetCommandQueueInfo: queue::info[queue name],
        clGetMemObjectInfo: memory::info[memory name],
        clGetImageInfo: image::info[image name],
        clGetSamplerInfo: sampler::info[sampler name],
        clGetProgramBuildInfo: program::build_info[program device name],
        clGetKernelInfo: kernel::info[kernel name],
        clGetKernelArgInfo: kernel::parameter_info[kernel index name],
        clGetKernelWorkGroupInfo: kernel::group_info[kernel device name],
        clGetEventInfo: event::info[event name],
        clGetEventProfilingInfo: event::profile[event name],
    }
    served as create {
        clCreateContext: context::create[properties count devices notify data],
        clCreateContextFromType: context::create_from_type[properties kind notify data],
        clCreateCommandQueue: queue::create[context device flags],
        clCreateCommandQueueWithProperties: queue::create_with_properties[context device properties],
        clCreateBuffer: memory::create[context flags bytes host],
        clCreateBufferWithProperties: memory::create_with_properties[context properties flags bytes host],
        clCreateSubBuffer: memory::create_part[buffer flags kind region],
        clCreateImage: image::create[context flags format shape host],
        clCreateImageWithProperties: image::create_with_properties[context properties flags format shape host],
        clCreateImage2D: image::create_2d[context flags format width height row host],
        clCreateImage3D: image::create_3d[context flags format width height depth row slice host],
        clCreateSampler: sampler::create[context normalized addressing filter],
        clCreateSamplerWithProperties: sampler::create_with_properties[context properties],
        clCreateProgramWithSource: program::from_source[context count strings lengths],
        clCreateProgramWithBinary: build::load[context count devices lengths binaries statuses],
        clCreateProgramWithBuiltInKernels: program::from_built_ins[context count devices names],
        clLinkProgram: build::link[context count devices options inputs programs notify data],
        clCreateKernel: kernel::create[program name],
        clCloneKernel: kernel::duplicate[kernel],
        clCreateUserEvent: event::create[context],
    }
    served as enqueue {
        clEnqueueReadBuffer: transfer::read[buffer blocking offset bytes host],
        clEnqueueWriteBuffer: transfer::write[buffer blocking offset bytes host],
        clEnqueueReadBufferRect: transfer::read_rect[buffer blocking origin host_origin size row slice host_row host_slice host],
        clEnqueueWriteBufferRect: transfer::write_rect[buffer blocking origin host_origin size row slice host_row host_slice host],
        clEnqueueReadImage: transfer::read_image[image blocking origin size row slice host],
        clEnqueueWriteImage: transfer::write_image[image blocking origin size row slice host],
        clEnqueueCopyBuffer: transfer::copy[from to from_offset to_offset bytes],
        clEnqueueCopyBufferRect: transfer::copy_rect[from to from_origin to_origin size from_row from_slice to_row to_slice],
        clEnqueueCopyImage: transfer::copy_image[from to from_origin to_origin size],
        clEnqueueCopyImageToBuffer: transfer::image_to_buffer[image buffer origin size offset],
        clEnqueueCopyBufferToImage: transfer::buffer_to_image[buffer image offset origin size],
        clEnqueueFillBuffer: transfer::fill[buffer pattern pattern_bytes offset bytes],
        clEnqueueFillImage: transfer::fill_image[image colour origin size],
        clEnqueueMigrateMemObjects: transfer::migrate[length objects flags],
        clEnqueueUnmapMemObject: mapping::unmap[memory pointer],
        clEnqueueNDRangeKernel: argument::launch[kernel dimensions offset global local],
        clEnqueueTask: argument::launch_task[kernel],
        clEnqueueMarkerWithWaitList: queue::marker[],
        clEnqueueBarrierWithWaitList: queue::barrier[],
    }
    served as map {
        clEnqueueMapBuffer: mapping::map[buffer blocking flags offset bytes],
        clEnqueueMapImage: mapping::map_image[image blocking flags origin size row slice],
    }
    served as status {
        clRetainDevice: device::retain[device],
        clReleaseDevice: device::release[device],
        clUnloadCompiler: platform::unload_any_compiler[],
        clUnloadPlatformCompiler: platform::unload_compiler[platform],
        clGetDeviceAndHostTimer: device::timers[device device_time host_time],
        clGetHostTimer: device::host_timer[device host_time],
        clSetContextDestructorCallback: context::on_deletion[context callback data],
        clSetMemObjectDestructorCallback: memory::on_deletion[memory callback data],
        clBuildProgram: build::build[program count devices options notify data],
        clCompileProgram: build::compile[program count devices options length headers names notify data],
        clGetProgramInfo: program::info[program name room value bytes],
        clSetKernelArg: argument::set[kernel index bytes value],
        clFlush: queue::flush[queue],
        clFinish: queue::finish[queue],
        clEnqueueMarker: queue::bare_marker[queue event],
        clEnqueueBarrier: queue::bare_barrier[queue],
        clEnqueueWaitForEvents: queue::wait_for[queue count events],
        clWaitForEvents: event::wait[count events],
        clSetUserEventStatus: event::set[event status],
        clSetEventCallback: event::on_status[event status callback data],
    }
    counted {
        clRetainContext clReleaseContext: context::Context,
        clRetainCommandQueue clReleaseCommandQueue: queue::Queue,
        clRetainMemObject clReleaseMemObject: memory::Memory,
        clRetainSampler clReleaseSampler: sampler::Sampler,
        clRetainProgram clReleaseProgram: program::Program,
        clRetainKernel clReleaseKernel: kernel::Kernel,
        clRetainEvent clReleaseEvent: event::Event,
    }

    // The codes are those of appendix H of the specification, and of each extension.
    refused with INVALID_OPERATION {
        clSetCommandQueueProperty clEnqueueNativeKernel clCreatePipe clSetDefaultDeviceCommandQueue
        clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap clEnqueueSVMUnmap
        clEnqueueSVMMigrateMem clSetKernelArgSVMPointer clSetKernelExecInfo
        clCreateProgramWithIL clSetProgramSpecializationConstant clSetProgramReleaseCallback
        clGetKernelSubGroupInfo clGetKernelSubGroupInfoKHR
        clCreateSubDevicesEXT clRetainDeviceEXT clReleaseDeviceEXT clGetGLContextInfoKHR
        clGetDeviceIDsFromD3D10KHR clGetDeviceIDsFromD3D11KHR clGetDeviceIDsFromDX9MediaAdapterKHR
        clCreateFromEGLImageKHR clEnqueueAcquireEGLObjectsKHR clEnqueueReleaseEGLObjectsKHR
        clCreateEventFromEGLSyncKHR
    }
    refused with INVALID_MEM_OBJECT { clGetPipeInfo }
    refused with INVALID_GL_OBJECT { clGetGLObjectInfo clGetGLTextureInfo }
    refused with INVALID_CONTEXT {
        clCreateFromGLBuffer clCreateFromGLTexture clCreateFromGLTexture2D clCreateFromGLTexture3D
        clCreateFromGLRenderbuffer clCreateEventFromGLsyncKHR
        clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects
        clCreateFromD3D10BufferKHR clCreateFromD3D10Texture2DKHR clCreateFromD3D10Texture3DKHR
        clEnqueueAcquireD3D10ObjectsKHR clEnqueueReleaseD3D10ObjectsKHR
        clCreateFromD3D11BufferKHR clCreateFromD3D11Texture2DKHR clCreateFromD3D11Texture3DKHR
        clEnqueueAcquireD3D11ObjectsKHR clEnqueueReleaseD3D11ObjectsKHR
        clCreateFromDX9MediaSurfaceKHR
        clEnqueueAcquireDX9MediaSurfacesKHR clEnqueueReleaseDX9MediaSurfacesKHR
    };

    clSVMAlloc: svm_alloc,
    clSVMFree: svm_free,
    clGetExtensionFunctionAddress: function,
    clGetExtensionFunctionAddressForPlatform: platform_function,
};

extern "C" fn svm_alloc(
    _context: *mut c_void,
    _flags: u64,
    _bytes: usize,
    _align: u32,
) -> *mut c_void {
    ptr::null_mut()
}

extern "C" fn svm_free(_context: *mut c_void, _pointer: *mut c_void) {}

/// The functions that a loader asks for by name.
pub(crate) unsafe extern "C" fn function(name: *const c_char) -> *mut c_void {
    // SAFETY: the C caller passes null or a string.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_bytes());
    let function = match name {
        Some(b"clIcdGetPlatformIDsKHR") => DISPATCH.clGetPlatformIDs.map(|f| f as *mut c_void),
        Some(b"clGetPlatformInfo") => DISPATCH.clGetPlatformInfo.map(|f| f as *mut c_void),
        _ => None,
    };
    function.unwrap_or_default()
}

unsafe extern "C" fn platform_function(platform: *mut c_void, name: *const c_char) -> *mut c_void {
    match Handle::<platform::Platform>::new(super::pointer::Address(platform)).find() {
        // SAFETY: the C caller passes null or a string.
        Some(_) => unsafe { function(name) },
        None => ptr::null_mut(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_function_of_opencl_3_0_is_missing() {
        let table = format!("{DISPATCH:#?}");
        let (table, _) = table.split_once("clSetContextDestructorCallback: Some").unwrap();
        let missing: Vec<_> = table.lines().filter(|line| line.contains("None")).collect();
        assert_eq!(missing, [""; 0]);
    }
}
