//! Device facts and versions.

use cladding_core::info::{DeviceInfo, DeviceType, NamedVersion, PlatformInfo, Version};
use proptest::prelude::*;

fn device(version: &str) -> DeviceInfo {
    let mut info = DeviceInfo::default();
    info.version = version.into();
    info.kind = DeviceType::GPU | DeviceType::DEFAULT;
    info.max_work_item_sizes = vec![1024, 512, 64];
    info.linker_available = Some(true);
    let language = NamedVersion { name: "OpenCL C".into(), version: Version::new(1, 2) };
    info.opencl_c_all_versions = Some(vec![language]);
    info
}

fn ask_again(info: &DeviceInfo) -> DeviceInfo {
    DeviceInfo::from_queries(info.platform.clone(), |code| info.answer(code))
}

#[test]
fn answers_decode_to_the_facts_that_gave_them() {
    let info = device("OpenCL 3.0 CUDA");
    assert_eq!(ask_again(&info), info);
}

#[test]
fn a_query_newer_than_the_device_is_not_asked() {
    let info = ask_again(&device("OpenCL 1.2 "));
    assert_eq!((info.linker_available, info.opencl_c_all_versions), (Some(true), None));
}

#[test]
fn a_precision_needs_its_whole_extension_name() {
    let precisions = |extensions: &str| {
        let mut info = device("OpenCL 3.0");
        info.extensions = extensions.into();
        (info.has_fp16(), info.has_fp64())
    };
    assert_eq!(precisions("cl_khr_icd  cl_khr_fp16 "), (true, false));
    assert_eq!(precisions("cl_khr_fp16_x cl_khr_fp64"), (false, true));
}

#[test]
fn facts_survive_json() {
    let info = device("OpenCL 3.0");
    let json = serde_json::to_string(&info).unwrap();
    assert_eq!(serde_json::from_str::<DeviceInfo>(&json).unwrap(), info);
}

#[test]
fn versions_are_found_in_free_text() {
    for (text, version) in [
        ("1.2(Jul  6 2020 11:56:19)", Some("1.2")),
        ("1.5@3830101", Some("1.5")),
        ("23.0.4-0ubuntu1~22.04.1", Some("23.0.4")),
        ("2024.18.7.0.11_160000", Some("2024.18.7")),
        ("OpenCL 2.1 v1.g6p0-01eac0", Some("2.1")),
        ("gfx902 2982.0 (HSA1.1,LC)", Some("2982.0")),
        ("99999999999.1", None),
        ("devel 7.", None),
    ] {
        assert_eq!(Version::find(text).map(String::from).as_deref(), version, "{text}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn garbage_from_a_driver_settles_after_one_reading(bytes in prop::collection::vec(0..128_u8, 0..140)) {
        let version = || b"OpenCL 3.0\0".to_vec();
        let ask = |code| Some(if code == 0x102F { version() } else { bytes.clone() });
        let info = ask_again(&DeviceInfo::from_queries(PlatformInfo::default(), ask));
        prop_assert_eq!(ask_again(&info), info);
    }
}
