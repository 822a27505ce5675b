//! The boundary with C: the dispatch table, pointers, handles and the guard around each call.

pub(crate) mod call;
pub(crate) mod dispatch;
pub(crate) mod handle;
pub(crate) mod pointer;
mod refusal;
pub(crate) mod reply;
mod shim;

pub(crate) use shim::Created;
