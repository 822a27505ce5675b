//! The notation for the signatures and bodies of built-in functions.

use super::Overloads;
use crate::ImageAccess;
use crate::types::{Qualified, Scalar, Space, Type, Types, number_name};

/// The type that `T` stands for in one overload.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Generic {
    pub element: Scalar,
    pub lanes: u8,
    /// The length of the last argument, which a shuffle's result has too.
    pub last_lanes: u8,
}

/// A parameter or a result: a type, with a word before it if it is a pointer or an image.
///
/// A type is a name of OpenCL C or one of the letters that [`Generic::named`] knows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Term<'a> {
    usage: &'a str,
    name: &'a str,
}

impl Overloads {
    /// The result and the parameters of each signature.
    pub(crate) fn signatures(&self) -> impl Iterator<Item = (Term<'_>, Vec<Term<'_>>)> {
        self.forms.split(';').map(|form| {
            let (result, parameters) = form.split_once('(').expect("a form has parentheses");
            let parameters =
                parameters.trim_end_matches(')').split(',').filter(|each| !each.is_empty());
            (Term::new(result), parameters.map(Term::new).collect())
        })
    }
}

impl Generic {
    fn named(self, name: &str) -> Type {
        let Self { element, lanes, last_lanes } = self;
        match name {
            "T" => Type::Number(element, lanes),
            "S" => Type::scalar(element),
            "U" => Type::Number(element.unsigned(), lanes),
            "L" => Type::Number(element.signed(), lanes),
            "W" => Type::Number(element.widened(), lanes),
            "I" => Type::Number(Scalar::Int, lanes),
            "R" => Type::Number(element, lanes).truth(),
            "Mask" => Type::Number(element.unsigned(), last_lanes),
            "Shuffled" => Type::Number(element, last_lanes),
            "void" => Type::Void,
            "bool" => Type::BOOL,
            "size_t" => Type::SIZE,
            "event_t" => Type::Event,
            "sampler_t" => Type::Sampler,
            _ => {
                let (scalar, lanes) =
                    Type::number_named(name).expect("a form names only known types");
                Type::Number(scalar, lanes)
            }
        }
    }

    /// A function body from a built-in's text.
    ///
    /// `$T`, `$S`, `$U`, `$L` and `$W` become types, `$N` the suffix for the length, and `$BITS`,
    /// `$MIN` and `$MAX` facts of the element type. A float's `$MIN` is its least normal value.
    pub(crate) fn instantiate(self, text: &str) -> String {
        let element = self.element;
        let mut pieces = text.split('$');
        let mut body = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, rest) = piece
                .split_at(piece.find(|c: char| !c.is_ascii_uppercase()).unwrap_or(piece.len()));
            let limit = |value: i128| format!("(({}){}UL)", element.name(), value as u64);
            body += &match (name, element) {
                ("N", _) if self.lanes == 1 => String::new(),
                ("N", _) => self.lanes.to_string(),
                ("BITS", _) => element.bits().to_string(),
                ("MIN", Scalar::Half) => "0x1p-14h".to_owned(),
                ("MIN", Scalar::Float) => "0x1p-126f".to_owned(),
                ("MIN", Scalar::Double) => "0x1p-1022".to_owned(),
                ("MIN", _) => limit(element.lowest()),
                ("MAX", _) => limit(element.highest()),
                _ => {
                    let ty = self.named(name);
                    number_name(ty.element().expect("a placeholder is a number"), ty.lanes())
                }
            };
            body += rest;
        }
        if body.starts_with('{') { body } else { format!("{{ return {body}; }}") }
    }
}

impl<'a> Term<'a> {
    fn new(text: &'a str) -> Self {
        let (usage, name) = text.trim().split_once(' ').unwrap_or(("", text.trim()));
        Self { usage, name }
    }

    /// The type of a term that is no pointer or image.
    pub(crate) fn value(self, generic: Generic) -> Type {
        generic.named(self.name)
    }

    /// The parameter's type for an argument of type `given`, unless that cannot suit it.
    ///
    /// A pointer keeps the argument's address space, so one form serves them all.
    pub(crate) fn parameter(
        self,
        generic: Generic,
        given: Type,
        types: &mut Types,
    ) -> Option<Type> {
        if self.usage.is_empty() {
            return Some(self.value(generic));
        }
        if let Some(wanted) = Type::image_named(self.name) {
            let Type::Image(kind, access) = given else {
                return None;
            };
            let is_allowed = match self.usage {
                "sampled" => access == ImageAccess::ReadOnly,
                "readable" => access != ImageAccess::WriteOnly,
                "writable" => access != ImageAccess::ReadOnly,
                _ => true,
            };
            return (kind == wanted && is_allowed).then_some(given);
        }
        let Qualified { ty, mut qualifiers } = types.pointee(given)?;
        let space = qualifiers.space();
        let is_allowed = match self.usage {
            "in" => true,
            "out" => space != Space::Constant,
            "atomic" => space != Space::Constant && matches!(ty, Type::Atomic(_)),
            "shared" => matches!(space, Space::Global | Space::Local),
            named => space.name() == named,
        };
        qualifiers.is_const &= !matches!(self.usage, "out" | "atomic" | "shared");
        let pointee = if self.usage == "atomic" {
            Type::Atomic(generic.element)
        } else {
            self.value(generic)
        };
        is_allowed.then(|| types.pointer_to(pointee.with(qualifiers)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::builtin::{How, lookup, names};
    use crate::{Options, Target, build};

    /// A function that calls one overload with its own parameters.
    fn caller(name: &str, generic: Generic, terms: &[Term<'_>]) -> String {
        let declare = |(index, term): (usize, &Term<'_>)| match Type::image_named(term.name) {
            Some(_) => format!("{} a{index}", term.name),
            None if term.usage.is_empty() => {
                format!("{} a{index}", Types::default().name(term.value(generic)))
            }
            None => format!("global {} *a{index}", Types::default().name(term.value(generic))),
        };
        let parameters: Vec<_> = terms.iter().enumerate().map(declare).collect();
        let arguments: Vec<_> = (0..terms.len()).map(|index| format!("a{index}")).collect();
        format!("({}) {{ {name}({}); }}\n", parameters.join(", "), arguments.join(", "))
    }

    #[test]
    fn every_body_in_the_table_builds_for_every_element_type() {
        let mut callers = Vec::new();
        for name in names() {
            for overloads in lookup(name).iter().filter(|each| !matches!(each.how, How::Native(_)))
            {
                for lanes in [*overloads.lanes.start(), *overloads.lanes.end().min(&3)] {
                    for &element in overloads.elements {
                        let generic = Generic { element, lanes, last_lanes: lanes };
                        callers.extend(
                            overloads.signatures().map(|(_, terms)| caller(name, generic, &terms)),
                        );
                    }
                }
            }
        }
        assert!(callers.len() > 500);
        let mut source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n".to_owned();
        source.extend(
            callers.iter().enumerate().map(|(index, rest)| format!("kernel void k{index}{rest}")),
        );
        let options = Options::parse("-cl-std=CL3.0 -Werror").unwrap();
        build(&source.as_str().into(), &options, &Target::default()).unwrap();
    }
}
