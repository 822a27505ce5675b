//! The types of OpenCL C, with their sizes and names.

mod record;
mod scalar;

use rustc_hash::FxHashMap;

pub(crate) use record::{Member, Record};
pub(crate) use scalar::Scalar;

use crate::arena::{Arena, Id};
use crate::{ImageAccess, ImageKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Void,
    /// A scalar, which has one lane, or a vector.
    Number(Scalar, u8),
    Pointer(Id<Inner>),
    /// The qualifiers of an array's elements are kept on the array.
    Array(Id<Inner>, Option<u32>),
    Record(Id<Record>),
    Atomic(Scalar),
    Image(ImageKind, ImageAccess),
    Sampler,
    Event,
}

const IMAGES: [(ImageKind, &str); 6] = [
    (ImageKind::Image1d, "image1d_t"),
    (ImageKind::Image1dBuffer, "image1d_buffer_t"),
    (ImageKind::Image1dArray, "image1d_array_t"),
    (ImageKind::Image2d, "image2d_t"),
    (ImageKind::Image2dArray, "image2d_array_t"),
    (ImageKind::Image3d, "image3d_t"),
];

impl Type {
    pub(crate) const BOOL: Self = Self::scalar(Scalar::Bool);
    pub(crate) const INT: Self = Self::scalar(Scalar::Int);
    pub(crate) const UINT: Self = Self::scalar(Scalar::UInt);
    pub(crate) const LONG: Self = Self::scalar(Scalar::Long);
    pub(crate) const SIZE: Self = Self::scalar(Scalar::ULong);

    pub(crate) const fn scalar(scalar: Scalar) -> Self {
        Self::Number(scalar, 1)
    }

    /// The scalar or vector type called `name`, such as `uint` or `float4`.
    pub(crate) fn number_named(name: &str) -> Option<(Scalar, u8)> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let scalar = Scalar::from_name(stem).filter(|&scalar| scalar != Scalar::Bool)?;
        Some((scalar, lanes_named(&name[stem.len()..])?))
    }

    pub(crate) fn image_named(name: &str) -> Option<ImageKind> {
        IMAGES.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    /// The type of a number's lanes.
    pub(crate) fn element(self) -> Option<Scalar> {
        match self {
            Self::Number(scalar, _) => Some(scalar),
            _ => None,
        }
    }

    /// How many variables hold a value that is no aggregate.
    pub(crate) fn lanes(self) -> u8 {
        match self {
            Self::Void => 0,
            Self::Number(_, lanes) => lanes,
            _ => 1,
        }
    }

    pub(crate) fn is_vector(self) -> bool {
        self.lanes() > 1
    }

    /// Whether it is a scalar integer.
    pub(crate) fn is_integer(self) -> bool {
        matches!(self, Self::Number(scalar, 1) if !scalar.is_float())
    }

    pub(crate) fn is_pointer(self) -> bool {
        matches!(self, Self::Pointer(_))
    }

    pub(crate) fn is_aggregate(self) -> bool {
        matches!(self, Self::Array(..) | Self::Record(_))
    }

    /// The type of a comparison of two values of this type.
    pub(crate) fn truth(self) -> Self {
        match self {
            Self::Number(scalar, lanes @ 2..) => Self::Number(scalar.signed(), lanes),
            _ => Self::INT,
        }
    }

    pub(crate) fn with(self, qualifiers: Qualifiers) -> Qualified {
        Qualified { ty: self, qualifiers }
    }
}

/// The number of lanes that a suffix such as `4` asks for. No suffix asks for one.
pub(crate) fn lanes_named(suffix: &str) -> Option<u8> {
    match suffix {
        "" => Some(1),
        "2" | "3" | "4" | "8" | "16" => suffix.parse().ok(),
        _ => None,
    }
}

