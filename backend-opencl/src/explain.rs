//! What each status means, in words, for the function that returned it.

use cladding_core::{Code, Error};

/// A code, a part of the names of the functions that the row is about, and the meaning there.
/// The first row that fits is taken.
#[rustfmt::skip]
const MEANINGS: &[(Code, &str, &str)] = &[
    (Code::PLATFORM_NOT_FOUND_KHR, "", "no OpenCL driver is installed"),
    (Code::DEVICE_NOT_FOUND, "", "the platform has no device"),
    (Code::DEVICE_NOT_AVAILABLE, "", "the device is busy or switched off"),
    (Code::COMPILER_NOT_AVAILABLE, "", "the device has no compiler"),
    (Code::LINKER_NOT_AVAILABLE, "", "the device has no linker"),
    (Code::MEM_OBJECT_ALLOCATION_FAILURE, "clEnqueue", "the device has no room for a memory object that the command uses"),
    (Code::MEM_OBJECT_ALLOCATION_FAILURE, "", "the device has no room for the memory object"),
    (Code::OUT_OF_RESOURCES, "NDRange", "the launch needs more registers, local memory or images than the device has, or an earlier kernel crashed"),
    (Code::OUT_OF_RESOURCES, "", "the device ran out of resources, or an earlier kernel crashed"),
    (Code::OUT_OF_HOST_MEMORY, "", "the driver ran out of host memory"),
    (Code::PROFILING_INFO_NOT_AVAILABLE, "", "the event is not that of a completed command on a profiling queue"),
    (Code::MEM_COPY_OVERLAP, "", "source and destination overlap"),
    (Code::IMAGE_FORMAT_MISMATCH, "", "the images differ in format"),
    (Code::IMAGE_FORMAT_NOT_SUPPORTED, "", "the device does not support the image's format"),
    (Code::BUILD_PROGRAM_FAILURE, "", "the program has errors"),
    (Code::COMPILE_PROGRAM_FAILURE, "", "the program has errors"),
    (Code::LINK_PROGRAM_FAILURE, "", "the programs do not link"),
    (Code::MAP_FAILURE, "", "the region could not be mapped into the host's address space"),
    (Code::MISALIGNED_SUB_BUFFER_OFFSET, "", "a sub-buffer's offset is not aligned as the device needs"),
    (Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "", "an event that it waited for has failed"),
    (Code::DEVICE_PARTITION_FAILED, "", "the device cannot be split in that way"),
    (Code::KERNEL_ARG_INFO_NOT_AVAILABLE, "", "the program was built without argument info"),
    (Code::INVALID_VALUE, "SubDevices", "the device does not offer that way of splitting it"),
    (Code::INVALID_VALUE, "SubBuffer", "the region or the flags go beyond the parent's"),
    (Code::INVALID_VALUE, "CommandQueue", "the queue's properties are unknown or contradict each other"),
    (Code::INVALID_VALUE, "CreateBuffer", "the memory flags are unknown or contradict each other"),
    (Code::INVALID_VALUE, "CreateImage", "the memory flags are unknown or contradict each other"),
    (Code::INVALID_VALUE, "Sampler", "the sampler's modes are unknown or contradict each other"),
    (Code::INVALID_VALUE, "WithIL", "the module is empty or malformed"),
    (Code::INVALID_VALUE, "Unmap", "the pointer is not mapped from that object"),
    (Code::INVALID_VALUE, "Rect", "the region is out of bounds, or a slice pitch is no multiple of its row pitch"),
    (Code::INVALID_VALUE, "Info", "the driver does not know the query"),
    (Code::INVALID_VALUE, "", "the driver refuses a size, an offset or a flag"),
    (Code::INVALID_DEVICE_TYPE, "", "the driver does not know the type of device"),
    (Code::INVALID_PLATFORM, "", "the loader does not know the platform"),
    (Code::INVALID_DEVICE, "", "the device does not belong with the other objects of the call"),
    (Code::INVALID_CONTEXT, "", "the objects are not all of one live context"),
    (Code::INVALID_QUEUE_PROPERTIES, "", "the device does not offer such a queue"),
    (Code::INVALID_COMMAND_QUEUE, "", "the queue is unusable, as it is on some drivers after a kernel has crashed"),
    (Code::INVALID_HOST_PTR, "", "the host memory does not suit the flags"),
    (Code::INVALID_MEM_OBJECT, "", "a memory object is not of the kind that is needed"),
    (Code::INVALID_IMAGE_FORMAT_DESCRIPTOR, "", "there is no such image format"),
    (Code::INVALID_IMAGE_SIZE, "", "the image is larger than the device allows"),
    (Code::INVALID_IMAGE_DESCRIPTOR, "", "the image's size or pitch does not suit its kind"),
    (Code::INVALID_SAMPLER, "", "the argument is not a sampler"),
    (Code::INVALID_BINARY, "", "the binary is damaged, or made for another device or driver"),
    (Code::INVALID_BUILD_OPTIONS, "", "the compiler does not accept the options"),
    (Code::INVALID_COMPILER_OPTIONS, "", "the compiler does not accept the options"),
    (Code::INVALID_LINKER_OPTIONS, "", "the linker does not accept the options"),
    (Code::INVALID_PROGRAM, "", "a program is not of the kind that is needed"),
    (Code::INVALID_PROGRAM_EXECUTABLE, "clEnqueue", "the program was not built for the queue's device"),
    (Code::INVALID_PROGRAM_EXECUTABLE, "", "the program is not a built executable"),
    (Code::INVALID_KERNEL_NAME, "", "the program has no kernel of that name"),
    (Code::INVALID_KERNEL_DEFINITION, "", "the kernel's signature differs between devices"),
    (Code::INVALID_KERNEL, "", "the driver does not know the kernel"),
    (Code::INVALID_ARG_INDEX, "", "the kernel has no such parameter"),
    (Code::INVALID_ARG_VALUE, "", "the argument is not of the kind that the parameter takes"),
    (Code::INVALID_ARG_SIZE, "", "the argument's size is not the parameter's"),
    (Code::INVALID_KERNEL_ARGS, "", "an argument is missing"),
    (Code::INVALID_WORK_DIMENSION, "", "the device has fewer dimensions than the range"),
    (Code::INVALID_WORK_GROUP_SIZE, "", "the local size is too large, does not divide the global size, or is not the one that the kernel requires"),
    (Code::INVALID_WORK_ITEM_SIZE, "", "the local size is too large along one dimension"),
    (Code::INVALID_GLOBAL_OFFSET, "", "the offset and the global size together overflow the device's size_t"),
    (Code::INVALID_GLOBAL_WORK_SIZE, "", "the global size is zero or too large for the device"),
    (Code::INVALID_EVENT_WAIT_LIST, "", "the driver does not accept an event of the wait list"),
    (Code::INVALID_EVENT, "UserEvent", "it is not a user event"),
    (Code::INVALID_EVENT, "", "the driver does not know the event"),
    (Code::INVALID_OPERATION, "UserEvent", "the event has been set already"),
    (Code::INVALID_OPERATION, "Image", "the device has no images, or the image's flags forbid this access"),
    (Code::INVALID_OPERATION, "Buffer", "the buffer's flags or a mapping forbid this access"),
    (Code::INVALID_OPERATION, "Program", "the program is not in a state to be built in this way"),
    (Code::INVALID_OPERATION, "", "the device does not support it"),
    (Code::INVALID_BUFFER_SIZE, "", "the size is zero, or more than the device can allocate at once"),
    (Code::INVALID_PROPERTY, "", "the driver does not know a property"),
    (Code::INVALID_DEVICE_PARTITION_COUNT, "", "the device has too few compute units for those counts"),
    (Code::INVALID_DEVICE_QUEUE, "", "the argument is not a queue on the device"),
    (Code::MAX_SIZE_RESTRICTION_EXCEEDED, "", "the argument is larger than the kernel allows"),
];

