//! Changes to the rules, written as text: `+trace,-buffer-pool`.

use cladding_core::{Result, Stack, error};

use super::{Rules, asked_for, same};

impl Rules {
    /// Applies edits from left to right. They are separated by commas or white space.
    ///
    /// | Edit | Effect |
    /// |---|---|
    /// | `+name` or `name` | every context gets this layer, or this rule's layer |
    /// | `-name` | as [`without`](Self::without) |
    /// | `none` | no context gets any layer |
    ///
    /// An unknown name is an error that lists the known ones.
    pub fn edited(self, edits: &str) -> Result<Self> {
        edits
            .split(|c: char| c == ',' || c.is_whitespace())
            .filter(|edit| !edit.is_empty())
            .try_fold(self, Self::edit)
    }

    fn edit(mut self, edit: &str) -> Result<Self> {
        if let Some(name) = edit.strip_prefix('-') {
            return self.without(name);
        }
        if same(edit, "none") {
            self.retire(|rule| rule.layer().is_some());
            self.requested = Stack::new();
            return Ok(self);
        }
        let name = edit.strip_prefix('+').unwrap_or(edit);
        let Some(policy) = self.find(name)? else {
            return Err(error!(
                INVALID_VALUE,
                "the rule {name:?} ranks devices and has no layer to add"
            ));
        };
        self.requested = self.requested.with(policy.because(asked_for(name)));
        Ok(self)
    }
}
