//! Sends the launches of a loop straight to the backend, once the stack has accepted each of them.
//!
//! No check would give a repeat another verdict, and the layers that
//! [allow it](crate::Policy::allowing_repeats) can do their book-keeping while the device works.

use std::sync::Arc;

use parking_lot::Mutex;

use super::launch::Request;
use super::types::BuiltIn;
use crate::Result;
use crate::backend::{Arg, Backend, Layers, NdRange, QueueId};
use crate::traffic::{Tally, Traffic};

/// How many different launches of one kernel are remembered.
const REMEMBERED: usize = 4;

/// The latest launches of one kernel that the stack has accepted, newest first.
#[derive(Default)]
pub(super) struct History(Mutex<Vec<Accepted>>);

struct Accepted {
    queue: QueueId,
    range: NdRange,
    args: Vec<(Form, Option<BuiltIn>)>,
    /// The tally when the layers last heard of a repeat.
    told_at: Option<Tally>,
}

/// An argument, except for the contents of a value.
enum Form {
    Value(usize),
    Other(Arg<'static>),
}

impl Form {
    fn of(arg: Arg<'_>) -> Self {
        Self::Other(match arg {
            Arg::Bytes(bytes) => return Self::Value(bytes.len()),
            Arg::Memory(id) => Arg::Memory(id),
            Arg::Null => Arg::Null,
            Arg::Local(bytes) => Arg::Local(bytes),
            Arg::Sampler(id) => Arg::Sampler(id),
        })
    }

    #[inline]
    fn fits(&self, arg: &Arg<'_>) -> bool {
        match (self, arg) {
            (Self::Other(Arg::Memory(known)), Arg::Memory(id)) => known == id,
            (Self::Value(len), Arg::Bytes(bytes)) => *len == bytes.len(),
            (Self::Other(known), _) => known == arg,
            _ => false,
        }
    }
}

impl Accepted {
    #[inline]
    fn is(&self, request: &Request<'_>) -> bool {
        let mut pairs = self.args.iter().zip(request.typed);
        self.args.len() == request.typed.len()
            && pairs.all(|((form, built_in), it)| form.fits(&it.arg) && *built_in == it.built_in())
            && self.queue == request.queue
            && self.range == *request.launch.range()
    }
}

impl History {
    /// Remembers a launch in place of the oldest, unless a repeat is under way, perhaps on this thread.
    pub(super) fn add(&self, request: &Request<'_>) {
        let (Some(mut history), range) = (self.0.try_lock(), *request.launch.range()) else {
            return;
        };
        // Validation turns an empty launch into a marker.
        if range.is_empty() || history.iter().any(|accepted| accepted.is(request)) {
            return;
        }
        let oldest = (history.len() == REMEMBERED).then(|| history.pop()).flatten();
        let mut args = oldest.map(|oldest| oldest.args).unwrap_or_default();
        args.clear();
        args.extend(request.typed.iter().map(|it| (Form::of(it.arg), it.built_in())));
        history.insert(0, Accepted { queue: request.queue, range, args, told_at: None });
    }
}

/// The way past a context's layers.
pub(super) struct Bypass {
    /// The backend beneath them all.
    pub(super) bare: Box<dyn Backend>,
    pub(super) layers: Layers,
    pub(super) traffic: Arc<Traffic>,
}

impl Bypass {
    /// A repeat holds up other threads' calls, which is safe only in a simple context.
    #[inline]
    pub(super) fn is_open(&self) -> bool {
        self.traffic.is_simple()
    }

    /// Enqueues a launch that has no event and no wait list, if it is a repeat.
    ///
    /// Any call since the last one may have closed the context or mapped an argument, so `admit`
    /// then has its say.
    #[inline]
    pub(super) fn repeat<Guard>(
        &self,
        history: &History,
        request: &Request<'_>,
        admit: impl FnOnce() -> Option<Guard>,
    ) -> Option<Result<()>> {
        let mut history = history.0.try_lock()?;
        let accepted = history.iter_mut().find(|accepted| accepted.is(request))?;
        let (_held, tally) = self.traffic.hold()?;
        let is_news = accepted.told_at != Some(tally);
        let _admitted = if is_news { Some(admit()?) } else { None };
        if let Err(error) = self.bare.enqueue(request.submission()) {
            // A layer may be able to make room, so the launch then takes the ordinary way.
            return (!error.code().is_exhaustion()).then_some(Err(error));
        }
        if is_news {
            self.layers.tell_of_repeat(&request.submission());
            accepted.told_at = Some(tally);
        }
        Some(Ok(()))
    }
}
