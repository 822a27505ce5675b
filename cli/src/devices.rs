//! `cladding devices`: the devices, the one that a program would get, and each one's layers.

use std::io::{self, Write};
use std::process::ExitCode;
use std::slice;

use anyhow::Result;
use cladding::info::Entry;
use cladding::{Device, Plan, Platform, Startup};
use serde_json::{Value, json};

use crate::printed;

/// List the devices, mark the chosen one, and show each one's layers and why
///
/// The choice and the layers follow CLADDING_DEVICE, CLADDING_LAYERS and CLADDING_DRIVER, as they
/// do in a program.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Show the answer to every platform and device query
    #[arg(long)]
    all: bool,
}

/// A platform, and what a program would get on each of its devices.
struct Listed {
    platform: Platform,
    rows: Vec<Row>,
}

struct Row {
    index: usize,
    device: Device,
    is_chosen: bool,
    plan: Plan,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let startup = Startup::new();
    let plan = startup.plan();
    let chosen = plan.as_ref().ok().map(|plan| &plan.devices[0]);
    let listing = list(&startup, chosen)?;
    let mut out = io::stdout().lock();
    printed(if args.json {
        let platforms: Vec<_> = listing.iter().map(|listed| to_json(listed, args.all)).collect();
        writeln!(out, "{:#}", json!({ "platforms": platforms }))
    } else {
        listing.iter().try_for_each(|listed| print(&mut out, listed, args.all))
    })?;
    // The listing comes first: it is what helps when nothing could be chosen.
    plan?;
    Ok(ExitCode::SUCCESS)
}

fn list(startup: &Startup, chosen: Option<&Device>) -> Result<Vec<Listed>> {
    let platforms = match chosen {
        Some(device) => Platform::all(device.driver())?,
        None => startup.platforms()?,
    };
    let mut indices = 0..;
    let listed = platforms.into_iter().map(|platform| {
        let rows = platform.devices.iter().zip(&mut indices).map(|(device, index)| {
            let plan = startup.clone().on(slice::from_ref(device)).plan()?;
            Ok(Row { index, device: device.clone(), is_chosen: Some(device) == chosen, plan })
        });
        let rows = rows.collect::<Result<_>>()?;
        Ok(Listed { platform, rows })
    });
    listed.collect()
}

fn print(out: &mut impl Write, Listed { platform, rows }: &Listed, all: bool) -> io::Result<()> {
    writeln!(out, "{} ({})", platform.info.name.trim(), platform.info.version.trim())?;
    if all {
        print_queries(out, platform.info.entries())?;
    }
    if rows.is_empty() {
        writeln!(out, "  no device")?;
    }
    for Row { index, device, is_chosen, plan } in rows {
        let (info, mark) = (device.info(), if *is_chosen { '*' } else { ' ' });
        writeln!(out, "{mark} {index}: {}", device.name())?;
        writeln!(
            out,
            "     {}, {} compute units, {:.1} GiB, OpenCL {}, driver {}",
            types(device).join(" and "),
            info.max_compute_units,
            info.global_mem_bytes as f64 / f64::from(1 << 30),
            info.opencl_version(),
            info.driver_version.trim(),
        )?;
        let policies = plan.stack.policies();
        let width = policies.iter().map(|policy| policy.name().len()).max().unwrap_or(0);
        for policy in policies {
            writeln!(out, "     {:width$}  {}", policy.name(), policy.reason())?;
        }
        if all {
            print_queries(out, info.entries())?;
        }
    }
    writeln!(out)
}

fn print_queries(out: &mut impl Write, entries: Vec<Entry>) -> io::Result<()> {
    entries.into_iter().try_for_each(|Entry { name, value, .. }| {
        writeln!(out, "     {name:<50} {}", value.as_deref().unwrap_or("(no answer)"))
    })
}

fn to_json(Listed { platform, rows }: &Listed, all: bool) -> Value {
    let device = |Row { index, device, is_chosen, plan }: &Row| {
        let (info, policies) = (device.info(), plan.stack.policies().iter());
        let layers: Vec<_> = policies
            .map(|policy| json!({ "name": policy.name(), "reason": policy.reason() }))
            .collect();
        let mut value = json!({
            "index": index,
            "chosen": is_chosen,
            "name": device.name(),
            "types": types(device),
            "compute_units": info.max_compute_units,
            "global_mem_bytes": info.global_mem_bytes,
            "opencl_version": info.opencl_version(),
            "driver_version": info.driver_version,
            "layers": layers,
        });
        if all {
            value["info"] = json!(info);
        }
        value
    };
    let devices: Vec<_> = rows.iter().map(device).collect();
    let mut value = json!({
        "name": platform.info.name.trim(),
        "version": platform.info.version.trim(),
        "devices": devices,
    });
    if all {
        value["info"] = json!(platform.info);
    }
    value
}

fn types(device: &Device) -> Vec<&'static str> {
    let types = device.info().kind - cladding::info::DeviceType::DEFAULT;
    types.iter_names().map(|(name, _)| name).collect()
}
