//! An OpenCL driver inside the process: the strictest that the specification allows.
//!
//! A [`Mock`] has real memory and runs OpenCL C with every access checked. Commands run late,
//! unflushed work does not start, and fresh memory is undefined. What a real driver would let pass
//! becomes a [`Finding`], which fails the next blocking call and [`Mock::finish`].
//!
//! ```
//! use cladding_core::backend::{DeviceId, Driver, NewMemory};
//! use cladding_mock::{Kind, Mock};
//!
//! let mock = Mock::new();
//! let backend = mock.open(&[DeviceId(0)])?;
//! backend.create_memory(NewMemory::buffer(64))?;
//! assert_eq!(mock.finish().unwrap_err()[0].kind, Kind::Leak);
//! # Ok::<(), cladding_core::Error>(())
//! ```

mod allowance;
mod builder;
mod context;
mod device;
mod driver;
mod finding;
mod hold;
mod kernel;
mod kind;
mod ledger;
mod log;
mod mock;
mod persona;
mod program;
mod schedule;
mod shared;
mod stub;

pub use allowance::Allowance;
pub use builder::{AfterFailure, MockBuilder};
pub use cladding_opencl_c::run::{Finding as KernelFinding, Problem as KernelProblem};
pub use device::default_device;
pub use finding::{Finding, Findings, Involved};
pub use hold::Hold;
pub use kind::Kind;
pub use log::{Action, Record};
pub use mock::{Mock, Reporter};
pub use persona::Persona;
pub use schedule::{Choice, Schedule};
pub use stub::Stub;
