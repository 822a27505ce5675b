//! Evaluates constant expressions.

use std::ops::Range;

use crate::arena::Id;
use crate::builtin::Native;
use crate::diagnostic::{Result, bail};
use crate::operator::Binary;
use crate::tree::{Data, Expr, Global, Initializer, Node, Unit};
use crate::types::{Scalar, Type};

/// A byte offset from a variable, or from null.
type Address = (Option<Id<Global>>, i64);

/// One scalar operation, or `None` for an integer division by zero.
pub(crate) fn binary(operator: Binary, scalar: Scalar, a: u64, b: u64) -> Option<u64> {
    if !scalar.is_float() {
        let value = operator.on_integers(scalar.integer(a), scalar.integer(b), scalar)?;
        return Some(scalar.bits_of_integer(value));
    }
    // A double has over twice the digits of a float, so rounding twice does no harm.
    let (a, b) = (scalar.float(a), scalar.float(b));
    let value = match operator {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        _ => return operator.compare(a, b).map(u64::from),
    };
    // The sign of a fresh NaN would depend on the host's processor.
    Some(scalar.bits_of_float(if value.is_nan() { f64::NAN } else { value }))
}

pub(crate) fn negate(scalar: Scalar, bits: u64) -> u64 {
    match scalar.is_float() {
        true => bits ^ 1 << (scalar.bits() - 1),
        false => scalar.bits_of_integer(-scalar.integer(bits)),
    }
}

pub(crate) fn complement(scalar: Scalar, bits: u64) -> u64 {
    scalar.bits_of_integer(!scalar.integer(bits))
}

fn lanes_of(bytes: &[u8], ty: Type, lane_bytes: u64) -> Vec<u64> {
    let byte = |at: u64| u64::from(bytes.get(at as usize).copied().unwrap_or(0));
    let lane = |lane: u64| (0..lane_bytes).map(|at| byte(lane * lane_bytes + at) << (8 * at)).sum();
    (0..ty.lanes().into()).map(lane).collect()
}

impl Data {
    /// Undoes whatever earlier initialisers put in `range`.
    fn clear(&mut self, range: Range<u64>) {
        let end = self.bytes.len().min(range.end as usize);
        if let Some(bytes) = self.bytes.get_mut(range.start as usize..end) {
            bytes.fill(0);
        }
        self.pointers.extract_if(range, |_, _| true).for_each(drop);
    }
}

impl Unit {
    /// The bits of each lane of a constant number or sampler.
    pub(crate) fn evaluate(&self, expr: &Expr) -> Option<Vec<u64>> {
        let Some(node) = self.node(expr) else {
            return expr.bits().map(|bits| vec![bits]);
        };
        let scalar = expr.ty.element().unwrap_or(Scalar::UInt);
        let map = |operand, apply: &dyn Fn(u64) -> u64| {
            Some(self.evaluate(operand)?.into_iter().map(apply).collect())
        };
        match node {
            Node::Negate(operand) => map(operand, &|bits| negate(scalar, bits)),
            Node::Complement(operand) => map(operand, &|bits| complement(scalar, bits)),
            Node::Convert(pointer) if pointer.ty.is_pointer() => match self.pointer(pointer)? {
                (None, offset) => Some(vec![scalar.bits_of_integer(offset.into())]),
                _ => None,
            },
            Node::Convert(operand) => {
                let from = operand.ty.element()?;
                let lanes: Vec<_> = map(operand, &|bits| from.convert(bits, scalar))?;
                Some(lanes.repeat(usize::from(expr.ty.lanes() / operand.ty.lanes())))
            }
            Node::Binary(operator, a, b) => {
                let from = a.ty.element()?;
                let is_mask = operator.is_comparison() && expr.ty.is_vector();
                let lane = |(a, b)| {
                    binary(*operator, from, a, b)
                        .map(|bits| if is_mask { negate(scalar, bits) } else { bits })
                };
                self.evaluate(a)?.into_iter().zip(self.evaluate(b)?).map(lane).collect()
            }
            Node::Conditional(parts) => {
                let [condition, yes, no] = &**parts;
                let (from, tests) = (condition.ty.element()?, self.evaluate(condition)?);
                if let [test] = tests[..] {
                    return self.evaluate(if from.convert(test, Scalar::Bool) == 1 {
                        yes
                    } else {
                        no
                    });
                }
                let choices = self.evaluate(yes)?.into_iter().zip(self.evaluate(no)?);
                let choose = |(test, (yes, no))| {
                    if from.signed().integer(test) < 0 { yes } else { no }
                };
                Some(tests.into_iter().zip(choices).map(choose).collect())
            }
            Node::Vector(parts) => Some(
                parts.iter().map(|part| self.evaluate(part)).collect::<Option<Vec<_>>>()?.concat(),
            ),
            Node::Swizzle(vector, picks) => {
                let lanes = self.evaluate(vector)?;
                picks.iter().map(|&pick| lanes.get(usize::from(pick)).copied()).collect()
            }
            Node::Native(Native::Reinterpret, arguments) => {
                Some(lanes_of(&self.bytes(&arguments[0])?, expr.ty, scalar.bytes()))
            }
            Node::Read(place) => self.evaluate(place),
            _ if expr.ty.is_pointer() => None,
            _ => {
                let (data, offset) = self.stored(expr)?;
                Some(lanes_of(data.bytes.get(offset..).unwrap_or(&[]), expr.ty, scalar.bytes()))
            }
        }
    }

