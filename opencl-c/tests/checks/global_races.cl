// Races in global memory, within and between work-groups.
// range: 32 by 8
// arguments: counting 128, zeros 128

kernel void buggy_sum(global int *data, global int *total) {
    *total += data[get_global_id(0)]; //~ data race: 4-byte read at element 0 of global `total`
}

kernel void correct_sum(global int *data, global int *total) {
    atomic_add(total, data[get_global_id(0)]);
}

kernel void buggy_between_groups(global int *data, global int *out) {
    size_t i = get_global_id(0);
    data[i] = 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = data[i < 8 ? i : i - 8]; //~ write by work-item 0 of group 0
}

kernel void correct_between_groups(global int *data, global int *out) {
    size_t i = get_global_id(0);
    data[i] = 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = data[i ^ 7];
    barrier(CLK_GLOBAL_MEM_FENCE);
    data[i] = 2;
}

kernel void buggy_write_hidden_by_a_read(global int *data, global int *out) {
    size_t i = get_global_id(0);
    if (i == 17) data[0] = 5;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (i >= 16) out[i] = data[0]; //~ write by work-item 17 of group 2
}

kernel void correct_write_hidden_by_a_read(global int *data, global int *out) {
    size_t i = get_global_id(0);
    if (i == 17) data[0] = 5;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (i / 8 == 2) out[i] = data[0];
}

kernel void buggy_wrong_fence(global int *data, global int *out) {
    size_t i = get_global_id(0);
    data[i] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = data[i ^ 1]; //~ write by work-item 1 of group 0
}

kernel void correct_wrong_fence(global int *data, global int *out) {
    size_t i = get_global_id(0);
    data[i] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = data[i];
}

kernel void buggy_bytes(global uchar *data, global int *out) {
    size_t i = get_global_id(0);
    vstore2((uchar2)i, 0, data + i); //~ 2-byte write at element 1 of global `data`
}

kernel void correct_bytes(global uchar *data, global int *out) {
    size_t i = get_global_id(0);
    data[i] += 1;
    ((global int *)data)[8 + i % 24] = 7;
}

kernel void buggy_flag(global int *data, global int *found) {
    if (data[get_global_id(0)] % 4 == 1) *found = get_global_id(0); //~ not ordered with another's write
}

kernel void correct_flag(global int *data, global int *found) {
    if (data[get_global_id(0)] % 4 == 1) *found = 1;
}

kernel void buggy_flag_changed_later(global int *data, global int *found) {
    *found = 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_global_id(0) == 31) *found = 2; //~ not ordered with another's write
}

kernel void correct_flag_changed_later(global int *data, global int *found) {
    found[get_group_id(0)] = 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_global_id(0) == 31) found[3] = 2;
}

kernel void buggy_plain_read_of_a_counter(global int *out, global int *count) {
    atomic_inc(count);
    if (get_global_id(0) == 31) *out = *count; //~ not ordered with another's atomic write
}

kernel void correct_plain_read_of_a_counter(global int *out, global int *count) {
    if (atomic_inc(count) == 31) *out = 32;
}

kernel void buggy_swapped_pointers(global int *a, global int *b) {
    size_t i = get_global_id(0);
    for (int pass = 0; pass < 2; pass++) {
        if (pass == 0) b[i] = 1;
        else if (i % 2) b[i] = a[i - 1]; //~ read at element 0 of global `b`
        global int *old = a;
        a = b, b = old;
    }
}

kernel void correct_swapped_pointers(global int *a, global int *b) {
    size_t i = get_global_id(0);
    for (int pass = 0; pass < 4; pass++) {
        b[i] = a[i ^ 1];
        barrier(CLK_GLOBAL_MEM_FENCE);
        global int *old = a;
        a = b, b = old;
    }
}
