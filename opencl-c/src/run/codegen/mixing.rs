//! The taint of a computed value, which is made only once for each set of sources.
//!
//! In a long calculation, such as the rounds of a hash, almost every value depends on the same few
//! loads. They then all share one taint, and the checks cost nothing per operation.

use std::collections::HashMap;

use cranelift_codegen::ir::{InstBuilder, Value};

use super::emitter::Emitter;
use super::value::Taint;

/// The taint words of the block in hand. A set of sources has a bit for each.
#[derive(Default)]
pub(super) struct Mixtures {
    sources_of: HashMap<Value, u128>,
    word_for: HashMap<u128, Value>,
    sources: u32,
}

impl Mixtures {
    /// The sources of `word`, which is a new source itself if it is not known.
    fn sources_of(&mut self, word: Value) -> u128 {
        *self.sources_of.entry(word).or_insert_with(|| {
            self.sources += 1;
            let own = 1 << (self.sources - 1);
            self.word_for.insert(own, word);
            own
        })
    }
}

impl Emitter<'_> {
    /// The taint of a value that is computed from `inputs`. It keeps the cause of one of them.
    pub(super) fn mix(&mut self, inputs: impl IntoIterator<Item = Taint>) -> Taint {
        let words = inputs.into_iter().filter_map(Taint::word);
        words.reduce(|a, b| self.mix_two(a, b)).map_or(Taint::Clean, Taint::Whole)
    }

    fn mix_two(&mut self, a: Value, b: Value) -> Value {
        if self.mixtures.sources + 2 > u128::BITS {
            self.mixtures = Mixtures::default();
        }
        let sources = self.mixtures.sources_of(a) | self.mixtures.sources_of(b);
        let word =
            *self.mixtures.word_for.entry(sources).or_insert_with(|| self.builder.ins().umax(a, b));
        self.mixtures.sources_of.insert(word, sources);
        word
    }
}
