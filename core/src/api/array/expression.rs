//! Translates an arithmetic expression into OpenCL C.
//!
//! No character of the user's text reaches the compiler: operands become indices, numbers become
//! bit patterns, and operators and functions come from the table below.

use super::number::sealed::Class;
use super::number::{Number, c_name};
use crate::{Error, Result, ensure, error};

const MAX_BYTES: usize = 16 * 1024;
const MAX_DEPTH: usize = 64;

/// A name, how many arguments it takes, and its code for floats and, if any, for integers.
/// The upper-case macros make integers wrap, and division by zero give zero.
type Row = (&'static str, usize, &'static str, Option<&'static str>);

const OPERATIONS: &[Row] = &[
    ("+", 2, "ADD", Some("ADD")),
    ("-", 2, "SUB", Some("SUB")),
    ("*", 2, "MUL", Some("MUL")),
    ("/", 2, "DIV", Some("DIV")),
    ("%", 2, "fmod", Some("REM")),
    ("-", 1, "NEG", Some("NEG")),
    ("abs", 1, "fabs", Some("ABS")),
    ("min", 2, "fmin", Some("min")),
    ("max", 2, "fmax", Some("max")),
    ("pow", 2, "pow", None),
    ("sqrt", 1, "sqrt", None),
    ("exp", 1, "exp", None),
    ("log", 1, "log", None),
    ("sin", 1, "sin", None),
    ("cos", 1, "cos", None),
    ("tan", 1, "tan", None),
    ("tanh", 1, "tanh", None),
    ("floor", 1, "floor", None),
    ("ceil", 1, "ceil", None),
];

/// Statements that compute the expression from `x0`, `x1`, …, and the variable that holds it.
pub(super) fn translate<T: Number>(text: &str, operands: &[&str]) -> Result<(String, String)> {
    let bytes = text.len();
    ensure!(
        bytes <= MAX_BYTES,
        INVALID_VALUE,
        "the expression has {bytes} bytes, more than {MAX_BYTES}"
    );
    let mut parser =
        Parser { text, rest: text, operands, code: String::new(), temporaries: 0, depth: 0 };
    let result = parser.binary::<T>(0)?;
    match parser.peek() {
        "" => Ok((parser.code, result)),
        _ => Err(parser.expected("an operator")),
    }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    operands: &'a [&'a str],
    code: String,
    temporaries: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    /// The next word, number or single character; empty at the end.
    fn peek(&mut self) -> &'a str {
        self.rest = self.rest.trim_start();
        let is_number = self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '.');
        let mut previous = ' ';
        let ends = |c: char| {
            let in_exponent = matches!(std::mem::replace(&mut previous, c), 'e' | 'E');
            let in_number = c == '.' || in_exponent && matches!(c, '+' | '-');
            !(c.is_ascii_alphanumeric() || c == '_' || is_number && in_number)
        };
        let end = self.rest.find(ends).unwrap_or(self.rest.len());
        &self.rest[..self.rest.ceil_char_boundary(end.max(1))]
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        if found {
            self.rest = &self.rest[token.len()..];
        }
        found
    }

    fn refuse(&self, cause: &str) -> Error {
        let column = self.text[..self.text.len() - self.rest.len()].chars().count() + 1;
        error!(INVALID_VALUE, "{cause}, at column {column} of the expression")
    }

    fn expected(&mut self, what: &str) -> Error {
        match self.peek() {
            "" => self.refuse(&format!("{what} is missing")),
            token => self.refuse(&format!("{token:?} stands where {what} should")),
        }
    }

    fn binary<T: Number>(&mut self, level: usize) -> Result<String> {
        const LEVELS: &[&[&str]] = &[&["+", "-"], &["*", "/", "%"]];
        let Some(operators) = LEVELS.get(level) else {
            return self.nested::<T>();
        };
        let mut left = self.binary::<T>(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            let right = self.binary::<T>(level + 1)?;
            left = self.apply::<T>(operator, &[left, right])?;
        }
        Ok(left)
    }

    fn nested<T: Number>(&mut self) -> Result<String> {
        if self.depth == MAX_DEPTH {
            return Err(self.refuse(&format!("it nests deeper than {MAX_DEPTH}")));
        }
        self.depth += 1;
        let value = self.primary::<T>();
        self.depth -= 1;
        value
    }

    fn primary<T: Number>(&mut self) -> Result<String> {
        let negated = self.eat("-");
        let token = self.peek();
        if token.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return self.literal::<T>(token, negated);
        }
        if negated {
            let value = self.nested::<T>()?;
            return self.apply::<T>("-", &[value]);
        }
        if self.eat("(") {
            let value = self.binary::<T>(0)?;
            return if self.eat(")") { Ok(value) } else { Err(self.expected("`)`")) };
        }
        if !crate::api::builder::is_identifier(token) {
            return Err(self.expected("an operand"));
        }
        let unknown =
            self.refuse(&format!("{token:?} is none of the operands {:?}", self.operands));
        self.eat(token);
        if !self.eat("(") {
            let index = self.operands.iter().position(|name| *name == token).ok_or(unknown)?;
            return Ok(format!("x{index}"));
        }
        let mut arguments = vec![self.binary::<T>(0)?];
        while self.eat(",") {
            arguments.push(self.binary::<T>(0)?);
        }
        if self.eat(")") { self.apply::<T>(token, &arguments) } else { Err(self.expected("`)`")) }
    }

    fn literal<T: Number>(&mut self, token: &str, negated: bool) -> Result<String> {
        let text = format!("{}{token}", if negated { "-" } else { "" });
        let unfit = |_| self.refuse(&format!("{text:?} is no {}", std::any::type_name::<T>()));
        let bits: u64 = bytemuck::cast::<T, T::Bits>(text.parse().map_err(unfit)?).into();
        self.eat(token);
        Ok(format!("as_{}(({}){bits:#x}ul)", c_name::<T>(), c_name::<T::Bits>()))
    }

    fn apply<T: Number>(&mut self, name: &str, arguments: &[String]) -> Result<String> {
        let code = |row: &Row| {
            if T::CLASS == Class::Float { Some(row.2) } else { row.3 }
        };
        let row = OPERATIONS.iter().find(|row| (row.0, row.1) == (name, arguments.len()));
        let Some(function) = row.and_then(code) else {
            let functions = OPERATIONS.iter().filter(|row| row.0.len() > 1 && code(row).is_some());
            let known: Vec<_> = functions.map(|row| format!("{}/{}", row.0, row.1)).collect();
            let cause = format!("there is no function {name}/{}", arguments.len());
            return Err(self.refuse(&cause).with_cure(format!("use one of {}", known.join(", "))));
        };
        self.temporaries += 1;
        let result = format!("t{}", self.temporaries);
        self.code += &format!("    T {result} = {function}({});\n", arguments.join(", "));
        Ok(result)
    }
}
