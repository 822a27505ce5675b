//! Non-blocking transfers, which own their host memory and hand it back.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytemuck::Pod;

use super::{Event, Queue, View};
use crate::backend::{Command, HostMemory, Loan, Site, Source, Target};
use crate::{Error, Result, error};

impl<Out> Queue<Out> {
    /// Starts to read into a new `Vec`.
    #[track_caller]
    pub fn read_async<'a, T: Pod + Send + Sync>(
        &self,
        from: impl Into<View<'a, T>>,
    ) -> Result<Transfer<Vec<T>>> {
        let from = from.into();
        let data = from.host_vec()?;
        Ok(self.read_into_async(from, data)?)
    }

    /// Starts to read into memory of the same length, such as a `Vec` or a [`Pinned`](super::Pinned).
    #[track_caller]
    pub fn read_into_async<'a, T: Pod, V>(
        &self,
        from: impl Into<View<'a, T>>,
        mut to: V,
    ) -> Result<Transfer<V>, TransferError<V>>
    where
        V: AsRef<[T]> + AsMut<[T]> + Send + Sync + 'static,
    {
        let (view, site) = (from.into(), Site::here());
        let region = view.region_for("read", to.as_mut().len());
        let lent =
            Lent { bytes_mut: Some(|to| bytemuck::cast_slice_mut(V::as_mut(to))), ..Lent::new(to) };
        Transfer::start(lent, |loan| {
            let read =
                Command::Read { from: region?, to: Target::Owned(loan), pitch: view.host_pitch };
            self.submit_reading(read, &[(view.memory, false)], view.element_bytes(), site)
        })
    }

    /// Starts to write from memory of the same length, such as a `Vec` or an `Arc<[T]>`.
    #[track_caller]
    pub fn write_async<'a, T: Pod, V>(
        &self,
        to: impl Into<View<'a, T>>,
        data: V,
    ) -> Result<Transfer<V>, TransferError<V>>
    where
        V: AsRef<[T]> + Send + Sync + 'static,
    {
        let (view, site) = (to.into(), Site::here());
        let region = view.region_for("write", data.as_ref().len());
        Transfer::start(Lent::new(data), |loan| {
            let write =
                Command::Write { from: Source::Owned(loan), to: region?, pitch: view.host_pitch };
            self.submit(write, &[(view.memory, true)], site)
        })
    }
}

/// A transfer under way. [`wait`](Self::wait) for it, or await it, to get the host memory back.
///
/// Dropping or forgetting it is safe: the transfer goes on, and the memory lives until its end.
#[derive(Debug)]
pub struct Transfer<V> {
    event: Event,
    loan: Loan,
    marker: PhantomData<fn() -> V>,
}

impl<V: Send + Sync + 'static> Transfer<V> {
    fn start(
        lent: Lent<V>,
        enqueue: impl FnOnce(Loan) -> Result<Event>,
    ) -> Result<Self, TransferError<V>> {
        let loan = Loan::new(Box::new(lent));
        match enqueue(loan.clone()) {
            Ok(event) => Ok(Self { event, loan, marker: PhantomData }),
            Err(error) => Err(TransferError { error, data: Lent::take_back(&loan).ok() }),
        }
    }

    /// The transfer's event, for other commands to wait for.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Blocks until the transfer has ended.
    #[track_caller]
    pub fn wait(self) -> Result<V, TransferError<V>> {
        self.conclude(self.event.wait())
    }

    fn conclude(&self, outcome: Result<()>) -> Result<V, TransferError<V>> {
        match (outcome, Lent::take_back(&self.loan)) {
            (Ok(()), Ok(data)) => Ok(data),
            (Ok(()), Err(error)) => Err(TransferError { error, data: None }),
            (Err(error), data) => Err(TransferError { error, data: data.ok() }),
        }
    }
}

impl<V: Send + Sync + 'static> Future for Transfer<V> {
    type Output = Result<V, TransferError<V>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.event).poll(context).map(|outcome| self.conclude(outcome))
    }
}

/// A failed transfer, with its host memory. `?` turns it into the plain [`Error`].
#[derive(thiserror::Error)]
#[error("{error}")]
#[non_exhaustive]
pub struct TransferError<V> {
    /// What went wrong.
    pub error: Error,
    /// The host memory, unless the wait itself failed and the driver may still be using it.
    /// What a failed read has left in it is unspecified.
    pub data: Option<V>,
}

impl<V> From<TransferError<V>> for Error {
    fn from(failure: TransferError<V>) -> Self {
        failure.error
    }
}

impl<V> fmt::Debug for TransferError<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

/// The user's value, with the way to its bytes.
struct Lent<V> {
    value: V,
    bytes: fn(&V) -> &[u8],
    bytes_mut: Option<fn(&mut V) -> &mut [u8]>,
}

impl<V: 'static> Lent<V> {
    fn new<T: Pod>(value: V) -> Self
    where
        V: AsRef<[T]>,
    {
        Self { value, bytes: |value| bytemuck::cast_slice(value.as_ref()), bytes_mut: None }
    }

    fn take_back(loan: &Loan) -> Result<V> {
        let memory: Box<dyn Any> = loan.take()?;
        let lent = memory.downcast::<Self>();
        lent.map(|lent| lent.value)
            .map_err(|_| error!(INVALID_VALUE, "the host memory was replaced"))
    }
}

impl<V: Send + Sync + 'static> HostMemory for Lent<V> {
    fn bytes(&self) -> &[u8] {
        (self.bytes)(&self.value)
    }

    fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        Some(self.bytes_mut?(&mut self.value))
    }
}
