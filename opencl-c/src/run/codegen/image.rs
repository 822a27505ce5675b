//! The image functions. Code is made for one format and one sampler, which the plan knows.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Type, Value};

use super::emitter::Emitter;
use super::sampling::{Axis, misuse};
use super::value::{Taint, Val};
use crate::ImageKind;
use crate::ir::{Address, ImageQuery, Number, Rounding, Space, TexelKind, Var};
use crate::run::abi::{Context, ImageShape, Site};
use crate::run::image_format::Encoding;
use crate::run::plan::{Fixed, KnownImage};
use crate::run::taint::splat;
use crate::run::{AccessKind, Addressing, ImageFormat, Sampler, Use};

/// An image in the hands of one call.
#[derive(Clone, Copy)]
struct Call {
    known: KnownImage,
    address: Address,
    /// The type of a channel in memory.
    channel: Type,
    /// Whether a texel may be outside.
    may_stray: bool,
}

/// The number of coordinates that a sampler applies to, and the number with a layer's.
fn dimensions(kind: ImageKind) -> (usize, usize) {
    match kind {
        ImageKind::Image1d | ImageKind::Image1dBuffer => (1, 1),
        ImageKind::Image1dArray => (1, 2),
        ImageKind::Image2d => (2, 2),
        ImageKind::Image2dArray => (2, 3),
        ImageKind::Image3d => (3, 3),
    }
}

