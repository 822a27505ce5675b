//! One conversion of a `printf` format, such as `%+8.3v4hlf`: its syntax and its text.

/// The greatest width or precision.
const WIDEST: usize = 4096;

/// A conversion specification.
#[derive(Debug, Default)]
pub(super) struct Conversion {
    flags: Vec<u8>,
    width: usize,
    pub precision: Option<usize>,
    /// 1, or the size of the vector.
    pub lanes: usize,
    /// The size that the length modifier gives an integer.
    bytes: u64,
    letter: u8,
}

/// The argument that a conversion takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Wants {
    Nothing,
    Integer,
    Float,
    String,
    Pointer,
}

fn digits(format: &mut &[u8]) -> usize {
    let mut number = 0_usize;
    while let [digit @ b'0'..=b'9', rest @ ..] = *format {
        number = number.saturating_mul(10).saturating_add(usize::from(digit - b'0'));
        *format = rest;
    }
    number
}

fn skip(format: &mut &[u8], prefix: &str) -> bool {
    format.strip_prefix(prefix.as_bytes()).map(|rest| *format = rest).is_some()
}

impl Conversion {
    /// Takes what follows a `%` off `format`. `star` gives the value of each `*`.
    pub(super) fn parse(
        format: &mut &[u8],
        mut star: impl FnMut() -> Result<i32, &'static str>,
    ) -> Result<Self, &'static str> {
        let mut this = Self::default();
        while let [flag @ (b'-' | b'+' | b' ' | b'#' | b'0'), rest @ ..] = *format {
            this.flags.push(*flag);
            *format = rest;
        }
        let mut number = |format: &mut &[u8]| match skip(format, "*") {
            true => star().map(|value| (value < 0, value.unsigned_abs() as usize)),
            false => Ok((false, digits(format))),
        };
        let (negative, width) = number(format)?;
        this.flags.extend(negative.then_some(b'-'));
        this.width = width;
        if skip(format, ".") {
            let (negative, precision) = number(format)?;
            this.precision = (!negative).then_some(precision);
        }
        this.lanes = if skip(format, "v") { digits(format) } else { 1 };
        let lengths = [("hh", 1), ("hl", 4), ("h", 2), ("ll", 8), ("l", 8), ("z", 8)];
        this.bytes =
            lengths.iter().find(|(name, _)| skip(format, name)).map_or(4, |length| length.1);
        let letter =
            format.split_off_first().filter(|letter| b"%diouxXcfFeEgGaAsp".contains(letter));
        this.letter = *letter.ok_or("the format has an unknown conversion")?;
        if this.width.max(this.precision.unwrap_or(0)) > WIDEST {
            return Err("a width or a precision is above 4096");
        }
        Ok(this)
    }

    pub(super) fn wants(&self) -> Wants {
        match self.letter {
            b'%' => Wants::Nothing,
            b's' => Wants::String,
            b'p' => Wants::Pointer,
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'c' => Wants::Integer,
            _ => Wants::Float,
        }
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, negative: bool) -> &'static str {
        match () {
            () if negative => "-",
            () if self.has(b'+') => "+",
            () if self.has(b' ') => " ",
            () => "",
        }
    }

    /// `prefix` and `body` at the conversion's width. Zeros go between them, if `zeros` may.
    pub(super) fn padded(&self, prefix: &str, body: &[u8], zeros: bool) -> Vec<u8> {
        let (prefix, gap) =
            (prefix.as_bytes(), self.width.saturating_sub(prefix.len() + body.len()));
        let mut text = match () {
            () if self.has(b'-') => [prefix, body, &vec![b' '; gap]].concat(),
            () if self.has(b'0') && zeros => [prefix, &vec![b'0'; gap], body].concat(),
            () => [&vec![b' '; gap], prefix, body].concat(),
        };
        if self.letter.is_ascii_uppercase() {
            text.make_ascii_uppercase();
        }
        text
    }

    /// The text of an integer that was passed in `size` bytes.
    pub(super) fn integer(&self, bits: u64, size: u64) -> Vec<u8> {
        let spare = 64 - 8 * if self.letter == b'p' { size } else { size.min(self.bytes) };
        let (unsigned, signed) = (bits << spare >> spare, (bits << spare) as i64 >> spare);
        let (prefix, digits) = match self.letter {
            b'c' => return self.padded("", &[bits as u8], false),
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{unsigned:o}")),
            b'p' => ("0x", format!("{unsigned:x}")),
            _ => (if self.has(b'#') && unsigned != 0 { "0x" } else { "" }, format!("{unsigned:x}")),
        };
        let digits = digits.trim_start_matches('0');
        let octal_zero = usize::from(self.letter == b'o' && self.has(b'#'));
        let least = self.precision.unwrap_or(1).max(digits.len() + octal_zero);
        self.padded(prefix, format!("{digits:0>least$}").as_bytes(), self.precision.is_none())
    }

    pub(super) fn float(&self, value: f64) -> Vec<u8> {
        let sign = self.sign(value.is_sign_negative() && !value.is_nan());
        if !value.is_finite() {
            return self.padded(sign, if value.is_nan() { b"nan" } else { b"inf" }, false);
        }
        let (value, precision) = (value.abs(), self.precision.unwrap_or(6));
        let letter = self.letter.to_ascii_lowercase();
        let with_exponent =
            |(digits, exponent): (String, i32)| (digits, format!("e{exponent:+03}"));
        let (mut digits, exponent) = match letter {
            b'f' => (format!("{value:.precision$}"), String::new()),
            b'e' => with_exponent(scientific(value, precision)),
            b'a' => hexadecimal(value, self.precision),
            _ => match scientific(value, precision.max(1) - 1) {
                (_, exponent) if (-4..precision.max(1) as i32).contains(&exponent) => {
                    let places = (precision.max(1) as i32 - 1 - exponent) as usize;
                    (format!("{value:.places$}"), String::new())
                }
                parts => with_exponent(parts),
            },
        };
        let trims = letter == b'g' && !self.has(b'#') || letter == b'a' && self.precision.is_none();
        if trims && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        if self.has(b'#') && !digits.contains('.') {
            digits.push('.');
        }
        let prefix = [sign, if letter == b'a' { "0x" } else { "" }].concat();
        self.padded(&prefix, (digits + &exponent).as_bytes(), true)
    }
}

fn scientific(value: f64, precision: usize) -> (String, i32) {
    let text = format!("{value:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), exponent.parse().unwrap_or(0))
}

fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    const PLACES: usize = 13;
    let (biased, fraction) = ((value.to_bits() >> 52) as i32, value.to_bits() & ((1 << 52) - 1));
    let exponent = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
    let places = precision.unwrap_or(PLACES);
    let kept = places.min(PLACES);
    let exact = (fraction | u64::from(biased != 0) << 52) as f64;
    let rounded = (exact / (1_u64 << (4 * (PLACES - kept))) as f64).round_ties_even() as u64;
    let mut digits = format!("{rounded:0width$x}{}", "0".repeat(places - kept), width = kept + 1);
    if places > 0 {
        digits.insert(1, '.');
    }
    (digits, format!("p{exponent:+}"))
}
