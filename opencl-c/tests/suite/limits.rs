//! Sources at and past the stated limits. Test threads have small stacks, which is the point.

use cladding_opencl_c::{Diagnostics, Options, Source, Target, build, compile, limits};

fn built(source: &str) -> Result<(), Diagnostics> {
    build(&source.into(), &Options::default(), &Target::default()).map(drop)
}

#[track_caller]
fn assert_refused(result: Result<(), Diagnostics>, limit: impl std::fmt::Display) {
    let log = result.expect_err("it is past a limit");
    assert!(log[0].message.ends_with(&format!("the limit is {limit}")), "{}", log[0].message);
}

fn in_kernel(body: &str) -> String {
    format!("#define SAME(x) x\nkernel void k(global int *g, int x) {{\n{body}\n}}")
}

#[test]
fn every_kind_of_nesting_works_up_to_the_limit_and_is_refused_past_it() {
    // What comes first, what opens a level, the middle, what closes a level, and the end.
    let kinds = [
        ["", "(", "x", ")", ";"],
        ["", "- ", "x", "", ";"],
        ["", "(int)", "x", "", ";"],
        ["", "g[", "x", "]", ";"],
        ["", "min(x, ", "x", ")", ";"],
        ["", "x ? 1 : ", "x", "", ";"],
        ["", "x += ", "x", "", ";"],
        ["", "sizeof ", "x", "", ";"],
        ["", "x || x && x | x ^ x & (", "x", ")", ";"],
        ["", "({", "x;", "});", ""],
        ["", "{", "", "}", ""],
        ["", "if (x) ", ";", "", ""],
        ["", "for (;;) ", ";", "", ""],
        ["int ", "(", "y", ")", ";"],
        ["int ", "*", "y", "", ";"],
        ["int y", "[1]", "", "", ";"],
        ["int y = ", "{", "1", "}", ";"],
        ["", "struct {", "int i;", "} s;", ""],
        ["", "SAME(", "x", ")", ";"],
        ["#if ", "(", "1", ")", "\n#endif"],
    ];
    for [start, open, middle, close, end] in kinds {
        let nested = |depth| {
            built(&in_kernel(&format!(
                "{start}{}{middle}{}{end}",
                open.repeat(depth),
                close.repeat(depth)
            )))
        };
        nested(limits::NESTING - 2).unwrap_or_else(|log| panic!("{open}: {}", log[0].message));
        assert_refused(nested(limits::NESTING + 2), limits::NESTING);
    }
}

#[test]
fn a_chain_of_operators_works_up_to_the_limit() {
    for link in ["+ x", "&& x", ", x"] {
        let chain = |length| built(&in_kernel(&format!("if (x {}) *g = 1;", link.repeat(length))));
        chain(limits::EXPRESSION_DEPTH - 10).unwrap();
        assert_refused(chain(limits::EXPRESSION_DEPTH), limits::EXPRESSION_DEPTH);
    }
}

#[test]
fn long_flat_code_is_no_nesting() {
    let count = 3 * limits::NESTING;
    let cases: String = (0..count).map(|case| format!("case {case}:")).collect();
    built(&in_kernel(&format!(
        "{} ; switch (x) {{ {cases}; }}",
        "if (x) *g = 1; else ".repeat(count)
    )))
    .unwrap();
}

#[test]
fn macros_that_multiply_are_stopped() {
    let levels: String =
        (1..64).map(|n| format!("#define M{n} M{0} M{0} M{0} M{0}\n", n - 1)).collect();
    assert_refused(built(&format!("#define M0 ;;;;;;;;;;;;;;;;\n{levels}M63")), limits::TOKENS);
    let pasting =
        format!("#define P(x) x##x\n#define D(x) P(x)\n{}a{}", "D(".repeat(64), ")".repeat(64));
    assert_refused(built(&pasting), limits::TOKENS);
}

#[test]
fn a_long_string_cannot_be_repeated_without_end() {
    let uses = "{ char copy[] = TEXT; }".repeat(1000);
    assert_refused(
        built(&in_kernel(&format!("#define TEXT \"{}\"\n{uses}", "a".repeat(100_000)))),
        limits::TOKENS,
    );
}

#[test]
fn overloads_and_operations_are_counted() {
    let overload = |length| format!("__attribute__((overloadable)) void f(int (*)[{length}]);");
    assert_refused(
        built(&(0..=limits::OVERLOADS).map(overload).collect::<String>()),
        limits::OVERLOADS,
    );
    let shuffles = "v = shuffle2(v, v, v);".repeat(limits::OPERATIONS / 500);
    assert_refused(built(&in_kernel(&format!("uint16 v = x; {shuffles}"))), limits::OPERATIONS);
}

#[test]
fn a_header_that_includes_itself_is_stopped() {
    let header = [Source::new("self.h", "#include \"self.h\"")];
    let result = compile(&header[0], &header, &Options::default(), &Target::default());
    assert_refused(result.map(drop), limits::INCLUDE_DEPTH);
}

#[test]
fn huge_sources_and_objects_are_refused() {
    assert_refused(built(&" ".repeat(limits::SOURCE_BYTES + 1)), limits::SOURCE_BYTES);
    for declaration in [
        "int a[1L << 62];",
        "char a[65536][65536];",
        "struct { char a[200000000], b[200000000]; } s;",
        "int a[] = {[200000000] = 1};",
    ] {
        assert_refused(built(&in_kernel(declaration)), limits::OBJECT_BYTES);
    }
    let tables = "constant char a[] = {[40000000] = 1}, b[] = {[40000000] = 1};";
    assert_refused(built(tables), limits::DATA_BYTES);
}

#[test]
fn only_the_first_errors_are_reported() {
    assert_eq!(built(&in_kernel(&"x = ;".repeat(1000))).unwrap_err().len(), limits::DIAGNOSTICS);
}
