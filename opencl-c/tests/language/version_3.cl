// options: -cl-std=CL3.0
#include "check.h"

int counter = 3, zeroed[2];
global int *pointer = &counter;
atomic_int total = ATOMIC_VAR_INIT(10);
atomic_float real;
atomic_flag flag = ATOMIC_FLAG_INIT;

static int next(void) {
    static int calls;
    return ++calls;
}

TEST(program_scope_variables_are_writable) {
    *pointer += 2;
    next();
    CHECK(counter == 5 && zeroed[V(1)] == 0 && next() == 2);
}

static int space(int *generic_pointer) {
    *generic_pointer = 1;
    return to_global(generic_pointer) ? 1 : to_local(generic_pointer) ? 2 : to_private(generic_pointer) ? 3 : 0;
}

TEST(generic_pointers_know_their_space) {
    local int shared;
    int own;
    CHECK(space(&zeroed[0]) == 1 && space(&shared) == 2 && space(&own) == 3 && own + shared == 2);
    CHECK(get_fence((int *)&shared) == CLK_LOCAL_MEM_FENCE);
}

TEST(c11_atomics_compare_and_write_back) {
    int expected = 9;
    CHECK(!atomic_compare_exchange_strong(&total, &expected, 1) && expected == 10);
    CHECK(atomic_compare_exchange_strong_explicit(&total, &expected, 1, memory_order_acq_rel, memory_order_relaxed));
    CHECK(atomic_fetch_sub_explicit(&total, 3, memory_order_relaxed, memory_scope_device) == 1);
    CHECK(atomic_load(&total) == -2);
    atomic_store(&real, 1.5f);
    CHECK(atomic_exchange(&real, 2) == 1.5f);
    CHECK(!atomic_flag_test_and_set(&flag) && atomic_flag_test_and_set(&flag));
    atomic_flag_clear(&flag);
    CHECK(!atomic_flag_test_and_set(&flag));
}

TEST(newer_functions_are_there) {
    CHECK(ctz(V(8)) == 3 && get_global_linear_id() == 0 && get_enqueued_local_size(0) == 1);
    CHECK(V((int4)(1, 2, 3, 4)).a == 4);
}
