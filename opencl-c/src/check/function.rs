//! Declarations of functions, and what kernels may take.

use super::{Checker, Declared, Entity, Storage};
use crate::arena::Id;
use crate::diagnostic::{Result, bail, past_limit};
use crate::source::Span;
use crate::tree::{Function, Linkage, Local};
use crate::types::{Scalar, Space, Type};
use crate::{Parameter, ParameterKind, Signature, Version, limits};

#[derive(Clone, Debug)]
pub(crate) struct ParameterDeclaration {
    /// An array has already become a pointer.
    pub declared: Declared,
    /// The type as `clGetKernelArgInfo` names it.
    pub type_name: String,
}

/// The attributes that only a kernel has.
#[derive(Clone, Debug, Default)]
pub(crate) struct KernelAttributes {
    pub required_size: Option<[usize; 3]>,
    /// Each as it was written.
    pub spellings: Vec<String>,
}

/// What one declaration says of a function.
#[derive(Debug)]
pub(crate) struct Prototype {
    /// The name, and the type of the result.
    pub declared: Declared,
    pub parameters: Vec<ParameterDeclaration>,
    pub storage: Option<Storage>,
    pub is_inline: bool,
    pub is_kernel: bool,
    pub is_overloadable: bool,
    pub attributes: KernelAttributes,
}

