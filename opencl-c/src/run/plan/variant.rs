//! What a launch's arguments decide about its code.

use std::ptr;

use smallvec::SmallVec;

use crate::ImageKind;
use crate::run::{Argument, ImageFormat, Sampler};

/// Launches of one kernel that agree in this share a plan.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::run) struct Variant {
    /// Whether several arguments view one memory.
    pub aliased: bool,
    /// The position, shape and format of each image.
    pub images: Vec<(usize, ImageKind, ImageFormat)>,
    /// The position and value of each sampler.
    pub samplers: Vec<(usize, Sampler)>,
}

impl Variant {
    pub(in crate::run) fn of(arguments: &[Argument<'_>]) -> Self {
        let mut variant = Self { aliased: false, images: Vec::new(), samplers: Vec::new() };
        let mut memories = SmallVec::<[_; 8]>::new();
        for (index, argument) in arguments.iter().enumerate() {
            match argument {
                Argument::Image(image) => variant.images.push((index, image.kind, image.format)),
                Argument::Sampler(sampler) => variant.samplers.push((index, *sampler)),
                _ => {}
            }
            if let Some(view) = argument.view() {
                variant.aliased |= memories.contains(&ptr::from_ref(view.memory));
                memories.push(ptr::from_ref(view.memory));
            }
        }
        variant
    }
}
