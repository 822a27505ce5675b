// Races within a work-group's local memory.
// range: 32 by 16
// arguments: fresh 128, counting 128, local 64

kernel void buggy_missing_barrier(global int *out, global const int *in, local int *tile) {
    size_t l = get_local_id(0);
    tile[l] = in[l];
    if (l > 0) out[get_global_id(0)] = tile[l - 1]; //~ write by work-item 0 of group 0 at local_races.cl:7
}

kernel void correct_missing_barrier(global int *out, global const int *in, local int *tile) {
    size_t l = get_local_id(0);
    tile[l] = in[l];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l > 0) out[get_global_id(0)] = tile[l - 1];
}

kernel void buggy_wrong_fence(global int *out, global const int *in, local int *tile) {
    size_t l = get_local_id(0);
    tile[l] = in[l];
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[get_global_id(0)] = tile[15 - l]; //~ data race: 4-byte read at element 15 of local `tile`
}

kernel void correct_wrong_fence(global int *out, global const int *in, local int *tile) {
    size_t l = get_local_id(0);
    tile[l] = in[l];
    barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[15 - l];
}

kernel void buggy_reuse(global int *out, global const int *in, local int *tile) {
    size_t l = get_local_id(0);
    tile[l] = in[l];
    barrier(CLK_LOCAL_MEM_FENCE);
    int right = l < 15 ? tile[l + 1] : 0;
    tile[l] = right; //~ write at element 1 of local `tile` is not ordered with another's read
}

kernel void correct_reuse(global int *out, global const int *in, local int *tile) {
    size_t l = get_local_id(0);
    tile[l] = in[l];
    barrier(CLK_LOCAL_MEM_FENCE);
    int right = l < 15 ? tile[l + 1] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[l] = right;
}

kernel void buggy_first_reader_writes(global int *out, global const int *in, local int *tile) {
    if (get_local_id(0) == 0) tile[0] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[0];
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) tile[0] = 2; //~ not ordered with another's read
}

kernel void correct_first_reader_writes(global int *out, global const int *in, local int *tile) {
    if (get_local_id(0) == 0) tile[0] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) tile[0] = 2;
}

kernel void buggy_counter_cleared_late(global int *out, global const int *in, local int *count) {
    if (get_local_id(0) == 0) *count = 0;
    atomic_inc(count); //~ atomic write at element 0 of local `count` is not ordered with another's write
}

kernel void correct_counter_cleared_late(global int *out, global const int *in, local int *count) {
    if (get_local_id(0) == 0) *count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(count);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = *count;
}

kernel void buggy_copy_not_awaited(global int *out, global const int *in, local int *tile) {
    event_t done = async_work_group_copy(tile, in, 16, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[get_local_id(0)]; //~ not ordered with another's write
    wait_group_events(1, &done);
}

kernel void correct_copy_not_awaited(global int *out, global const int *in, local int *tile) {
    event_t done = async_work_group_copy(tile, in, 16, 0);
    wait_group_events(1, &done);
    tile[get_local_id(0)] += 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    done = async_work_group_strided_copy(out + get_group_id(0), tile, 16, 2, 0);
    wait_group_events(1, &done);
}