impl Checker<'_> {
    pub(crate) fn declare_function(&mut self, prototype: &Prototype) -> Result<Id<Function>> {
        let id = self.find_or_add_function(prototype)?;
        if let Some(first) = prototype.attributes.spellings.first() {
            if !self.unit.functions[id].is_kernel {
                bail!(prototype.declared.span, "only a kernel can have the attribute `{first}`");
            }
            self.kernel_attributes.insert(id, prototype.attributes.clone());
        }
        Ok(id)
    }

    fn find_or_add_function(&mut self, prototype: &Prototype) -> Result<Id<Function>> {
        let Declared { name, of, span } = prototype.declared;
        self.check_prototype(prototype)?;
        self.bind(name, Entity::Functions, span)?;
        let parameters: Vec<_> =
            prototype.parameters.iter().map(|each| each.declared.of.ty).collect();
        let linkage = match prototype.storage {
            Some(Storage::Static) => Linkage::Internal,
            None if prototype.is_inline && !prototype.is_kernel => Linkage::Inline,
            _ => Linkage::External,
        };

        for &id in self.overloads.get(&name).into_iter().flatten() {
            let (types, old) = (&self.unit.types, &self.unit.functions[id]);
            let takes_the_same = old.parameters.len() == parameters.len()
                && old.parameters.iter().zip(&parameters).all(|(&a, &b)| types.compatible(a, b));
            if takes_the_same && types.compatible(old.result, of.ty) {
                self.unit.functions[id].is_kernel |= prototype.is_kernel;
                return Ok(id);
            }
            if takes_the_same || !(old.is_overloadable && prototype.is_overloadable) {
                return Err(self.conflict(name, "is declared with another type", span, old.span));
            }
        }
        let id = self.unit.functions.push(Function {
            name,
            span,
            result: of.ty,
            parameters,
            linkage,
            is_kernel: prototype.is_kernel,
            is_overloadable: prototype.is_overloadable,
            is_builtin: false,
            body: None,
        });
        let overloads = self.overloads.entry(name).or_default();
        if overloads.len() == limits::OVERLOADS {
            return Err(past_limit(span, "too many overloads", limits::OVERLOADS));
        }
        overloads.push(id);
        Ok(id)
    }

    fn check_prototype(&self, prototype: &Prototype) -> Result<()> {
        let Declared { name, of, span } = prototype.declared;
        match of.ty {
            _ if self.text(name) == "main" => bail!(span, "no function may be called `main`"),
            _ if prototype.is_kernel && prototype.storage == Some(Storage::Static) => {
                bail!(span, "a kernel cannot be `static`")
            }
            _ if of.qualifiers.space.is_some() => {
                bail!(span, "a function's result has no address space")
            }
            Type::Void => {}
            _ if prototype.is_kernel => bail!(span, "a kernel must return `void`"),
            Type::Array(..) | Type::Image(..) | Type::Sampler | Type::Atomic(_) => {
                bail!(span, "a function cannot return `{}`", self.name(of.ty))
            }
            ty => self.require_half(ty, span)?,
        }
        for ParameterDeclaration { declared: Declared { of, span, .. }, .. } in
            &prototype.parameters
        {
            self.require_half(of.ty, *span)?;
            match (of.ty, of.qualifiers.space()) {
                (Type::Void | Type::Atomic(_), _) => {
                    bail!(*span, "a parameter cannot be `{}`", self.name(of.ty))
                }
                (_, Space::Private) => {}
                (_, space) => bail!(
                    *span,
                    "a parameter cannot be `{}`, though what it points to can",
                    space.name()
                ),
            }
        }
        Ok(())
    }

    /// Starts a function's body, in a scope that the caller has entered.
    pub(crate) fn begin_function(
        &mut self,
        id: Id<Function>,
        parameters: &[Declared],
        span: Span,
    ) -> Result<Vec<Id<Local>>> {
        let function = &self.unit.functions[id];
        if function.body.is_some() {
            return Err(self.conflict(function.name, "is already defined", span, function.span));
        }
        if function.result != Type::Void {
            self.size(function.result, span)?;
        }
        self.unit.functions[id].span = span;
        self.function = Some(id);
        let declare = |&declared: &Declared| {
            self.size(declared.of.ty, declared.span)?;
            let local = self.local(declared);
            self.bind(declared.name, Entity::Local(local), declared.span)?;
            Ok(local)
        };
        parameters.iter().map(declare).collect()
    }

    /// Adds a function to the unit's kernels. Linking works out its use of memory.
    pub(crate) fn add_kernel(&mut self, id: Id<Function>, prototype: &Prototype) -> Result<()> {
        let attributes = self.kernel_attributes.remove(&id).unwrap_or_default();
        let parameters = prototype.parameters.iter().map(|each| self.kernel_parameter(each));
        let signature = Signature {
            name: self.text(prototype.declared.name).to_owned(),
            parameters: parameters.collect::<Result<_>>()?,
            required_work_group_size: attributes.required_size,
            attributes: attributes.spellings.join(" "),
            uniform_work_groups: self.dialect.version < Version::V2_0
                || self.dialect.options.uniform_work_groups,
            local_memory_bytes: 0,
            private_memory_bytes: 0,
        };
        self.unit.kernels.push((id, signature));
        Ok(())
    }

    fn kernel_parameter(&self, parameter: &ParameterDeclaration) -> Result<Parameter> {
        let Declared { name, of, span } = parameter.declared;
        let types = &self.unit.types;
        let pointee = types.pointee(of.ty);
        let is_old = self.dialect.version < Version::V2_0;
        let kind = match of.ty {
            _ if let Some(pointee) = pointee => match pointee.qualifiers.space() {
                _ if is_old && pointee.ty.is_pointer() => {
                    bail!(span, "before OpenCL C 2.0, a kernel cannot take a pointer to a pointer")
                }
                Space::Global => ParameterKind::Global,
                Space::Constant => ParameterKind::Constant,
                Space::Local => ParameterKind::Local,
                _ => bail!(
                    span,
                    "a kernel's pointer must point to `global`, `constant` or `local` memory"
                ),
            },
            Type::Image(kind, access) => ParameterKind::Image(kind, access),
            Type::Sampler => ParameterKind::Sampler,
            Type::Record(id) if is_old && types.records[id].has_pointer => {
                bail!(
                    span,
                    "before OpenCL C 2.0, a kernel cannot take a structure that holds a pointer"
                )
            }
            ty if of.qualifiers.is_address_sized
                || matches!(ty, Type::Event | Type::Number(Scalar::Bool, _))
                || matches!(ty, Type::Record(id) if types.records[id].has_unportable) =>
            {
                bail!(
                    span,
                    "a kernel cannot take `{}`, whose size the host cannot know",
                    parameter.type_name
                )
            }
            ty => ParameterKind::Value { bytes: self.size(ty, span)? as usize },
        };
        let pointed = pointee.map(|pointee| pointee.qualifiers).unwrap_or_default();
        Ok(Parameter {
            name: self.text(name).to_owned(),
            type_name: parameter.type_name.clone(),
            kind,
            is_const: pointed.is_read_only(),
            is_restrict: of.qualifiers.is_restrict,
            is_volatile: pointed.is_volatile,
        })
    }
}
