//! A checked compilation: typed expressions, and statements reduced to labels and jumps.
//!
//! Every conversion is explicit here, and everything lives in flat lists, so that nothing
//! recurses when a unit is dropped.

use std::collections::BTreeMap;

use crate::Signature;
use crate::arena::{Arena, Id};
use crate::builtin::Native;
use crate::lex::{Symbol, Symbols};
use crate::operator::Binary;
use crate::source::{SourceMap, Span};
use crate::types::{Qualified, Qualifiers, Type, Types};

#[derive(Debug, Default)]
pub(crate) struct Unit {
    pub sources: SourceMap,
    pub symbols: Symbols,
    pub types: Types,
    pub nodes: Arena<Node>,
    pub locals: Arena<Local>,
    pub globals: Arena<Global>,
    pub functions: Arena<Function>,
    /// In the order of their definitions.
    pub kernels: Vec<(Id<Function>, Signature)>,
    pub denorms_are_zero: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    /// Present if the expression names an object rather than a value.
    pub place: Option<Qualifiers>,
    pub span: Span,
    /// The nodes on its longest path.
    pub depth: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ExprKind {
    /// The bits of a scalar, a sampler, an event or a null pointer.
    Constant(u64),
    Node(Id<Node>),
}

impl Expr {
    pub(crate) fn constant(bits: u64, ty: Type, span: Span) -> Self {
        Self { kind: ExprKind::Constant(bits), ty, place: None, span, depth: 0 }
    }

    pub(crate) fn bits(&self) -> Option<u64> {
        match self.kind {
            ExprKind::Constant(bits) => Some(bits),
            ExprKind::Node(_) => None,
        }
    }

