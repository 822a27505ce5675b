//! What a case works with: a context, the shared kernels, and ways to wait that give up.

use std::cell::{OnceCell, RefCell};
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::pin::pin;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::task::{self, Poll, Wake};
use std::time::{Duration, Instant};
use std::{slice, thread};

use cladding_core::{
    Args, Context, Device, Event, Kernel, NdRange, Partition, Program, Queue, QueueFlags, Result,
    Status,
};

use crate::check::{Outcome, Stop, require};
use crate::{Case, Subject};

/// The kernels that cases share. Drivers take long to build, so these are built once.
const KERNELS: &str = include_str!("kernels/buffers.cl");
const IMAGE_KERNELS: &str = include_str!("kernels/images.cl");

/// How long a driver gets to do what it must not, before a case checks that it has not.
pub(crate) const A_MOMENT: Duration = Duration::from_millis(5);

/// What passes from case to case.
#[derive(Debug)]
pub(crate) struct Bench {
    context: Context,
    kernels: OnceCell<Program>,
    image_kernels: OnceCell<Program>,
}

impl Bench {
    pub(crate) fn open(subject: &Subject) -> Result<Self> {
        Ok(Self {
            context: Context::new(slice::from_ref(&subject.device), subject.stack.clone())?,
            kernels: OnceCell::new(),
            image_kernels: OnceCell::new(),
        })
    }
}

/// One case's surroundings. It derefs to the shared context.
pub(crate) struct Lab<'a> {
    subject: &'a Subject,
    bench: Bench,
    opened: RefCell<Vec<Context>>,
}

impl<'a> Lab<'a> {
    /// Runs a case, and leaves a bench in `spare` if that is fit for another.
    pub(crate) fn conduct(subject: &'a Subject, spare: &mut Option<Bench>, case: &Case) -> Outcome {
        let bench = spare.take().map_or_else(|| Bench::open(subject), Ok)?;
        // Closing waits for commands, so after a failure it may never return.
        let lab = ManuallyDrop::new(Self { subject, bench, opened: RefCell::default() });
        // A layer may hide what the driver gets wrong, so the facts are the context's.
        let lack = case.needs().iter().find_map(|need| need.lack(subject, &lab.device_infos()[0]));
        let outcome = lack.map_or_else(|| (case.run)(&lab), |why| Err(Stop::Skipped(why)));
        if let Err(Stop::Failed(_)) = outcome {
            return outcome;
        }
        lab.queue().finish()?;
        let Self { bench, opened, .. } = ManuallyDrop::into_inner(lab);
        opened.into_inner().into_iter().try_for_each(Context::close)?;
        *spare = Some(bench);
        outcome
    }

    /// A context of the case's own, for what may spoil one. It is closed after the case.
    #[track_caller]
    pub(crate) fn open(&self) -> Result<Context> {
        self.open_on(slice::from_ref(&self.subject.device))
    }

    #[track_caller]
    pub(crate) fn open_on(&self, devices: &[Device]) -> Result<Context> {
        let context = Context::new(devices, self.subject.stack.clone())?;
        self.opened.borrow_mut().push(context.clone());
        Ok(context)
    }

    /// A context over two devices.
    pub(crate) fn open_pair(&self) -> Result<Context> {
        match &self.subject.second {
            Some(second) => self.open_on(&[self.device().clone(), second.clone()]),
            None => {
                let mut parts = self.device().partition(Partition::Equally(1))?;
                parts.truncate(2);
                self.open_on(&parts)
            }
        }
    }

    /// Another in-order queue of the shared context.
    #[track_caller]
    pub(crate) fn other_queue(&self) -> Result<Queue> {
        self.new_queue(QueueFlags::empty())
    }

    /// The program of `kernels/buffers.cl`.
    pub(crate) fn kernels(&self) -> Result<&Program> {
        self.built(&self.bench.kernels, KERNELS)
    }

    pub(crate) fn kernel(&self, name: &str) -> Result<Kernel> {
        self.kernels()?.kernel(name)
    }

    /// A kernel of `kernels/images.cl`.
    pub(crate) fn image_kernel(&self, name: &str) -> Result<Kernel> {
        self.built(&self.bench.image_kernels, IMAGE_KERNELS)?.kernel(name)
    }

    fn built<'p>(&self, cell: &'p OnceCell<Program>, source: &str) -> Result<&'p Program> {
        match cell.get() {
            Some(program) => Ok(program),
            None => self.build(source).map(|program| cell.get_or_init(|| program)),
        }
    }

    /// The next message, which is `what` the case waits for.
    #[track_caller]
    pub(crate) fn receive<T>(&self, messages: &Receiver<T>, what: &str) -> Outcome<T> {
        match messages.recv_timeout(self.subject.patience) {
            Ok(message) => Ok(message),
            Err(_) => Err(Stop::failed(format_args!("{what} never came"))),
        }
    }

    /// Runs a future, polling it only when it asks to be.
    #[track_caller]
    pub(crate) fn block_on<F: Future>(&self, future: F) -> Outcome<F::Output> {
        struct Alarm(Sender<()>);

        impl Wake for Alarm {
            fn wake(self: Arc<Self>) {
                _ = self.0.send(());
            }
        }

        let (alarm, alarms) = channel();
        let (mut future, waker) = (pin!(future), Arc::new(Alarm(alarm)).into());
        loop {
            match future.as_mut().poll(&mut task::Context::from_waker(&waker)) {
                Poll::Ready(output) => return Ok(output),
                Poll::Pending => self.receive(&alarms, "the future's wake-up")?,
            }
        }
    }

    /// Asks for an event's status, and does nothing else, until it has ended.
    #[track_caller]
    pub(crate) fn poll(&self, event: &Event) -> Outcome<Status> {
        let start = Instant::now();
        loop {
            let status = event.status()?;
            if status.has_ended() {
                return Ok(status);
            }
            require!(start.elapsed() < self.subject.patience, "the command stays {status:?}");
            thread::sleep(Duration::from_micros(200));
        }
    }
}

impl Deref for Lab<'_> {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.bench.context
    }
}

/// Launches the suite's own kernels.
pub(crate) trait Run<Out> {
    fn run(&self, kernel: &Kernel, range: impl Into<NdRange>, args: impl Args) -> Result<Out>;
}

impl<Out: cladding_core::Outcome> Run<Out> for Queue<Out> {
    #[track_caller]
    fn run(&self, kernel: &Kernel, range: impl Into<NdRange>, args: impl Args) -> Result<Out> {
        // SAFETY: only the cases call this, with fixed ranges and arguments, and each of them also
        // runs on a backend that checks every access of a kernel.
        unsafe { self.launch(kernel, range, args) }
    }
}

/// `len` numbers, no two alike and none zero, so that a misplaced one shows.
pub(crate) fn numbers(len: usize) -> Vec<u32> {
    (1..=len as u32).map(|index| index.wrapping_mul(0x9E37_79B1)).collect()
}

/// Runs `work` on four threads at once, with the number of each.
pub(crate) fn on_threads(work: impl Fn(u32) -> Outcome + Sync) -> Outcome {
    thread::scope(|scope| {
        let work = &work;
        let threads = [0, 1, 2, 3].map(|number| scope.spawn(move || work(number)));
        let panicked = |_| Stop::failed("a thread panicked");
        threads.into_iter().try_for_each(|thread| thread.join().map_err(panicked)?)
    })
}
