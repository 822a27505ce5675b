//! The built-in functions that become operations directly.

use super::arithmetic::{element, number, working};
use super::place::memory_space;
use super::{Lanes, Lowering, Place, lane_type, scalar_type};
use crate::builtin::Native;
use crate::ir::{self, Address, BinaryOp, Collective, Math, Op, Rounding, TexelKind, Var};
use crate::operator::Binary;
use crate::tree::Expr;
use crate::types::{Scalar, Space, Type};

impl Lowering<'_, '_> {
    pub(super) fn native(&mut self, native: Native, arguments: &[Expr], result: Type) -> Lanes {
        let first = element(arguments.first().map_or(result, |first| first.ty));
        match native {
            Native::Math(function) => self.math(function, arguments, result),
            Native::Unary(op) => self.unary(op, &arguments[0]),
            Native::Binary(signed, unsigned) => {
                let op = if first.is_signed() { signed } else { unsigned };
                self.each_lane(arguments, result, |this, lane| this.binary(op, lane[0], lane[1]))
            }
            Native::Sum => {
                let lanes = self.value(&arguments[0]).into_iter();
                Vec::from_iter(
                    lanes.reduce(|sum, lane| self.operate(Binary::Add, first, sum, lane, result)),
                )
            }
            Native::Shuffle => self.shuffle(arguments),
            Native::Reinterpret => self.as_type(&arguments[0], result),
            Native::Convert { rounding, saturate } => {
                self.each_lane(arguments, result, |this, lane| {
                    this.convert_with(lane[0], first, element(result), rounding, saturate)
                })
            }
            Native::Load { is_aligned } => self.vector_load(arguments, is_aligned, result),
            Native::Store { is_aligned, rounding } => {
                self.vector_store(arguments, is_aligned, rounding)
            }
            Native::ToSpace(space) => self.narrow_to(space, &arguments[0]),
            Native::Atomic(..) | Native::AtomicInit | Native::AtomicFlag(_) | Native::Fence(_) => {
                self.atomic(native, arguments, result)
            }
            Native::Collective(function) => self.collective(function, arguments),
            Native::AsyncCopy => self.async_copy(arguments),
            Native::ReadImage(kind) => self.read_image(kind, arguments, result),
            _ => self.direct(native, arguments, result),
        }
    }

    fn values(&mut self, arguments: &[Expr]) -> Vec<Lanes> {
        arguments.iter().map(|argument| self.value(argument)).collect()
    }

    fn convert_all(&mut self, lanes: &[Var], from: Scalar, to: Scalar) -> Lanes {
        lanes.iter().map(|&lane| self.convert(lane, from, to)).collect()
    }

    /// The built-ins that are one operation on their arguments.
    fn direct(&mut self, native: Native, arguments: &[Expr], result: Type) -> Lanes {
        let values = self.values(arguments);
        let first =
            values.first().map(|lanes| lanes[0]).unwrap_or_else(|| self.constant(ir::Type::I32, 0));
        let (answer, scalar) = match native {
            Native::WorkItem(query) => (
                self.define(ir::Type::I64, |dst| Op::WorkItem { dst, query, dimension: first }),
                Scalar::ULong,
            ),
            Native::QueryImage(query) => (
                self.define(ir::Type::I32, |dst| Op::QueryImage { dst, query, image: first }),
                Scalar::Int,
            ),
            Native::Printf => (
                self.define(ir::Type::I32, |dst| Op::Printf {
                    dst,
                    format: first,
                    args: values[1..].to_vec(),
                }),
                Scalar::Int,
            ),
            _ => {
                let op = match native {
                    Native::Barrier => Op::Barrier { flags: first },
                    Native::WriteImage(kind) => {
                        let scalar = element(arguments[2].ty);
                        let texel = self.convert_all(&values[2], scalar, working(scalar));
                        Op::WriteImage { kind, image: first, coordinates: values[1].clone(), texel }
                    }
                    _ => Op::WaitForCopies,
                };
                self.emit(op);
                return Vec::new();
            }
        };
        vec![self.convert(answer, scalar, element(result))]
    }

    /// A function of `half` values is worked out in `double`, so that even `fma` rounds once.
    fn math(&mut self, function: Math, arguments: &[Expr], result: Type) -> Lanes {
        let wide = |ty| {
            if element(ty) == Scalar::Half { Scalar::Double } else { element(ty) }
        };
        self.each_lane(arguments, result, |this, lane| {
            let widen = |(var, argument): (Var, &Expr)| {
                this.convert(var, element(argument.ty), wide(argument.ty))
            };
            let args = lane.into_iter().zip(arguments).map(widen).collect();
            let value =
                this.define(scalar_type(wide(result)), |dst| Op::Math { dst, function, args });
            this.convert(value, wide(result), element(result))
        })
    }

