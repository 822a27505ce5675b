//! Which Rust type stands for which built-in type of OpenCL C.

use std::any::{TypeId, type_name};
use std::fmt;

use half::f16;

use crate::backend::Param;

/// A scalar type of OpenCL C, or a vector of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct BuiltIn {
    pub(super) scalar: Scalar,
    pub(super) width: u8,
}

macro_rules! scalars {
    ($($variant:ident $name:literal $rust:ty,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Scalar {
            $($variant,)*
        }

        impl Scalar {
            const ALL: &[Self] = &[$(Self::$variant),*];

            pub(super) fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The scalar that `T` is or, with its width, is an array of. Folds to a constant.
            #[inline]
            fn find<T: 'static>() -> Option<BuiltIn> {
                let id = TypeId::of::<T>();
                $(if id == TypeId::of::<$rust>() {
                    return Some(BuiltIn { scalar: Self::$variant, width: 1 });
                })*
                // A three-wide vector has the size of four, so `[T; 3]` is none.
                $(for (array, width) in [
                    (TypeId::of::<[$rust; 2]>(), 2),
                    (TypeId::of::<[$rust; 4]>(), 4),
                    (TypeId::of::<[$rust; 8]>(), 8),
                    (TypeId::of::<[$rust; 16]>(), 16),
                ] {
                    if id == array {
                        return Some(BuiltIn { scalar: Self::$variant, width });
                    }
                })*
                None
            }
        }
    };
}

scalars! {
    Float "float" f32, Int "int" i32, Uint "uint" u32, Uchar "uchar" u8, Char "char" i8,
    Short "short" i16, Ushort "ushort" u16, Long "long" i64, Ulong "ulong" u64,
    Half "half" f16, Double "double" f64,
}

impl BuiltIn {
    /// The type of a value parameter, or the one that a pointer points to; `None` for any other
    /// name, since drivers leave typedefs unresolved.
    pub(super) fn of_param(param: &Param) -> Option<Self> {
        let name = param.type_name.trim();
        let name = name.strip_suffix('*').unwrap_or(name).trim_end().replace("unsigned ", "u");
        let base = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let width = match &name[base.len()..] {
            "" => 1,
            digits @ ("2" | "3" | "4" | "8" | "16") => digits.parse().ok()?,
            _ => return None,
        };
        Some(Self { scalar: *Scalar::ALL.iter().find(|scalar| scalar.name() == base)?, width })
    }
}

/// Whether a parameter's type is known by name, and so is no typedef of something else.
pub(crate) fn is_built_in(param: &Param) -> bool {
    BuiltIn::of_param(param).is_some()
}

/// A Rust type, as arguments are checked by it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Type {
    name: fn() -> &'static str,
    pub(super) built_in: Option<BuiltIn>,
}

impl Type {
    #[inline]
    pub(super) fn of<T: 'static>() -> Self {
        Self {
            name: type_name::<T>,
            built_in: Scalar::find::<T>().or_else(super::vector::find::<T>),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = (self.name)();
        let is_path = name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == ':');
        f.write_str(name.rsplit("::").next().filter(|_| is_path).unwrap_or(name))
    }
}
