//! Calls, of the program's functions and of built-in ones.

use super::Checker;
use super::overload::Candidate;
use crate::arena::Id;
use crate::builtin::{self, Generic, How, Native, Overloads};
use crate::diagnostic::{Result, bail, wrong_count};
use crate::dialect::Feature;
use crate::lex::Symbol;
use crate::source::Span;
use crate::tree::{Expr, Function, Linkage, Node};
use crate::types::{Qualifiers, Scalar, Space, Type};

#[derive(Clone, Copy, Debug)]
enum Callee {
    Native(Native),
    Whole(Id<Function>),
    Each(Id<Function>),
}

/// The overload that a call means.
#[derive(Clone, Debug)]
pub(super) struct Resolved {
    callee: Callee,
    parameters: Vec<Type>,
    result: Type,
}

impl Checker<'_> {
    pub(crate) fn call(
        &mut self,
        name: Symbol,
        name_span: Span,
        arguments: Vec<Expr>,
        span: Span,
    ) -> Result<Expr> {
        let values =
            arguments.into_iter().map(|each| self.value(each)).collect::<Result<Vec<_>>>()?;
        let given: Vec<_> = values.iter().map(|value| value.ty).collect();
        let Resolved { callee, parameters, result } = match self.scopes.get(name) {
            Some(_) => self.resolve_declared(name, given, name_span, span)?,
            None => self.resolve_builtin(name, given, name_span, span)?,
        };
        if parameters.len() != values.len() {
            return Err(wrong_count(
                span,
                &format!("`{}`", self.text(name)),
                parameters.len(),
                values.len(),
            ));
        }
        let values = values.into_iter().zip(parameters).map(|(value, ty)| self.coerce(value, ty));
        let values = values.collect::<Result<_>>()?;
        if result != Type::Void {
            self.size(result, span)?;
            self.require_half(result, span)?;
        }
        let node = match callee {
            Callee::Native(native) => Node::Native(native, values),
            Callee::Whole(function) => Node::Call(function, values),
            Callee::Each(function) => Node::CallEach(function, values),
        };
        self.node(node, result, span)
    }

    fn resolve_declared(
        &mut self,
        name: Symbol,
        given: Vec<Type>,
        name_span: Span,
        span: Span,
    ) -> Result<Resolved> {
        let Some(ids) = self.overloads.get(&name) else {
            return Err(self.unknown(name, "function", name_span));
        };
        let id = match ids[..] {
            [only] if !self.unit.functions[only].is_overloadable => only,
            _ => {
                let candidates =
                    ids.iter().map(|&id| (self.unit.functions[id].parameters.clone(), id));
                match self.best(name, &given, candidates.collect(), span) {
                    Ok((_, id)) => id,
                    // A program may add overloads to a built-in function.
                    Err(report) => {
                        return self
                            .resolve_builtin(name, given, name_span, span)
                            .map_err(|_| report);
                    }
                }
            }
        };
        let function = &self.unit.functions[id];
        Ok(Resolved {
            callee: Callee::Whole(id),
            parameters: function.parameters.clone(),
            result: function.result,
        })
    }

    fn resolve_builtin(
        &mut self,
        name: Symbol,
        given: Vec<Type>,
        name_span: Span,
        span: Span,
    ) -> Result<Resolved> {
        let key = (name, given, self.in_builtin());
        if let Some(known) = self.resolved.get(&key) {
            return Ok(known.clone());
        }
        let (text, given) = (self.text(name).to_owned(), &key.1[..]);
        let resolved = match (text.as_str(), given) {
            ("printf", _) => self.printf(given, span)?,
            ("to_global", &[pointer]) => self.narrowing(Space::Global, pointer, span)?,
            ("to_local", &[pointer]) => self.narrowing(Space::Local, pointer, span)?,
            ("to_private", &[pointer]) => self.narrowing(Space::Private, pointer, span)?,
            (text, &[from]) if let Some(to) = reinterpreted(text) => {
                self.reinterpretation(from, to, span)?
            }
            (text, _) if reinterpreted(text).is_some() => {
                return Err(wrong_count(span, &format!("`{text}`"), 1, given.len()));
            }
            (text, _) => {
                let all = builtin::lookup(text);
                if all.is_empty() || text.starts_with("__") && !self.in_builtin() {
                    match builtin::unsupported(text) {
                        Some(what) => bail!(name_span, "{what} not supported"),
                        None => return Err(self.unknown(name, "function", name_span)),
                    }
                }
                if let Some(feature) = all[0].needs {
                    self.require(feature, &format!("`{text}`"), name_span)?;
                }
                let candidates =
                    all.iter().flat_map(|overloads| self.candidates(overloads, given)).collect();
                let (parameters, (how, generic, result)) =
                    self.best(name, given, candidates, span)?;
                if text.starts_with("atom_") && generic.element.bytes() == 8 {
                    self.require(Feature::Atomics64, "a 64-bit atomic operation", span)?;
                }
                let callee = self.callee(name, how, generic, (&parameters, result), span);
                Resolved { callee, parameters, result }
            }
        };
        self.resolved.insert(key, resolved.clone());
        Ok(resolved)
    }

    /// The overloads that have a chance with these arguments.
    fn candidates(
        &mut self,
        overloads: &Overloads,
        given: &[Type],
    ) -> Vec<Candidate<(How, Generic, Type)>> {
        let has_double = self.dialect.has(Feature::Double) || self.in_builtin();
        let types = &mut self.unit.types;
        let numbers: Vec<_> =
            given.iter().map(|&ty| types.pointee(ty).map_or(ty, |pointee| pointee.ty)).collect();
        let has_half =
            self.half_enabled || numbers.iter().any(|ty| ty.element() == Some(Scalar::Half));
        let vector = numbers.iter().map(|ty| ty.lanes()).find(|&lanes| lanes > 1);
        let lanes = vector.unwrap_or(1).clamp(*overloads.lanes.start(), *overloads.lanes.end());
        let last_lanes = given.last().map_or(1, |last| last.lanes());
        if matches!(overloads.how, How::Native(Native::Shuffle))
            && (lanes == 3 || matches!(last_lanes, 0 | 1 | 3))
        {
            return Vec::new();
        }

        let mut all = Vec::new();
        for (result, terms) in
            overloads.signatures().filter(|(_, terms)| terms.len() == given.len())
        {
            for &element in overloads.elements {
                if element == Scalar::Half && !has_half || element == Scalar::Double && !has_double
                {
                    continue;
                }
                let generic = Generic { element, lanes, last_lanes };
                let parameters =
                    terms.iter().zip(given).map(|(term, &ty)| term.parameter(generic, ty, types));
                if let Some(parameters) = parameters.collect() {
                    all.push((parameters, (overloads.how, generic, result.value(generic))));
                }
            }
        }
        all
    }

    /// What to call for an overload. One that is written in OpenCL C becomes a function.
    fn callee(
        &mut self,
        name: Symbol,
        how: How,
        generic: Generic,
        (parameters, result): (&[Type], Type),
        span: Span,
    ) -> Callee {
        let (text, per_lane) = match how {
            How::Native(native) => return Callee::Native(native),
            How::Each(text) => (text, true),
            How::Whole(text) => (text, false),
        };
        let narrow = |ty: Type| ty.element().filter(|_| per_lane).map_or(ty, Type::scalar);
        let id = self.unit.functions.push(Function {
            name,
            span,
            result: narrow(result),
            parameters: parameters.iter().copied().map(narrow).collect(),
            linkage: Linkage::Internal,
            is_kernel: false,
            is_overloadable: false,
            is_builtin: true,
            body: None,
        });
        let lanes = if per_lane { 1 } else { generic.lanes };
        self.wanted.push((id, Generic { lanes, ..generic }.instantiate(text)));
        if per_lane { Callee::Each(id) } else { Callee::Whole(id) }
    }

    fn printf(&mut self, given: &[Type], span: Span) -> Result<Resolved> {
        let format = Type::scalar(Scalar::Char).with(Qualifiers::of(Space::Constant));
        let mut parameters = vec![self.unit.types.pointer_to(format)];
        for &ty in given.iter().skip(1) {
            parameters.push(match ty {
                Type::Number(Scalar::Half, 1) => Type::scalar(Scalar::Float),
                Type::Number(scalar, 1) => Type::scalar(scalar.promoted()),
                Type::Number(..) | Type::Pointer(_) => ty,
                _ => bail!(span, "`printf` cannot print `{}`", self.name(ty)),
            });
        }
        Ok(Resolved { callee: Callee::Native(Native::Printf), parameters, result: Type::INT })
    }

    /// `to_global` and its kin.
    fn narrowing(&mut self, space: Space, pointer: Type, span: Span) -> Result<Resolved> {
        self.require(Feature::GenericAddressSpace, &format!("`to_{}`", space.name()), span)?;
        let pointee = self.unit.types.pointee(pointer);
        let Some(mut pointee) =
            pointee.filter(|pointee| Space::Generic.contains(pointee.qualifiers.space()))
        else {
            bail!(span, "expected a generic pointer, found `{}`", self.name(pointer));
        };
        pointee.qualifiers.space = Some(space);
        let result = self.unit.types.pointer_to(pointee);
        Ok(Resolved {
            callee: Callee::Native(Native::ToSpace(space)),
            parameters: vec![pointer],
            result,
        })
    }

    fn reinterpretation(&self, from: Type, to: Type, span: Span) -> Result<Resolved> {
        if to.element() == Some(Scalar::Double) {
            self.require(Feature::Double, "`double`", span)?;
        }
        let types = &self.unit.types;
        if from.element().is_none_or(|element| element == Scalar::Bool)
            || types.size(from) != types.size(to)
        {
            bail!(span, "`{}` cannot be reinterpreted as `{}`", self.name(from), self.name(to));
        }
        Ok(Resolved {
            callee: Callee::Native(Native::Reinterpret),
            parameters: vec![from],
            result: to,
        })
    }
}

/// The result of the `as_` function called `name`.
fn reinterpreted(name: &str) -> Option<Type> {
    match name.strip_prefix("as_")? {
        "size_t" | "uintptr_t" => Some(Type::SIZE),
        "ptrdiff_t" | "intptr_t" => Some(Type::LONG),
        other => Type::number_named(other).map(|(scalar, lanes)| Type::Number(scalar, lanes)),
    }
}
