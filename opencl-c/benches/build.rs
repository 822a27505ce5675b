//! How long the compiler takes over a small kernel, the first time and from then on.

use cladding_opencl_c::{Options, Source, Target, build, compile, link};
use criterion::Criterion;

const SOURCE: &str = "
#define TILE 64
kernel void norm(global const float4 *in, global float *out, uint count) {
    local float sums[TILE];
    size_t id = get_local_id(0);
    sums[id] = get_global_id(0) < count ? clamp(length(in[get_global_id(0)]), 0.0f, 1e6f) : 0;
    for (uint step = TILE / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < step) sums[id] += sums[id + step];
    }
    if (id == 0) out[get_group_id(0)] = sums[0];
}";

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let (source, options, target) = (Source::from(SOURCE), Options::default(), Target::default());
    criterion.bench_function("build/first", |bencher| {
        bencher.iter(|| link(&[compile(&source, &[], &options, &target).unwrap()]).unwrap());
    });
    criterion.bench_function("build/again", |bencher| {
        bencher.iter(|| build(&SOURCE.into(), &options, &target).unwrap());
    });
    criterion.final_summary();
}
