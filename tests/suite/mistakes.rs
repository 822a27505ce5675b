//! A mistake gets an error that names its cause, in the same words on the mock and on every driver.

use std::task::{self, Waker};

use cladding::vector::Float4;
use cladding::{Args, Code, Context, Local, NdRange, Null, Result, SamplerInfo};
use libtest_mimic::Trial;

use crate::support::{self, ALL, Subject};

type Mistake = fn(&Scene) -> Result<()>;

/// Each mistake with its error, up to the logs of a build.
#[rustfmt::skip]
const MISTAKES: &[(&str, Mistake, &str)] = &[
    (
        "a_syntax_error",
        |s| s.context.build("kernel void broken( {").map(drop),
        "build: the program has errors (CL_BUILD_PROGRAM_FAILURE)",
    ),
    (
        "an_unknown_kernel",
        |s| s.context.build(SOURCE)?.kernel("scal").map(drop),
        r#"create_kernel on program 1: it has no kernel "scal"; it has scale (CL_INVALID_KERNEL_NAME)"#,
    ),
    (
        "too_few_arguments",
        |s| s.launch(4, (s.floats()?, 2.0_f32)),
        "launch on kernel `scale`: it takes 3 arguments, and got 2 (CL_INVALID_KERNEL_ARGS)",
    ),
    (
        "too_many_arguments",
        |s| s.launch(4, (s.floats()?, 2.0_f32, room(), 1)),
        "launch on kernel `scale`: it takes 3 arguments, and got 4 (CL_INVALID_KERNEL_ARGS)",
    ),
    (
        "an_int_for_a_float",
        |s| s.launch(4, (s.floats()?, 2, room())),
        "launch on kernel `scale`: argument 1 (`float factor`): it got `i32` (CL_INVALID_ARG_VALUE); convert the value",
    ),
    (
        "a_double_for_a_float",
        |s| s.launch(4, (s.floats()?, 2.0, room())),
        "launch on kernel `scale`: argument 1 (`float factor`): it got `f64` (CL_INVALID_ARG_VALUE); convert the value",
    ),
    (
        "a_vector_for_a_float",
        |s| s.launch(4, (s.floats()?, Float4::default(), room())),
        "launch on kernel `scale`: argument 1 (`float factor`): it got `Float4` (CL_INVALID_ARG_VALUE); convert the value",
    ),
    (
        "an_integer_for_a_buffer",
        |s| s.launch(4, (0x1000_u64, 2.0_f32, room())),
        "launch on kernel `scale`: argument 0 (`global float* data`): it takes a buffer, and got a value (CL_INVALID_MEM_OBJECT)",
    ),
    (
        "a_buffer_for_a_value",
        |s| s.launch(4, (s.floats()?, s.floats()?, room())),
        "launch on kernel `scale`: argument 1 (`float factor`): it takes a value, and got a memory object (CL_INVALID_ARG_VALUE)",
    ),
    (
        "the_wrong_element_type",
        |s| s.launch(4, (s.context.upload(&[1; 4])?, 2.0_f32, room())),
        "launch on kernel `scale`: argument 0 (`global float* data`): it got `Buffer<i32>` (CL_INVALID_ARG_VALUE); if that is meant, cast the buffer",
    ),
    (
        "null_for_local_memory",
        |s| s.launch(4, (s.floats()?, 2.0_f32, Null)),
        "launch on kernel `scale`: argument 2 (`local float* room`): it takes a size of local memory, and got a null pointer (CL_INVALID_ARG_VALUE)",
    ),
    (
        "empty_local_memory",
        |s| s.launch(4, (s.floats()?, 2.0_f32, Local::<f32>::new(0))),
        "launch on kernel `scale`: argument 2 (`local float* room`): its size is zero (CL_INVALID_ARG_SIZE)",
    ),
    (
        "a_sampler_for_a_buffer",
        |s| s.launch(4, (s.context.sampler(SamplerInfo::default())?, 2.0_f32, room())),
        "launch on kernel `scale`: argument 0 (`global float* data`): it takes a buffer, and got a sampler (CL_INVALID_MEM_OBJECT)",
    ),
    (
        "a_group_that_does_not_divide",
        |s| s.launch(NdRange::from(4).local(3), (s.floats()?, 2.0_f32, room())),
        "launch on kernel `scale`: the local size [3] does not divide [4] (CL_INVALID_WORK_GROUP_SIZE); round the global size up, and let the kernel skip the extra work-items",
    ),
    (
        "a_buffer_size_that_overflows",
        |s| s.context.buffer::<f32>(1 << 62).map(drop),
        "create_memory: the size of 4611686018427387904 elements of f32 overflows (CL_INVALID_BUFFER_SIZE)",
    ),
    (
        "a_range_that_overflows",
        |s| s.context.queue().read(s.floats()?.range(1..=usize::MAX)).map(drop),
        "read on buffer 1: the end of the range overflows (CL_INVALID_VALUE)",
    ),
    (
        "a_global_size_that_overflows",
        |s| s.launch([1 << 32, 1 << 32], (s.floats()?, 2.0_f32, room())),
        "launch on kernel `scale`: the global size [4294967296, 4294967296] overflows (CL_INVALID_GLOBAL_WORK_SIZE)",
    ),
    (
        "a_range_past_the_end",
        |s| s.context.queue().fill(s.floats()?.labelled("heights").range(2..5), 0.0),
        r#"fill on buffer 1 "heights": bytes 8..20 lie outside its 16 bytes (CL_INVALID_VALUE)"#,
    ),
    (
        "a_buffer_of_another_context",
        |s| s.launch(4, (s.other()?.upload(&[0.0_f32; 4])?, 2.0_f32, room())),
        "launch on kernel `scale`: argument 0 (`global float* data`): memory object 1 belongs to another context (CL_INVALID_CONTEXT)",
    ),
    (
        "a_kernel_of_another_context",
        |s| {
            let kernel = s.other()?.build(SOURCE)?.only_kernel()?;
            // SAFETY: the kernel is empty.
            unsafe { s.context.queue().launch(&kernel, 4, (s.floats()?, 2.0_f32, room())) }
        },
        "launch: kernel 1 belongs to another context (CL_INVALID_CONTEXT)",
    ),
    (
        "an_event_of_another_context",
        |s| s.context.queue().after([s.other()?.user_event()?.event()]).barrier(),
        "barrier on queue 1: event 1 belongs to another context (CL_INVALID_CONTEXT)",
    ),
    (
        "a_failed_user_event_under_a_future",
        |s| {
            let gate = s.context.user_event()?;
            let mut read = s.context.queue().after([gate.event()]).read_async(&s.floats()?)?;
            let poll = std::pin::Pin::new(&mut read).poll(&mut task::Context::from_waker(Waker::noop()));
            assert!(poll.is_pending());
            gate.fail(Code::OUT_OF_RESOURCES)?;
            Ok(pollster::block_on(read).map(drop)?)
        },
        "await on event N: it waited for an event that failed; the last user event to fail was event 1, with CL_OUT_OF_RESOURCES (CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)",
    ),
    (
        "a_dropped_user_event",
        |s| {
            let marker = s.context.queue().after([s.context.user_event()?.event()]).marker()?;
            marker.wait()
        },
        "wait on event N: it waited for an event that failed; the last user event to fail was event 1, which was dropped unset (CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)",
    ),
    (
        "a_dropped_user_event_among_several",
        |s| {
            let marker = s.context.queue().after([s.context.user_event()?.event()]).marker()?;
            let other = s.context.user_event()?;
            let complete = other.event().clone();
            other.complete()?;
            cladding::Event::wait_all([&complete, &marker])
        },
        "wait on event N: it waited for an event that failed; the last user event to fail was event 1, which was dropped unset (CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)",
    ),
];

