//! Samplers.

use cladding_core::backend::{Addressing, Filter, SamplerId, SamplerInfo};
use cladding_core::{Code, Result, ensure, error};
use opencl_sys::{
    CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_CONTEXT, CL_SAMPLER_FILTER_MODE,
    CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_PROPERTIES, CL_SAMPLER_REFERENCE_COUNT, CL_TRUE,
};

use super::context::Context;
use super::owned::Owned;
use super::properties::Properties;
use crate::c::call::{self, Notifier};
use crate::c::handle::{Handle, Kind, Object, Ref};
use crate::c::pointer::{Address, In};
use crate::c::reply::{Reply, unknown_query};

pub(crate) struct Sampler {
    pub(crate) owned: Owned<SamplerId>,
    info: SamplerInfo,
    properties: Properties<u64>,
}

impl Kind for Sampler {
    const NOUN: &'static str = "sampler";
    const INVALID: Code = Code::INVALID_SAMPLER;

    fn notifier(&self) -> Option<Notifier> {
        self.owned.context.notifier()
    }
}

pub(crate) fn create(
    context: Handle<Context>,
    normalized: u32,
    addressing: u32,
    filter: u32,
) -> Result<Address> {
    open(&context.get()?, [normalized, addressing, filter], Properties::NONE)
}

pub(crate) fn create_with_properties(context: Handle<Context>, list: In<u64>) -> Result<Address> {
    let context = context.get()?;
    let names = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE]
        .map(u64::from);
    let properties = Properties::read(list, &names, Code::INVALID_VALUE)?;
    let mut modes = [CL_TRUE, Addressing::CLAMP.0, Filter::NEAREST.0];
    for (mode, name) in modes.iter_mut().zip(names) {
        if let Some(value) = properties.get(name) {
            *mode = value
                .try_into()
                .map_err(|_| error!(INVALID_VALUE, "{value:#x} is no sampler's mode"))?;
        }
    }
    open(&context, modes, properties)
}

fn open(
    context: &Ref<Context>,
    [normalized, addressing, filter]: [u32; 3],
    properties: Properties<u64>,
) -> Result<Address> {
    ensure!(normalized <= CL_TRUE, INVALID_VALUE, "{normalized} is neither CL_TRUE nor CL_FALSE");
    let info = SamplerInfo {
        normalized: normalized == CL_TRUE,
        addressing: Addressing(addressing),
        filter: Filter(filter),
    };
    Ok(Object::publish(Sampler {
        owned: Owned::new(context, context.backend.create_sampler(info, call::site())?),
        info,
        properties,
    }))
}

pub(crate) fn info(sampler: Handle<Sampler>, name: u32) -> Result<Reply> {
    let sampler = sampler.get()?;
    Ok(match name {
        CL_SAMPLER_REFERENCE_COUNT => sampler.count(),
        CL_SAMPLER_CONTEXT => (&sampler.owned.context).into(),
        CL_SAMPLER_NORMALIZED_COORDS => sampler.info.normalized.into(),
        CL_SAMPLER_ADDRESSING_MODE => sampler.info.addressing.0.into(),
        CL_SAMPLER_FILTER_MODE => sampler.info.filter.0.into(),
        CL_SAMPLER_PROPERTIES => sampler.properties.reply(),
        _ => return Err(unknown_query(name)),
    })
}
