//! Launches: their geometry, settings, outcome and limits.

use bytemuck::Pod;
use cladding_opencl_c::run::{
    Allowance, Argument, FindingKind, Footprint, GroupOrder, Instance, LaunchError, Memory,
    NdRange, Origin, Outcome, Problem, Settings, View,
};
use cladding_opencl_c::{Options, Source, build};

pub(crate) fn memory<T: Pod>(values: &[T]) -> Memory {
    let memory = Memory::new(size_of_val(values)).unwrap();
    memory.write(0, bytemuck::cast_slice(values));
    memory
}

pub(crate) fn contents<T: Pod>(memory: &Memory) -> Vec<T> {
    let mut values = vec![T::zeroed(); memory.len() / size_of::<T>()];
    memory.read(0, bytemuck::cast_slice_mut(&mut values));
    values
}

fn load(source: &str) -> Instance {
    let options = Options::parse("-cl-std=CL3.0").unwrap();
    let program = build(&source.into(), &options, &Default::default());
    Instance::new(&program.unwrap_or_else(|log| panic!("{log}")))
}

/// Runs the first kernel of `source`, which must give no finding.
pub(crate) fn run(source: &str, range: NdRange, arguments: &[Argument<'_>]) -> Outcome {
    let outcome = load(source).launch(0, &range, arguments, &Settings::default()).unwrap();
    assert_eq!(outcome.findings, []);
    outcome
}

fn line(items: usize) -> NdRange {
    NdRange::new([items], [items.min(4)])
}

fn settings(change: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = Settings::default();
    change(&mut settings);
    settings
}

#[test]
fn ids_follow_the_offset_and_the_smaller_last_group() {
    let source = "kernel void k(global int4 *out) {
        out[get_global_linear_id()] =
            (int4)(get_global_id(0), get_global_id(1), get_local_size(0), get_local_linear_id());
    }";
    let out = Memory::new(6 * 16).unwrap();
    let range = NdRange { offset: [10, 20, 0], ..NdRange::new([3, 2], [2, 2]) };
    run(source, range, &[(&out).into()]);
    let expected = [
        [10, 20, 2, 0],
        [11, 20, 2, 1],
        [12, 20, 1, 0],
        [10, 21, 2, 2],
        [11, 21, 2, 3],
        [12, 21, 1, 1],
    ];
    assert_eq!(contents::<[i32; 4]>(&out), expected);
}

fn group_order(groups: usize, order: GroupOrder) -> Vec<u32> {
    let source = "kernel void k(global uint *log, global uint *next) { log[atomic_inc(next)] = get_group_id(0); }";
    let (log, next) = (Memory::new(4 * groups).unwrap(), memory(&[0_u32]));
    let (range, settings) = (NdRange::new([groups], [1]), settings(|it| it.group_order = order));
    load(source).launch(0, &range, &[(&log).into(), (&next).into()], &settings).unwrap();
    contents(&log)
}

#[test]
fn groups_run_in_the_order_that_is_given() {
    assert_eq!(group_order(3, GroupOrder::Ascending), [0, 1, 2]);
    assert_eq!(group_order(3, GroupOrder::Explicit(vec![2, 0, 1])), [2, 0, 1]);
}

#[test]
fn a_seed_always_means_the_same_order() {
    assert_eq!(group_order(6, GroupOrder::Seeded(42)), [4, 3, 0, 2, 5, 1]);
}

#[test]
fn seeds_reach_every_order_and_run_each_group_once() {
    let orders = (0..40).map(|seed| group_order(3, GroupOrder::Seeded(seed)));
    assert_eq!(orders.collect::<std::collections::HashSet<_>>().len(), 6);
    let mut many = group_order(10_001, GroupOrder::Seeded(7));
    assert!(!many.is_sorted());
    many.sort_unstable();
    assert!(many.into_iter().eq(0..10_001));
}

