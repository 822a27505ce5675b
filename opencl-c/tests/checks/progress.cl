// Work-items that do not meet, and kernels that do not end.
// options: -cl-std=CL3.0
// range: 30 by 8
// arguments: counting 128

kernel void buggy_early_return(global int *data) {
    if (get_global_id(0) >= 27) return;
    barrier(CLK_LOCAL_MEM_FENCE); //~ while work-item 27 of group 3 has returned
}

kernel void correct_early_return(global int *data) {
    if (get_group_id(0) == 2) return;
    barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void buggy_two_barriers(global int *data) {
    if (get_local_id(0) < 4) barrier(CLK_LOCAL_MEM_FENCE); //~ while work-item 4 of group 0 waits
    else barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void correct_two_barriers(global int *data) {
    if (get_group_id(0) < 2) barrier(CLK_LOCAL_MEM_FENCE);
    else barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void buggy_trip_count(global int *data) {
    for (size_t k = get_local_id(0); k < 20; k += get_local_size(0))
        barrier(CLK_LOCAL_MEM_FENCE); //~ do not all reach the same barrier
}

kernel void correct_trip_count(global int *data) {
    for (size_t k = 0; k < 20; k += get_local_size(0))
        barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void buggy_broadcast(global int *data) {
    data[get_global_id(0)] = work_group_broadcast(1, 7); //~ a broadcast from local id 7 of 6
}

kernel void correct_broadcast(global int *data) {
    data[get_global_id(0)] = work_group_broadcast(1, get_local_size(0) - 1);
}

kernel void buggy_countdown(global int *data) {
    for (uint k = 9; k >= 0; k--) {} //~ if this is no endless loop
}

kernel void correct_countdown(global int *data) {
    for (int k = 9; k >= 0; k--) {}
}

kernel void buggy_loop_with_a_barrier(global int *data) {
    for (int half_size = 4; half_size >= 0; half_size /= 2) barrier(CLK_LOCAL_MEM_FENCE); //~ stopped after
}

kernel void correct_loop_with_a_barrier(global int *data) {
    for (int half_size = 4; half_size > 0; half_size /= 2) barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void buggy_format(global int *data) {
    printf("%d of %s\n", *data, *data); //~ does not have the type of its conversion
}

kernel void correct_format(global int *data) {
    printf("%d of %s\n", *data, "data");
}
