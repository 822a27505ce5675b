//! Start-up: which devices and layers are chosen, and what is said when there is none.

mod libraries;

use cladding::backend::{Backend, DeviceId, Driver, Listing, Timers};
use cladding::info::{DeviceInfo, DeviceType};
use cladding::mock::Mock;
use cladding::{Code, Partition, Result, Rule, Rules, Standing, Startup, Text, layers};
use libtest_mimic::Trial;

use crate::support::{ALL, Outcome, Subject, cases, plain};

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = plain![
        a_gpu_is_chosen_although_a_cpu_is_listed_first,
        the_variable_picks_by_type_index_or_name,
        the_variable_overrides_all_but_an_outright_choice,
        all_stays_within_one_platform,
        a_value_that_matches_nothing_lists_the_choices,
        the_mock_stands_in_only_for_a_missing_device,
        a_rule_can_demote_a_driver,
        the_variable_edits_the_layers_of_the_program,
        a_bad_value_names_its_variable,
        devices_are_equal_within_one_mock_only,
        a_device_shows_its_main_facts_when_debugged,
    ];
    trials.extend(cases![ALL => build_options_reach_the_compiler_under_any_stack]);
    trials.extend(libraries::trials());
    trials
}

/// A machine that lists devices and opens none.
#[derive(Debug)]
struct Machine(&'static [(&'static str, &'static [(&'static str, DeviceType)])]);

const WORKSTATION: Machine = Machine(&[
    ("Clover", &[]),
    ("Portable Computing Language", &[("cpu-znver4", DeviceType::CPU)]),
    ("NVIDIA CUDA", &[("NVIDIA H100", DeviceType::GPU), ("GeForce RTX 4090", DeviceType::GPU)]),
]);

impl Driver for Machine {
    fn platforms(&self) -> Result<Vec<Listing>> {
        let mut ids = (0..).map(DeviceId);
        let listings = self.0.iter().map(|&(platform, devices)| {
            let mut info = DeviceInfo::default();
            (info.platform.name, info.available, info.compiler_available) =
                (platform.into(), true, true);
            let platform = info.platform.clone();
            let devices = devices.iter().zip(&mut ids).map(|(&(name, kind), id)| {
                (info.name, info.kind) = (name.into(), kind);
                (id, info.clone())
            });
            Listing { platform, devices: devices.collect() }
        });
        Ok(listings.collect())
    }

    fn open(&self, _: &[DeviceId]) -> Result<Box<dyn Backend>> {
        unreachable!()
    }

    fn partition(&self, _: DeviceId, _: &Partition) -> Result<Vec<(DeviceId, DeviceInfo)>> {
        unreachable!()
    }

    fn release_device(&self, _: DeviceId) -> Result<()> {
        unreachable!()
    }

    fn timers(&self, _: DeviceId) -> Result<Timers> {
        unreachable!()
    }
}

fn workstation(variables: &[(&str, &str)]) -> Startup {
    Startup::new().driver(WORKSTATION).variables(variables.iter().copied())
}

fn chosen(startup: Startup) -> Result<String> {
    let names: Vec<_> =
        startup.plan()?.devices.iter().map(|device| device.name().to_owned()).collect();
    Ok(names.join(", "))
}

fn a_gpu_is_chosen_although_a_cpu_is_listed_first() -> Outcome {
    assert_eq!(chosen(workstation(&[]))?, "NVIDIA H100");
    assert_eq!(chosen(workstation(&[]).first())?, "cpu-znver4");
    assert_eq!(chosen(workstation(&[]).cpu())?, "cpu-znver4");
    assert_eq!(
        chosen(workstation(&[]).matching(|device| device.name.contains("RTX")))?,
        "GeForce RTX 4090"
    );
    Ok(())
}

fn the_variable_picks_by_type_index_or_name() -> Outcome {
    for (value, expected) in [
        ("CPU", "cpu-znver4"),
        ("gpu", "NVIDIA H100"),
        ("2", "GeForce RTX 4090"),
        ("4090", "GeForce RTX 4090"),
        (" geforce ", "GeForce RTX 4090"),
        ("portable", "cpu-znver4"),
        ("", "NVIDIA H100"),
    ] {
        assert_eq!(chosen(workstation(&[("CLADDING_DEVICE", value)]))?, expected, "{value:?}");
    }
    Ok(())
}

fn the_variable_overrides_all_but_an_outright_choice() -> Outcome {
    let startup = || workstation(&[("CLADDING_DEVICE", "cpu")]);
    assert_eq!(chosen(startup().gpu())?, "cpu-znver4");
    assert_eq!(chosen(startup().named("h100"))?, "NVIDIA H100");
    assert_eq!(chosen(startup().on(&startup().devices()?[1..]))?, "NVIDIA H100, GeForce RTX 4090");
    assert_eq!(chosen(startup().mock())?, chosen(workstation(&[("CLADDING_DEVICE", "Mock")]))?);
    assert_ne!(chosen(startup().mock())?, "cpu-znver4");
    Ok(())
}

fn all_stays_within_one_platform() -> Outcome {
    assert_eq!(chosen(workstation(&[]).all())?, "NVIDIA H100, GeForce RTX 4090");
    assert_eq!(chosen(workstation(&[]).cpu().all())?, "cpu-znver4");
    assert_eq!(workstation(&[]).candidates()?.len(), 3);
    Ok(())
}

