// Images and samplers.
// range: 4,4 by 2,2
// arguments: fresh-image 4, zero-image 4, fresh-image 4

#define IMAGES write_only image2d_t out, read_only image2d_t in, read_only image2d_t fresh
#define HERE (int2)(get_global_id(0), get_global_id(1))

constant sampler_t UNADDRESSED = CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
constant sampler_t EDGE = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

kernel void buggy_read(IMAGES) {
    write_imagef(out, HERE, read_imagef(in, UNADDRESSED, HERE + (int2)(1, 0))); //~ read of texel [4, 0, 0] of global `in`
}

kernel void correct_read(IMAGES) {
    write_imagef(out, HERE, read_imagef(in, EDGE, HERE + (int2)(1, 0)));
}

kernel void buggy_write(IMAGES) {
    write_imagef(out, HERE - (int2)(0, 1), 1.0f); //~ write of texel [0, -1, 0]
}

kernel void correct_write(IMAGES) {
    write_imagef(out, 3 - HERE, 1.0f);
}

kernel void buggy_race(IMAGES) {
    write_imagef(out, HERE / 2, (float)get_global_id(0)); //~ data race
}

kernel void correct_race(IMAGES) {
    write_imagef(out, HERE / 2, 1.0f);
}

kernel void buggy_undefined(IMAGES) {
    write_imagef(out, HERE, 0.5f * read_imagef(fresh, HERE)); //~ never-written bytes of global `fresh`
}

kernel void correct_undefined(IMAGES) {
    write_imagef(out, HERE, read_imagef(fresh, HERE));
}

kernel void buggy_format(IMAGES) {
    write_imageui(out, HERE, 255); //~ the format of `out` needs read_imagef or write_imagef
}

kernel void correct_format(IMAGES) {
    write_imagef(out, HERE, 1.0f);
}

kernel void buggy_sampler(IMAGES) {
    const sampler_t tiled = CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
    write_imagef(out, HERE, read_imagef(in, tiled, (float2)1.5f)); //~ needs normalised coordinates
}

kernel void correct_sampler(IMAGES) {
    const sampler_t tiled = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
    write_imagef(out, HERE, read_imagef(in, tiled, (float2)1.5f));
}
