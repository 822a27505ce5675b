// The kernels that the benchmark runs. Each is written as its users would write it.
// None reads an image: Oclgrind's check of undefined values reports such reads at random.

kernel void saxpy(global float *y, global const float *x, float a) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}

#define TILE 16

kernel void tiled_product(global float *c, global const float *a, global const float *b, int n) {
    local float left[TILE][TILE], right[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}

kernel void scan(global uint *out, global const uint *in) {
    local uint sums[256];
    int l = get_local_id(0);
    sums[l] = in[get_global_id(0)];
    for (int step = 1; step < 256; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint before = l >= step ? sums[l - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[l] += before;
    }
    out[get_global_id(0)] = sums[l];
}

kernel void histogram(global uint *bins, global const uint *in) {
    local uint own[256];
    int l = get_local_id(0);
    own[l] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint word = in[get_global_id(0)];
    for (int shift = 0; shift < 32; shift += 8) atomic_inc(&own[(word >> shift) & 255]);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&bins[l], own[l]);
}

kernel void n_body(global float4 *force, global const float4 *bodies) {
    size_t i = get_global_id(0);
    float4 own = bodies[i], sum = 0;
    for (int j = 0; j < get_global_size(0); j++) {
        float4 apart = bodies[j] - own;
        float inverse = rsqrt(apart.x * apart.x + apart.y * apart.y + apart.z * apart.z + 0.1f);
        sum += apart * (inverse * inverse * inverse);
    }
    force[i] = sum;
}

kernel void hash(global uint *out, global const uint *in) {
    size_t i = get_global_id(0);
    uint h = in[i];
    for (uint round = 0; round < 32; round++) {
        h = (h ^ (h >> 16)) * 0x85EBCA6Bu;
        h = rotate(h, 13u) * 5 + round;
    }
    out[i] = h;
}

kernel void transcendental(global float *out, global const float *in) {
    size_t i = get_global_id(0);
    float x = in[i];
    out[i] = sin(x) * exp(-x) + log(1 + x) * cos(2 * x) + pow(x, 1.5f);
}

kernel void blur_bytes(global uchar *out, global const uchar *in) {
    int x = get_global_id(0), width = get_global_size(0);
    int y = get_global_id(1), height = get_global_size(1);
    int sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += in[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
    out[y * width + x] = sum / 9;
}

kernel void invert_bytes(global uchar *data) {
    size_t i = get_global_id(0);
    data[i] = 255 - data[i];
}

kernel void mandelbrot(global uint *out) {
    // Whole numbers with 12 bits behind the point, so that every device gives the same counts.
    int re = get_global_id(0) * 3 * 4096 / get_global_size(0) - 2 * 4096;
    int im = get_global_id(1) * 2 * 4096 / get_global_size(1) - 4096;
    int x = 0, y = 0, count = 0;
    while (count < 64 && x * x + y * y < 4 << 24) {
        int next = ((x * x - y * y) >> 12) + re;
        y = (x * y >> 11) + im;
        x = next;
        count++;
    }
    out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = count;
}

kernel void sparse_product(global float *out, global const float *values, global const uint *columns,
                           global const float *x) {
    size_t row = get_global_id(0);
    float sum = 0;
    for (size_t k = 8 * row; k < 8 * row + 8; k++) sum += values[k] * x[columns[k] % get_global_size(0)];
    out[row] = sum;
}

kernel void private_sort(global uint *out, global const uint *in) {
    size_t i = get_global_id(0);
    uint sorted[9];
    for (int k = 0; k < 9; k++) {
        uint value = in[9 * i + k];
        int at = k;
        for (; at > 0 && sorted[at - 1] > value; at--) sorted[at] = sorted[at - 1];
        sorted[at] = value;
    }
    out[i] = sorted[4];
}
