//! Arrays against `ndarray`, and expressions against Rust's own arithmetic.

use std::fmt::Debug;

use cladding::backend::Operation;
use cladding::mock::{Mock, Persona};
use cladding::{Array, Code, Context, Number, Startup};
use libtest_mimic::Trial;
use ndarray::{Array3, Axis, Slice};
use proptest::prelude::*;

use crate::support::{ALL, Outcome, Subject, cases, plain, property};

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = plain![
        slices_behave_as_those_of_ndarray,
        anything_but_arithmetic_is_refused_before_a_build,
        whatever_is_accepted_also_compiles,
        doubles_are_stored_but_not_computed_without_fp64,
    ];
    trials.extend(cases![ALL => integers_of_every_width_wrap_as_in_rust]);
    trials
}

fn slices_behave_as_those_of_ndarray() -> Outcome {
    let gpu = Startup::new().mock().open()?;
    let cut = (0..3_usize, 0..6_usize, 0..6_usize, 1..4_usize);
    let inputs = ([1..6_usize, 1..6, 1..6], Just(vec![0, 1, 2]).prop_shuffle(), [cut.clone(), cut]);
    property(200, inputs, |(shape, axes, cuts)| {
        let mut host = Array3::from_shape_fn(shape, |(i, j, k)| (i * 36 + j * 6 + k) as u16)
            .reversed_axes()
            .into_dyn();
        let whole = gpu.array_from_ndarray(&host)?;
        let (mut part, mut expected) =
            (whole.permuted(&axes)?, host.view_mut().permuted_axes(axes));
        for (axis, a, b, step) in cuts {
            let range = a.min(b).min(part.shape()[axis])..a.max(b).min(part.shape()[axis]);
            part = part.slice_by(axis, range.clone(), step)?;
            expected.slice_axis_inplace(Axis(axis), Slice::from(range).step_by(step as isize));
        }
        prop_assert_eq!(part.to_ndarray()?, expected.view());
        part.write(0, &Array::eval("x + 1000", &[("x", &part)])?.to_vec()?)?;
        expected += 1000;
        prop_assert_eq!(whole.to_ndarray()?, host);
        Ok(())
    })
}

fn anything_but_arithmetic_is_refused_before_a_build() -> Outcome {
    let gpu = Startup::new().mock().open()?;
    let x = gpu.array(&[1], &[1_i8])?;
    let (deep, long) = ("(".repeat(5000), "x+".repeat(1 << 20));
    for (expression, name, words) in [
        ("x; out[9] = 0", "x", "\";\" stands where an operator should, at column 2"),
        ("x\n#include \"f\"", "x", "\"#\" stands where an operator should"),
        ("x /* */", "x", "\"*\" stands where an operand should"),
        ("x + len", "x", "\"len\" is none of the operands [\"x\"], at column 5"),
        ("printf(x)", "x", "there is no function printf/1"),
        ("sqrt(x)", "x", "use one of abs/1, min/2, max/2"),
        ("x + 128", "x", "\"128\" is no i8"),
        ("x × 2", "x", "\"×\" stands where an operator should"),
        ("min(x, 1", "x", "`)` is missing"),
        ("", "x", "an operand is missing"),
        ("1", "x) {} void f(", "is no name for an operand"),
        (&deep, "x", "it nests deeper than 64"),
        (&long, "x", "more than 16384"),
    ] {
        let error = Array::eval(expression, &[(name, &x)]).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
    assert_eq!(Mock::of(&gpu).unwrap().count(Operation::Build), 0);
    Ok(())
}

fn whatever_is_accepted_also_compiles() -> Outcome {
    let gpu = Startup::new().mock().open()?;
    let x = gpu.array(&[1], &[1.5_f32])?;
    let tokens = [
        "x", "x", "1e3", ".5", "-", "+", "*", "%", "(", ")", ")", "max(", "sin(", ",", " ", "\\",
        "é",
    ];
    let accepted = std::cell::Cell::new(0);
    property(3000, prop::collection::vec(prop::sample::select(tokens.to_vec()), 0..7), |tokens| {
        match Array::eval(&tokens.concat(), &[("x", &x)]) {
            Ok(result) => accepted.set(accepted.get() + result.to_vec()?.len()),
            Err(error) => prop_assert_eq!(error.code(), Code::INVALID_VALUE, "{}", error),
        }
        Ok(())
    })?;
    assert!(accepted.get() > 100);
    Ok(())
}

fn doubles_are_stored_but_not_computed_without_fp64() -> Outcome {
    let gpu = Startup::new()
        .driver(Mock::builder().persona(&Persona::named("minimal")?).build())
        .variables([])
        .open()?;
    let x = gpu.array(&[2, 2], &[0.1, 0.2, 0.3, 0.4])?;
    assert_eq!(x.slice(1, 1..)?.to_vec()?, [0.2, 0.4]);
    let error = Array::eval("-x", &[("x", &x)]).unwrap_err();
    assert_eq!(error.cure(), Some("store the arrays with `array_as_f32`"));
    Ok(())
}

fn integers_of_every_width_wrap_as_in_rust(subject: &Subject) -> Outcome {
    fn check<T: Number + PartialEq + Debug>(
        gpu: &Context,
        edges: [T; 5],
        expected: fn(T, T) -> T,
    ) -> Outcome {
        let (a, b) = (gpu.array(&[5, 1], &edges)?, gpu.array(&[5], &edges)?);
        let result =
            Array::eval("a * b - a / b + a % b + abs(-a) + max(b, 2)", &[("a", &a), ("b", &b)])?;
        assert_eq!(result.to_vec()?, edges.map(|a| edges.map(|b| expected(a, b))).concat());
        Ok(())
    }
    let gpu = subject.context()?;
    macro_rules! check {
        ($($type:ty),*) => {$(
            check(&gpu, [<$type>::MIN, <$type>::MAX, !0, 0, 7], |a, b| {
                let (quotient, rest) = if b == 0 { (0, 0) } else { (a.wrapping_div(b), a.wrapping_rem(b)) };
                let size = a.wrapping_neg().abs_diff(0) as $type;
                [quotient.wrapping_neg(), rest, size, b.max(2)].into_iter().fold(a.wrapping_mul(b), <$type>::wrapping_add)
            })?;
        )*};
    }
    check!(i8, u8, i16, u16, i32, u32, i64, u64);
    Ok(())
}
