//! The image functions.

use super::Machine;
use super::access::Target;
use super::report::Fold;
use crate::ImageKind;
use crate::ir::{ImageQuery, Location, TexelKind, Type, Var};
use crate::run::abi::{Operand, UNBOUNDED};
use crate::run::plan::{RegionId, Source};
use crate::run::sampling::Axis;
use crate::run::taint::{self, splat};
use crate::run::{AccessKind, Addressing, Argument, Filter, Image, Problem, Sampler, Use};

/// An image in the hands of one call.
struct Call<'a> {
    region: RegionId,
    image: &'a Image<'a>,
    location: Location,
}

/// The number of coordinates that a sampler applies to, and whether a layer follows them.
fn shape(kind: ImageKind) -> (usize, bool) {
    match kind {
        ImageKind::Image1d | ImageKind::Image1dBuffer => (1, false),
        ImageKind::Image1dArray => (1, true),
        ImageKind::Image2d => (2, false),
        ImageKind::Image2dArray => (2, true),
        ImageKind::Image3d => (3, false),
    }
}

impl Call<'_> {
    /// The bytes of a texel, if it is inside the image.
    fn target(&self, texel: [i64; 3]) -> Option<Target> {
        let Image {
            size,
            pitch_bytes,
            format,
            ..
        } = self.image;
        let [x, y, z] = [texel[0] as usize, texel[1] as usize, texel[2] as usize];
        (x < size[0] && y < size[1] && z < size[2]).then(|| {
            let bits = (x * format.texel_bytes() + y * pitch_bytes[0] + z * pitch_bytes[1]) as u64;
            let pointer = Operand {
                bits,
                taints: 0,
                region: self.region.index() as u64,
                bounds: UNBOUNDED,
            };
            Target::new(pointer, format.texel_bytes() as u64, 1, self.location)
        })
    }
}

impl<'a> Machine<'a> {
    pub(super) fn image(&self, id: RegionId) -> Option<&'a Image<'a>> {
        let Source::Argument(index) = self.job.plan.regions[id].source else {
            return None;
        };
        match &self.job.arguments[index] {
            Argument::Image(image) => Some(image),
            _ => None,
        }
    }

