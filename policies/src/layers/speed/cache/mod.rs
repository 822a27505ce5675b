//! Loads a program's binary in place of building its source again.

mod directives;
mod disk;
mod entry;
mod key;
mod store;

use std::sync::Arc;

use cladding_core::backend::{
    Backend, Binary, Build, EventId, HandleMap, Input, KernelId, KernelInfo, Layer, Object,
    ProgramId, ProgramInfo, Site, Submission,
};
use cladding_core::{Place, Policy, Result};
use parking_lot::Mutex;

use crate::gates::{Gates, watch_gates};
use entry::{Built, Entry, Facts};
use key::Key;
pub use store::ProgramCache;

/// `program-cache`: a source that was built before, by any process of this user, is loaded from
/// its binary, with the signatures and logs of that build.
///
/// The key covers the source, every file that it may include, the final options, the driver's
/// identity and the variables that steer its compiler. A build that depends on anything else is not
/// cached: an include that is named by a macro or found in no `-I` folder, `__DATE__` and its kin,
/// or an option outside the standard's. A damaged entry, a binary that the driver refuses or a
/// folder that cannot be written costs a rebuild and nothing more.
pub fn program_cache() -> Policy {
    ProgramCache::default().into()
}

impl From<ProgramCache> for Policy {
    fn from(store: ProgramCache) -> Self {
        let make = move |_: &dyn Backend| Cache {
            store: store.clone(),
            loaded: Mutex::default(),
            gates: Gates::default(),
        };
        Self::new("program-cache", make).at(Place::Cache).allowing_repeats()
    }
}

struct Cache {
    store: ProgramCache,
    /// The programs that came from the cache, and their kernels.
    loaded: Mutex<HandleMap<Object, Arc<Facts>>>,
    gates: Gates,
}

impl Cache {
    fn facts(&self, object: impl Into<Object>) -> Option<Arc<Facts>> {
        self.loaded.lock().get(&object.into()).cloned()
    }

    fn load(&self, next: &dyn Backend, build: &Build, built: Built) -> Result<ProgramId> {
        #[allow(unsafe_code)]
        // SAFETY: a driver of this very identity gave these bytes for this device, as the key says,
        // through layers that are trusted to pass them on. Their checksum is right, and no other
        // user could write their file.
        let binaries = built.binaries.into_iter().map(|bytes| unsafe { Binary::new(bytes) });
        let program =
            next.build(Build { input: Input::Binaries(binaries.collect()), ..build.clone() })?;
        self.loaded.lock().insert(program.into(), Arc::new(built.facts));
        Ok(program)
    }

    /// What there is to keep of a fresh build, or `None` if kernels could not be released now.
    fn describe(&self, next: &dyn Backend, id: ProgramId, site: Site) -> Option<Result<Built>> {
        let signature = |name: &String| {
            let kernel = next.create_kernel(id, name, site)?;
            let info = next.kernel_info(kernel);
            next.release(kernel.into(), site)?;
            info.map(Arc::unwrap_or_clone)
        };
        let facts = self.gates.while_open(|| -> Result<_> {
            let program = Arc::unwrap_or_clone(next.program_info(id)?);
            let kernels = program.kernel_names.iter().map(signature).collect::<Result<_>>()?;
            Ok(Facts { program, kernels })
        })?;
        Some(facts.and_then(|facts| {
            let binaries =
                facts.program.devices.iter().map(|&device| next.program_binary(id, device));
            let binaries = binaries.collect::<Result<_>>()?;
            Ok(Built { facts, binaries })
        }))
    }
}

fn key_of(next: &dyn Backend, build: &Build) -> Option<Key> {
    let Input::Source(source) = &build.input else {
        return None;
    };
    let all = next.devices().ok()?;
    let devices: Option<Vec<_>> = build.devices.iter().map(|&index| all.get(index)).collect();
    key::of(source, &build.options, devices?.into_iter())
}

impl Layer for Cache {
    watch_gates!();

    fn build(&self, next: &dyn Backend, build: Build) -> Result<ProgramId> {
        let Some(key) = key_of(next, &build) else {
            return next.build(build);
        };
        let entry = self.store.get(&key);
        let too_early = entry.is_none() && self.store.on_second_sight;
        if let Some(Entry::Built(built)) = entry {
            match self.load(next, &build, built) {
                Ok(program) => return Ok(program),
                Err(error) => tracing::debug!(%error, "a cached program did not load"),
            }
        }
        let program = next.build(build.clone())?;
        if too_early {
            self.store.put(&key, &Entry::Seen);
        // An included file may have changed while the driver read it.
        } else if key_of(next, &build) == Some(key) {
            match self.describe(next, program, build.site) {
                Some(Ok(built)) if built.binaries.iter().all(|binary| !binary.is_empty()) => {
                    self.store.put(&key, &Entry::Built(built));
                }
                Some(Err(error)) => tracing::debug!(%error, "a program could not be cached"),
                _ => {}
            }
        }
        Ok(program)
    }

    fn program_info(&self, next: &dyn Backend, program: ProgramId) -> Result<Arc<ProgramInfo>> {
        let loaded = next.program_info(program)?;
        let Some(facts) = self.facts(program) else {
            return Ok(loaded);
        };
        // The same devices may have other indices in this context.
        Ok(Arc::new(ProgramInfo { devices: loaded.devices.clone(), ..facts.program.clone() }))
    }

    fn create_kernel(
        &self,
        next: &dyn Backend,
        program: ProgramId,
        name: &str,
        site: Site,
    ) -> Result<KernelId> {
        let kernel = next.create_kernel(program, name, site)?;
        if let Some(facts) = self.facts(program) {
            self.loaded.lock().insert(kernel.into(), facts);
        }
        Ok(kernel)
    }

    fn kernel_info(&self, next: &dyn Backend, kernel: KernelId) -> Result<Arc<KernelInfo>> {
        let loaded = next.kernel_info(kernel)?;
        let restored = self.facts(kernel).and_then(|facts| {
            let kept = facts.kernels.iter().find(|kept| kept.name == loaded.name)?;
            Some(Arc::new(KernelInfo { limits: loaded.limits.clone(), ..kept.clone() }))
        });
        Ok(restored.unwrap_or(loaded))
    }

    #[inline]
    fn enqueue(&self, next: &dyn Backend, submission: Submission<'_>) -> Result<Option<EventId>> {
        self.gates.note(submission.after, || ());
        next.enqueue(submission)
    }

    fn release(&self, next: &dyn Backend, object: Object, site: Site) -> Result<()> {
        if matches!(object, Object::Program(_) | Object::Kernel(_)) {
            self.loaded.lock().remove(&object);
        }
        next.release(object, site)
    }
}