    pub(crate) fn qualified(&self) -> Qualified {
        self.ty.with(self.place.unwrap_or_default())
    }
}

#[derive(Debug)]
pub(crate) enum Node {
    Local(Id<Local>),
    Global(Id<Global>),
    /// A compound literal: a nameless variable, initialised here.
    Temporary(Id<Local>, Initializer),
    Dereference(Expr),
    /// The field at a byte offset.
    Field(Expr, u64),
    /// Lanes of a vector. The fourth of three is undefined.
    Swizzle(Expr, Vec<u8>),
    /// The value in a place.
    Read(Expr),
    /// The address of a place or an aggregate, perhaps good for only so many bytes.
    Address(Expr, Option<u64>),
    /// A conversion to the node's type. A scalar fills a vector.
    Convert(Expr),
    /// The lanes of the operands, one after the other.
    Vector(Vec<Expr>),
    Negate(Expr),
    Complement(Expr),
    /// The operands have one type. `&&` and `||` on scalars are `Conditional` instead.
    Binary(Binary, Expr, Expr),
    /// A pointer moved by a `long` times a number of bytes.
    Offset(Expr, Expr, i64),
    /// A vector condition chooses lane by lane, with both sides evaluated.
    Conditional(Box<[Expr; 3]>),
    Comma(Expr, Expr),
    Assign(Expr, Expr),
    /// A compound assignment, an increment or a decrement.
    Update(Box<Update>),
    /// What the place of the enclosing `Update` held.
    Previous,
    /// The operand of the enclosing `Update`.
    Operand,
    Call(Id<Function>, Vec<Expr>),
    /// A function of scalars, called for each lane of its arguments.
    CallEach(Id<Function>, Vec<Expr>),
    Native(Native, Vec<Expr>),
    /// `({ ... })`, and the value that it ends with.
    Block(Vec<Statement>, Option<Expr>),
}

/// An assignment whose `value` is made of [`Node::Previous`] and of a constant or [`Node::Operand`].
#[derive(Debug)]
pub(crate) struct Update {
    pub place: Expr,
    /// Evaluated before the place is read, since a call in it may change the place.
    pub operand: Option<Expr>,
    pub value: Expr,
    /// Whether it gives the previous value.
    pub is_postfix: bool,
}

impl Node {
    /// The depth of the deepest operand, leaving out a block's statements.
    pub(crate) fn depth(&self) -> u32 {
        let deepest = |all: &[Expr]| all.iter().map(|each| each.depth).max().unwrap_or(0);
        match self {
            Self::Local(_) | Self::Global(_) | Self::Previous | Self::Operand | Self::Block(..) => {
                0
            }
            Self::Temporary(_, initializer) => {
                initializer.iter().map(|part| part.1.depth).max().unwrap_or(0)
            }
            Self::Dereference(a)
            | Self::Field(a, _)
            | Self::Swizzle(a, _)
            | Self::Read(a)
            | Self::Address(a, _)
            | Self::Convert(a)
            | Self::Negate(a)
            | Self::Complement(a) => a.depth,
            Self::Binary(_, a, b)
            | Self::Offset(a, b, _)
            | Self::Comma(a, b)
            | Self::Assign(a, b) => a.depth.max(b.depth),
            Self::Update(update) => {
                deepest(&[update.place, update.value]).max(deepest(update.operand.as_slice()))
            }
            Self::Conditional(all) => deepest(&**all),
            Self::Vector(all)
            | Self::Call(_, all)
            | Self::CallEach(_, all)
            | Self::Native(_, all) => deepest(all),
        }
    }
}

/// Values and the byte offsets that they go to, in order. All other bytes are zero.
///
/// A later value replaces what it overlaps. A constant of an aggregate type is all zeros.
pub(crate) type Initializer = Vec<(u64, Expr)>;

/// A point in a function's statements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Label(pub u32);

#[derive(Debug)]
pub(crate) enum Statement {
    Evaluate(Expr),
    Declare(Id<Local>, Option<Initializer>),
    Label(Label),
    Jump(Label, Span),
    /// Jumps to the first label if a scalar is not zero, or else to the second.
    Branch(Expr, Label, Label),
    Switch {
        value: Expr,
        cases: Vec<(u64, Label)>,
        default: Label,
    },
    Return(Option<Expr>, Span),
}

/// A parameter, or a `private` or `local` variable.
#[derive(Debug)]
pub(crate) struct Local {
    pub name: Symbol,
    pub of: Qualified,
    pub span: Span,
    pub is_address_taken: bool,
    /// The bits of a `const` scalar whose initialiser is a constant.
    pub constant: Option<u64>,
}

/// Who else can refer to a function or a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Linkage {
    Internal,
    /// Any unit may, but one with a definition of its own uses that.
    Inline,
    External,
}

/// A variable that lasts as long as the program, or a string.
#[derive(Debug)]
pub(crate) struct Global {
    pub name: Symbol,
    pub of: Qualified,
    pub span: Span,
    pub linkage: Linkage,
    /// Absent if it is only declared.
    pub data: Option<Data>,
}

/// The initial value of a [`Global`].
#[derive(Debug, Default)]
pub(crate) struct Data {
    /// Any bytes after these are zero.
    pub bytes: Vec<u8>,
    /// By where each pointer is, what it points into and how far.
    pub pointers: BTreeMap<u64, (Id<Global>, i64)>,
    /// Whether no initialiser was given, so that a later declaration still may.
    pub is_tentative: bool,
}

#[derive(Debug)]
pub(crate) struct Function {
    pub name: Symbol,
    pub span: Span,
    pub result: Type,
    pub parameters: Vec<Type>,
    pub linkage: Linkage,
    pub is_kernel: bool,
    pub is_overloadable: bool,
    pub is_builtin: bool,
    pub body: Option<Body>,
}

#[derive(Debug, Default)]
pub(crate) struct Body {
    pub parameters: Vec<Id<Local>>,
    pub statements: Vec<Statement>,
}

impl Unit {
    pub(crate) fn node(&self, expr: &Expr) -> Option<&Node> {
        match expr.kind {
            ExprKind::Constant(_) => None,
            ExprKind::Node(id) => Some(&self.nodes[id]),
        }
    }
}
