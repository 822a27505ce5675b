//! Runs the self-checking kernels in `tests/language`.

use std::fs;
use std::path::Path;

use cladding_opencl_c::run::{Instance, Memory, NdRange, Settings};
use cladding_opencl_c::{Options, Program, Source, Target, build};

/// The integers that a kernel leaves in its one buffer, after a launch with no finding.
pub(crate) fn run<const N: usize>(program: &Program, kernel: usize) -> [i32; N] {
    let mut values = [0; N];
    let out = Memory::new(4 * N).unwrap();
    out.write(0, bytemuck::cast_slice(&values));
    let range = NdRange::new([1], [1]);
    let outcome =
        Instance::new(program).launch(kernel, &range, &[(&out).into()], &Settings::default());
    if let Some(finding) = outcome.unwrap().findings.first() {
        panic!("{finding}");
    }
    out.read(0, bytemuck::cast_slice_mut(&mut values));
    values
}

fn check_file(name: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/language").join(name);
    let source = Source::new(path.to_str().unwrap(), fs::read(&path).unwrap());
    let own = source.text().lines().next().unwrap().strip_prefix("// options:").unwrap_or("");
    for mode in ["", "-D AT_RUN_TIME"] {
        let options = Options::parse(&format!("-Werror {own} {mode}")).unwrap();
        let program = build(&source, &options, &Target::default()).unwrap();
        assert!(!program.kernels().is_empty());
        for (index, kernel) in program.kernels().iter().enumerate() {
            let [line, claims] = run(&program, index);
            assert!(line == 0, "{name}:{line} is false in {} {mode}", kernel.name);
            assert!(claims > 0, "{} claims nothing", kernel.name);
        }
    }
}

#[test]
fn scalars_follow_c() {
    check_file("scalars.cl");
}

#[test]
fn vectors_work_lane_by_lane() {
    check_file("vectors.cl");
}

#[test]
fn aggregates_and_pointers_follow_c() {
    check_file("aggregates.cl");
}

#[test]
fn statements_follow_c() {
    check_file("statements.cl");
}

#[test]
fn macros_follow_c() {
    check_file("macros.cl");
}

#[test]
fn built_in_functions_follow_the_specification() {
    check_file("builtins.cl");
}

#[test]
fn opencl_c_3_has_its_optional_features() {
    check_file("version_3.cl");
}
