//! Sources, includes, linking, signatures and the cache of builds.

use std::fs;

use cladding_opencl_c::{
    Diagnostics, ImageAccess, ImageKind, Object, Options, ParameterKind, Program, Source, Target,
    build, compile, link, link_library,
};

use crate::language::run;

fn built(source: &Source, options: &str) -> Result<Program, Diagnostics> {
    build(source, &Options::parse(options).unwrap(), &Target::default())
}

fn object(source: &str) -> Object {
    compile(&source.into(), &[], &Options::default(), &Target::default()).unwrap()
}

#[test]
fn a_source_reads_the_same_however_it_was_saved() {
    let clean =
        "#define A \\\n 7 // caf\u{e9}\nkernel void k(global int *out) {\n*out = A * __LINE__; }\n";
    let latin_1: Vec<u8> = clean.chars().map(|c| c as u8).collect();
    let forms = [
        clean.into(),
        format!("\u{feff}{clean}").into(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        clean.replace("\\\n", "\\ \n").into(),
        clean.trim_end().into(),
        format!("{clean}\0").into(),
        latin_1,
    ];
    for bytes in forms {
        assert_eq!(run(&built(&Source::new("k.cl", bytes), "-Werror").unwrap(), 0), [28]);
    }
}

#[test]
fn includes_are_found_beside_their_file_and_then_on_the_path() {
    let root = tempfile::tempdir().unwrap();
    let write = |name: &str, text| fs::write(root.path().join(name), text).unwrap();
    fs::create_dir(root.path().join("lib")).unwrap();
    write("a.h", "#define A 1");
    write("lib/a.h", "#define OTHER_A 20");
    write("lib/b.h", "#pragma once\n#include \"a.h\"\nconstant int b = 300;");
    let text = "#define B <b.h>\n#include \"a.h\"\n#include B\n#include \"lib/../lib/b.h\"
        kernel void k(global int *out) { *out = A + OTHER_A + b; }";
    let source = Source::new(root.path().join("main.cl").to_str().unwrap(), text);
    let program = built(&source, &format!("-I \"{}\"", root.path().join("lib").display())).unwrap();
    assert_eq!(run(&program, 0), [321]);
}

#[test]
fn a_rebuild_is_shared_until_an_included_file_changes_or_is_hidden() {
    let [first, second] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let options = format!("-I \"{}\" -I \"{}\"", first.path().display(), second.path().display());
    let source = "#include <value.h>\nkernel void k(global int *out) { *out = VALUE; }".into();
    let rebuild = || built(&source, &options).unwrap();

    fs::write(second.path().join("value.h"), "#define VALUE 1").unwrap();
    let (once, again) = (rebuild(), rebuild());
    assert!(std::ptr::eq(once.kernels(), again.kernels()));
    fs::write(second.path().join("value.h"), "#define VALUE 2").unwrap();
    assert_eq!(run(&rebuild(), 0), [2]);
    fs::write(first.path().join("value.h"), "#define VALUE 3").unwrap();
    assert_eq!(run(&rebuild(), 0), [3]);
}

#[test]
fn objects_share_external_names_and_keep_static_ones() {
    let common = "typedef struct { int a, b; } Pair; inline int one(void) { return 1; }";
    let library = link_library(&[
        object(&format!(
            "{common} static int own(void) {{ return 10; }} extern constant int table[];
            Pair make(void) {{ return (Pair){{own() + one(), table[1]}}; }}"
        )),
        object("constant int table[] = {0, 200};"),
    ]);
    let main = object(&format!(
        "{common} static int own(void) {{ return 3000; }} Pair make(void);
        kernel void k(global int *out) {{ *out = make().a + make().b + own() + one(); }}"
    ));
    assert_eq!(run(&link(&[main, library.unwrap()]).unwrap(), 0), [3212]);
}

#[test]
fn linking_refuses_missing_repeated_and_mismatched_definitions() {
    let main = object("int f(int); kernel void k() { f(1); }");
    let right = object("int f(int x) { return x; }");
    let message = |others: &[&Object]| {
        let all: Vec<_> = others.iter().copied().chain([&main]).cloned().collect();
        link(&all).unwrap_err()[0].message.clone()
    };
    assert_eq!(message(&[]), "`f` is never defined");
    assert_eq!(message(&[&right, &right]), "`f` is defined in more than one object");
    assert_eq!(
        message(&[&object("int f(float x) { return x; }")]),
        "`f` is defined with another type"
    );
    assert!(link_library(&[right.clone(), right]).is_err());
}

#[test]
fn a_signature_tells_what_kernel_argument_queries_do() {
    let source = "typedef float real; struct S { char c; long l; };
        void helper(void) { int own[10]; }
        __attribute__((reqd_work_group_size(8, 2 * 2, 1))) __attribute__((vec_type_hint(float4)))
        kernel void k(global const unsigned int *restrict a, constant real b[], local volatile char *c,
                      const struct S d, float3 e, write_only image2d_t f, sampler_t g) {
            local float tile[16];
            helper();
        }";
    let program = built(&source.into(), "").unwrap();
    let kernel = &program.kernels()[0];
    assert_eq!(kernel.required_work_group_size, Some([8, 4, 1]));
    assert_eq!(kernel.attributes, "reqd_work_group_size(8,4,1) vec_type_hint(float4)");
    assert_eq!((kernel.local_memory_bytes, kernel.private_memory_bytes), (64, 40));
    assert!(kernel.uniform_work_groups);
    let parameters: Vec<_> = kernel
        .parameters
        .iter()
        .map(|each| {
            (
                &*each.name,
                &*each.type_name,
                each.kind,
                [each.is_const, each.is_restrict, each.is_volatile],
            )
        })
        .collect();
    let image = ParameterKind::Image(ImageKind::Image2d, ImageAccess::WriteOnly);
    assert_eq!(
        parameters,
        [
            ("a", "uint*", ParameterKind::Global, [true, true, false]),
            ("b", "real*", ParameterKind::Constant, [true, false, false]),
            ("c", "char*", ParameterKind::Local, [false, false, true]),
            ("d", "struct S", ParameterKind::Value { bytes: 16 }, [false; 3]),
            ("e", "float3", ParameterKind::Value { bytes: 16 }, [false; 3]),
            ("f", "image2d_t", image, [false; 3]),
            ("g", "sampler_t", ParameterKind::Sampler, [false; 3]),
        ]
    );
}
