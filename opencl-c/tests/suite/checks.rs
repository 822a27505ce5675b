//! Runs the kernels in `tests/checks`: each `buggy_x` has a twin `correct_x`.
//!
//! A file's header gives the launch of all its kernels. A comment `//~ TEXT` expects a finding on
//! its line whose message contains `TEXT`. Any other finding fails the test.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use cladding_opencl_c::run::{
    Argument, Finding, GroupOrder, Instance, Memory, NdRange, Permission, Settings, View,
};
use cladding_opencl_c::{Options, Program, Source, build};

use crate::images::{RGBA_FLOAT, image};
use crate::launch::memory;

struct Case {
    text: String,
    program: Program,
}

fn header<'a>(text: &'a str, key: &str) -> &'a str {
    let prefix = format!("// {key}: ");
    text.lines().find_map(|line| line.strip_prefix(&prefix)).unwrap_or_default()
}

fn sizes(list: &str) -> Vec<usize> {
    list.split(',').map(|size| size.parse().unwrap()).collect()
}

impl Case {
    fn range(&self) -> NdRange {
        let (global, local) = header(&self.text, "range").split_once(" by ").unwrap();
        match (&sizes(global)[..], &sizes(local)[..]) {
            (&[global], &[local]) => NdRange::new([global], [local]),
            (&[width, height], &[x, y]) => NdRange::new([width, height], [x, y]),
            other => panic!("unknown range {other:?}"),
        }
    }

    fn run(&self, kernel: usize, order: GroupOrder) -> Vec<Finding> {
        let specs = header(&self.text, "arguments").split(", ");
        let specs = specs.map(|spec| spec.split_once(' ').unwrap_or((spec, "0")));
        let specs: Vec<_> = specs.map(|(kind, size)| (kind, sizes(size)[0])).collect();
        let allocate = |&(kind, size): &(&str, usize)| match kind {
            "fresh" => Memory::new(size).unwrap(),
            "zeros" => memory(&vec![0_u8; size]),
            "fresh-image" => Memory::new(size * size * 16).unwrap(),
            "zero-image" => memory(&vec![[0.0_f32; 4]; size * size]),
            _ => memory(&(0..size as u32 / 4).collect::<Vec<_>>()),
        };
        let memories: Vec<_> = specs.iter().map(allocate).collect();
        let argument = |(index, &(kind, size))| {
            let view = |permission| {
                Argument::Buffer(View { permission, ..(&memories[index] as &Memory).into() })
            };
            match kind {
                "null" => Argument::Null,
                "local" => Argument::Local(size),
                "again" => (&memories[0]).into(),
                "read-only" => view(Permission::ReadOnly),
                "write-only" => view(Permission::WriteOnly),
                "fresh-image" | "zero-image" => image(&memories[index], RGBA_FLOAT, [size, size]),
                _ => view(Permission::ReadWrite),
            }
        };
        let arguments: Vec<_> = specs.iter().enumerate().map(argument).collect();
        let mut settings = Settings::default();
        (settings.group_order, settings.step_budget) = (order, 1_000_000);
        let outcome =
            Instance::new(&self.program).launch(kernel, &self.range(), &arguments, &settings);
        outcome.unwrap().findings
    }
}

fn check(name: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/checks").join(name);
    let text = fs::read_to_string(path).unwrap();
    let options = Options::parse(header(&text, "options")).unwrap();
    let program = build(&Source::new(name, text.as_bytes()), &options, &Default::default());
    let case = Case { program: program.unwrap_or_else(|log| panic!("{log}")), text };
    let expected =
        |line: u32| Some(case.text.lines().nth(line as usize - 1)?.split_once("//~ ")?.1);
    let lines = 1..=case.text.lines().count() as u32;
    let mut unmet: BTreeSet<_> = lines.filter(|&line| expected(line).is_some()).collect();
    let mut faults = Vec::new();

    let kernels = case.program.kernels();
    for (index, kernel) in kernels.iter().enumerate() {
        let twin = kernel.name.strip_prefix("buggy").map(|rest| format!("correct{rest}"));
        assert!(twin.as_ref().is_none_or(|twin| kernels.iter().any(|it| it.name == *twin)));
        for mut finding in case.run(index, GroupOrder::Ascending) {
            let line = finding.place.line;
            finding.place.excerpt = "".into();
            if twin.is_some()
                && expected(line).is_some_and(|text| finding.to_string().contains(text))
            {
                unmet.remove(&line);
            } else {
                faults.push(format!("unexpected: {finding}"));
            }
        }
        for seed in 0..4 {
            let findings = case.run(index, GroupOrder::Seeded(seed));
            if findings.is_empty() == twin.is_some() {
                faults.push(format!("`{}` with seed {seed}: {findings:#?}", kernel.name));
            }
        }
    }
    faults.extend(unmet.iter().map(|line| format!("not found: {name}:{line}")));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

macro_rules! files {
    ($($name:ident),*) => {
        $(mod $name {
            #[test]
            fn every_bug_is_found_and_no_twin_is_blamed() {
                super::check(concat!(stringify!($name), ".cl"));
            }
        })*
    };
}

files!(
    aliasing,
    bounds,
    generic,
    global_races,
    images,
    local_races,
    permissions,
    pointers,
    progress,
    synchronisation,
    undefined
);
