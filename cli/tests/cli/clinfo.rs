//! `cladding devices --all` against `clinfo --raw`, on every standard query that clinfo asks.
//!
//! To compare the outputs of another machine, save them there as `clinfo.txt` and `devices.txt`, and
//! name their folder in `CLADDING_TEST_SAVED`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs};

use libtest_mimic::{Completion, Failed, Trial};

use crate::{cladding, missing, program, run};

/// The answers of each platform or device, under its name.
type Listing = Vec<(String, BTreeMap<String, String>)>;

/// Queries that are not in OpenCL 3.0, by a part of their name.
const FOREIGN: &[&str] = &[
    "_KHR",
    "_EXT_",
    "_NV",
    "_INTEL",
    "_AMD",
    "_ARM",
    "_QCOM",
    "_ALTERA",
    "CL_KERNEL_",
    "_SPIR_VERSIONS",
];

pub(crate) fn trials() -> Vec<Trial> {
    vec![
        Trial::ignorable_test("clinfo::agrees_on_pocl_and_rusticl", agrees_on_pocl_and_rusticl),
        Trial::ignorable_test("clinfo::agrees_in_saved_outputs", agrees_in_saved_outputs),
        Trial::test("clinfo::a_difference_is_noticed", a_difference_is_noticed),
    ]
}

fn agrees_on_pocl_and_rusticl() -> Result<Completion, Failed> {
    let Ok(theirs) = run(&mut program("clinfo", &["--raw"])) else {
        return missing("clinfo is not installed");
    };
    if !["Portable Computing Language", "llvmpipe"].iter().all(|name| theirs.out.contains(name)) {
        return missing("PoCL or rusticl is not installed");
    }
    agree(&theirs.out, &run(&mut cladding(&["devices", "--all"]))?.out)
}

fn agrees_in_saved_outputs() -> Result<Completion, Failed> {
    let Some(folder) = env::var_os("CLADDING_TEST_SAVED").map(PathBuf::from) else {
        return Ok(Completion::ignored_with("CLADDING_TEST_SAVED is not set"));
    };
    agree(
        &fs::read_to_string(folder.join("clinfo.txt"))?,
        &fs::read_to_string(folder.join("devices.txt"))?,
    )
}

fn a_difference_is_noticed() -> Result<(), Failed> {
    let theirs = "[X/0] CL_DEVICE_NAME a\n[X/0] CL_DEVICE_SINGLE_FP_CONFIG CL_FP_DENORM | CL_FP_FMA\n[X/0] CL_DEVICE_NUMERIC_VERSION 0xc00000";
    let ours =
        "CL_DEVICE_NAME a\nCL_DEVICE_SINGLE_FP_CONFIG DENORM | FMA\nCL_DEVICE_NUMERIC_VERSION 3.0";
    agree(theirs, ours)?;
    for (right, wrong) in [
        (" | FMA", ""),
        ("DENORM", "INF_NAN"),
        ("3.0", "3.1"),
        ("NAME a", "NAME b"),
        ("SINGLE", "HALF"),
    ] {
        assert!(agree(theirs, &ours.replace(right, wrong)).is_err(), "{wrong}");
    }
    Ok(())
}

fn agree(theirs: &str, ours: &str) -> Result<Completion, Failed> {
    // clinfo names each platform a second time, above its devices.
    let theirs = parse(theirs.lines().filter(|line| !line.contains("/*]")));
    let ours = parse(ours.lines());
    let names =
        |listing: &Listing| listing.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>();
    if theirs.is_empty() || names(&theirs) != names(&ours) {
        return Err(
            format!("clinfo lists {:?}, and cladding {:?}", names(&theirs), names(&ours)).into()
        );
    }
    let mut differences = Vec::new();
    for ((name, theirs), (_, ours)) in theirs.iter().zip(&ours) {
        let is_standard =
            |query: &str| !FOREIGN.iter().any(|part| format!("{query}_").contains(part));
        let standard: Vec<_> = theirs.iter().filter(|(query, _)| is_standard(query)).collect();
        println!("{name}: {} queries", standard.len());
        for (query, their) in standard {
            let our = ours.get(&query.replace("QUEUE_PROPERTIES", "QUEUE_ON_HOST_PROPERTIES"));
            if !our.is_some_and(|our| is_same(query, their, our)) {
                differences.push(format!(
                    "{name}: {query} is {their:?} to clinfo, and {our:?} to cladding"
                ));
            }
        }
    }
    if differences.is_empty() {
        Ok(Completion::Completed)
    } else {
        Err(differences.join("\n").into())
    }
}

