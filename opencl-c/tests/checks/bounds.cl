// Accesses outside a buffer or a variable.
// range: 64 by 16
// arguments: fresh 256, counting 256

kernel void buggy_past_the_end(global int *out, global const int *in) {
    size_t i = get_global_id(0);
    out[i + 1] = in[i]; //~ 4-byte write at element 64 of global `out`, which has 64 elements
}

kernel void correct_past_the_end(global int *out, global const int *in) {
    size_t i = get_global_id(0);
    if (i + 1 < 64) out[i + 1] = in[i];
}

kernel void buggy_before_the_start(global int *out, global const int *in) {
    int i = get_global_id(0);
    out[i] = in[i - 1]; //~ read at element -1 of global `in`
}

kernel void correct_before_the_start(global int *out, global const int *in) {
    int i = get_global_id(0);
    global const int *shifted = in - 1;
    out[i] = shifted[i + 1];
}

kernel void buggy_so_far_that_it_wraps(global int *out, global const int *in) {
    size_t i = get_global_id(0);
    out[i] = in[i + ((size_t)1 << 62)]; //~ out-of-bounds 4-byte read
}

kernel void correct_so_far_that_it_wraps(global int *out, global const int *in) {
    size_t i = get_global_id(0);
    out[i] = (in + (1L << 40))[(long)i - (1L << 40)];
}

kernel void buggy_into_the_next_buffer(global int *out, global const int *in) {
    out[in - out] = 1; //~ of global `out`, which has 64 elements
}

kernel void correct_into_the_next_buffer(global int *out, global const int *in) {
    out[&in[get_global_id(0)] - in] = 1;
}

kernel void buggy_by_one_byte(global uchar *out, global const uchar *in) {
    size_t i = get_global_id(0);
    vstore4(vload4(i, in + 1), i, out); //~ 4-byte read at element 253 of global `in`
}

kernel void correct_by_one_byte(global uchar *out, global const uchar *in) {
    size_t i = get_global_id(0);
    vstore3(vload3(0, in + 4 * i + 1), i, out);
}

kernel void buggy_local(global int *out, global const int *in) {
    local int tile[16];
    tile[get_local_id(0) + 1] = 1; //~ write at element 16 of local `tile`
}

kernel void correct_local(global int *out, global const int *in) {
    local int tile[17];
    tile[get_local_id(0) + 1] = 1;
}

kernel void buggy_private(global int *out, global const int *in) {
    int window[4], sum = 0;
    for (int k = 0; k <= 4; k++) window[k] = k; //~ write at element 4 of private `window`
    out[get_global_id(0)] = window[3] + sum;
}

kernel void correct_private(global int *out, global const int *in) {
    int window[4], sum = 0;
    for (int k = 0; k < 4; k++) window[k] = k;
    out[get_global_id(0)] = window[3] + sum;
}

constant int PRIMES[] = {2, 3, 5, 7};

kernel void buggy_constant(global int *out, global const int *in) {
    size_t i = get_global_id(0);
    out[i] = PRIMES[i % 5]; //~ read at element 4 of global `PRIMES`
}

kernel void correct_constant(global int *out, global const int *in) {
    size_t i = get_global_id(0);
    out[i] = PRIMES[i % 4];
}

typedef struct { int items[3]; int count; } Bag;

void put(global int *items, int at) {
    items[at] = 1; //~ at byte 12 of a member array of 12 bytes
}

kernel void buggy_member_array(global Bag *bags, global const int *in) {
    if (get_local_id(0) == 0) put(bags[get_group_id(0)].items, 3);
}

kernel void correct_member_array(global Bag *bags, global const int *in) {
    if (get_local_id(0) == 0) put(bags[get_group_id(0)].items, 2);
}

typedef struct { global const int *data; } Span;

kernel void buggy_pointer_from_memory(global int *out, global const int *in) {
    Span spans[2] = {{in}, {in + 1}};
    size_t i = get_global_id(0);
    out[i] = spans[i & 1].data[i]; //~ read at element 64 of global `in`
}

kernel void correct_pointer_from_memory(global int *out, global const int *in) {
    Span spans[2] = {{in + 1}, {in}};
    size_t i = get_global_id(0);
    out[i] = spans[i & 1].data[i];
}

kernel void buggy_async_copy(global int *out, global const int *in) {
    local int tile[16];
    event_t done = async_work_group_copy(tile, in + 16 * get_group_id(0) + 1, 16, 0); //~ 64-byte read at element 49
    wait_group_events(1, &done);
}

kernel void correct_async_copy(global int *out, global const int *in) {
    local int tile[16];
    event_t done = async_work_group_copy(tile, in + 16 * get_group_id(0), 16, 0);
    wait_group_events(1, &done);
}