    fn shuffle(&mut self, arguments: &[Expr]) -> Lanes {
        let (mask, sources) = arguments.split_last().expect("a shuffle has a mask");
        let lanes = self.values(sources).concat();
        if let Some(picks) = self.unit.evaluate(mask) {
            return picks.into_iter().map(|pick| lanes[pick as usize % lanes.len()]).collect();
        }
        self.each_lane(&[*mask], mask.ty, |this, pick| {
            // Each bit of the index halves the choice.
            let mut choice = lanes.clone();
            for bit in 0..lanes.len().ilog2() {
                let bit = this.constant(lane_type(mask.ty), 1 << bit);
                let is_odd = this.binary(BinaryOp::And, pick[0], bit);
                choice =
                    choice.chunks(2).map(|pair| this.select(is_odd, pair[1], pair[0])).collect();
            }
            choice[0]
        })
    }

    fn as_type(&mut self, operand: &Expr, result: Type) -> Lanes {
        let mut src = self.value(operand);
        if operand.ty.lanes() == result.lanes() {
            return src.into_iter().map(|lane| self.reinterpret(lane, lane_type(result))).collect();
        }
        if src.len() == 3 {
            src.push(self.padding(lane_type(operand.ty)));
        }
        let mut dst = self.vars(Type::Number(element(result), result.lanes().next_power_of_two()));
        self.emit(Op::Reinterpret { dst: dst.clone(), src });
        dst.truncate(result.lanes().into());
        dst
    }

    /// The address of a `vload` or `vstore` of so many lanes, and the type of each in memory.
    fn vector_address(
        &mut self,
        index: &Expr,
        pointer: &Expr,
        lanes: u8,
        is_aligned: bool,
    ) -> (Address, Scalar) {
        let stored = element(self.unit.types.pointee(pointer.ty).expect("it takes a pointer").ty);
        let stride =
            stored.bytes() * u64::from(if is_aligned { lanes.next_power_of_two() } else { lanes });
        let (index, base) = (self.scalar(index), self.pointed_at(pointer));
        let pointer = self.define(ir::Type::Ptr, |dst| Op::Offset {
            dst,
            base: base.pointer,
            index,
            stride: stride as i64,
        });
        (
            Address {
                pointer,
                space: base.space,
                align: if is_aligned { stride } else { stored.bytes() },
            },
            stored,
        )
    }

    fn vector_load(&mut self, arguments: &[Expr], is_aligned: bool, result: Type) -> Lanes {
        let (from, stored) =
            self.vector_address(&arguments[0], &arguments[1], result.lanes(), is_aligned);
        let lanes = self.load(&Place::Memory(from), Type::Number(stored, result.lanes()));
        self.convert_all(&lanes, stored, element(result))
    }

    fn vector_store(&mut self, arguments: &[Expr], is_aligned: bool, rounding: Rounding) -> Lanes {
        let (ty, lanes) = (arguments[0].ty, self.value(&arguments[0]));
        let (to, stored) =
            self.vector_address(&arguments[1], &arguments[2], ty.lanes(), is_aligned);
        let narrow = |lane| self.convert_with(lane, element(ty), stored, Some(rounding), false);
        let src = lanes.into_iter().map(narrow).collect();
        self.emit(Op::Store { to, src });
        Vec::new()
    }

    fn narrow_to(&mut self, space: Space, pointer: &Expr) -> Lanes {
        let (pointer, space) =
            (self.scalar(pointer), memory_space(space).expect("it is a named space"));
        let is_inside = self.define(ir::Type::I8, |dst| Op::InSpace { dst, pointer, space });
        let null = self.constant(ir::Type::Ptr, 0);
        vec![self.select(is_inside, pointer, null)]
    }

    fn collective(&mut self, function: Collective, arguments: &[Expr]) -> Lanes {
        let scalar = element(arguments[0].ty);
        let mut args = self.values(arguments).concat();
        args[0] = self.convert(args[0], scalar, working(scalar));
        let value = self.define(scalar_type(working(scalar)), |dst| Op::Collective {
            dst,
            function,
            number: number(scalar),
            args,
        });
        vec![self.convert(value, working(scalar), scalar)]
    }

    /// The stride, if there is one, applies to the side in global memory.
    fn async_copy(&mut self, arguments: &[Expr]) -> Lanes {
        let target = self.unit.types.pointee(arguments[0].ty).expect("it takes a pointer");
        let values = self.values(arguments).concat();
        let one = self.constant(ir::Type::I64, 1);
        let stride = if values.len() == 5 { values[3] } else { one };
        let (to_stride, from_stride) =
            if target.qualifiers.space() == Space::Global { (stride, one) } else { (one, stride) };
        let element_bytes = self.size(target.ty);
        self.emit(Op::AsyncCopy {
            to: values[0],
            from: values[1],
            count: values[2],
            to_stride,
            from_stride,
            element_bytes,
        });
        vec![one]
    }

    fn read_image(&mut self, kind: TexelKind, arguments: &[Expr], result: Type) -> Lanes {
        let mut values = self.values(arguments);
        let coordinates = values.pop().unwrap_or_default();
        let scalar = element(result);
        let dst = self.vars(Type::Number(working(scalar), 4));
        let sampler = values.get(1).map(|sampler| sampler[0]);
        self.emit(Op::ReadImage {
            dst: dst.clone(),
            kind,
            image: values[0][0],
            sampler,
            coordinates,
        });
        self.convert_all(&dst, working(scalar), scalar)
    }
}
