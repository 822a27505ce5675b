//! `printf`: its arguments and its output.

mod conversion;

use conversion::{Conversion, Wants};

use super::Machine;
use super::access::Target;
use super::meeting::float_value;
use crate::ir::{Location, Type, Var};
use crate::run::abi::Operand;
use crate::run::plan::RegionId;
use crate::run::{Use, steps};

/// The arguments that a format has yet to use.
struct Arguments<'a> {
    lanes: std::slice::Iter<'a, Vec<Var>>,
    next_operand: usize,
    location: Location,
}

impl Machine<'_> {
    pub(super) fn printf(&mut self, args: &[Vec<Var>], location: Location) {
        self.charge(steps::PRINT);
        let format = self.string(self.operand(0), usize::MAX, location);
        let mut arguments = Arguments { lanes: args.iter(), next_operand: 1, location };
        let room = self.job.settings.printf_bytes.saturating_sub(self.printed.len());
        let result = match self.format(&format, &mut arguments) {
            Ok(text) if text.len() <= room => {
                self.printed.extend(text);
                0
            }
            Ok(_) => -1,
            Err(reason) => {
                self.report_call(location, format_args!("printf: {reason}"));
                -1
            }
        };
        self.set_result(0, result as u64, 0);
    }

    fn format(
        &mut self,
        mut format: &[u8],
        arguments: &mut Arguments<'_>,
    ) -> Result<Vec<u8>, &'static str> {
        let mut text = Vec::new();
        while let Some(&byte) = format.split_off_first() {
            if byte != b'%' {
                text.push(byte);
                continue;
            }
            let star = || Ok(self.next_argument(arguments)?[0].1.bits as i32);
            let conversion = Conversion::parse(&mut format, star)?;
            if conversion.wants() == Wants::Nothing {
                text.push(b'%');
                continue;
            }
            let lanes = self.next_argument(arguments)?;
            if lanes.len() != conversion.lanes {
                return Err("an argument does not have the vector size of its conversion");
            }
            for (lane, (ty, operand)) in lanes.into_iter().enumerate() {
                text.extend((lane > 0).then_some(b','));
                text.extend(self.convert(&conversion, ty, operand, arguments.location)?);
            }
        }
        self.charge(text.len() as u64);
        Ok(text)
    }

    fn next_argument(
        &mut self,
        arguments: &mut Arguments<'_>,
    ) -> Result<Vec<(Type, Operand)>, &'static str> {
        let lanes = arguments.lanes.next().ok_or("the format needs more arguments")?;
        let lane = |&var: &Var| {
            let operand = self.operand(arguments.next_operand);
            arguments.next_operand += 1;
            self.report_undefined(operand.taints, &Use::Argument, arguments.location);
            (self.job.plan.function.vars[var], operand)
        };
        Ok(lanes.iter().map(lane).collect())
    }

    fn convert(
        &mut self,
        conversion: &Conversion,
        ty: Type,
        operand: Operand,
        location: Location,
    ) -> Result<Vec<u8>, &'static str> {
        Ok(match (conversion.wants(), ty) {
            (Wants::Float, Type::I16 | Type::F32 | Type::F64) => {
                conversion.float(float_value(ty, operand.bits))
            }
            (Wants::Integer | Wants::Pointer, Type::I8 | Type::I16 | Type::I32 | Type::I64) => {
                conversion.integer(operand.bits, ty.size())
            }
            (Wants::Integer | Wants::Pointer, Type::Ptr) => {
                let start = self.descriptor(RegionId::new(operand.region as usize)).address;
                conversion.integer(start.wrapping_add(operand.bits), ty.size())
            }
            (Wants::String, Type::Ptr) => {
                let most = conversion.precision.unwrap_or(usize::MAX);
                conversion.padded("", &self.string(operand, most, location), false)
            }
            _ => return Err("an argument does not have the type of its conversion"),
        })
    }

    /// Up to `most` bytes of the string at `pointer`. A fault ends it.
    fn string(&mut self, mut pointer: Operand, most: usize, location: Location) -> Vec<u8> {
        let mut text = Vec::new();
        while text.len() < most {
            let (mut byte, mut taint) = ([0], [0]);
            self.read(&Target::new(pointer, 1, 1, location), &mut byte, &mut taint);
            self.report_undefined(taint[0].into(), &Use::Argument, location);
            if byte == [0] {
                break;
            }
            text.extend(byte);
            pointer.bits += 1;
        }
        text
    }
}
