//! The personas: their facts, their names, and loading one from a report.

use std::time::Duration;

use cladding::backend::QueueFlags;
use cladding::mock::{Mock, Persona};
use cladding::{Code, Context, Result, Rules, Stack, Startup};
use libtest_mimic::Trial;
use serde_json::json;

use super::Rig;
use crate::support::{On, Outcome, Subject, cases, plain};

pub(super) fn trials() -> Vec<Trial> {
    let mut trials =
        cases![&[On::Pocl, On::Rusticl, On::Named] => a_report_of_a_real_device_becomes_a_persona];
    trials.extend(plain![
        a_correct_program_passes_on_every_persona,
        start_up_finds_a_persona_by_name_or_lists_the_choices,
        a_persona_compiles_only_what_its_driver_has,
        every_modelled_defect_that_has_a_rule_gets_it,
        a_damaged_report_is_an_error_that_names_the_cure,
        a_report_saved_by_powershell_is_read,
        a_patient_mock_gives_longer_to_notice_a_lost_callback,
    ]);
    trials
}

fn a_correct_program_passes_on_every_persona() -> Result<()> {
    const DOUBLE: &str = "kernel void twice(global int *it) { it[get_global_id(0)] *= 2; }";
    assert_eq!(Persona::all().count(), 11);
    for (persona, seed) in
        Persona::all().flat_map(|persona| (0..5).map(move |seed| (persona.clone(), seed)))
    {
        let result = Rig(Mock::builder().persona(&persona).schedule(seed)).run(
            |stack| stack,
            |gpu| {
                let (kernel, other, data) = (
                    gpu.build(DOUBLE)?.only_kernel()?,
                    gpu.new_queue(QueueFlags::PROFILING)?,
                    gpu.zeros(64)?,
                );
                let gate = gpu.user_event()?;
                other.after([gate.event()]).fill(data.range(32..), 3)?;
                for queue in [gpu.queue(), &other].repeat(2) {
                    // SAFETY: there is one work-item per element.
                    unsafe { queue.launch(&kernel, 64, (&data,)) }?;
                }
                let read = gpu.queue().read_async(data.range(31..33))?;
                gate.complete()?;
                Ok(pollster::block_on(read)?)
            },
        );
        assert_eq!(
            result.map_err(|error| error.to_string()),
            Ok(vec![0, 48]),
            "{}, seed {seed}",
            persona.name()
        );
    }
    Ok(())
}

fn start_up_finds_a_persona_by_name_or_lists_the_choices() -> Result<()> {
    let plan = |name| Startup::new().variables([("CLADDING_DEVICE", name)]).plan();
    let h100 = plan("Mock:NVIDIA-H100")?;
    assert_eq!(h100.devices[0].name(), "NVIDIA H100 80GB HBM3");
    assert!(h100.stack.get("split-fills").is_some());
    assert!(plan("mock:voodoo").unwrap_err().to_string().contains("apple-m1, mali"));
    assert!(plan("mock:absent.json").unwrap_err().to_string().contains("absent.json"));
    Ok(())
}

fn a_persona_compiles_only_what_its_driver_has() -> Result<()> {
    let builds = |name, source: &'static str| {
        Rig(Mock::builder().persona(&Persona::named(name)?))
            .run(|stack| stack, |gpu| Ok(gpu.build(source).is_ok()))
    };
    let (doubles, images) = (
        "kernel void k(global double *it) { *it += 1; }",
        "kernel void k(read_only image2d_t it) {}",
    );
    assert!(
        builds("nvidia-h100", doubles)?
            && !builds("apple-m1", doubles)?
            && !builds("mali", doubles)?
    );
    assert!(builds("rusticl", images)? && !builds("minimal", images)?);
    assert_eq!(Persona::named("apple-m1")?.devices()[0].opencl_c_features, None);
    Ok(())
}

fn every_modelled_defect_that_has_a_rule_gets_it() -> Result<()> {
    let rules = Rules::builtin();
    for persona in Persona::all() {
        for rule in rules.rules().iter().filter(|rule| persona.defects().any(|id| id == rule.id)) {
            assert!(rule.applies_to(&persona.devices()[0]), "{} lacks {}", persona.name(), rule.id);
        }
    }
    Ok(())
}

fn a_report_of_a_real_device_becomes_a_persona(subject: &Subject) -> Outcome {
    let (real, other) = (subject.device.info(), Persona::named("mali")?);
    let report = json!({ "platforms": [
        { "devices": [] },
        { "devices": [{ "chosen": false, "info": other.devices()[0] }] },
        { "devices": [{ "chosen": true, "info": real }] },
    ] });
    let file = tempfile::Builder::new().suffix(".json").tempfile()?;
    std::fs::write(&file, format!("\u{feff}{report:#}"))?;
    let gpu = Startup::new().named(&format!("mock:{}", file.path().display())).open()?;
    let played = gpu.device().info();
    assert_eq!((&played.name, played.local_mem_bytes), (&real.name, real.local_mem_bytes));
    assert_eq!(gpu.stack().to_string(), subject.context()?.stack().to_string());
    assert_ne!(played.platform, real.platform);
    assert!(played.svm_capabilities.unwrap_or_default().is_empty());
    assert_eq!(gpu.queue().read(&gpu.zeros::<u8>(3)?)?, [0; 3]);
    Ok(())
}

fn a_damaged_report_is_an_error_that_names_the_cure() -> Result<()> {
    let without_all = r#"{"platforms": [{"devices": [{"name": "gpu"}]}]}"#;
    for report in ["", "[1]", without_all, r#"{"platforms": [{"devices": [{"info": {}}]}]}"#] {
        assert!(Persona::from_json(report).unwrap_err().cure().unwrap().contains("--json --all"));
    }
    assert_eq!(
        Persona::from_json(r#"{"platforms": []}"#).unwrap_err().code(),
        Code::DEVICE_NOT_FOUND
    );
    Ok(())
}

fn a_report_saved_by_powershell_is_read() -> Outcome {
    let mut device = Persona::named("mali")?.devices()[0].clone();
    device.name = "Mali™".into();
    let report = json!({ "platforms": [{ "devices": [{ "info": device }] }] });
    let text = format!("\u{feff}{report:#}\n").replace('\n', "\r\n");
    let file = tempfile::Builder::new().suffix(".json").tempfile()?;
    std::fs::write(&file, Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)))?;
    assert_eq!(Persona::named(&file.path().to_string_lossy())?.name(), "Mali™");
    Ok(())
}

fn a_patient_mock_gives_longer_to_notice_a_lost_callback() -> Outcome {
    let recipe = Mock::builder().persona(&Persona::named("pocl")?);
    let mock = recipe.patience(Duration::from_secs(600)).build();
    let gpu = Context::new(&mock.devices(), Stack::new())?;
    let gate = gpu.user_event()?;
    let event = gate.event().clone();
    event.on_complete(drop)?;
    gate.fail(Code::OUT_OF_RESOURCES)?;
    std::thread::sleep(Duration::from_millis(3300));
    assert!(event.status()?.has_ended());
    drop(event);
    gpu.close()?;
    Ok(mock.finish()?)
}
