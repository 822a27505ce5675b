//! Which definition a name with linkage refers to.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Failure;
use crate::arena::Id;
use crate::diagnostic::error;
use crate::source::Span;
use crate::tree::{Function, Global, Linkage, Unit};
use crate::types::Type;

/// An item of the unit with this index.
pub(super) type Item<T> = (usize, Id<T>);

/// The definitions that other units can use, and whether each gives way to another.
pub(super) struct Exports {
    functions: FxHashMap<String, (Item<Function>, bool)>,
    globals: FxHashMap<String, (Item<Global>, bool)>,
}

/// A function's name among all units, which for an overload includes its parameters.
fn function_name(unit: &Unit, function: &Function) -> String {
    let name = &unit.symbols[function.name];
    if !function.is_overloadable {
        return name.to_owned();
    }
    let parameters: Vec<_> = function.parameters.iter().map(|&ty| unit.types.name(ty)).collect();
    format!("{name}({})", parameters.join(", "))
}

/// What two units must agree on for a call between them to work.
fn shape(unit: &Unit, function: &Function) -> Vec<String> {
    let of = |&ty: &Type| match (ty, unit.types.pointee(ty)) {
        (_, Some(pointee)) => pointee.qualifiers.space().name().to_owned(),
        (Type::Record(_), _) => format!("{:?}", unit.types.size(ty)),
        _ => unit.types.name(ty),
    };
    function.parameters.iter().chain([&function.result]).map(of).collect()
}

fn export<T>(
    table: &mut FxHashMap<String, (Item<T>, bool)>,
    name: String,
    (item, is_weak): (Item<T>, bool),
    span: Span,
) -> Result<(), Failure> {
    match table.entry(name) {
        Entry::Vacant(entry) => _ = entry.insert((item, is_weak)),
        Entry::Occupied(_) if is_weak => {}
        Entry::Occupied(mut entry) if entry.get().1 => _ = entry.insert((item, is_weak)),
        Entry::Occupied(entry) => {
            return Err((
                item.0,
                error(span, format!("`{}` is defined in more than one object", entry.key())),
            ));
        }
    }
    Ok(())
}

impl Exports {
    pub(super) fn new(units: &[Arc<Unit>]) -> Result<Self, Failure> {
        let mut exports = Self { functions: FxHashMap::default(), globals: FxHashMap::default() };
        for (index, unit) in units.iter().enumerate() {
            for (id, function) in unit.functions.iter() {
                if function.body.is_some() && function.linkage != Linkage::Internal {
                    let entry = ((index, id), function.linkage == Linkage::Inline);
                    export(
                        &mut exports.functions,
                        function_name(unit, function),
                        entry,
                        function.span,
                    )?;
                }
            }
            for (id, global) in unit.globals.iter() {
                if global.data.is_some() && global.linkage != Linkage::Internal {
                    export(
                        &mut exports.globals,
                        unit.symbols[global.name].to_owned(),
                        ((index, id), false),
                        global.span,
                    )?;
                }
            }
        }
        Ok(exports)
    }

    /// The definition of a function that is called at `span`.
    pub(super) fn function(
        &self,
        units: &[Arc<Unit>],
        item: Item<Function>,
        span: Span,
    ) -> Result<Item<Function>, Failure> {
        let unit = &units[item.0];
        let declared = &unit.functions[item.1];
        if declared.body.is_some() {
            return Ok(item);
        }
        let name = function_name(unit, declared);
        let problem =
            match self.functions.get(&name).filter(|_| declared.linkage != Linkage::Internal) {
                Some(&((index, id), _))
                    if shape(unit, declared)
                        == shape(&units[index], &units[index].functions[id]) =>
                {
                    return Ok((index, id));
                }
                Some(_) => "is defined with another type",
                None => "is never defined",
            };
        Err((
            item.0,
            error(span, format!("`{name}` {problem}")).note(declared.span, "its declaration"),
        ))
    }

    /// The definition of a variable that is used at `span`.
    pub(super) fn global(
        &self,
        units: &[Arc<Unit>],
        item: Item<Global>,
        span: Span,
    ) -> Result<Item<Global>, Failure> {
        let unit = &units[item.0];
        let declared = &unit.globals[item.1];
        let name = &unit.symbols[declared.name];
        match self.globals.get(name) {
            _ if declared.data.is_some() => Ok(item),
            Some(&(definition, _)) => Ok(definition),
            None => Err((
                item.0,
                error(span, format!("`{name}` is never defined"))
                    .note(declared.span, "its declaration"),
            )),
        }
    }
}
