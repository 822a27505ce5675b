// The kernels that the cases on images share. Each expects one work-item per pixel.

#define X ((int)get_global_id(0))
#define XY (int2)(X, (int)get_global_id(1))
#define XYZ (int4)(XY, (int)get_global_id(2), 0)
#define INDEX ((get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + X)

// `load_NAME` copies an image to a buffer, and `store_NAME` a buffer to an image.
#define LOAD(name, image_t, at, pixel_t, suffix) \
    kernel void load_##name(read_only image_t image, global pixel_t* pixels) { \
        pixels[INDEX] = read_image##suffix(image, at); \
    }
#define STORE(name, image_t, at, pixel_t, suffix) \
    kernel void store_##name(write_only image_t image, global const pixel_t* pixels) { \
        write_image##suffix(image, at, pixels[INDEX]); \
    }
#define BOTH(name, image_t, at, pixel_t, suffix) \
    LOAD(name, image_t, at, pixel_t, suffix) STORE(name, image_t, at, pixel_t, suffix)

BOTH(image1d_t, image1d_t, X, uint4, ui)
BOTH(image1d_buffer_t, image1d_buffer_t, X, uint4, ui)
BOTH(image1d_array_t, image1d_array_t, XY, uint4, ui)
BOTH(image2d_t, image2d_t, XY, uint4, ui)
BOTH(image2d_array_t, image2d_array_t, XYZ, uint4, ui)
LOAD(image3d_t, image3d_t, XYZ, uint4, ui)
BOTH(signed, image2d_t, XY, int4, i)
BOTH(real, image2d_t, XY, float4, f)

#ifdef cl_khr_3d_image_writes
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
STORE(image3d_t, image3d_t, XYZ, uint4, ui)
#endif

// One work-item per place.
kernel void sample(read_only image2d_t image, sampler_t sampler, global const float2* places,
                   global float* reds) {
    reds[X] = read_imagef(image, sampler, places[X]).x;
}

constant sampler_t EDGE = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

// One work-item in all.
kernel void describe(read_only image2d_t image, global int4* out) {
    float corner = read_imagef(image, EDGE, (int2)(1000, 1000)).x;
    *out = (int4)(get_image_dim(image), get_image_channel_order(image) == CLK_RGBA, (int)corner);
}
