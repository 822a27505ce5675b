//! Destructor callbacks, which run once their object is really gone.

use cladding_core::Result;
use parking_lot::Mutex;

use crate::c::pointer::{Address, null};

/// A callback that is handed an object's handle and its `user_data`.
pub(crate) type Callback = Option<extern "C" fn(Address, Address)>;

/// The callbacks of one object. Dropping this calls them, the newest first.
#[derive(Default)]
pub(crate) struct Destructors(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    /// No callback yet, and a value that is to outlive them all.
    pub(crate) fn keeping(value: impl Send + 'static) -> Self {
        Self(Mutex::new(vec![Box::new(move || drop(value))]))
    }

    pub(crate) fn add(&self, object: Address, callback: Callback, data: Address) -> Result<()> {
        let callback = callback.ok_or_else(|| null("pfn_notify"))?;
        self.0.lock().push(Box::new(move || callback(object, data)));
        Ok(())
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        self.0.get_mut().drain(..).rev().for_each(|callback| callback());
    }
}
