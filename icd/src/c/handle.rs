//! Handles and reference counts: which addresses name which objects, and which once did.
//!
//! A loader reads the dispatch table through a handle before we see it, so the word behind a handle
//! is never freed. It is given to a new object only after many others have died.

use std::any::Any;
use std::collections::{HashMap, VecDeque};
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::{Arc, LazyLock, Weak};

use cladding_core::backend::Site;
use cladding_core::{Code, Error, Result};
use cladding_mock::{Finding, Kind as Misuse};
use parking_lot::Mutex;

use super::call::{self, Notifier};
use super::dispatch::DISPATCH;
use super::pointer::Address;
use super::reply::Reply;
use crate::session;

/// For how many deaths a stale handle is still recognised.
const QUARANTINE: usize = 1 << 16;

/// What a handle can name.
pub(crate) trait Kind: Send + Sync + 'static {
    const NOUN: &'static str;
    /// The code for a handle that names no such object.
    const INVALID: Code;

    /// The error callback of its context.
    fn notifier(&self) -> Option<Notifier> {
        None
    }

    /// The program has given up a reference, perhaps its `last`. Other objects may still hold it.
    fn released(&self, _last: bool) -> Result<()> {
        Ok(())
    }
}

type Shared = dyn Any + Send + Sync;

struct Entry {
    noun: &'static str,
    made: Site,
    object: Weak<Shared>,
    /// The references that the program holds, and what keeps the object alive for them.
    count: u32,
    held: Option<Arc<Shared>>,
    released: Option<Site>,
    serial: u64,
}

impl Entry {
    /// Adds the calls that began and ended its life to a finding.
    fn testify(&self, finding: Finding) -> Finding {
        let finding = finding.at("made", self.made);
        match self.released.filter(|_| self.count == 0) {
            Some(site) => finding.at("released", site),
            None => finding,
        }
    }
}

#[derive(Default)]
struct Registry {
    entries: HashMap<Address, Entry>,
    dead: VecDeque<Address>,
    made: u64,
}

/// No object is dropped, and no finding reported, while this is locked.
static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(Mutex::default);

/// An object with a handle. It lives while the program, or another object, refers to it.
pub(crate) struct Object<T> {
    value: T,
    slot: Slot,
}

pub(crate) type Ref<T> = Arc<Object<T>>;

struct Slot(Address);

impl Drop for Slot {
    fn drop(&mut self) {
        let mut registry = REGISTRY.lock();
        registry.dead.push_back(self.0);
        if let Some(entry) = registry.entries.get_mut(&self.0) {
            entry.object = Weak::<()>::new();
        }
    }
}

impl<T: Kind> Object<T> {
    /// Gives `value` a handle, to which the program holds no reference yet.
    pub(crate) fn new(value: T) -> Ref<T> {
        let mut registry = REGISTRY.lock();
        let is_due = registry.dead.len() > QUARANTINE;
        let address = registry.dead.pop_front_if(|_| is_due);
        let address = address.unwrap_or_else(|| Address(Box::into_raw(Box::new(&DISPATCH)).cast()));
        let object = Arc::new(Self { value, slot: Slot(address) });
        registry.made += 1;
        let entry = Entry {
            noun: T::NOUN,
            made: call::site(),
            object: Arc::<Self>::downgrade(&object),
            count: 0,
            held: None,
            released: None,
            serial: registry.made,
        };
        registry.entries.insert(address, entry);
        object
    }

    /// Makes an object for the program, which holds its one reference.
    pub(crate) fn publish(value: T) -> Address {
        Self::new(value).retain()
    }

    /// Gives the program a reference.
    pub(crate) fn retain(self: &Arc<Self>) -> Address {
        if let Some(entry) = REGISTRY.lock().entries.get_mut(&self.address()) {
            entry.count = entry.count.saturating_add(1);
            entry.held.get_or_insert_with(|| Arc::<Self>::clone(self));
        }
        self.address()
    }

    pub(crate) fn address(&self) -> Address {
        self.slot.0
    }

