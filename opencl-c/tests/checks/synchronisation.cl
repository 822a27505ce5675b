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

int last_group_sums(global int *parts, global int *done, cl_mem_fence_flags flags) {
    if (get_local_id(0) > 0) return 0;
    parts[get_group_id(0)] = 1;
    mem_fence(flags);
    return atomic_inc(done) == 3;
}

kernel void buggy_fence_on_local_memory(global int *parts, global int *done) {
    if (last_group_sums(parts, done, CLK_LOCAL_MEM_FENCE))
        for (int k = 0; k < 4; k++) parts[4] += parts[k]; //~ data race
}

kernel void correct_fence_on_local_memory(global int *parts, global int *done) {
    if (last_group_sums(parts, done, CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE))
        for (int k = 0; k < 4; k++) parts[4] += parts[k];
}

int last_item_sums(local int *parts, local int *done, cl_mem_fence_flags flags) {
    if (get_local_id(0) == 0) *done = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    parts[get_local_id(0)] = 1;
    write_mem_fence(flags);
    return atomic_inc(done) == 7;
}

kernel void buggy_fence_on_global_memory(global int *out, global int *unused) {
    local int parts[8], done;
    if (last_item_sums(parts, &done, CLK_GLOBAL_MEM_FENCE))
        out[get_group_id(0)] = parts[0]; //~ data race
}

kernel void correct_fence_on_global_memory(global int *out, global int *unused) {
    local int parts[8], done;
    if (last_item_sums(parts, &done, CLK_LOCAL_MEM_FENCE)) out[get_group_id(0)] = parts[0];
}

int last_item_is_told(global int *data, global atomic_int *ready) {
    if (get_global_id(0) == 0) {
        *data = 1;
        atomic_store(ready, 1);
    }
    return get_global_id(0) == 7 && atomic_load_explicit(ready, memory_order_relaxed);
}

kernel void buggy_acquiring_fence(global int *data, global atomic_int *ready) {
    if (!last_item_is_told(data, ready)) return;
    atomic_work_item_fence(CLK_LOCAL_MEM_FENCE, memory_order_acquire, memory_scope_device);
    data[1] = *data; //~ data race
}

kernel void correct_acquiring_fence(global int *data, global atomic_int *ready) {
    if (!last_item_is_told(data, ready)) return;
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, memory_scope_device);
    data[1] = *data;
}

kernel void buggy_passed_on_by_a_barrier(global int *parts, global int *done) {
    bool last = last_group_sums(parts, done, CLK_GLOBAL_MEM_FENCE);
    local int shared;
    if (get_local_id(0) == 0) shared = last;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (shared && get_local_id(0) == 1) parts[4] = parts[(get_group_id(0) + 1) % 4]; //~ data race
}

kernel void correct_passed_on_by_a_barrier(global int *parts, global int *done) {
    bool last = last_group_sums(parts, done, CLK_GLOBAL_MEM_FENCE);
    local int shared;
    if (get_local_id(0) == 0) shared = last;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (shared && get_local_id(0) == 1) parts[4] = parts[(get_group_id(0) + 1) % 4];
}
