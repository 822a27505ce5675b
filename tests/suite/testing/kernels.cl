// Small kernels for the tests of the mock and of the testing kit.

kernel void count(global int *out) {
    out[get_global_id(0)] = get_global_id(0);
}

kernel void add(global int *sum, global const int *more) {
    sum[get_global_id(0)] += more[get_global_id(0)];
}

kernel void stripe(global int *out, int first) {
    out[first + 2 * get_global_id(0)] = first;
}

kernel void reverse(global int *numbers, local int *tile) {
    size_t i = get_local_id(0);
    tile[i] = numbers[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    numbers[i] = tile[get_local_size(0) - 1 - i];
}

// Records the order in which the work-groups run.
kernel void take_turns(global int *next, global int *turns) {
    turns[get_group_id(0)] = atomic_inc(next);
}

kernel void spin(global volatile int *flag) {
    while (*flag == 0) {}
}

kernel void greet(int number) {
    printf("hello %d\n", number);
}

typedef struct { char tag; int value; } Padded;

kernel void pad(global Padded *out) {
    out[get_global_id(0)].tag = 1;
    out[get_global_id(0)].value = 2;
}