/// Both programs print a query and its answer on a line, and a name before all other answers.
fn parse<'a>(lines: impl Iterator<Item = &'a str>) -> Listing {
    let mut listing = Listing::new();
    for line in lines {
        let line = line
            .strip_prefix('[')
            .and_then(|line| line.split_once(']'))
            .map_or(line, |(_, rest)| rest)
            .trim();
        let (query, answer) =
            line.split_once(' ').map_or((line, ""), |(query, answer)| (query, answer.trim()));
        if matches!(query, "CL_PLATFORM_NAME" | "CL_DEVICE_NAME") {
            listing.push((format!("{query} {answer}"), BTreeMap::new()));
        }
        let is_query = query.starts_with("CL_PLATFORM_")
            || query.starts_with("CL_DEVICE_")
            || query.starts_with("CL_DRIVER_");
        if let Some((_, answers)) = listing.last_mut().filter(|_| is_query) {
            answers.insert(query.into(), answer.into());
        }
    }
    listing.sort_by(|a, b| a.0.cmp(&b.0));
    listing
}

fn is_same(query: &str, theirs: &str, ours: &str) -> bool {
    // clinfo shows this bit for single precision only.
    let ours = match query {
        "CL_DEVICE_DOUBLE_FP_CONFIG" | "CL_DEVICE_HALF_FP_CONFIG" => {
            ours.trim_end_matches("CORRECTLY_ROUNDED_DIVIDE_SQRT")
        }
        _ => ours,
    };
    // This is how clinfo shows that the driver refused a query.
    if theirs.starts_with('<') {
        return ours == "(no answer)";
    }
    let words = |text| {
        str::split(text, [' ', ':', '|']).filter(|word| !word.is_empty()).collect::<Vec<_>>()
    };
    let (theirs, ours) = (words(theirs), words(ours));
    theirs.len() == ours.len()
        && theirs
            .iter()
            .zip(ours)
            .all(|(their, our)| spellings(their).iter().any(|word| word == our))
}

/// How `cladding` may write a word of clinfo's: hexadecimal as a number or a version, and a
/// constant without its prefix.
fn spellings(word: &str) -> Vec<String> {
    let mut spellings = vec![word.to_owned()];
    if let Some(Ok(number)) = word.strip_prefix("0x").map(|digits| u64::from_str_radix(digits, 16))
    {
        let (major, minor, patch) = (number >> 22, number >> 12 & 0x3FF, number & 0xFFF);
        let patch = if patch == 0 { String::new() } else { format!(".{patch}") };
        spellings.extend([number.to_string(), format!("{major}.{minor}{patch}")]);
    }
    let prefixes = [
        "CL_FP_",
        "CL_EXEC_",
        "CL_QUEUE_",
        "CL_DEVICE_TYPE_",
        "CL_DEVICE_SVM_",
        "CL_DEVICE_ATOMIC_",
        "CL_DEVICE_QUEUE_",
        "CL_DEVICE_AFFINITY_DOMAIN_",
    ];
    let bare = prefixes.iter().filter_map(|prefix| word.strip_prefix(prefix));
    spellings.extend(
        bare.map(|bare| bare.trim_end_matches("_ENABLE").trim_end_matches("_EXEC_MODE").into()),
    );
    match word {
        "CL_TRUE" => spellings.push("true".into()),
        "CL_FALSE" => spellings.push("false".into()),
        "CL_NONE" => spellings.push("0".into()),
        "CL_DEVICE_PARTITION_BY_NAMES_INTEL" => spellings.push(0x4052.to_string()),
        "0" => spellings.push("0.0".into()),
        _ => {}
    }
    spellings
}
