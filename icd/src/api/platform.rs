//! Platforms.

use std::sync::OnceLock;

use cladding_core::backend::Listing as Offer;
use cladding_core::info::PlatformInfo;
use cladding_core::{Code, Result, ensure};
use opencl_sys::CL_PLATFORM_ICD_SUFFIX_KHR;

use super::device::Device;
use crate::c::handle::{Handle, Kind, Object, Ref};
use crate::c::pointer::Address;
use crate::c::reply::{Listing, Reply, unknown_query};
use crate::session::Session;

pub(crate) struct Platform {
    pub(crate) session: &'static Session,
    pub(crate) info: PlatformInfo,
    devices: OnceLock<Vec<Ref<Device>>>,
}

impl Kind for Platform {
    const NOUN: &'static str = "platform";
    const INVALID: Code = Code::INVALID_PLATFORM;
}

impl Platform {
    fn serve(session: &'static Session, Offer { platform, devices }: Offer) -> Ref<Self> {
        let platform = Object::new(Self { session, info: platform, devices: OnceLock::new() });
        let serve = |(id, info)| Object::new(Device::root(&platform, id, info));
        platform.devices.get_or_init(|| devices.into_iter().map(serve).collect());
        platform
    }

    /// The platform that a handle names, or the first for a null one.
    pub(crate) fn or_first(handle: Handle<Self>) -> Result<Ref<Self>> {
        match all().first() {
            Some(first) if handle.is_null() => Ok(first.clone()),
            _ => handle.get(),
        }
    }

    pub(crate) fn devices(&self) -> &[Ref<Device>] {
        self.devices.get().map_or(&[], Vec::as_slice)
    }
}

fn all() -> &'static [Ref<Platform>] {
    static ALL: OnceLock<Vec<Ref<Platform>>> = OnceLock::new();
    ALL.get_or_init(|| {
        let serve = |session: &'static Session| {
            let offers = session.driver().platforms().unwrap_or_default();
            offers.into_iter().map(|offer| Platform::serve(session, offer)).collect()
        };
        Session::start().map(serve).unwrap_or_default()
    })
}

pub(crate) fn list(listing: &Listing<Address>) -> Result<()> {
    listing.check_wanted()?;
    let handles: Vec<_> = all().iter().map(|platform| platform.address()).collect();
    listing.deliver(&handles);
    ensure!(!handles.is_empty(), PLATFORM_NOT_FOUND_KHR, "the driver did not start");
    Ok(())
}

pub(crate) fn info(platform: Handle<Platform>, name: u32) -> Result<Reply> {
    let platform = Platform::or_first(platform)?;
    match name {
        CL_PLATFORM_ICD_SUFFIX_KHR => Ok("CLADDING".into()),
        _ => platform.info.answer(name).map(Reply).ok_or_else(|| unknown_query(name)),
    }
}

/// Unloading is a hint, and our compiler holds nothing to give back.
pub(crate) fn unload_compiler(platform: Handle<Platform>) -> Result<()> {
    platform.get().map(drop)
}

pub(crate) fn unload_any_compiler() -> Result<()> {
    Ok(())
}
