//! Choosing among overloads, by the rules that OpenCL compilers take from C++.

use super::Checker;
use crate::diagnostic::{Result, error};
use crate::lex::Symbol;
use crate::source::Span;
use crate::types::{Scalar, Type};

/// How well an argument suits a parameter, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Exact,
    Promotion,
    Conversion,
    /// A scalar fills a vector.
    Widening,
    /// A pointer to another type, which C allows with a warning.
    Mistyped,
}

/// One overload: its parameters, and what the caller needs to know if it is chosen.
pub(super) type Candidate<T> = (Vec<Type>, T);

impl Checker<'_> {
    fn rank(&self, from: Type, to: Type) -> Option<Rank> {
        Some(match (from, to) {
            _ if from == to => Rank::Exact,
            (Type::Number(small, 1), Type::INT) if small < Scalar::Int => Rank::Promotion,
            (Type::Number(Scalar::Half, 1), Type::Number(Scalar::Float, 1))
            | (Type::Number(Scalar::Float, 1), Type::Number(Scalar::Double, 1)) => Rank::Promotion,
            (Type::Number(_, 1), Type::Number(_, 1) | Type::Sampler | Type::Event) => {
                Rank::Conversion
            }
            (Type::Pointer(_), Type::BOOL | Type::Event) => Rank::Conversion,
            (Type::Number(_, 1), Type::Number(..)) => Rank::Widening,
            (Type::Pointer(from), Type::Pointer(to)) => {
                let (from, to) = (self.unit.types.inner(from), self.unit.types.inner(to));
                let is_same = self.unit.types.compatible(from.ty, to.ty);
                match (from.qualifiers.space(), to.qualifiers.space()) {
                    (from, to) if !to.contains(from) => return None,
                    (from, to) if is_same && from == to => Rank::Exact,
                    _ if is_same => Rank::Promotion,
                    _ if from.ty == Type::Void || to.ty == Type::Void => Rank::Conversion,
                    _ => Rank::Mistyped,
                }
            }
            _ => return None,
        })
    }

    /// The candidate that suits every argument at least as well as any other does.
    pub(super) fn best<T>(
        &self,
        name: Symbol,
        given: &[Type],
        candidates: Vec<Candidate<T>>,
        span: Span,
    ) -> Result<Candidate<T>> {
        let mut viable: Vec<(Vec<Rank>, Candidate<T>)> = Vec::new();
        for candidate in candidates {
            let ranks = given.iter().zip(&candidate.0).map(|(&from, &to)| self.rank(from, to));
            if let Some(ranks) = ranks.collect::<Option<_>>()
                && candidate.0.len() == given.len()
                && viable.iter().all(|(_, other)| other.0 != candidate.0)
            {
                viable.push((ranks, candidate));
            }
        }
        if viable.iter().any(|(ranks, _)| !ranks.contains(&Rank::Mistyped)) {
            viable.retain(|(ranks, _)| !ranks.contains(&Rank::Mistyped));
        }
        let beats = |a: &[Rank], b: &[Rank]| a != b && a.iter().zip(b).all(|(a, b)| a <= b);
        let unbeaten =
            |&index: &usize| !viable.iter().any(|other| beats(&other.0, &viable[index].0));
        let best: Vec<_> = (0..viable.len()).filter(unbeaten).take(2).collect();

        let call = |types: &[Type]| {
            let names: Vec<_> = types.iter().map(|&ty| self.name(ty)).collect();
            format!("`{}({})`", self.text(name), names.join(", "))
        };
        match best[..] {
            [only] => Ok(viable.swap_remove(only).1),
            [a, b] => {
                let (a, b) = (call(&viable[a].1.0), call(&viable[b].1.0));
                let report = error(span, format!("the call {} is ambiguous", call(given)));
                Err(report.help(format!("it could mean {a} or {b}: cast the arguments")))
            }
            _ => Err(error(span, format!("there is no function {}", call(given)))),
        }
    }
}