    /// The image in the first operand, if it suits `kind` and the operands from `first` on hold
    /// its coordinates, all defined.
    fn start_call(
        &mut self,
        kind: TexelKind,
        first: usize,
        location: Location,
    ) -> Option<Call<'a>> {
        let region = RegionId::new(self.operand(0).region as usize);
        let Some(image) = self.image(region) else {
            self.report_call(location, "the image is not one of the kernel's arguments");
            return None;
        };
        if image.format.texel_kind() != kind {
            let suffix = match image.format.texel_kind() {
                TexelKind::Float => "f",
                TexelKind::Signed => "i",
                TexelKind::Unsigned => "ui",
            };
            let name = &self.job.plan.regions[region].name;
            let reason = format_args!(
                "the format of `{name}` needs read_image{suffix} or write_image{suffix}"
            );
            self.report_call(location, reason);
            return None;
        }
        let (axes, layered) = shape(image.kind);
        let taints =
            (1..first + axes + usize::from(layered)).map(|index| self.operand(index).taints);
        let taints = taints.max().unwrap_or(0);
        self.report_undefined(taints, &Use::Address, location);
        (taints == 0).then_some(Call {
            region,
            image,
            location,
        })
    }

    pub(super) fn query_image(&mut self, query: ImageQuery) {
        let image = self.image(RegionId::new(self.operand(0).region as usize));
        let answer = image.map_or(0, |image| match query {
            ImageQuery::Width => image.size[0],
            ImageQuery::Height => image.size[1],
            ImageQuery::Depth => image.size[2],
            ImageQuery::ArraySize => image.size[shape(image.kind).0.min(2)],
            ImageQuery::ChannelDataType => image.format.channel_type() as usize,
            ImageQuery::ChannelOrder => image.format.channel_order() as usize,
        });
        self.set_result(0, answer as u64, 0);
    }

    pub(super) fn write_image(&mut self, kind: TexelKind, coordinates: usize, location: Location) {
        let Some(call) = self.start_call(kind, 1, location) else {
            return;
        };
        let (axes, layered) = shape(call.image.kind);
        let mut texel = [0; 3];
        for (axis, index) in texel
            .iter_mut()
            .enumerate()
            .take(axes + usize::from(layered))
        {
            *index = (self.operand(1 + axis).bits as i32).into();
        }
        let Some(target) = call.target(texel) else {
            return self.report_outside(&call, AccessKind::Write, texel);
        };
        let (format, mut colour, mut taints) = (call.image.format, [0; 4], 0);
        for (lane, bits) in colour.iter_mut().enumerate() {
            let operand = self.operand(1 + coordinates + lane);
            *bits = operand.bits as u32;
            if operand.taints != 0 && format.stores(lane) {
                taints = taint::telling(&operand.taints.to_le_bytes()).max(taints);
            }
        }
        let size = format.texel_bytes();
        self.write(
            &target,
            &format.pack(colour)[..size],
            (taints != 0).then_some(&[taints; 16][..size]),
            false,
        );
    }

    pub(super) fn read_image(
        &mut self,
        kind: TexelKind,
        sampled: bool,
        coordinates: &[Var],
        location: Location,
    ) {
        let first = 1 + usize::from(sampled);
        let floats = self.job.plan.function.vars[coordinates[0]] == Type::F32;
        let sampler = Sampler::from_bits(if sampled {
            self.operand(1).bits as u32
        } else {
            0
        });
        let mut result = None;
        if let Some(call) = self.start_call(kind, first, location) {
            match misuse(sampler, kind, floats) {
                Some(reason) => self.report_call(location, reason),
                None => result = self.sample(&call, sampler, first, floats),
            }
        }
        let (colour, taint) = result.unwrap_or_default();
        for (lane, bits) in colour.into_iter().enumerate() {
            self.set_result(lane, bits.into(), splat(taint, 4));
        }
    }

    /// The colour at the coordinates in the operands from `first` on, and its taint.
    fn sample(
        &mut self,
        call: &Call<'_>,
        sampler: Sampler,
        first: usize,
        floats: bool,
    ) -> Option<([u32; 4], u8)> {
        let (dimensions, layered) = shape(call.image.kind);
        let mut axes = [Axis::at(0); 3];
        for (d, axis) in axes
            .iter_mut()
            .enumerate()
            .take(dimensions + usize::from(layered))
        {
            let (bits, size) = (
                self.operand(first + d).bits as u32,
                call.image.size[d] as i64,
            );
            let coordinate = if floats {
                f32::from_bits(bits).into()
            } else {
                f64::from(bits as i32)
            };
            *axis = if d < dimensions {
                Axis::new(sampler, coordinate, size)
            } else {
                Axis::layer(coordinate, size)
            };
        }
        let nearest = [axes[0].texels[0], axes[1].texels[0], axes[2].texels[0]];
        if sampler.addressing == Addressing::None && call.target(nearest).is_none() {
            self.report_outside(call, AccessKind::Read, nearest);
            return None;
        }
        if sampler.filter == Filter::Nearest {
            return Some(self.fetch(call, nearest));
        }

        let (mut sum, mut worst) = ([0.0_f32; 4], 0);
        for corner in 0..1 << dimensions {
            let sides = [corner & 1, corner >> 1 & 1, corner >> 2];
            let weight: f32 = (0..3).map(|d| axes[d].weights[sides[d]]).product();
            // A texel that does not count is not read, so it may be undefined or another's.
            if weight != 0.0 {
                let (colour, taint) =
                    self.fetch(call, std::array::from_fn(|d| axes[d].texels[sides[d]]));
                sum = std::array::from_fn(|lane| sum[lane] + weight * f32::from_bits(colour[lane]));
                worst = taint::computed(taint).max(worst);
            }
        }
        Some((sum.map(f32::to_bits), worst))
    }

    /// The colour of a texel and its taint. Outside the image lies the border, which is all zeros.
    fn fetch(&mut self, call: &Call<'_>, texel: [i64; 3]) -> ([u32; 4], u8) {
        let (mut data, mut taints) = ([0; 16], [0; 16]);
        if let Some(target) = call.target(texel) {
            let size = target.size as usize;
            self.read(&target, &mut data[..size], &mut taints[..size]);
        }
        let taint = if taints == [0; 16] {
            0
        } else {
            taint::telling(&taints)
        };
        (call.image.format.unpack(u128::from_le_bytes(data)), taint)
    }

    fn report_outside(&mut self, call: &Call<'_>, kind: AccessKind, texel: [i64; 3]) {
        self.report(
            call.location,
            (Fold::OutOfBounds, call.region.index()),
            |this| Problem::OutsideImage {
                kind,
                image: this.allocation(call.region),
                texel,
                size: call.image.size,
            },
        );
    }
}

/// Why OpenCL C gives no value to such a read, if it gives none.
fn misuse(sampler: Sampler, kind: TexelKind, floats: bool) -> Option<&'static str> {
    let wraps = matches!(
        sampler.addressing,
        Addressing::Repeat | Addressing::MirroredRepeat
    );
    let linear = sampler.filter == Filter::Linear;
    match () {
        () if wraps && !sampler.normalized => {
            Some("a sampler that repeats needs normalised coordinates")
        }
        () if sampler.normalized && !floats => Some("integer coordinates cannot be normalised"),
        () if linear && !floats => Some("integer coordinates need CLK_FILTER_NEAREST"),
        () if linear && kind != TexelKind::Float => {
            Some("an image of integers needs CLK_FILTER_NEAREST")
        }
        () => None,
    }
}
