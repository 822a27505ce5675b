//! Where callbacks run, that they run at all, and what becomes of a driver's notices.

use std::fmt::Debug;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use cladding::backend::{Backend, Callback, EventId, Layer, Listener, Notice, Site, Stage, Status};
use cladding::layers::{self, Executor};
use cladding::{Code, Context, Place, Policy, Result};
use libtest_mimic::Trial;
use tracing::span::{Attributes, Id, Record};

use super::{LONG, is_finding, mock};
use crate::support::plain;

pub(super) fn trials() -> Vec<Trial> {
    plain![
        a_moved_callback_may_block,
        a_single_thread_outlives_a_panic_and_is_drained_at_close,
        a_custom_executor_gets_the_callbacks,
        a_blocking_call_in_a_callback_is_not_concealed,
        an_unknown_driver_that_drops_callbacks_still_resolves_futures,
        notices_are_logged_in_hex_even_after_the_context_is_gone,
    ]
}

fn finish_in_a_callback(gpu: &Context) -> Result<()> {
    let ((sender, receiver), queue) = (mpsc::channel(), gpu.queue().clone());
    gpu.queue().marker()?.on_complete(move |_| {
        let result = queue.finish();
        drop(queue);
        drop(sender.send(result));
    })?;
    receiver.recv_timeout(LONG).unwrap()
}

fn a_moved_callback_may_block() -> Result<()> {
    mock(0).run(|stack| stack.with(layers::move_callbacks(Executor::Shared)), finish_in_a_callback)
}

fn a_blocking_call_in_a_callback_is_not_concealed() -> Result<()> {
    for seed in 0..10 {
        assert!(is_finding(&mock(seed).run(|stack| stack, finish_in_a_callback).unwrap_err()));
    }
    Ok(())
}

fn a_single_thread_outlives_a_panic_and_is_drained_at_close() -> Result<()> {
    let (sender, receiver) = mpsc::channel();
    mock(0).run(
        |stack| stack.with(layers::move_callbacks(Executor::SingleThread)),
        |gpu| {
            let panics = Box::new(|_| std::panic::resume_unwind(Box::new(())));
            gpu.backend().on_stage(
                gpu.queue().marker()?.id(),
                Stage::Complete,
                panics,
                Site::here(),
            )?;
            (0..20).try_for_each(|_| {
                let sender = sender.clone();
                gpu.queue().marker()?.on_complete(move |_| {
                    thread::sleep(std::time::Duration::from_millis(1));
                    sender.send(thread::current().id()).unwrap();
                })
            })
        },
    )?;
    let threads: Vec<_> = receiver.try_iter().collect();
    assert_eq!(threads, [threads[0]; 20]);
    assert_ne!(threads[0], thread::current().id());
    Ok(())
}

fn a_custom_executor_gets_the_callbacks() -> Result<()> {
    let ((jobs, inbox), (sender, receiver)) = (mpsc::channel(), mpsc::channel());
    let executor = Executor::Custom(Arc::new(move |job| jobs.send(job).unwrap()));
    let register = |gpu: &Context| {
        gpu.queue().marker()?.on_complete(move |outcome| sender.send(outcome).unwrap())
    };
    mock(0).run(|stack| stack.with(layers::move_callbacks(executor)), register)?;
    assert!(receiver.try_recv().is_err());
    inbox.recv_timeout(LONG).unwrap()();
    receiver.try_recv().unwrap()
}

/// A driver that no rule knows, which never calls back on failure.
struct Silent;

impl Layer for Silent {
    fn on_stage(
        &self,
        next: &dyn Backend,
        event: EventId,
        stage: Stage,
        callback: Callback,
        site: Site,
    ) -> Result<()> {
        let unless_failed = |status| {
            if !matches!(status, Status::Failed(_)) {
                callback(status);
            }
        };
        next.on_stage(event, stage, Box::new(unless_failed), site)
    }
}

fn an_unknown_driver_that_drops_callbacks_still_resolves_futures() -> Result<()> {
    let silent = || Policy::new("silent", |_| Silent).at(Place::Faults);
    let outcome = |gpu: &Context| {
        let (gate, (sender, receiver)) = (gpu.user_event()?, mpsc::channel());
        gpu.queue()
            .after([gate.event()])
            .marker()?
            .on_complete(move |outcome| drop(sender.send(outcome)))?;
        gate.fail(Code::OUT_OF_RESOURCES)?;
        Ok(receiver.recv_timeout(LONG))
    };
    assert!(
        mock(0).run(|stack| stack.with(silent()).without("complete-callbacks"), outcome)?.is_err()
    );
    assert!(matches!(mock(0).run(|stack| stack.with(silent()), outcome)?, Ok(Err(_))));
    Ok(())
}

/// Keeps a context's listeners, and the fields of what is logged.
#[derive(Clone, Default)]
struct Ears {
    listeners: Arc<Mutex<Vec<Listener>>>,
    logged: Arc<Mutex<Vec<String>>>,
}

impl Layer for Ears {
    fn listen(&self, _: &dyn Backend, listener: Listener) -> Result<()> {
        self.listeners.lock().unwrap().push(listener);
        Ok(())
    }
}

impl tracing::Subscriber for Ears {
    fn enabled(&self, _: &tracing::Metadata<'_>) -> bool {
        true
    }

    fn event(&self, event: &tracing::Event<'_>) {
        event.record(&mut |field: &tracing::field::Field, value: &dyn Debug| {
            self.logged.lock().unwrap().push(format!("{field}={value:?}"));
        });
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

fn notices_are_logged_in_hex_even_after_the_context_is_gone() -> Result<()> {
    let logged_without = |name| {
        let ears = Ears::default();
        let layer = ears.clone();
        let policy = Policy::new("ears", move |_| layer.clone()).at(Place::Faults);
        mock(0).run(|stack| stack.with(policy).without(name), |_| Ok(()))?;
        let notice = Notice { message: "the device fell over", private: &[0x0A, 0xFF] };
        let notify = || ears.listeners.lock().unwrap().iter().for_each(|listener| listener(notice));
        tracing::subscriber::with_default(ears.clone(), notify);
        Result::<_>::Ok(ears.logged.lock().unwrap().join(" "))
    };
    assert_eq!(logged_without("log-notices")?, "");
    assert_eq!(logged_without("")?, "message=the device fell over private=\"0aff\"");
    Ok(())
}
