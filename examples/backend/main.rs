//! A backend of one's own, held to the behaviour suite: a "device" that is the host's memory.
//!
//! It has buffers, queues and events, and says that it has no compiler and no images, so the cases
//! for those are skipped. Validation, the typed API and every layer work on top of it unchanged.
//!
//! `cargo run --example backend`

mod agenda;
mod backend;
mod commands;
mod memory;
mod signal;

use std::process::ExitCode;
use std::sync::Arc;

use cladding::backend::{Backend, DeviceId, Driver, Listing};
use cladding::info::{DeviceInfo, DeviceType};
use cladding::{Device, Result, Rules, Stack, error};
use cladding_conformance::Subject;

fn main() -> Result<ExitCode> {
    let device = &Device::all(Arc::new(HostDriver))?[0];
    let mut is_clean = true;
    for stack in [Stack::new(), Rules::builtin().stack([device.info()])] {
        println!("under the layers: {stack}");
        let report = Subject::new(device).under(stack).run_all();
        println!("{report}\n");
        is_clean &= report.is_clean();
    }
    Ok(if is_clean { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// What is not set here is zero, false or `None`, which validation takes as "it has none".
fn facts() -> DeviceInfo {
    let mut info = DeviceInfo::default();
    info.platform.name = "Host".into();
    info.name = "host memory".into();
    info.kind = DeviceType::CUSTOM;
    info.version = "OpenCL 1.2".into();
    info.available = true;
    info.max_compute_units = 1;
    info.global_mem_bytes = 1 << 30;
    info.max_mem_alloc_bytes = 1 << 28;
    info.mem_base_addr_align_bits = 1024;
    info
}

#[derive(Debug)]
struct HostDriver;

impl Driver for HostDriver {
    fn platforms(&self) -> Result<Vec<Listing>> {
        Ok(vec![Listing { platform: facts().platform, devices: vec![(DeviceId(0), facts())] }])
    }

    fn open(&self, _: &[DeviceId]) -> Result<Box<dyn Backend>> {
        Ok(Box::new(backend::Host::default()))
    }
}

fn unsupported<T>(what: &str) -> Result<T> {
    Err(error!(INVALID_OPERATION, "the host backend has no {what}"))
}
