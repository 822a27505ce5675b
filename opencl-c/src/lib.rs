//! An OpenCL C compiler and checking executor, in Rust.
