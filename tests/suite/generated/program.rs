//! Whole programs: variables kept in every way, and statements that change them.

use super::expression::INEXACT;
use super::types::{Kind, Type};

/// What every program needs before it. `TAME` gives a finite value that is no negative zero.
pub(super) const PRELUDE: &str = "#pragma OPENCL FP_CONTRACT OFF
#define TAME(S, x) (fmin(fmax(x, (S)-1e6), (S)1e6) + (S)0)
";

/// The values in each input buffer.
pub(super) const INPUTS: usize = 64;

/// The most results of one work-item. The first is that of an inexact function.
pub(super) const RESULTS: usize = 128;

/// A function's parameters: the work-item's results, the two inputs, and its id.
pub(super) const PARAMETERS: &str =
    "global ulong *out, global const long *integers, global const double *floats, uint id";

const VARIABLES: usize = 5;

#[derive(Clone, Copy)]
enum Storage {
    Plain,
    Array,
    Field,
    BehindPointer,
}

/// Turns a list of numbers into a program. Smaller numbers give a simpler one, so it shrinks.
pub(super) struct Generator<'a> {
    choices: std::slice::Iter<'a, u16>,
    variables: Vec<(Type, Storage)>,
    loops: usize,
}

/// The body of a function with [`PARAMETERS`].
pub(super) fn body(choices: &[u16]) -> String {
    let mut generator = Generator { choices: choices.iter(), variables: Vec::new(), loops: 0 };
    let mut text: String = (0..VARIABLES).map(|_| generator.declaration()).collect();
    let inexact = Type { kind: Kind::Float, bits: generator.pick(&[32, 64]), lanes: 1 };
    let value = generator.choose_pattern(INEXACT, inexact, 0);
    // PoCL loses the sign of zero in `atanpi`, and adding zero removes it everywhere.
    text += &format!("{inexact} inexact = {value} + 0;\n{}", result(0, "inexact", inexact));
    text += &generator.block(4, 2);
    text += "\nend:;\n";

    let mut slot = 0;
    for (index, &(ty, storage)) in generator.variables.iter().enumerate() {
        for lane in 0..ty.lanes {
            slot += 1;
            text +=
                &result(slot, &(name(index, storage, "id") + &ty.swizzle(&[lane])), ty.scalar());
        }
    }
    text
}

/// Stores the bits of a scalar, with one pattern for every NaN.
fn result(slot: usize, value: &str, ty: Type) -> String {
    match ty.kind {
        Kind::Float => format!(
            "out[{slot}] = isnan({value}) ? ULONG_MAX : as_{}({value});\n",
            ty.of(Kind::Unsigned)
        ),
        _ => format!("out[{slot}] = {value};\n"),
    }
}

fn name(index: usize, storage: Storage, element: &str) -> String {
    match storage {
        Storage::Plain => format!("v{index}"),
        Storage::Array => format!("v{index}[({element}) & 1]"),
        Storage::Field => format!("v{index}.value"),
        Storage::BehindPointer => format!("(*p{index})"),
    }
}

