//! Samplers.

use cl3::sampler::{
    CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE, CL_SAMPLER_NORMALIZED_COORDS,
};
use cladding_core::Result;
use cladding_core::backend::SamplerInfo;

use crate::call::V2_0;
use crate::context::Context;
use crate::handle::{ClSampler, Owned, own};

pub(crate) fn create(context: &Context, info: SamplerInfo) -> Result<Owned<ClSampler>> {
    let (normalized, addressing, filter) =
        (info.normalized.into(), info.addressing.0, info.filter.0);
    let properties = [
        CL_SAMPLER_NORMALIZED_COORDS,
        normalized,
        CL_SAMPLER_ADDRESSING_MODE,
        addressing,
        CL_SAMPLER_FILTER_MODE,
        filter,
        0,
    ];
    let (properties, handle) = (properties.map(u64::from), context.handle()?);
    // SAFETY: the context is live, the list is terminated, and the version has the function.
    unsafe {
        if context.version >= V2_0 {
            own!(clCreateSamplerWithProperties(handle.raw(), properties.as_ptr()))
        } else {
            own!(clCreateSampler(handle.raw(), normalized, addressing, filter))
        }
    }
}
