//! Tests of the compiler and the executor through their public interface.

mod checks;
mod diagnostics;
mod images;
mod language;
mod launch;
mod limits;
mod mutation;
mod programs;