pub(crate) fn number_name(scalar: Scalar, lanes: u8) -> String {
    match lanes {
        1 => scalar.name().to_owned(),
        _ => format!("{}{lanes}", scalar.name()),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Space {
    Private,
    Local,
    Global,
    Constant,
    Generic,
}

impl Space {
    pub(crate) fn name(self) -> &'static str {
        ["private", "local", "global", "constant", "generic"][self as usize]
    }

    /// Whether a pointer into `other` is a pointer into this space too.
    pub(crate) fn contains(self, other: Self) -> bool {
        self == other || self == Self::Generic && other != Self::Constant
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Qualifiers {
    /// Always known for a place and for what a pointer points to.
    pub space: Option<Space>,
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    /// Set on `size_t` and its kin, which no kernel may take.
    pub is_address_sized: bool,
    /// The logarithm of an alignment that replaces the type's own.
    pub align: Option<u8>,
}

impl Qualifiers {
    pub(crate) fn of(space: Space) -> Self {
        Self { space: Some(space), ..Self::default() }
    }

    pub(crate) fn space(self) -> Space {
        self.space.unwrap_or(Space::Private)
    }

    pub(crate) fn is_read_only(self) -> bool {
        self.is_const || self.space == Some(Space::Constant)
    }

    /// Both sets together, with the space and alignment of `self` if it has them.
    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            space: self.space.or(other.space),
            is_const: self.is_const || other.is_const,
            is_volatile: self.is_volatile || other.is_volatile,
            is_restrict: self.is_restrict || other.is_restrict,
            is_address_sized: self.is_address_sized || other.is_address_sized,
            align: self.align.or(other.align),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Qualified {
    pub ty: Type,
    pub qualifiers: Qualifiers,
}

impl From<Type> for Qualified {
    fn from(ty: Type) -> Self {
        ty.with(Qualifiers::default())
    }
}

/// What a pointer points to or an array holds.
#[derive(Debug)]
pub(crate) struct Inner {
    of: Qualified,
    /// Pointers and arrays inside one another, this one included.
    depth: usize,
}

/// The types of one compilation that refer to others.
#[derive(Debug, Default)]
pub(crate) struct Types {
    inners: Arena<Inner>,
    known: FxHashMap<Qualified, Id<Inner>>,
    pub records: Arena<Record>,
}

impl Types {
    fn intern(&mut self, of: Qualified) -> Id<Inner> {
        let depth = self.depth(of.ty) + 1;
        *self.known.entry(of).or_insert_with(|| self.inners.push(Inner { of, depth }))
    }

    pub(crate) fn pointer_to(&mut self, pointee: Qualified) -> Type {
        Type::Pointer(self.intern(pointee))
    }

    pub(crate) fn array_of(&mut self, element: Type, length: Option<u32>) -> Type {
        Type::Array(self.intern(element.into()), length)
    }

    pub(crate) fn inner(&self, id: Id<Inner>) -> Qualified {
        self.inners[id].of
    }

    pub(crate) fn pointee(&self, ty: Type) -> Option<Qualified> {
        match ty {
            Type::Pointer(id) => Some(self.inner(id)),
            _ => None,
        }
    }

    pub(crate) fn depth(&self, ty: Type) -> usize {
        match ty {
            Type::Pointer(id) | Type::Array(id, _) => self.inners[id].depth,
            _ => 0,
        }
    }

    /// The type under all of an array's dimensions.
    pub(crate) fn innermost(&self, mut ty: Type) -> Type {
        while let Type::Array(element, _) = ty {
            ty = self.inner(element).ty;
        }
        ty
    }

    /// The size in bytes, unless the type is incomplete.
    pub(crate) fn size(&self, ty: Type) -> Option<u64> {
        match ty {
            Type::Void => None,
            Type::Number(scalar, lanes) => {
                Some(scalar.bytes() * u64::from(lanes.next_power_of_two()))
            }
            Type::Array(element, length) => {
                Some(self.size(self.inner(element).ty)? * u64::from(length?))
            }
            Type::Record(record) => self.records[record].size,
            Type::Atomic(scalar) => Some(scalar.bytes()),
            Type::Sampler => Some(4),
            Type::Pointer(_) | Type::Image(..) | Type::Event => Some(8),
        }
    }

    /// The size of what findings count in a variable of this type.
    pub(crate) fn element_bytes(&self, ty: Type) -> u64 {
        self.size(self.innermost(ty)).unwrap_or(1).max(1)
    }

    pub(crate) fn align(&self, of: Qualified) -> u64 {
        match (of.qualifiers.align, self.innermost(of.ty)) {
            (Some(logarithm), _) => 1 << logarithm,
            (None, Type::Record(record)) => self.records[record].align,
            (None, other) => self.size(other).unwrap_or(1),
        }
    }

    /// Whether C takes the two for one type.
    pub(crate) fn compatible(&self, a: Type, b: Type) -> bool {
        match (a, b) {
            _ if a == b => true,
            (Type::Pointer(a), Type::Pointer(b)) => {
                let (a, b) = (self.inner(a), self.inner(b));
                let visible = |q: Qualifiers| (q.space, q.is_read_only(), q.is_volatile);
                visible(a.qualifiers) == visible(b.qualifiers) && self.compatible(a.ty, b.ty)
            }
            (Type::Array(a, m), Type::Array(b, n)) => {
                (m == n || m.is_none() || n.is_none())
                    && self.compatible(self.inner(a).ty, self.inner(b).ty)
            }
            _ => false,
        }
    }

    /// The type as a message shows it.
    pub(crate) fn name(&self, ty: Type) -> String {
        match ty {
            Type::Void => "void".to_owned(),
            Type::Number(scalar, lanes) => number_name(scalar, lanes),
            Type::Pointer(pointee) => {
                let Qualified { ty, qualifiers } = self.inner(pointee);
                let space = qualifiers.space().name();
                let constness = if qualifiers.is_const { " const" } else { "" };
                match ty {
                    Type::Pointer(_) => format!("{} {space}{constness}*", self.name(ty)),
                    _ => format!("{space}{constness} {}*", self.name(ty)),
                }
            }
            Type::Array(..) => {
                let mut name = self.name(self.innermost(ty));
                let mut rest = ty;
                while let Type::Array(element, length) = rest {
                    name += &length.map_or("[]".to_owned(), |length| format!("[{length}]"));
                    rest = self.inner(element).ty;
                }
                name
            }
            Type::Record(record) => self.records[record].name.clone(),
            Type::Atomic(scalar) => format!("atomic_{}", scalar.name()),
            Type::Image(kind, access) => {
                let access = ["read_only", "write_only", "read_write"][access as usize];
                format!("{access} {}", IMAGES[kind as usize].1)
            }
            Type::Sampler => "sampler_t".to_owned(),
            Type::Event => "event_t".to_owned(),
        }
    }
}
