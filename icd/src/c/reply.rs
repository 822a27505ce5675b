//! Answers to queries, as C lays them out, and the two ways in which a caller collects them.

use cladding_core::{Error, Result, ensure, error};

use super::pointer::{Address, Out};

/// The bytes that answer a `clGet*Info` query.
pub(crate) struct Reply(pub(crate) Vec<u8>);

impl Reply {
    pub(crate) fn list<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self(items.into_iter().flat_map(|item| item.into().0).collect())
    }

    /// Hands the answer to a caller who has `room` bytes at `value`.
    pub(crate) fn deliver(&self, room: usize, value: Out<u8>, bytes: Out<usize>) -> Result<()> {
        check_room(self.0.len(), room, value)?;
        value.fill(&self.0);
        bytes.set(self.0.len());
        Ok(())
    }
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl From<$type> for Reply {
            fn from(number: $type) -> Self {
                Self(number.to_ne_bytes().into())
            }
        }
    )*};
}

numbers!(i32, u32, u64, isize, usize);

impl From<bool> for Reply {
    fn from(value: bool) -> Self {
        u32::from(value).into()
    }
}

impl From<Address> for Reply {
    fn from(address: Address) -> Self {
        address.0.expose_provenance().into()
    }
}

impl From<&str> for Reply {
    fn from(text: &str) -> Self {
        Self([text.as_bytes(), &[0]].concat())
    }
}

pub(crate) fn unknown_query(name: u32) -> Error {
    error!(INVALID_VALUE, "there is no query {name:#06x} here")
}

pub(crate) fn check_room(needed: usize, room: usize, value: Out<u8>) -> Result<()> {
    ensure!(
        value.is_null() || room >= needed,
        INVALID_VALUE,
        "the answer has {needed} bytes, and there is room for {room}"
    );
    Ok(())
}

/// Where a caller collects a list: as many items as there is room for, and their full number.
pub(crate) struct Listing<T> {
    room: u32,
    items: Out<T>,
    count: Out<u32>,
}

impl<T: Copy> Listing<T> {
    pub(crate) fn new(room: u32, items: Out<T>, count: Out<u32>) -> Self {
        Self { room, items, count }
    }

    /// Refuses a request that leaves no room for what it asks.
    pub(crate) fn check(&self) -> Result<()> {
        ensure!(self.items.is_null() || self.room > 0, INVALID_VALUE, "there is room for no entry");
        Ok(())
    }

    /// Refuses, besides, a request that asks for nothing.
    pub(crate) fn check_wanted(&self) -> Result<()> {
        ensure!(
            !self.items.is_null() || !self.count.is_null(),
            INVALID_VALUE,
            "neither the entries nor their number is asked for"
        );
        self.check()
    }

    pub(crate) fn deliver(&self, items: &[T]) {
        self.items.fill(&items[..items.len().min(self.room as usize)]);
        self.count.set(items.len() as u32);
    }

    /// Delivers `count` new objects, which are made only if the caller takes all of them.
    pub(crate) fn create(&self, count: usize, make: impl FnOnce() -> Result<Vec<T>>) -> Result<()> {
        if !self.items.is_null() {
            ensure!(
                self.room as usize >= count,
                INVALID_VALUE,
                "there are {count} entries, and room for {}",
                self.room
            );
            self.items.fill(&make()?);
        }
        self.count.set(count as u32);
        Ok(())
    }
}
