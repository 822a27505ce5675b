//! The values of number, character and string literals.

use crate::diagnostic::{Result, bail, error};
use crate::source::Span;
use crate::types::Scalar;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Integer(u64, Scalar),
    /// A value, and the type that its suffix asks for.
    Float(f64, Option<Scalar>),
}

pub(crate) fn number(spelling: &str, span: Span) -> Result<Number> {
    let text = spelling.to_ascii_lowercase();
    let invalid = || error(span, format!("`{spelling}` is not a valid number"));
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x', ..] => (16, &text[2..]),
        [b'0', b'b', ..] => (2, &text[2..]),
        [b'0', ..] => (8, &text[..]),
        _ => (10, &text[..]),
    };
    if digits.contains(['.', if radix == 16 { 'p' } else { 'e' }]) {
        return float(if radix == 16 { digits } else { &text }, radix == 16).ok_or_else(invalid);
    }

    let (digits, suffix) = digits.split_at(digits.find(['u', 'l']).unwrap_or(digits.len()));
    let (unsigned, long) = match suffix {
        "" => (false, false),
        "u" => (true, false),
        "l" | "ll" => (false, true),
        "ul" | "lu" | "ull" | "llu" => (true, true),
        _ => return Err(invalid()),
    };
    let value = match u64::from_str_radix(digits, radix) {
        Ok(value) => value,
        Err(cause) if *cause.kind() == std::num::IntErrorKind::PosOverflow => {
            bail!(span, "`{spelling}` is too large for any integer type")
        }
        Err(_) => return Err(invalid()),
    };
    let fits = |scalar: Scalar| {
        let sign_allowed = if scalar.is_signed() { !unsigned } else { unsigned || radix != 10 };
        sign_allowed && (!long || scalar.bytes() == 8) && i128::from(value) <= scalar.highest()
    };
    let scalar = [Scalar::Int, Scalar::UInt, Scalar::Long].into_iter().find(|&each| fits(each));
    Ok(Number::Integer(value, scalar.unwrap_or(Scalar::ULong)))
}

fn float(text: &str, hexadecimal: bool) -> Option<Number> {
    let (digits, scalar) = match text.split_at(text.len() - 1) {
        (digits, "f") => (digits, Some(Scalar::Float)),
        (digits, "h") => (digits, Some(Scalar::Half)),
        _ => (text, None),
    };
    let value = match scalar {
        _ if hexadecimal => hexadecimal_float(digits, scalar.is_none())?,
        // Going through `f64` would round twice.
        Some(Scalar::Float) => digits.parse::<f32>().ok()?.into(),
        _ => digits.parse().ok()?,
    };
    Some(Number::Float(value, scalar))
}

fn hexadecimal_float(text: &str, is_double: bool) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut exponent = exponent.parse::<i32>().ok()?.saturating_sub(4 * fraction.len() as i32);
    // What is rounded again later must first fit a double exactly.
    let room = if is_double { 60 } else { 48 };
    let mut mantissa = 0_u64;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        if mantissa >> room == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // Digits that no longer fit matter only as a tie-breaker.
            mantissa |= u64::from(digit != 0);
            exponent = exponent.saturating_add(4);
        }
    }
    Some(libm::scalbn(mantissa as f64, exponent))
}

/// The value of a character literal, an `int`.
pub(crate) fn character(spelling: &str, span: Span) -> Result<i32> {
    match string(spelling, span)?[..] {
        [] => bail!(span, "this character literal is empty"),
        [byte] => Ok((byte as i8).into()),
        ref bytes => Ok(bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte))),
    }
}

/// The bytes between the quotation marks, without a final NUL.
pub(crate) fn string(spelling: &str, span: Span) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut rest = &spelling[1..spelling.len() - 1];
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.as_bytes());
        let mut chars = escape.chars();
        let letter = chars.next().unwrap_or('\\');
        rest = chars.as_str();
        let (radix, digits, most) = match letter {
            '0'..='7' => (8, escape, 3),
            'x' => (16, rest, usize::MAX),
            'u' => (16, rest, 4),
            'U' => (16, rest, 8),
            _ => {
                let meant = "abefnrtv".find(letter).map(|at| b"\x07\x08\x1b\x0c\n\r\t\x0b"[at]);
                bytes.extend(meant.map_or(letter, char::from).encode_utf8(&mut [0; 4]).as_bytes());
                continue;
            }
        };
        let length = digits.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        rest = &digits[length..];
        match (letter, u32::from_str_radix(&digits[..length], radix).ok().and_then(char::from_u32))
        {
            ('u' | 'U', Some(c)) => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
            (_, Some(c @ '\0'..='\u{ff}')) => bytes.push(c as u8),
            _ => bail!(span, "this literal has an escape sequence that names no character"),
        }
    }
    bytes.extend(rest.as_bytes());
    Ok(bytes)
}