#[test]
fn footprints_are_exact_and_count_from_the_start_of_the_memory() {
    let source = "kernel void k(global int *out, global const char *in) {
        size_t i = get_global_id(0);
        out[2 * i] = in[1020 + i] + out[2 * i] + out[100];
    }";
    let (out, input) = (memory(&[0_i32; 400]), memory(&[0_u8; 4000]));
    let window = Argument::Buffer(View { range: 1008..1600, ..(&out).into() });
    let outcome = run(source, line(5), &[window, (&input).into()]);
    let ranges =
        |footprint: &Footprint| [&footprint.read, &footprint.written].map(|it| format!("{it:?}"));
    let written = "[1008..1012, 1016..1020, 1024..1028, 1032..1036, 1040..1044]";
    assert_eq!(ranges(&outcome.footprints[0]), ["[1408..1412]", written]);
    assert_eq!(ranges(&outcome.footprints[1]), ["[1020..1025]", "[]"]);
}

#[test]
fn a_view_confines_the_kernel_and_overlapping_views_race() {
    let source = "kernel void k(global int *a, global int *b) { size_t i = get_global_id(0); a[i] = 1; b[i] = 2; }";
    let whole = memory(&[0_i32; 16]);
    let view = |range| Argument::Buffer(View { range, ..(&whole).into() });
    let kinds = |a, b| {
        let outcome = load(source).launch(0, &line(8), &[view(a), view(b)], &Settings::default());
        outcome.unwrap().findings.iter().map(|it| it.kind()).collect::<Vec<_>>()
    };
    assert_eq!(kinds(0..32, 32..64), []);
    assert_eq!(kinds(0..28, 32..64), [FindingKind::OutOfBounds]);
    assert_eq!(kinds(0..32, 16..48), [FindingKind::DataRace]);
}

#[test]
fn one_launch_does_not_race_with_the_next() {
    let source = "kernel void k(global int *a, int by) { a[get_global_id(0) ^ by] += 1; }";
    let data = memory(&[0_i32; 8]);
    for by in 0..3_i32 {
        run(source, line(8), &[(&data).into(), Argument::Bytes(&by.to_le_bytes())]);
    }
    assert_eq!(contents::<i32>(&data), [3; 8]);
}

#[test]
fn undefined_bytes_keep_their_origin_through_copies() {
    let copy = "kernel void k(global int *to, global int *from) { to[get_global_id(0)] = from[get_global_id(0)]; }";
    let [first, second, third] = [(); 3].map(|()| Memory::new(16).unwrap());
    first.set_label("first");
    first.write(0, &[1; 6]);
    second.copy(0, &first, 0..16);
    run(copy, line(4), &[(&third).into(), (&second).into()]);
    let undefined = third.undefined(0..16);
    assert_eq!((undefined.len(), &undefined[0].range), (1, &(6..16)));
    assert_eq!(undefined[0].origin, Origin::Buffer(Some("first".into())));
}

#[test]
fn an_allowance_covers_only_its_kind_kernel_and_buffer() {
    let instance = load("kernel void k(global int *a, global int *b) { a[9] = 1; b[9] = 1; }");
    let (a, b) = (memory(&[0]), memory(&[0]));
    let arguments = [Argument::Buffer(View { label: Some("heights"), ..(&a).into() }), (&b).into()];
    let left = |kind, kernel: Option<&str>, buffer: Option<&str>| {
        let allowance =
            Allowance { kind, kernel: kernel.map(Into::into), buffer: buffer.map(Into::into) };
        let settings = settings(|it| it.allowed.push(allowance));
        instance.launch(0, &line(1), &arguments, &settings).unwrap().findings.len()
    };
    assert_eq!(left(FindingKind::OutOfBounds, Some("k"), None), 0);
    assert_eq!(left(FindingKind::OutOfBounds, None, Some("heights")), 1);
    assert_eq!(left(FindingKind::OutOfBounds, None, Some("b")), 1);
    assert_eq!(left(FindingKind::OutOfBounds, Some("other"), None), 2);
    assert_eq!(left(FindingKind::DataRace, None, None), 2);
}

#[test]
fn writes_of_one_value_race_on_request() {
    let flag = memory(&[0]);
    let strict = settings(|it| it.same_value_races = true);
    let outcome = load("kernel void k(global int *flag) {\n    *flag = 1;\n}").launch(
        0,
        &line(8),
        &[(&flag).into()],
        &strict,
    );
    let [finding] = &outcome.unwrap().findings[..] else { panic!("not one finding") };
    let Problem::DataRace { other, .. } = &finding.problem else { panic!("{finding}") };
    assert_eq!((finding.count, finding.work_item.global[0]), (7, 1));
    assert_eq!((other.place.line, &*other.place.excerpt), (2, "*flag = 1;"));
}

