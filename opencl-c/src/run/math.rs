//! The math functions that generated code calls.
//!
//! Most come from the C library that Rust's own uses, whose code is optimised in any build.

use std::f64::consts::PI;

use crate::ir::Math;

// SAFETY: these are the signatures that C gives them, and each is defined for every `float`.
unsafe extern "C" {
    safe fn cosf(x: f32) -> f32;
    safe fn exp2f(x: f32) -> f32;
    safe fn expf(x: f32) -> f32;
    safe fn log2f(x: f32) -> f32;
    safe fn logf(x: f32) -> f32;
    safe fn powf(x: f32, y: f32) -> f32;
    safe fn sinf(x: f32) -> f32;
}

/// The `extern "C"` routine for `float`s, where going through `double` would be slow or wrong.
pub(super) fn single(function: Math) -> Option<*const ()> {
    extern "C" fn fractf(x: f32) -> f32 {
        fract(x.into(), 1.0_f32.next_down().into()) as f32
    }
    extern "C" fn nextafterf(x: f32, y: f32) -> f32 {
        libm::nextafterf(x, y)
    }
    Some(match function {
        Math::Cos => cosf as _,
        Math::Exp => expf as _,
        Math::Exp2 => exp2f as _,
        Math::Fract => fractf as _,
        Math::Log => logf as _,
        Math::Log2 => log2f as _,
        Math::Nextafter => nextafterf as _,
        Math::Pow => powf as _,
        Math::Sin => sinf as _,
        _ => return None,
    })
}

/// Maps functions to `extern "C"` routines of two numbers. One of one argument ignores the second.
macro_rules! routines {
    ($function:expr, $x:ident, $y:ident; $($name:ident => $value:expr,)*) => {
        match $function {
            $(Math::$name => {
                extern "C" fn routine($x: f64, #[allow(unused)] $y: f64) -> f64 {
                    $value
                }
                routine
            })*
            other => unreachable!("generated code computes {other:?} itself"),
        }
    };
}

/// The routine for `double`s. Integers, whether taken or given, are `double`s too.
///
/// # Panics
///
/// On a function that generated code computes itself.
pub(super) fn double(function: Math) -> extern "C" fn(f64, f64) -> f64 {
    routines! { function, x, y;
        Acos => x.acos(),
        Acosh => if x < 1.0 { f64::NAN } else { libm::acosh(x) },
        Acospi => x.acos() / PI,
        Asin => x.asin(),
        Asinh => libm::asinh(x),
        Asinpi => x.asin() / PI,
        Atan => x.atan(),
        Atan2 => x.atan2(y),
        Atan2pi => x.atan2(y) / PI,
        Atanh => libm::atanh(x),
        Atanpi => x.atan() / PI,
        Cbrt => x.cbrt(),
        Cos => x.cos(),
        Cosh => x.cosh(),
        Cospi => cospi(x),
        Erf => libm::erf(x),
        Erfc => libm::erfc(x),
        Exp => x.exp(),
        Exp10 => 10.0_f64.powf(x),
        Exp2 => x.exp2(),
        Expm1 => x.exp_m1(),
        Fdim => if x <= y { 0.0 } else { x - y },
        Fmod => x % y,
        Fract => fract(x, 1.0_f64.next_down()),
        Frexp => libm::frexp(x).0,
        FrexpExponent => libm::frexp(x).1.into(),
        Hypot => x.hypot(y),
        Ilogb => if x.is_nan() { f64::INFINITY } else { logb(x) },
        Ldexp => libm::ldexp(x, y as i32),
        Lgamma => libm::lgamma(x),
        LgammaSign => if x <= 0.0 && x == x.floor() { 0.0 } else { libm::lgamma_r(x).1.into() },
        Log => x.ln(),
        Log10 => x.log10(),
        Log1p => x.ln_1p(),
        Log2 => x.log2(),
        Logb => logb(x),
        Maxmag => if x.abs() > y.abs() { x } else if y.abs() > x.abs() { y } else { x.max(y) },
        Minmag => if x.abs() < y.abs() { x } else if y.abs() < x.abs() { y } else { x.min(y) },
        Modf => libm::modf(x).0,
        Nextafter => libm::nextafter(x, y),
        Pow => x.powf(y),
        Pown => x.powf(y),
        Powr => powr(x, y),
        Remainder => libm::remainder(x, y),
        RemquoQuotient => (libm::remquo(x, y).1 % 128).into(),
        Rootn => rootn(x, y),
        Round => x.round(),
        Sin => x.sin(),
        Sinh => x.sinh(),
        Sinpi => sinpi(x),
        Tan => x.tan(),
        Tanh => x.tanh(),
        Tanpi => sinpi(x) / cospi(x),
        Tgamma => libm::tgamma(x),
    }
}

fn fract(x: f64, almost_one: f64) -> f64 {
    match x {
        _ if x.is_nan() => x,
        _ if x == 0.0 || x.is_infinite() => 0.0_f64.copysign(x),
        _ => (x - x.floor()).min(almost_one),
    }
}

fn logb(x: f64) -> f64 {
    match x {
        0.0 => f64::NEG_INFINITY,
        _ if x.is_finite() => libm::ilogb(x).into(),
        _ => x.abs(),
    }
}

fn powr(x: f64, y: f64) -> f64 {
    // Unlike `pow` it is `exp(y * log(x))`, and has no value wherever that has none.
    if (y * x.ln()).is_nan() { f64::NAN } else { x.abs().powf(y) }
}

fn rootn(x: f64, n: f64) -> f64 {
    let odd = n % 2.0 != 0.0;
    if n == 0.0 || x < 0.0 && !odd {
        return f64::NAN;
    }
    let inverse = 1.0 / n;
    let mut root = x.abs().powf(inverse);
    if root.is_normal() {
        // The power magnifies the rounding error of `inverse` by the logarithm.
        root += root * x.abs().ln() * (-inverse).mul_add(n, 1.0) / n;
    }
    if odd { root.copysign(x) } else { root }
}

/// The sine of `PI * turn`, for a `turn` between -0.5 and 1.
fn sine_of_half_turns(turn: f64) -> f64 {
    (PI * turn.min(1.0 - turn)).sin()
}

fn sinpi(x: f64) -> f64 {
    let turn = x.abs() % 2.0;
    let sine = if turn > 1.0 { -sine_of_half_turns(turn - 1.0) } else { sine_of_half_turns(turn) };
    sine * x.signum()
}

fn cospi(x: f64) -> f64 {
    let turn = x.abs() % 2.0;
    sine_of_half_turns(0.5 - turn.min(2.0 - turn))
}
