//! Property lists: pairs of a name and a value, ended by a zero.

use std::fmt::LowerHex;

use cladding_core::{Code, Error, Result};

use crate::c::pointer::In;
use crate::c::reply::Reply;

/// A property list as the caller gave it, which may be no list at all.
pub(crate) struct Properties<T>(Option<Vec<[T; 2]>>);

impl<T: Copy + Default + Eq + LowerHex + Into<Reply>> Properties<T> {
    pub(crate) const NONE: Self = Self(None);

    /// Reads a list. A name that is not `known`, or comes twice, is an error with `code`.
    pub(crate) fn read(list: In<T>, known: &[T], code: Code) -> Result<Self> {
        let mut pairs: Vec<[T; 2]> = Vec::new();
        let mut words = list.items();
        while let Some(name) = words.next().filter(|name| *name != T::default()) {
            if !known.contains(&name) {
                return Err(Error::new(code, format!("property {name:#x} is not supported here")));
            }
            if pairs.iter().any(|pair| pair[0] == name) {
                return Err(Error::new(code, format!("property {name:#x} is given twice")));
            }
            pairs.push([name, words.next().unwrap_or_default()]);
        }
        Ok(Self((!list.is_null()).then_some(pairs)))
    }

    pub(crate) fn get(&self, name: T) -> Option<T> {
        self.0.iter().flatten().find(|pair| pair[0] == name).map(|pair| pair[1])
    }

    pub(crate) fn reply(&self) -> Reply {
        let words =
            self.0.iter().flat_map(|pairs| pairs.concat().into_iter().chain([T::default()]));
        Reply::list(words)
    }
}