/// The error for a status that `function` returned.
#[cold]
pub(crate) fn explain(function: &str, code: Code) -> Error {
    // Every handle has been checked, so this is the code of a user event that was dropped unset.
    // NVIDIA passes it on to whatever blocks behind that.
    if code == Code::INVALID_EVENT && (function == "clFinish" || function.starts_with("clEnqueue"))
    {
        return explain(function, Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    }
    let mut rows = MEANINGS.iter();
    let row = rows.find(|(known, part, _)| *known == code && function.contains(part));
    let meaning = row.map_or("the driver gave a status of its own", |row| row.2);
    Error::new(code, format!("{function} failed: {meaning}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_code_is_explained_by_the_function_that_gave_it() {
        let cause = |function| explain(function, Code::INVALID_OPERATION).to_string();
        assert_eq!(
            cause("clSetUserEventStatus"),
            "clSetUserEventStatus failed: the event has been set already (CL_INVALID_OPERATION)"
        );
        assert!(cause("clEnqueueMapBuffer").contains("flags or a mapping"));
    }

    #[test]
    fn a_call_that_blocks_behind_a_dropped_user_event_says_that_an_event_failed() {
        for function in ["clFinish", "clEnqueueReadBuffer", "clEnqueueMapBuffer"] {
            let code = explain(function, Code::INVALID_EVENT).code();
            assert_eq!(code, Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        }
    }

    #[test]
    fn no_row_is_hidden_by_an_earlier_one() {
        for (code, part, meaning) in MEANINGS {
            assert!(explain(part, *code).cause().ends_with(meaning), "{code}");
        }
    }
}
