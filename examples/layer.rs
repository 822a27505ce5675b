//! A layer of one's own: a quota on the device memory that a context may hold.
//!
//! `cargo run --example layer`

use std::collections::HashMap;
use std::sync::Mutex;

use cladding::backend::{Backend, Layer, MemoryId, NewMemory, Object, Site};
use cladding::{Policy, Result, Startup, error};

struct Quota {
    limit: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    used: usize,
    sizes: HashMap<MemoryId, usize>,
}

/// Each context gets a quota of its own.
fn quota(limit: usize) -> Policy {
    Policy::new("quota", move |_| Quota { limit, state: Mutex::default() })
}

impl Quota {
    fn reserve(&self, bytes: usize) -> Result<()> {
        let mut state = self.state.lock().unwrap();
        let left = self.limit - state.used;
        if bytes > left {
            return Err(error!(
                MEM_OBJECT_ALLOCATION_FAILURE,
                "{bytes} bytes exceed the {left} that are left of the quota"
            ));
        }
        state.used += bytes;
        Ok(())
    }
}

impl Layer for Quota {
    fn create_memory(&self, next: &dyn Backend, new: NewMemory<'_>) -> Result<MemoryId> {
        // A sub-buffer has no memory of its own.
        let bytes = new.info.parent().map_or(new.info.bytes(), |_| 0);
        // The bytes are reserved first, so that no lock is held across the call.
        self.reserve(bytes)?;
        let made = next.create_memory(new);
        let mut state = self.state.lock().unwrap();
        match made {
            Ok(memory) => _ = state.sizes.insert(memory, bytes),
            Err(_) => state.used -= bytes,
        }
        made
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        if let Object::Memory(memory) = object {
            let mut state = self.state.lock().unwrap();
            state.used -= state.sizes.remove(&memory).unwrap_or(0);
        }
        next.release(object, site)
    }
}

fn main() -> Result<()> {
    let plan = Startup::new().or_mock().layer(quota(1 << 20)).plan()?;
    println!("{plan}\n");
    let gpu = plan.open()?;

    let first = gpu.buffer::<f32>(200_000)?;
    match gpu.buffer::<f32>(200_000) {
        Ok(_) => println!("a second buffer fits, so the layer is switched off"),
        Err(error) => println!("a second buffer is refused: {error}"),
    }
    drop(first);
    gpu.buffer::<f32>(200_000)?;
    println!("it fits once the first is gone");
    Ok(())
}
