// The kernels that the cases on buffers share. Each expects one element per work-item.

// Applying it twice with different numbers gives a result that depends on the order.
kernel void affine(global uint* data, uint factor, uint term) {
    size_t i = get_global_id(0);
    data[i] = data[i] * factor + term;
}

kernel void add(global uint* sum, global const uint* restrict left, constant uint* right) {
    size_t i = get_global_id(0);
    sum[i] = left[i] + right[i];
}

// Each work-item stores its global, local and group ids, a byte per axis, and the dimensions.
kernel void locate(global uint4* out) {
    size_t index = 0;
    uint4 ids = (uint4)(0, 0, 0, get_work_dim());
    for (int axis = 2; axis >= 0; axis--) {
        index = index * get_global_size(axis) + get_global_id(axis) - get_global_offset(axis);
        ids.x = ids.x << 8 | (uint)get_global_id(axis);
        ids.y = ids.y << 8 | (uint)get_local_id(axis);
        ids.z = ids.z << 8 | (uint)get_group_id(axis);
    }
    out[index] = ids;
}

kernel void reverse_groups(global uint* data, local uint* scratch) {
    size_t i = get_local_id(0);
    scratch[i] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = scratch[get_local_size(0) - 1 - i];
}

kernel __attribute__((reqd_work_group_size(1, 1, 1))) void solitary(global uint* sizes) {
    volatile local uint room[64];
    size_t i = get_global_id(0);
    room[i % 64] = get_local_size(0);
    sizes[i] = room[i % 64];
}

kernel void first_or(global uint* out, global const uint* maybe, uint otherwise) {
    *out = maybe ? *maybe : otherwise;
}

kernel void count(volatile global uint* counter) {
    atomic_inc(counter);
}

kernel void scalars(global long* out, char a, uchar b, short c, ushort d, int e, uint f, long g,
                    ulong h, float i) {
    out[0] = a; out[1] = b; out[2] = c; out[3] = d; out[4] = e;
    out[5] = f; out[6] = g; out[7] = (long)h; out[8] = as_int(i);
}

kernel void mixed(global float* out, float real, int whole, uint natural) {
    *out = real + (float)whole + (float)natural;
}

kernel void vectors(global int* out, char2 a, short3 b, int4 c, uchar8 d, float16 e, uchar3 f) {
    out[0] = a.y; out[1] = b.z; out[2] = c.w; out[3] = d.s7; out[4] = (int)e.sf; out[5] = f.z;
}

kernel void translate(global float3* points, float3 by) {
    points[get_global_id(0)] += by;
}

typedef struct {
    float3 position;
    long id;
    int steps;
    short charge;
    uchar kind;
    uchar spare;
} Particle;

kernel void advance(global Particle* particles, Particle by) {
    global Particle* particle = particles + get_global_id(0);
    particle->position += by.position;
    particle->id += by.id;
    particle->steps += by.steps;
    particle->charge += by.charge;
    particle->kind += by.kind;
}

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
kernel void add_double(global double* data, double term) {
    data[get_global_id(0)] += term;
}
#endif