    /// The answer to a query for its reference count.
    pub(crate) fn count(&self) -> Reply {
        let registry = REGISTRY.lock();
        let count = registry.entries.get(&self.address()).map(|entry| entry.count);
        count.unwrap_or(0).max(1).into()
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Kind> From<&Ref<T>> for Reply {
    fn from(object: &Ref<T>) -> Self {
        object.address().into()
    }
}

impl<T: Kind> From<Option<&Ref<T>>> for Reply {
    fn from(object: Option<&Ref<T>>) -> Self {
        object.map_or(Address::NULL, |object| object.address()).into()
    }
}

/// What a caller claims to be the handle of a `T`.
#[repr(transparent)]
pub(crate) struct Handle<T>(Address, PhantomData<T>);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T: Kind> Handle<T> {
    pub(crate) fn new(address: Address) -> Self {
        Self(address, PhantomData)
    }

    pub(crate) fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// The object, if this names a live one of its kind.
    pub(crate) fn find(self) -> Option<Ref<T>> {
        let object = REGISTRY.lock().entries.get(&self.0)?.object.upgrade();
        object?.downcast().ok()
    }

    pub(crate) fn get(self) -> Result<Ref<T>> {
        self.get_or(T::INVALID)
    }

    /// The object, or an error with this code. Using a dead object is a finding too.
    pub(crate) fn get_or(self, code: Code) -> Result<Ref<T>> {
        let object = self.find();
        let object = object.ok_or_else(|| self.refuse(code, Misuse::UseAfterRelease, "used"))?;
        call::concerns(object.notifier());
        Ok(object)
    }

    pub(crate) fn retain(self) -> Result<()> {
        self.get()?.retain();
        Ok(())
    }

    pub(crate) fn release(self) -> Result<()> {
        let refuse = || self.refuse(T::INVALID, Misuse::OverRelease, "released again");
        let object = self.find().ok_or_else(refuse)?;
        // `object` outlives the lock, so nothing dies under it.
        let left = REGISTRY.lock().entries.get_mut(&self.0).and_then(|entry| {
            entry.count = entry.count.checked_sub(1)?;
            if entry.count == 0 {
                entry.released = Some(call::site());
                entry.held = None;
            }
            Some(entry.count)
        });
        object.released(left.ok_or_else(refuse)? == 0)
    }

    #[cold]
    fn refuse(self, code: Code, misuse: Misuse, verb: &str) -> Error {
        let (registry, noun) = (REGISTRY.lock(), T::NOUN);
        let cause = match registry.entries.get(&self.0) {
            None if self.is_null() => format!("the {noun} is null"),
            None => format!("{:p} is no {noun}", self.0.0),
            Some(entry) if entry.noun != noun => {
                format!("the {} of {} is no {noun}", entry.noun, entry.made)
            }
            Some(entry) => {
                let cause = format!("the {noun} is {verb} after its last reference was given up");
                let finding = entry.testify(Finding::new(misuse, &cause));
                drop(registry);
                session::report(&finding.at(verb, call::site()));
                cause
            }
        };
        Error::new(code, cause)
    }
}

/// An object that is remembered without being kept alive, as a kernel's argument is.
pub(crate) struct Unretained<T>(Weak<Object<T>>, Address);

impl<T> Clone for Unretained<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1)
    }
}

impl<T: Kind> Unretained<T> {
    pub(crate) fn new(object: &Ref<T>) -> Self {
        Self(Arc::downgrade(object), object.address())
    }

    pub(crate) fn get(&self) -> Result<Ref<T>, Dead> {
        self.0.upgrade().ok_or(Dead(self.1))
    }
}

/// The handle of an object that has died.
pub(crate) struct Dead(Address);

impl Dead {
    /// Adds the calls that made and released it to a finding, if they are still known.
    pub(crate) fn testify(&self, finding: Finding) -> Finding {
        match REGISTRY.lock().entries.get(&self.0) {
            Some(entry) if entry.object.strong_count() == 0 => entry.testify(finding),
            _ => finding,
        }
    }
}

/// Every live object of a kind.
pub(crate) fn all<T: Kind>() -> Vec<Ref<T>> {
    let handles: Vec<_> = REGISTRY.lock().entries.keys().copied().map(Handle::new).collect();
    handles.into_iter().filter_map(Handle::find).collect()
}

/// The objects to which the program still holds references, oldest first.
pub(crate) fn leaks() -> Vec<Finding> {
    let registry = REGISTRY.lock();
    let mut held: Vec<_> = registry.entries.values().filter(|entry| entry.count > 0).collect();
    held.sort_by_key(|entry| entry.serial);
    let leak = |entry: &Entry| {
        let message = format!("the {} is never released", entry.noun);
        entry.testify(Finding::new(Misuse::Leak, message))
    };
    held.into_iter().map(leak).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Kind for u8 {
        const NOUN: &'static str = "byte";
        const INVALID: Code = Code::INVALID_VALUE;
    }

    #[test]
    fn dead_handles_are_recognised_for_long_and_then_recycled() {
        let first = Object::new(0).address();
        for _ in 0..QUARANTINE / 2 {
            assert_ne!(Object::new(0).address(), first);
        }
        assert!(Handle::<u8>::new(first).find().is_none());
        (0..2 * QUARANTINE).for_each(|_| drop(Object::new(0)));
        assert!(REGISTRY.lock().entries.len() < QUARANTINE + 100);
    }
}
