//! The rule book: edits, users' rules, and the order of choice.

use cladding::info::DeviceInfo;
use cladding::mock::{Mock, default_device};
use cladding::{Code, Context, Match, Result, Rule, Rules, Stack, Standing, Text, layers};
use libtest_mimic::Trial;
use proptest::prelude::*;

use super::identification::{GENERAL, device, rename};
use crate::support::{plain, runner};

pub(super) fn trials() -> Vec<Trial> {
    plain![
        an_unknown_driver_gets_the_general_layers,
        a_context_gets_the_rules_of_all_its_devices,
        a_layer_gives_the_reason_of_every_rule_that_added_it,
        edits_apply_from_left_to_right,
        a_layer_that_is_asked_for_amends_any_device,
        switching_off_one_rule_keeps_a_layer_that_another_needs,
        an_unknown_name_is_an_error_that_lists_the_choices,
        a_users_rule_adds_its_layer_where_it_matches,
        a_replaced_rule_does_not_come_back,
        models_are_told_apart_within_a_family,
        a_gpu_on_its_native_driver_ranks_first,
        no_rule_changes_numerical_results,
        names_are_unambiguous,
        arbitrary_strings_never_panic,
    ]
}

fn stack(edits: &str, row: &str) -> Result<Stack> {
    Ok(Rules::builtin().edited(edits)?.stack([&device(row)]))
}

fn an_unknown_driver_gets_the_general_layers() -> Result<()> {
    let stack = Rules::builtin().stack([&DeviceInfo::default()]);
    assert_eq!(stack.to_string(), GENERAL.replace(' ', ", "));
    assert_eq!(stack.manual_ordering().to_string(), "log-notices, complete-callbacks");
    Ok(())
}

fn a_layer_that_is_asked_for_amends_any_device() -> Result<()> {
    let amended = |edits: &str| -> Result<DeviceInfo> {
        let mock = Mock::builder().amend_devices(|it| it.local_mem_bytes = 64 << 10).build();
        let stack = Rules::builtin().edited(edits)?.stack([&default_device()]);
        Ok(Context::new(&mock.devices(), stack)?.device_infos()[0].clone())
    };
    let facts = |it: DeviceInfo| (it.image_support, it.max_work_group_size, it.local_mem_bytes);
    assert!(matches!(facts(amended("")?), (true, 2.., 0x1_0000)));
    for edits in [
        "+hide-images,+limit-work-groups,+limit-local-memory",
        "+remote-images,+apple-cpu-groups,+apple-radeon-local",
    ] {
        assert_eq!(facts(amended(edits)?), (false, 1, 32 << 10), "{edits}");
    }
    Ok(())
}

fn a_context_gets_the_rules_of_all_its_devices() -> Result<()> {
    let stack = Rules::builtin().stack(&[device("mac-cpu"), device("mac-radeon")]);
    assert!(stack.get("limit-work-groups").is_some());
    assert!(stack.get("limit-local-memory").is_some());
    Ok(())
}

fn a_layer_gives_the_reason_of_every_rule_that_added_it() -> Result<()> {
    let stack = stack("", "pocl")?;
    let reason = stack.get("settle-callbacks").unwrap().reason();
    assert!(
        reason.starts_with("late-callback: ") && reason.contains("; inline-callback: "),
        "{reason}"
    );
    Ok(())
}

fn edits_apply_from_left_to_right() -> Result<()> {
    assert_eq!(stack("none", "nvidia")?.to_string(), "none");
    assert_eq!(
        stack(" None, +ORDERING auto-flush,", "nvidia")?.to_string(),
        "auto-flush, ordering"
    );
    assert_eq!(stack("+trace,none", "nvidia")?.to_string(), "none");
    assert!(stack("+fast-math,-fast-math", "nvidia")?.get("fast-math").is_none());
    assert!(stack("-split-fills,+split-fills", "nvidia")?.get("split-fills").is_some());
    assert!(stack("+nvidia-large-fill", "mali")?.get("split-fills").is_some());
    assert!(stack("+nvidia-large-fill,-nvidia-large-fill", "mali")?.get("split-fills").is_none());
    Ok(())
}

fn switching_off_one_rule_keeps_a_layer_that_another_needs() -> Result<()> {
    assert!(stack("-late-callback", "pocl")?.get("settle-callbacks").is_some());
    assert!(stack("-late-callback,-inline-callback", "pocl")?.get("settle-callbacks").is_none());
    assert!(stack("-settle-callbacks", "pocl")?.get("settle-callbacks").is_none());
    Ok(())
}

fn an_unknown_name_is_an_error_that_lists_the_choices() -> Result<()> {
    for edits in ["+tracer", "-tracer", "+trace,tracer"] {
        let error = stack(edits, "pocl").unwrap_err();
        assert_eq!(error.code(), Code::INVALID_VALUE);
        assert!(error.cause().contains("\"tracer\""), "{error}");
        assert!(error.cure().unwrap().contains("buffer-pool"), "{error}");
    }
    assert!(stack("+", "pocl").is_err());
    assert!(stack("+layered-driver", "pocl").is_err());
    Ok(())
}

