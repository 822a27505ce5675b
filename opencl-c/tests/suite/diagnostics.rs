//! What the compiler says of wrong programs.

use cladding_opencl_c::{
    Diagnostics, OptionError, Options, Source, Target, Version, build, compile,
};

fn log_for(source: &str, options: &str, target: &Target) -> Diagnostics {
    match build(&source.into(), &Options::parse(options).unwrap(), target) {
        Ok(program) => program.warnings().clone(),
        Err(log) => log,
    }
}

fn log(source: &str) -> Diagnostics {
    log_for(source, "", &Target::default())
}

#[test]
fn each_mistake_gets_one_message_that_names_it() {
    let mut wrong = Vec::new();
    for line in include_str!("../diagnostics.txt").lines() {
        let Some((program, expected)) = line.split_once(" //~ ") else {
            continue;
        };
        let (options, text) = program
            .strip_prefix('[')
            .and_then(|rest| rest.split_once("] "))
            .unwrap_or(("", program));
        let start = if text.starts_with('{') { "kernel void k(global int *g) " } else { "" };
        let log = log_for(&format!("{start}{text}"), options, &Target::default());
        let text = log.to_string();
        let said = text.lines().next().unwrap_or("ok");
        if said != expected || log.len() > 1 {
            wrong.push(format!("{line}\n{text}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn an_error_shows_its_line_and_the_macros_that_it_came_through() {
    let header = Source::new(
        "scale.h",
        "#define SCALE(v) ((v) * factor)\n#define TWICE(v) SCALE(SCALE(v))\n",
    );
    let source =
        Source::new("main.cl", "#include \"scale.h\"\nint f(int x) {\n    return TWICE(x);\n}\n");
    let log = compile(&source, &[header], &Options::default(), &Target::default()).unwrap_err();
    assert_eq!((log[0].file.as_str(), log[0].line), ("main.cl", 3));
    assert_eq!(
        log[0].to_string(),
        "\
error: unknown name `factor`
 --> main.cl:3:12
  |
3 |     return TWICE(x);
  |            ^^^^^
  |
note: in the macro `TWICE`
 --> scale.h:2:24
  |
2 | #define TWICE(v) SCALE(SCALE(v))
  |                        ^^^^^
note: in the macro `SCALE`
 --> scale.h:1:25
  |
1 | #define SCALE(v) ((v) * factor)
  |                         ^^^^^^"
    );
}

#[test]
fn a_misspelled_name_gets_a_suggestion() {
    let text = log("kernel void k() { get_globl_id(0); }").to_string();
    assert!(text.contains("help: did you mean `get_global_id`?"), "{text}");
}

#[test]
fn independent_errors_are_all_reported_and_their_echoes_are_not() {
    let log = log("void f(void) {
        int a = missing;
        real b = 1;
        b += missing + a;
        if (a +) { a = 1; } else { a = 2; }
        a = 3
    }
    void g(void) { f(1); }");
    let lines: Vec<_> = log.iter().map(|each| each.line).collect();
    assert_eq!(lines, [2, 3, 5, 6, 8], "{log}");
}

#[test]
fn a_line_directive_renumbers_messages() {
    let log = log("#line 40 \"template.cl\"\n\nnonsense x;");
    assert_eq!((log[0].file.as_str(), log[0].line), ("template.cl", 41));
}

#[test]
fn what_the_device_lacks_is_refused_and_not_predefined() {
    let poor = Target {
        device_version: Version::V3_0,
        language_versions: vec![Version::V1_2, Version::V3_0],
        extensions: Vec::new(),
        features: Vec::new(),
        images: false,
    };
    let message = |source, options| log_for(source, options, &poor)[0].message.clone();
    let lacks = |what: &str| format!("{what}, which the device does not have");
    assert_eq!(message("constant double d = 1;", ""), lacks("`double` needs cl_khr_fp64"));
    assert_eq!(message("void f(image2d_t i);", ""), lacks("`image2d_t` needs image support"));
    assert_eq!(
        message("void f() { work_group_any(1); }", "-cl-std=CL3.0"),
        lacks("`work_group_any` needs __opencl_c_work_group_collective_functions")
    );
    assert_eq!(
        message("void f(local atomic_int *a) { atomic_load(a); }", "-cl-std=CL3.0"),
        lacks("`atomic_load` needs __opencl_c_atomic_order_seq_cst")
    );
    assert_eq!(message("", "-cl-std=CL2.0"), "the device does not support OpenCL C 2.0");

    let portable = "#if defined cl_khr_fp64 || defined __IMAGE_SUPPORT__ || defined __opencl_c_fp64
        #error
        #endif
        _Static_assert(sizeof(1.0) == 4, \"\");
        float f(float4 v) { return length(v * 0.5) + sqrt(2); }";
    assert_eq!(log_for(portable, "-cl-std=CL3.0", &poor).to_string(), "");
}

#[test]
fn options_keep_quoted_spaces_and_backslashes() {
    let options =
        Options::parse(r#"-DA -D "B=1 + 2" -DC=\"text\" -I C:\kernels -I"my dir""#).unwrap();
    assert_eq!(options.definitions, ["A", "B=1 + 2", "C=\"text\""]);
    assert_eq!(options.include_dirs, [r"C:\kernels", "my dir"].map(std::path::PathBuf::from));
}

#[test]
fn wrong_options_are_named() {
    assert_eq!(Options::parse("-O3"), Err(OptionError::Unknown("-O3".into())));
    assert_eq!(Options::parse("-w -D"), Err(OptionError::MissingValue("-D".into())));
    assert_eq!(Options::parse("-cl-std=x.1"), Err(OptionError::Language("x.1".into())));
    assert_eq!(Options::parse("-I \"open"), Err(OptionError::OpenQuote));
    assert_eq!(Options::parse_link("-DA"), Err(OptionError::Unknown("-DA".into())));
    assert_eq!(Options::parse_link("-enable-link-options"), Err(OptionError::NotALibrary));
}

#[test]
fn a_definition_in_the_options_cannot_hold_more_source() {
    let log = log_for("", "-D \"A=1\nkernel void extra() {}\"", &Target::default());
    assert_eq!(log.to_string(), "");
    let options = Options::parse("-D \"A=1\n#error\"").unwrap();
    assert!(build(&"".into(), &options, &Target::default()).unwrap().kernels().is_empty());
}
