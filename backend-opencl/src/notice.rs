//! Hands a driver's notices to a context's listeners, also after the context has closed.
//!
//! Before OpenCL 3.0 nothing says when the last notice has come. So the driver is given a number,
//! which cannot dangle, and the listeners of the contexts that closed last are kept.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::{CStr, c_char, c_void};
use std::{ptr, slice};

use cladding_core::backend::{Listener, Notice};
use parking_lot::Mutex;

use crate::callback::contain;

const CLOSED_CONTEXTS_KEPT: usize = 64;

struct Registry {
    listeners: BTreeMap<usize, Vec<Listener>>,
    closed: VecDeque<usize>,
    last: usize,
}

static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { listeners: BTreeMap::new(), closed: VecDeque::new(), last: 0 });

/// The listeners of one context.
pub(crate) struct Audience(usize);

impl Audience {
    pub(crate) fn new() -> Self {
        let mut registry = REGISTRY.lock();
        registry.last += 1;
        Self(registry.last)
    }

    /// The `user_data` for [`deliver`].
    pub(crate) fn token(&self) -> *mut c_void {
        ptr::without_provenance_mut(self.0)
    }

    pub(crate) fn add(&self, listener: Listener) {
        let mut registry = REGISTRY.lock();
        registry.listeners.entry(self.0).or_default().push(listener);
    }
}

impl Drop for Audience {
    fn drop(&mut self) {
        let mut registry = REGISTRY.lock();
        registry.closed.push_back(self.0);
        let is_full = registry.closed.len() > CLOSED_CONTEXTS_KEPT;
        let oldest = registry.closed.pop_front_if(|_| is_full);
        let listeners = oldest.and_then(|token| registry.listeners.remove(&token));
        drop(registry);
        drop(listeners);
    }
}

/// The `pfn_notify` of every context.
pub(crate) unsafe extern "C" fn deliver(
    message: *const c_char,
    private: *const c_void,
    private_bytes: usize,
    token: *mut c_void,
) {
    // SAFETY: the driver passes a string, valid during the call.
    let message = (!message.is_null()).then(|| unsafe { CStr::from_ptr(message) });
    // SAFETY: the driver passes that many bytes, valid during the call.
    let private = (!private.is_null())
        .then(|| unsafe { slice::from_raw_parts(private.cast(), private_bytes) });
    let notice = Notice {
        message: &message.unwrap_or_default().to_string_lossy(),
        private: private.unwrap_or_default(),
    };
    let listeners = REGISTRY.lock().listeners.get(&token.addr()).cloned();
    for listener in listeners.unwrap_or_default() {
        contain(move || listener(notice));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, mpsc};

    use super::*;

    #[test]
    fn a_late_notice_is_heard_past_a_listener_that_panics() {
        let (audience, (sender, heard)) = (Audience::new(), mpsc::channel());
        audience.add(Arc::new(|_| panic!("a listener's bug")));
        audience.add(Arc::new(move |notice| {
            sender.send((notice.message.to_owned(), notice.private.to_vec())).unwrap();
        }));
        let token = audience.token();
        drop(audience);
        // SAFETY: a string and two bytes, then nothing at all.
        unsafe {
            deliver(c"late".as_ptr(), [1_u8, 2].as_ptr().cast(), 2, token);
            deliver(ptr::null(), ptr::null(), 8, token);
        }
        let heard: Vec<_> = heard.try_iter().collect();
        assert_eq!(heard, [("late".into(), vec![1, 2]), (String::new(), vec![])]);
    }
}
