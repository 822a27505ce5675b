// Order that comes from atomic operations and fences.
// options: -cl-std=CL3.0
// range: 32 by 8
// arguments: zeros 128, zeros 4

kernel void buggy_lock(global int *total, global atomic_int *lock) {
    while (atomic_exchange_explicit(lock, 1, memory_order_relaxed, memory_scope_device)) {}
    *total += 1; //~ data race
    atomic_store_explicit(lock, 0, memory_order_relaxed, memory_scope_device);
}

kernel void correct_lock(global int *total, global atomic_int *lock) {
    while (atomic_exchange_explicit(lock, 1, memory_order_acquire, memory_scope_device)) {}
    *total += 1;
    atomic_store_explicit(lock, 0, memory_order_release, memory_scope_device);
}

kernel void buggy_last_group_sums(global int *parts, global int *done) {
    if (get_local_id(0) > 0) return;
    parts[get_group_id(0)] = 1;
    if (atomic_inc(done) == 3)
        for (int k = 0; k < 4; k++) parts[4] += parts[k]; //~ write by work-item 0 of group 0
}

kernel void correct_last_group_sums(global int *parts, global int *done) {
    local int last;
    parts[get_global_id(0)] = 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        last = atomic_inc(done) == 3;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (last && get_local_id(0) == 1)
        for (int k = 1; k < 32; k++) parts[0] += parts[k];
}

kernel void buggy_never_acquired(global int *data, global atomic_int *ready) {
    if (get_global_id(0) == 0) {
        *data = 1;
        atomic_store(ready, 1);
    }
    if (get_global_id(0) == 31) data[1] = *data; //~ data race
}

kernel void correct_never_acquired(global int *data, global atomic_int *ready) {
    if (get_global_id(0) == 0) {
        *data = 1;
        atomic_store(ready, 1);
    }
    if (get_global_id(0) == 31 && atomic_load(ready)) data[1] = *data;
}