const SOURCE: &str = "kernel void scale(global float* data, float factor, local float* room) {}";

struct Scene<'a> {
    subject: &'a Subject,
    context: Context,
}

impl Scene<'_> {
    fn other(&self) -> Result<Context> {
        self.subject.context()
    }

    fn floats(&self) -> Result<cladding::Buffer<f32>> {
        self.context.upload(&[0.0; 4])
    }

    fn launch(&self, range: impl Into<NdRange>, args: impl Args) -> Result<()> {
        let kernel = self.context.build(SOURCE)?.only_kernel()?;
        // SAFETY: the kernel is empty.
        unsafe { self.context.queue().launch(&kernel, range, args) }
    }
}

fn room() -> Local<f32> {
    Local::new(4)
}

pub(crate) fn trials() -> Vec<Trial> {
    let trials = |&(name, mistake, words): &(&str, Mistake, &'static str)| {
        support::on(ALL, &format!("mistakes::{name}"), move |subject| {
            let context = subject.context()?;
            let error = mistake(&Scene { subject, context }).err().ok_or("there is no error")?;
            // A driver's layers make events of their own, which take up numbers.
            let text = match error.object().filter(|name| name.starts_with("event ")) {
                Some(event) => error.to_string().replacen(event, "event N", 1),
                None => error.to_string(),
            };
            assert_eq!(text.lines().next(), Some(words));
            Ok(())
        })
    };
    MISTAKES.iter().flat_map(trials).collect()
}