fn a_value_that_matches_nothing_lists_the_choices() -> Outcome {
    for value in ["radeon", "3", "accelerator"] {
        let error = workstation(&[("CLADDING_DEVICE", value)]).or_mock().plan().unwrap_err();
        assert_eq!(
            (error.code(), error.operation()),
            (Code::DEVICE_NOT_FOUND, Some("CLADDING_DEVICE"))
        );
        assert!(error.cause().to_lowercase().contains(value), "{error}");
        assert!(error.to_string().contains("1: NVIDIA H100 (NVIDIA CUDA); 2: GeForce"), "{error}");
    }
    Ok(())
}

fn the_mock_stands_in_only_for_a_missing_device() -> Outcome {
    assert!(workstation(&[]).or_mock().plan()?.fell_back.is_none());
    let bare = || workstation(&[]).driver(Machine(&[("Clover", &[]), ("rusticl", &[])]));
    let cause = "no platform has a device (tried Clover, rusticl)";
    assert_eq!(bare().plan().unwrap_err().cause(), cause);
    let plan = bare().or_mock().plan()?;
    assert!(plan.to_string().starts_with(&format!("using the mock, since {cause}")), "{plan}");
    let gpu = plan.open()?;
    assert_eq!(gpu.queue().read(&gpu.upload(&[7])?)?, [7]);
    Ok(())
}

fn a_rule_can_demote_a_driver() -> Outcome {
    let rule = Rule::new("shared", "others use it")
        .on(Text::Platform.contains("NVIDIA"))
        .ranks(Standing::Last);
    assert_eq!(chosen(workstation(&[]).rule(rule.clone()))?, "cpu-znver4");
    assert_eq!(chosen(workstation(&[("CLADDING_LAYERS", "-shared")]).rule(rule))?, "NVIDIA H100");
    Ok(())
}

fn the_variable_edits_the_layers_of_the_program() -> Outcome {
    let stack = |edits| {
        let rules = Rules::builtin().edited("none")?;
        let startup =
            workstation(&[("CLADDING_LAYERS", edits)]).rules(rules).layer(layers::fast_math());
        Result::<_>::Ok(startup.plan()?.stack.to_string())
    };
    assert_eq!(stack("+trace")?, "trace, fast-math");
    assert_eq!(stack("+Trace,-fast-math")?, "trace");
    assert_eq!(stack("none")?, "none");
    let edited = workstation(&[("CLADDING_TIME_LIMIT", "0.5")])
        .edit_stack(|stack| stack.get("time-limit").cloned().into_iter().collect());
    assert_eq!(edited.plan()?.stack.to_string(), "time-limit");
    Ok(())
}

fn a_bad_value_names_its_variable() -> Outcome {
    for (variable, value, hint) in [
        ("CLADDING_LAYERS", "+trcae", "trace"),
        ("CLADDING_TIME_LIMIT", "-1", "positive number of seconds"),
        ("CLADDING_TIME_LIMIT", "1e99", "positive number of seconds"),
        ("CLADDING_DEVICE", "mock:nobody", "nobody"),
        ("CLADDING_SEED", "not a seed", "seed"),
        ("CLADDING_DRIVER", "libevil.so", "own environment"),
    ] {
        let startup = Startup::new().variables([(variable, value)]).or_mock();
        let startup = if variable == "CLADDING_SEED" { startup.mock() } else { startup };
        let error = startup.plan().unwrap_err().to_string();
        assert!(error.starts_with(variable) && error.contains(hint), "{error}");
    }
    Ok(())
}

fn devices_are_equal_within_one_mock_only() -> Outcome {
    let mock = Mock::new();
    assert_eq!(mock.devices(), mock.clone().devices());
    assert_ne!(mock.devices(), Mock::new().devices());
    Ok(())
}

fn a_device_shows_its_main_facts_when_debugged() -> Outcome {
    let mock = Mock::builder().amend_devices(|device| {
        (device.name, device.platform.name) = ("  Padded ".into(), "Acme".into());
        (device.version, device.driver_version) = ("OpenCL 1.2 Acme".into(), "4.2".into());
        (device.kind, device.max_compute_units, device.global_mem_bytes) = (DeviceType::GPU, 3, 64);
    });
    assert_eq!(
        format!("{:?}", mock.build().devices()[0]),
        "Device { name: \"Padded\", kind: DeviceType(GPU), platform: \"Acme\", version: 1.2, \
         driver: \"4.2\", compute_units: 3, global_mem_bytes: 64, .. }"
    );
    Ok(())
}

fn build_options_reach_the_compiler_under_any_stack(subject: &Subject) -> Outcome {
    let variables = [("CLADDING_BUILD_OPTIONS", "-DTENS=40"), ("CLADDING_LAYERS", "none")];
    let startup = subject.startup().variables(variables);
    let gpu = startup.edit_stack(|stack| stack.with(layers::build_options("-DONES=2"))).open()?;
    let kernel =
        gpu.build("kernel void put(global int *to) { *to = TENS + ONES; }")?.only_kernel()?;
    let cell = gpu.buffer::<i32>(1)?;
    // SAFETY: it writes one element.
    unsafe { gpu.queue().launch(&kernel, (), (&cell,)) }?;
    assert_eq!(gpu.queue().read(&cell)?, [42]);
    Ok(())
}