impl Generator<'_> {
    pub(super) fn below(&mut self, limit: usize) -> usize {
        self.choices.next().map_or(0, |&choice| (usize::from(choice) * limit) >> u16::BITS)
    }

    pub(super) fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())]
    }

    pub(super) fn any_type(&mut self) -> Type {
        let kind = self.pick(&[Kind::Signed, Kind::Unsigned, Kind::Float]);
        let bits = self.pick(if kind == Kind::Float { &[32, 64] } else { &[32, 8, 16, 64] });
        Type { kind, bits, lanes: self.pick(&[1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 8, 1, 16]) }
    }

    fn input(&mut self, ty: Type) -> String {
        let (buffer, first) =
            (if ty.is_float() { "floats" } else { "integers" }, self.below(INPUTS));
        let lanes: Vec<_> = (0..ty.lanes)
            .map(|lane| format!("{buffer}[(id * 7 + {}) % {INPUTS}]", first + lane))
            .collect();
        format!("({ty})({})", lanes.join(", "))
    }

    fn declaration(&mut self) -> String {
        let (index, ty) = (self.variables.len(), self.any_type());
        let storage = self.pick(&[
            Storage::Plain,
            Storage::Plain,
            Storage::Array,
            Storage::Field,
            Storage::BehindPointer,
        ]);
        self.variables.push((ty, storage));
        let value = self.input(ty);
        match storage {
            Storage::Plain => format!("{ty} v{index} = {value};\n"),
            Storage::Array => format!("{ty} v{index}[2] = {{{value}}};\n"),
            Storage::Field => {
                format!("struct {{ char before; {ty} value; }} v{index} = {{.value = {value}}};\n")
            }
            Storage::BehindPointer => format!("{ty} v{index} = {value}, *p{index} = &v{index};\n"),
        }
    }

    pub(super) fn place(&mut self) -> (String, Type) {
        let index = self.below(self.variables.len());
        let (ty, storage) = self.variables[index];
        let counter =
            self.loops.checked_sub(1).map_or("id >> 1".to_owned(), |inner| format!("i{inner}"));
        (name(index, storage, self.pick(&["id", &counter])), ty)
    }

    fn block(&mut self, length: usize, depth: u32) -> String {
        format!("{{\n{}}}", (0..length).map(|_| self.statement(depth) + "\n").collect::<String>())
    }

    fn condition(&mut self) -> String {
        let ty = self.any_type();
        match ty.lanes {
            1 => format!("{} > {}", self.expression(ty, 1), self.expression(ty, 0)),
            _ => format!(
                "{}({})",
                self.pick(&["any", "all"]),
                self.expression(ty.of(Kind::Signed), 1)
            ),
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return self.assignment();
        };
        match self.below(12) {
            0..6 => self.assignment(),
            6 | 7 => format!(
                "if ({}) {} else {}",
                self.condition(),
                self.block(1, depth),
                self.block(1, depth)
            ),
            8 | 9 => self.repetition(depth),
            10 => {
                let mut text = format!("switch ({} & 3) {{\n", self.expression(Type::INT, 1));
                for label in ["case 2", "default", "case 0"] {
                    text +=
                        &format!("{label}: {} {}\n", self.assignment(), self.pick(&["break;", ""]));
                }
                text + "}"
            }
            _ => {
                let jump = if self.loops == 0 {
                    "goto end"
                } else {
                    self.pick(&["break", "continue", "goto end"])
                };
                format!("if (id > 1 && {}) {jump};", self.condition())
            }
        }
    }

    fn repetition(&mut self, depth: u32) -> String {
        let (counter, limit) = (format!("i{}", self.loops), self.pick(&["3", "id % 4"]));
        self.loops += 1;
        let body = self.block(2, depth);
        self.loops -= 1;
        match self.below(3) {
            0 => format!("for (int {counter} = 0; {counter} < {limit}; {counter}++) {body}"),
            1 => format!("{{ uint {counter} = {limit}; while ({counter}--) {body} }}"),
            _ => format!("{{ char {counter} = 0; do {body} while (++{counter} < {limit}); }}"),
        }
    }

    fn assignment(&mut self) -> String {
        let (mut place, mut ty) = self.place();
        if ty.lanes > 1 && self.below(2) == 0 {
            let (first, count) = (self.below(ty.lanes), 1 + self.below(ty.lanes.min(4)));
            let picks: Vec<_> =
                (0..count).map(|lane| (first + ty.lanes - lane) % ty.lanes).collect();
            place += &ty.swizzle(&picks);
            ty.lanes = count;
        }
        let operator = self.pick(match ty.kind {
            Kind::Signed => &["=", "=", "^=", "|=", "&=", ">>="],
            Kind::Unsigned => &["=", "=", "+=", "-=", "^=", "<<=", "++", "--"],
            Kind::Float => &["=", "=", "+=", "-=", "*=", "/="],
        });
        match operator {
            "++" | "--" => format!("{place}{operator};"),
            _ => format!("{place} {operator} {};", self.expression(ty, 2)),
        }
    }
}