impl Emitter<'_> {
    pub(super) fn query_image(&mut self, query: ImageQuery, image: Var) -> Val {
        let answer = match (self.plan.image(image), query) {
            (None, _) => self.word(0),
            (Some(known), ImageQuery::Width) => self.extent(known, 0),
            (Some(known), ImageQuery::Height) => self.extent(known, 1),
            (Some(known), ImageQuery::Depth) => self.extent(known, 2),
            (Some(known), ImageQuery::ArraySize) => {
                self.extent(known, dimensions(known.kind).1 - 1)
            }
            (Some(known), ImageQuery::ChannelDataType) => {
                self.word(known.format.channel_type().into())
            }
            (Some(known), ImageQuery::ChannelOrder) => {
                self.word(known.format.channel_order().into())
            }
        };
        Val::new(self.shorten(answer, I32), Taint::Clean)
    }

    pub(super) fn read_image(
        &mut self,
        dst: &[Var],
        kind: TexelKind,
        image: Var,
        sampler: Option<Var>,
        at: &[Var],
    ) {
        match self.sample(kind, image, sampler, at) {
            Ok((colour, taint)) => {
                dst.iter()
                    .zip(colour)
                    .for_each(|(&var, bits)| self.set(var, Val::new(bits, taint)));
            }
            Err(reason) => {
                self.call(Site::Misuse(reason, self.location), [None; 2]);
                for &var in dst {
                    let zero = self.zero(var);
                    self.set(var, zero);
                }
            }
        }
    }

    pub(super) fn write_image(&mut self, kind: TexelKind, image: Var, at: &[Var], colour: &[Var]) {
        let (call, at) = match self.start_call(kind, image, at) {
            Ok(started) => started,
            Err(reason) => return self.call(Site::Misuse(reason, self.location), [None; 2]),
        };
        let texel: Vec<_> = at.into_iter().map(|coordinate| self.index(coordinate)).collect();
        let channel = |&lane: &usize| {
            let val = self.get(colour[lane]);
            let taint = self.resized_taint(val, call.channel.bytes().into());
            Val::new(self.encode(call.known.format, val.bits, call.channel), taint)
        };
        let channels: Vec<_> = call.known.format.lanes().iter().map(channel).collect();
        self.at_texel(&call, &texel, Some(AccessKind::Write), &[], |this, pointer| {
            this.write(&call.address, pointer, &channels, false);
            Vec::new()
        });
    }

    /// Checks that `image` suits `kind`, and gives the coordinates that it needs.
    fn start_call(
        &mut self,
        kind: TexelKind,
        image: Var,
        at: &[Var],
    ) -> Result<(Call, Vec<Value>), String> {
        let known = self.plan.image(image).ok_or("the image is not one argument of the kernel")?;
        if known.format.texel_kind() != kind {
            let suffix = match known.format.texel_kind() {
                TexelKind::Float => "f",
                TexelKind::Signed => "i",
                TexelKind::Unsigned => "ui",
            };
            let name = &self.plan.regions[known.region].name;
            return Err(format!(
                "the format of `{name}` needs read_image{suffix} or write_image{suffix}"
            ));
        }
        let at = at.get(..dimensions(known.kind).1).ok_or("the image is of another kind")?;
        let at = self.get_all(at);
        let taint = self.mix(at.iter().map(|val| val.taint));
        self.require_defined(taint, Use::Address);
        let align = known.format.texel_bytes() as u64;
        let call = Call {
            known,
            address: Address { pointer: image, space: Some(Space::Global), align },
            channel: Type::int_with_byte_size(known.format.channel_bytes() as u16).unwrap_or(I32),
            may_stray: true,
        };
        Ok((call, at.iter().map(|val| val.bits).collect()))
    }

    fn sample(
        &mut self,
        kind: TexelKind,
        image: Var,
        sampler: Option<Var>,
        at: &[Var],
    ) -> Result<([Value; 4], Taint), String> {
        let sampler = match sampler.map_or(Some(Fixed::Bits(0)), |var| self.plan.facts(var).fixed) {
            Some(Fixed::Bits(bits)) => Sampler::from_bits(bits as u32),
            _ => {
                return Err(
                    "the sampler is neither a constant nor one argument of the kernel".into()
                );
            }
        };
        if let Some(reason) = misuse(sampler, kind, self.type_of(at[0]) == F32) {
            return Err(reason.into());
        }
        let (mut call, at) = self.start_call(kind, image, at)?;
        call.may_stray = matches!(sampler.addressing, Addressing::None | Addressing::Clamp);
        let fault = (sampler.addressing == Addressing::None).then_some(AccessKind::Read);

        // Each corner is a texel and, with a linear filter, its weight.
        let mut corners = vec![(Vec::new(), None)];
        for (d, coordinate) in at.into_iter().enumerate() {
            let size = self.extent(call.known, d);
            let sampled = d < dimensions(call.known.kind).0;
            let axis = if sampled {
                self.axis(sampler, coordinate, size)
            } else {
                self.layer(coordinate, size)
            };
            corners = corners.into_iter().flat_map(|corner| self.split(corner, axis)).collect();
        }
        let mut sum: Option<([Value; 4], Taint)> = None;
        for (texel, weight) in corners {
            let (colour, taint) = self.fetch(&call, &texel, fault);
            let Some(weight) = weight else {
                return Ok((colour, taint));
            };
            let part = colour.map(|lane| self.ins().fmul(lane, weight));
            sum = Some(match sum {
                None => (part, taint),
                Some((rest, others)) => {
                    let lanes = std::array::from_fn(|lane| self.ins().fadd(rest[lane], part[lane]));
                    (lanes, self.mix([taint, others]))
                }
            });
        }
        Ok(sum.expect("there is a corner"))
    }

    /// Extends a corner by one axis, into one corner or two.
    fn split(
        &mut self,
        (texel, weight): (Vec<Value>, Option<Value>),
        axis: Axis,
    ) -> Vec<(Vec<Value>, Option<Value>)> {
        let with = |index| [&texel[..], &[index]].concat();
        let Some((next, share)) = axis.blend else {
            return vec![(with(axis.texel), weight)];
        };
        let one = self.ins().f32const(1.0);
        let shares = [self.ins().fsub(one, share), share];
        let [near, far] = shares.map(|share| weight.map_or(share, |it| self.ins().fmul(it, share)));
        vec![(with(axis.texel), Some(near)), (with(next), Some(far))]
    }

    /// The colour of a texel. Outside the image every channel is zero.
    fn fetch(
        &mut self,
        call: &Call,
        texel: &[Value],
        fault: Option<AccessKind>,
    ) -> ([Value; 4], Taint) {
        let format = call.known.format;
        let channels = vec![call.channel; format.lanes().len()];
        let types = [&[I64], &channels[..]].concat();
        let values = self.at_texel(call, texel, fault, &types, |this, pointer| {
            let vals = this.read(&call.address, pointer, &channels);
            let taint = this.mix(vals.iter().map(|val| val.taint));
            [this.taint_word(taint)].into_iter().chain(vals.iter().map(|val| val.bits)).collect()
        });

        let floats = format.texel_kind() == TexelKind::Float;
        let (ty, one) = if floats { (F32, 1.0_f32.to_bits()) } else { (I32, 1) };
        let mut colour = [0, 0, 0, one].map(|bits| self.constant(ty, bits.into()));
        for (&lane, &channel) in format.lanes().iter().zip(&values[1..]) {
            colour[lane] = self.decode(format, channel);
        }
        let first = colour[0];
        colour[..format.spread()].fill(first);
        let unwritten = self.word(splat(self.plan.regions[call.known.region].taint, 4));
        (colour, Taint::Bytes(self.ins().select(values[0], unwritten, values[0])))
    }

    /// Generates `inside` with a pointer to `texel`, and gives its values, of these `types`. For
    /// a texel outside they are zero, and a `fault` is reported.
    fn at_texel(
        &mut self,
        call: &Call,
        texel: &[Value],
        fault: Option<AccessKind>,
        types: &[Type],
        inside: impl FnOnce(&mut Self, Val) -> Vec<Value>,
    ) -> Vec<Value> {
        let outside = call.may_stray.then(|| self.cold_block());
        let mut pointer = self.start_of(call.known.region);
        for (d, &index) in texel.iter().enumerate() {
            if let Some(outside) = outside {
                let size = self.extent(call.known, d);
                let beyond = self.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, index, size);
                self.leave_if(beyond, outside);
            }
            let step = if d == 0 {
                self.times(index, call.address.align)
            } else {
                let pitch = call.known.shape + offset_of!(ImageShape, pitch_bytes) + 8 * (d - 1);
                let pitch = self.argument(I64, pitch);
                self.ins().imul(index, pitch)
            };
            pointer.bits = self.add(pointer.bits, step);
        }
        let values = inside(self, pointer);
        self.rejoin(outside, Some(values), types, |this| {
            if let Some(kind) = fault {
                for d in 0..3 {
                    let index = texel.get(d).copied().unwrap_or_else(|| this.word(0));
                    this.set_field(offset_of!(Context, data) + 8 * d, index);
                }
                this.call(Site::OutsideImage(kind, call.known.region, this.location), [None; 2]);
            }
            types.iter().map(|&ty| this.constant(ty, 0)).collect()
        })
    }

    fn extent(&mut self, image: KnownImage, dimension: usize) -> Value {
        self.argument(I64, image.shape + offset_of!(ImageShape, size) + 8 * dimension)
    }

    fn decode(&mut self, format: ImageFormat, channel: Value) -> Value {
        let encoding = format.encoding();
        if encoding == Encoding::Float && format.channel_bytes() == 2 {
            return self.half_to_single(channel);
        }
        let int = self.resize(channel, I32, matches!(encoding, Encoding::Snorm | Encoding::Signed));
        match encoding {
            Encoding::Signed | Encoding::Unsigned => int,
            Encoding::Float => self.cast(int, F32),
            Encoding::Snorm | Encoding::Unorm => {
                let least = self.constant(I32, -i64::from(format.full_scale()) as u64);
                let int = self.ins().smax(int, least);
                let float = self.ins().fcvt_from_sint(F32, int);
                let scale = self.ins().f32const(format.full_scale() as f32);
                self.ins().fdiv(float, scale)
            }
        }
    }

    fn encode(&mut self, format: ImageFormat, lane: Value, channel: Type) -> Value {
        let encoding = format.encoding();
        let signed = matches!(encoding, Encoding::Snorm | Encoding::Signed);
        let number = if signed { Number::Signed } else { Number::Unsigned };
        match encoding {
            Encoding::Signed | Encoding::Unsigned => self.saturate(lane, number, channel, number),
            Encoding::Float if channel == I32 => lane,
            Encoding::Float => self.make_float(lane, Number::Float, channel, Rounding::NearestEven),
            Encoding::Snorm | Encoding::Unorm => {
                let scale = self.ins().f32const(format.full_scale() as f32);
                let scaled = self.ins().fmul(lane, scale);
                self.float_to_integer(scaled, channel, number, Rounding::NearestEven)
            }
        }
    }
}