#[test]
fn races_are_judged_alike_however_many_barriers_lie_between() {
    // With over 256 places, the stamps of these 2,200 barriers outgrow narrow cells.
    let places = "if (id < 0) data[9] = 0;".repeat(260);
    let source = format!(
        "kernel void k(global int *data, global int *out) {{
            int id = get_global_id(0);
            if (id == 3) data[0] = 1, data[1] = 1;
            if (id == 259) data[2] = 1;
            barrier(CLK_GLOBAL_MEM_FENCE);
            if (id == 5) out[0] = data[0] + data[1];
            if (id >= 256) for (int pass = 0; pass < 2200; pass++) {{
                if (id == 256 + pass % 256) data[3]++;
                barrier(CLK_GLOBAL_MEM_FENCE);
            }}
            if (id == 300) out[1] = data[1] + data[2];
            {places}
        }}"
    );
    let (data, out) = (memory(&[0; 4]), memory(&[0; 2]));
    let (range, arguments) = (NdRange::new([512], [256]), [(&data).into(), (&out).into()]);
    let outcome = load(&source).launch(0, &range, &arguments, &Settings::default()).unwrap();
    let [finding] = &outcome.findings[..] else { panic!("{:#?}", outcome.findings) };
    let Problem::DataRace { access, other } = &finding.problem else { panic!("{finding}") };
    assert_eq!((access.element(), finding.work_item.global[0], finding.count), (1, 300, 1));
    assert_eq!((other.place.line, other.work_item.unwrap().global[0]), (3, 3));
    assert_eq!(contents::<i32>(&data), [1, 1, 1, 2200]);
    assert_eq!(format!("{:?}", outcome.footprints[0].written), "[0..16]");
}

#[test]
fn a_finding_quotes_both_sides_of_a_race() {
    let source = "kernel void shift(global int *out) {
    local int tile[4];
    size_t i = get_local_id(0);
    tile[i] = out[i];
    if (i > 0) out[i] = tile[i - 1];
}";
    let source = Source::new("shift.cl", source.as_bytes());
    let program = build(&source, &Default::default(), &Default::default()).unwrap();
    let out = memory(&[0; 4]);
    let outcome =
        Instance::new(&program).launch(0, &line(4), &[(&out).into()], &Settings::default());
    assert_eq!(outcome.unwrap().findings[0].to_string(), "\
kernel `shift`: data race: 4-byte read at element 0 of local `tile` is not ordered with another's write (3 times)
  work-item 1 of group 0 at shift.cl:5:25
      if (i > 0) out[i] = tile[i - 1];
  write by work-item 0 of group 0 at shift.cl:4:5
      tile[i] = out[i];");
}

#[test]
fn a_finding_counts_lines_and_columns_as_a_build_log_does() {
    let text =
        "#define N 9\n#line 1 \"own.cl\"\nkernel void k(global int *a) {\n/*\u{e9}*/ a[N] = 1;\n}";
    for ending in ["\n", "\r\n", "\r"] {
        let (instance, a) = (load(&text.replace('\n', ending)), memory(&[0]));
        let outcome = instance.launch(0, &line(1), &[(&a).into()], &Settings::default());
        let place = &outcome.unwrap().findings[0].place;
        assert_eq!(place.to_string(), "own.cl:2:7");
        assert_eq!(&*place.excerpt, "/*\u{e9}*/ a[N] = 1;");
    }
}

#[test]
fn each_instance_keeps_its_own_program_variables() {
    let source = "global int count = 10; global int *global where = &count;
        kernel void k(global int *out) { *out = ++*where; }";
    let (first, second, out) = (load(source), load(source), memory(&[0]));
    let next = |instance: &Instance| {
        let outcome = instance.launch(0, &line(1), &[(&out).into()], &Settings::default());
        assert_eq!(outcome.unwrap().findings, []);
        contents::<i32>(&out)[0]
    };
    assert_eq!([next(&first), next(&first), next(&second)], [11, 12, 11]);
}