fn a_users_rule_adds_its_layer_where_it_matches() -> Result<()> {
    let rule = Rule::new("ours", "the optimiser miscompiles loops")
        .on(Text::Platform.starts_with("amd"))
        .except(Text::DriverVersion.contains("hsa"))
        .adds(layers::build_options("-cl-opt-disable").named("unoptimised"));
    let rules = Rules::builtin().with(rule);
    let has_it = |rules: &Rules, row| rules.stack([&device(row)]).get("unoptimised").is_some();
    assert!(has_it(&rules, "amd-app-gpu"));
    assert!(!has_it(&rules, "amd-rocm") && !has_it(&rules, "nvidia"));
    assert!(!has_it(&rules.clone().without("ours")?, "amd-app-gpu"));
    assert!(has_it(&rules.edited("+unoptimised")?, "nvidia"));
    Ok(())
}

fn a_replaced_rule_does_not_come_back() -> Result<()> {
    let ours = Rule::new("build-race", "").adds(layers::no_warnings());
    let rules = Rules::builtin().without("build-race")?.with(ours).edited("none,+build-race")?;
    assert_eq!(rules.stack([&device("pocl")]).to_string(), "no-warnings");
    Ok(())
}

fn models_are_told_apart_within_a_family() -> Result<()> {
    let has = |device: &DeviceInfo, layer| Rules::builtin().stack([device]).get(layer).is_some();
    let (mut mali, mut adreno, mut intel) = (device("mali"), device("adreno"), device("intel-neo"));
    mali.name = "Mali-G710 r0p0".into();
    assert!(!has(&mali, "throttle-launches"));
    mali.name = "Mali-G71 r0p0".into();
    assert!(has(&mali, "throttle-launches"));
    adreno.version = "OpenCL 2.0 Adreno(TM) 618".into();
    assert!(has(&adreno, "flush-launches"));
    intel.global_mem_bytes = 4 << 30;
    assert!(!has(&intel, "intel-large-buffers"));
    Ok(())
}

fn a_gpu_on_its_native_driver_ranks_first() -> Result<()> {
    let best = |rules: &Rules, rows: &[&'static str]| {
        *rows.iter().min_by_key(|row| rules.rank(&device(row))).unwrap()
    };
    let rules = Rules::builtin();
    assert_eq!(best(&rules, &["pocl", "opencl-on-12", "rusticl", "clvk", "nvidia"]), "nvidia");
    assert_eq!(best(&rules, &["pocl", "clover", "rusticl"]), "rusticl");
    assert_eq!(best(&rules, &["opencl-on-12", "clover", "pocl"]), "pocl");
    assert_eq!(
        best(&rules.clone().without("second-listing")?, &["pocl", "opencl-on-12"]),
        "opencl-on-12"
    );

    let (mut integrated, mut broken) = (device("intel-neo"), device("nvidia"));
    (integrated.host_unified_memory, integrated.max_compute_units) = (Some(true), 96);
    broken.compiler_available = false;
    assert!(rules.rank(&device("nvidia")) < rules.rank(&integrated));
    assert!(rules.rank(&device("clover")) < rules.rank(&broken));

    let distrust =
        Rule::new("distrust", "").on(Match::always() & Text::Platform.contains("nvidia"));
    assert_eq!(best(&rules.with(distrust.ranks(Standing::Last)), &["nvidia", "pocl"]), "pocl");
    Ok(())
}

fn no_rule_changes_numerical_results() -> Result<()> {
    let every_layer: Stack =
        Rules::builtin().rules().iter().filter_map(Rule::layer).cloned().collect();
    let options = |stack| super::mock(0).run(|_| stack, |gpu| Ok(gpu.build("")?.options()));
    assert_eq!(options(every_layer.without("intel-large-buffers"))?, options(Stack::new())?);
    Ok(())
}

fn names_are_unambiguous() -> Result<()> {
    let rules = Rules::builtin();
    for rule in rules.rules() {
        assert!(rules.layer(&rule.id).is_none(), "{} names a layer too", rule.id);
        assert!(!rule.source.is_empty(), "{} has no source", rule.id);
    }
    Ok(())
}

fn arbitrary_strings_never_panic() -> Result<()> {
    let text = "(|NVIDIA|AMD|Apple M|ARM|Mali-|QUALCOMM|Adreno |Portable Computing Language|İ)[0-9. (@\0]{0,24}\\PC{0,8}";
    let rules = Rules::builtin();
    let property = |(texts, edits): ([String; 6], String)| {
        let mut device = device("nvidia");
        rename(&mut device, texts);
        rules.rank(&device);
        prop_assert!(rules.stack([&device]).get("ordering").is_some());
        drop(rules.clone().edited(&edits));
        Ok(())
    };
    runner(400).run(&([text; 6], "[-+, a-zé]{0,12}"), property).unwrap();
    Ok(())
}
