//! Tests of the compiler and the executor through their public interface.

mod checks;
mod images;
mod launch;