    fn bytes(&self, expr: &Expr) -> Option<Vec<u8>> {
        let width =
            self.types.size(expr.ty)? as usize / usize::from(expr.ty.lanes().next_power_of_two());
        Some(
            self.evaluate(expr)?
                .into_iter()
                .flat_map(|lane| lane.to_le_bytes().into_iter().take(width))
                .collect(),
        )
    }

    /// Where the contents of a place that never changes are.
    fn stored(&self, place: &Expr) -> Option<(&Data, usize)> {
        let (global, offset) = self.place(place)?;
        let global = &self.globals[global?];
        let offset = usize::try_from(offset).ok()?;
        let is_inside =
            offset as u64 + self.types.size(place.ty)? <= self.types.size(global.of.ty)?;
        let data = global.data.as_ref().filter(|data| !data.is_tentative)?;
        (is_inside && global.of.qualifiers.is_read_only()).then_some((data, offset))
    }

    fn place(&self, place: &Expr) -> Option<Address> {
        match self.node(place)? {
            Node::Global(global) => Some((Some(*global), 0)),
            Node::Dereference(pointer) => self.pointer(pointer),
            Node::Field(record, offset) => {
                let (base, before) = self.place(record)?;
                Some((base, before.wrapping_add(*offset as i64)))
            }
            _ => None,
        }
    }

    pub(crate) fn pointer(&self, pointer: &Expr) -> Option<Address> {
        match self.node(pointer) {
            None => Some((None, 0)),
            Some(Node::Address(place, _)) => self.place(place),
            Some(Node::Convert(from)) if from.ty.is_pointer() => self.pointer(from),
            Some(Node::Convert(integer)) => Some((None, self.evaluate(integer)?[0] as i64)),
            Some(Node::Offset(base, index, stride)) => {
                let (base, before) = self.pointer(base)?;
                let distance = (self.evaluate(index)?[0] as i64).wrapping_mul(*stride);
                Some((base, before.wrapping_add(distance)))
            }
            Some(Node::Read(place)) => {
                let (data, offset) = self.stored(place)?;
                let &(target, by) = data.pointers.get(&(offset as u64))?;
                Some((Some(target), by))
            }
            _ => None,
        }
    }

    /// The initial value of a variable that lasts as long as the program.
    pub(crate) fn data(&self, initializer: &Initializer) -> Result<Data> {
        let mut data = Data::default();
        for (at, value) in initializer {
            data.clear(*at..at + self.types.size(value.ty).unwrap_or(0));
            let Some(bytes) = self.part(*at, value, &mut data) else {
                bail!(value.span, "this initialiser must be a constant");
            };
            let range = *at as usize..*at as usize + bytes.len();
            if data.bytes.len() < range.end {
                data.bytes.resize(range.end, 0);
            }
            data.bytes[range].copy_from_slice(&bytes);
        }
        Ok(data)
    }

    /// The bytes of one value, whose pointers are added to `data`.
    fn part(&self, at: u64, value: &Expr, data: &mut Data) -> Option<Vec<u8>> {
        match (value.ty, self.node(value)) {
            (Type::Pointer(_), _) => match self.pointer(value)? {
                (Some(target), offset) => {
                    data.pointers.insert(at, (target, offset));
                    Some(Vec::new())
                }
                (None, address) => Some(address.to_le_bytes().to_vec()),
            },
            (Type::Record(_), Some(Node::Read(place))) => {
                let (stored, offset) = self.stored(place)?;
                let range = offset as u64..offset as u64 + self.types.size(value.ty)?;
                for (from, &pointer) in stored.pointers.range(range.clone()) {
                    data.pointers.insert(at + from - range.start, pointer);
                }
                Some(stored.bytes.iter().take(range.end as usize).skip(offset).copied().collect())
            }
            (Type::Record(_) | Type::Array(..), node) => node.is_none().then(Vec::new),
            _ => self.bytes(value),
        }
    }
}
