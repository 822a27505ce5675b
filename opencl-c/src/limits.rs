//! The largest programs that the compiler takes. Anything beyond is refused with an error.

/// Bytes of source in one compilation, counting each included file once.
pub const SOURCE_BYTES: usize = 16 << 20;

/// Files open at once through `#include`.
pub const INCLUDE_DEPTH: usize = 200;

/// Tokens that the preprocessor may read or produce in one compilation. Each byte of a string
/// counts as one.
pub const TOKENS: usize = 4 << 20;

/// Levels of brackets, statements, declarators or macro arguments inside one another.
pub const NESTING: usize = 1024;

/// Operators along the longest path through one expression.
pub const EXPRESSION_DEPTH: usize = 10_000;

/// Functions of one name, marked `overloadable`.
pub const OVERLOADS: usize = 1024;

/// Bytes in one array, structure or union.
pub const OBJECT_BYTES: u64 = 256 << 20;

/// Bytes of program-scope variables in one compilation, up to the last one initialised in each.
pub const DATA_BYTES: u64 = 64 << 20;

/// Scalar operations in one linked program.
pub const OPERATIONS: usize = 4 << 20;

/// Errors reported before the compiler gives up, and also the warnings that it keeps.
pub const DIAGNOSTICS: usize = 20;
