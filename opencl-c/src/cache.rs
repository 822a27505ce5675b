//! The programs that this process built most recently.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::preprocess::Lookup;
use crate::{Options, Program, Source, Target};

/// Programs kept. Dropping the last handle to an evicted one frees its machine code.
const PROGRAMS: usize = 256;

/// Bytes of source that the programs kept may have together, with what they include.
const SOURCE_BYTES: usize = 8 << 20;

struct Entry {
    source: Source,
    options: Options,
    target: Target,
    lookups: Vec<Lookup>,
    program: Program,
}

impl Entry {
    fn is_for(&self, source: &Source, options: &Options, target: &Target) -> bool {
        self.source == *source && self.options == *options && self.target == *target
    }

    fn bytes(&self) -> usize {
        let included = self.program.included().iter().map(|file| &file.source);
        included.chain([&self.source]).map(|source| source.text().len()).sum()
    }
}

/// The most recently used first.
static ENTRIES: Mutex<VecDeque<Arc<Entry>>> = Mutex::new(VecDeque::new());

/// The program built before from the same input, if no included file has changed since.
pub(crate) fn get(source: &Source, options: &Options, target: &Target) -> Option<Program> {
    let mut entries = ENTRIES.lock();
    let index = entries.iter().position(|entry| entry.is_for(source, options, target))?;
    let entry = entries.remove(index)?;
    entries.push_front(Arc::clone(&entry));
    drop(entries);
    entry.lookups.iter().all(Lookup::still_holds).then(|| entry.program.clone())
}

pub(crate) fn insert(
    source: &Source,
    options: &Options,
    target: &Target,
    lookups: Vec<Lookup>,
    program: &Program,
) {
    let entry = Entry {
        source: source.clone(),
        options: options.clone(),
        target: target.clone(),
        lookups,
        program: program.clone(),
    };
    let mut entries = ENTRIES.lock();
    entries.retain(|old| !old.is_for(source, options, target));
    entries.push_front(Arc::new(entry));
    let mut bytes = 0;
    let fitting = entries.iter().take_while(|entry| {
        bytes += entry.bytes();
        bytes <= SOURCE_BYTES
    });
    let kept = fitting.count().clamp(1, PROGRAMS);
    entries.truncate(kept);
}