#[test]
fn collectives_combine_a_group_in_order() {
    let source = "kernel void k(global int4 *out) {
        int x = 3 - 2 * (int)get_global_id(0);
        out[get_global_id(0)] = (int4)(work_group_reduce_min(x), work_group_scan_inclusive_add(x),
            work_group_scan_exclusive_max(x), work_group_broadcast(x * 0.5f, 2) * 2);
    }";
    let out = Memory::new(4 * 16).unwrap();
    run(source, line(4), &[(&out).into()]);
    let expected = [[-3, 3, i32::MIN, -1], [-3, 4, 3, -1], [-3, 3, 3, -1], [-3, 0, 3, -1]];
    assert_eq!(contents::<[i32; 4]>(&out), expected);
}

#[test]
fn printf_writes_what_c_would() {
    let cases = [
        (
            r#""%d|%5d|%-5d|%05d|%+.3d|%u", -1, 2, 3, -4, 5, -1"#,
            "-1|    2|3    |-0004|+005|4294967295",
        ),
        (
            r#""%#x %X %#o %.0d|%hhd %ld %c%%", 255, 255, 8, 0, 200, -1L << 40, 'a'"#,
            "0xff FF 010 |-56 -1099511627776 a%",
        ),
        (
            r#""%f %.0f %8.2e %G %g %g", 1.5f, 2.5, 1234.5, 1e-10, 100000.0, 1e6"#,
            "1.500000 2 1.23e+03 1E-10 100000 1e+06",
        ),
        (r#""%a %.1a %5f %F", 0.75, 1.0, -INFINITY, NAN"#, "0x1.8p-1 0x1.0p+0  -inf NAN"),
        (
            r#""%.2v2hlf %v3hhx %-4.2s|", (float2)(1, 2), (uchar3)(10, 11, 255), "text""#,
            "1.00,2.00 a,b,ff te  |",
        ),
    ];
    let calls: String =
        cases.iter().map(|case| format!("printf({}); printf(\"\\n\");", case.0)).collect();
    let printed = run(&format!("kernel void k() {{ {calls} }}"), line(1), &[]).printed;
    assert_eq!(
        String::from_utf8(printed).unwrap().lines().collect::<Vec<_>>(),
        cases.map(|case| case.1)
    );
}

#[test]
fn printf_fails_once_its_buffer_is_full() {
    let instance =
        load(r#"kernel void k(global int *out) { out[get_global_id(0)] = printf("four"); }"#);
    let out = Memory::new(12).unwrap();
    let outcome =
        instance.launch(0, &line(3), &[(&out).into()], &settings(|it| it.printf_bytes = 9));
    assert_eq!(outcome.unwrap().printed, b"fourfour");
    assert_eq!(contents::<i32>(&out), [0, 0, -1]);
}

#[test]
fn a_launch_that_would_never_end_is_stopped() {
    let range = NdRange::new([1 << 60], [64]);
    let outcome = load("kernel void k() {}").launch(
        0,
        &range,
        &[],
        &settings(|it| it.launch_step_budget = 100_000),
    );
    assert_eq!(outcome.unwrap().findings[0].problem, Problem::StepBudget { steps: 100_000 });
}

#[test]
fn huge_private_arrays_stay_off_the_stack_or_are_refused() {
    let source = "kernel void k(global int *out) {
        int big[4 << 20];
        big[get_local_id(0)] = 5;
        barrier(CLK_LOCAL_MEM_FENCE);
        *out = big[get_local_id(0)];
    }";
    let out = Memory::new(4).unwrap();
    run(source, line(2), &[(&out).into()]);
    assert_eq!(contents::<i32>(&out), [5]);
    let refused = load(source).launch(
        0,
        &NdRange::new([1024], [1024]),
        &[(&out).into()],
        &Settings::default(),
    );
    assert!(matches!(refused, Err(LaunchError::TooLarge(_))), "{refused:?}");
}

/// A kernel that keeps `count` vectors of 16 lanes live at once.
fn hoarder(count: usize) -> Instance {
    let declare: String = (0..count).map(|n| format!("long16 v{n} = seed + {n};")).collect();
    let sum: String = (0..count).map(|n| format!("+ v{n}")).collect();
    load(&format!(
        "kernel void k(global long16 *out) {{ long16 seed = *out; {declare} *out = 0 {sum}; }}"
    ))
}

#[test]
fn kernels_that_spill_many_registers_run_or_are_refused() {
    let out = memory(&[1_i64; 16]);
    let launch = |count| hoarder(count).launch(0, &line(1), &[(&out).into()], &Settings::default());
    assert_eq!(launch(140).unwrap().findings, []);
    assert_eq!(contents::<i64>(&out), [140 + 139 * 70; 16]);
    assert!(matches!(launch(300), Err(LaunchError::TooLarge(_))));
}

#[test]
fn calls_that_multiply_without_end_are_refused() {
    let level = |n: usize| format!("int f{n}(int x) {{ return f{0}(x) + f{0}(x + 1); }}", n - 1);
    let levels: String = (1..=40).map(level).collect();
    let source =
        format!("int f0(int x) {{ return printf(\"\"); }} {levels} kernel void k() {{ f40(0); }}");
    let refused = load(&source).launch(0, &line(1), &[], &Settings::default());
    assert!(matches!(refused, Err(LaunchError::TooLarge(_))), "{refused:?}");
}

#[test]
fn arguments_that_do_not_fit_are_refused() {
    let instance = load("kernel void k(global int *out, int x) { *out = x; }");
    let out = Memory::new(64).unwrap();
    let error = |arguments: &[Argument<'_>]| {
        instance.launch(0, &line(1), arguments, &Settings::default()).unwrap_err().to_string()
    };
    let (int, view) =
        (Argument::Bytes(&[0; 4]), |range| Argument::Buffer(View { range, ..(&out).into() }));
    assert_eq!(error(&[]), "the kernel takes 2 arguments, but 0 were given");
    assert_eq!(error(&[view(0..64), Argument::Bytes(&[0; 8])]), "argument 1 has the wrong size");
    assert_eq!(error(&[view(0..65), int.clone()]), "argument 0 is not inside its memory");
    assert!(error(&[Argument::Local(4), int]).starts_with("argument 0 is not the kind"));
}

#[test]
fn a_faulty_access_acts_as_on_a_gpu_and_harms_no_neighbour() {
    let source = "kernel void k(global int *out, global int *tiny, local int *scratch) {
        *(global int2 *)tiny = (int2)(1, 2);
        out[0] = tiny[1];
        scratch[1] = 3;
        out[1] = atomic_inc(scratch + 1);
        out[2] = scratch[1];
        tiny[1000] = 5;
        out[3] = tiny[1000] + out[2];
    }";
    let (out, whole) = (memory(&[0; 4]), memory(&[9; 4]));
    let write_only =
        View { permission: cladding_opencl_c::run::Permission::WriteOnly, ..(&out).into() };
    let tiny = View { range: 0..4, ..(&whole).into() };
    let arguments = [Argument::Buffer(write_only), Argument::Buffer(tiny), Argument::Local(4)];
    let outcome = load(source).launch(0, &line(1), &arguments, &Settings::default());
    assert_eq!(outcome.unwrap().findings.len(), 8);
    assert_eq!(contents::<i32>(&out), [2, 3, 4, 4]);
    assert_eq!(contents::<i32>(&whole), [1, 9, 9, 9]);
}

#[test]
fn denormals_are_flushed_only_on_request() {
    let source = "kernel void k(global float *a) { a[0] += a[0]; a[1] *= 0.5f; a[2] *= 2; }";
    let least = f32::MIN_POSITIVE;
    for (options, expected) in [
        ("", [least, -least / 2.0, 2.0 * least]),
        ("-cl-denorms-are-zero", [0.0, -0.0, 2.0 * least]),
    ] {
        let options = Options::parse(options).unwrap();
        let program = build(&source.into(), &options, &Default::default()).unwrap();
        let numbers = memory(&[least / 2.0, -least, least]);
        let arguments = [Argument::Buffer((&numbers).into())];
        let outcome = Instance::new(&program).launch(0, &line(1), &arguments, &Settings::default());
        assert_eq!(outcome.unwrap().findings, []);
        assert_eq!(contents::<u32>(&numbers), expected.map(f32::to_bits));
    }
}
