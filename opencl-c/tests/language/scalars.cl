#include "check.h"
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

TEST(literals_have_the_types_of_c) {
    CHECK(sizeof(2147483647) == 4 && sizeof(2147483648) == 8 && sizeof(0x80000000) == 4);
    CHECK(V(-2147483648) < 0 && V(-0x80000000) > 0 && V(-1u) == UINT_MAX);
    CHECK(017 == 15 && 0x1F == 31 && 0b101 == 5 && 09.5 == 9.5 && 1e2f == 100 && .5 == 0x1p-1);
    CHECK(sizeof(1.0) == 8 && sizeof(1.0f) == 4 && sizeof(1.0h) == 2 && sizeof('a') == 4);
    CHECK('\n' == 10 && '\x41' == 'A' && '\101' == 'A' && '\'' == 39 && '\377' == -1);
    CHECK(as_uint(0x1.000001000000001p0f) == 0x3f800001 && as_uint(0x1p-149f) == 1);
    CHECK(as_uint(1.00000005960464477539062501f) == 0x3f800001);
    CHECK(sizeof("a\0b" "c") == 5 && "abc"[V(1)] == 'b');
}

TEST(small_integers_are_promoted) {
    CHECK(V((uchar)200) + V((uchar)100) == 300 && sizeof(+(char)1) == 4);
    CHECK(~V((uchar)0) == -1 && -V((ushort)1) == -1 && V((char)-1) >> 1 == -1);
    CHECK(V(-1) > V(1u) && V(-1L) < V(1u) && V(-1L) > V(1UL));
    uchar small = V(250);
    small += 10;
    CHECK(small == 4);
}

TEST(division_truncates_and_shifts_wrap) {
    CHECK(V(-7) / 2 == -3 && V(-7) % 2 == -1 && V(7) % -2 == 1 && V(-7) / 2u == 2147483644);
    CHECK(V(1) << V(33) == 2 && V(1L) << V(33) == 0x200000000 && V(0x80000000) >> 31 == 1);
}

TEST(conversions_round_as_c_does) {
    CHECK((int)V(-2.9f) == -2 && (uint)V(4e9) == 4000000000 && (char)V(300) == 44);
    CHECK((float)V(16777217) == 16777216 && (float)V(0x1000001000000001L) == 0x1.000002p60f);
    CHECK((bool)V(0.5f) == 1 && (bool)V(256) == 1 && (bool)V(-0.0f) == 0 && (bool)V(NAN));
    CHECK((ulong)V(-1) == ULONG_MAX && (long)V(UINT_MAX) == 4294967295);
    CHECK((half)V(1 + 0x1p-11 + 0x1p-40) == 0x1.004p0h && (half)V(1 + 0x1p-11) == 1);
    bool flag = V(0);
    flag += 2;
    CHECK(flag == 1);
}

TEST(floats_follow_ieee) {
    CHECK(V(0.1f) + V(0.2f) == 0x1.333334p-2f && V(0.1) + V(0.2) == 0x1.3333333333334p-2);
    CHECK(V(NAN) != V(NAN) && !(V(NAN) < 1) && !(V(NAN) >= 1) && V(0.0f) == V(-0.0f));
    CHECK(as_uint(-V(0.0f)) == 0x80000000 && 1 / V(-0.0f) == -INFINITY);
    CHECK(V(2048.0h) + V(1.0h) == 2048.0h && -V(1.5h) < 0 && V(3.0h) / V(2.0h) == 1.5f);
}

TEST(logical_operators_evaluate_only_what_they_need) {
    int calls = 0;
    CHECK((V(0) && ++calls) == 0 && (V(2) || ++calls) == 1 && calls == 0);
    CHECK((V(0.5f) && V(7)) == 1 && (V(1) ? 5 : ++calls) == 5 && calls == 0);
    CHECK((calls++, calls++, calls) == 2 && !V(0.0) == 1 && sizeof(calls++) == 4 && calls == 2);
}

static int spend(int *budget) { return *budget -= 2, 1; }

TEST(a_compound_assignment_reads_its_place_after_any_call) {
    int budget = V(10), other = 1;
    budget += spend(&budget);
    CHECK(budget == 9);
    budget *= other += spend(&budget);
    CHECK(budget == 14 && other == 2);
}

TEST(increments_give_the_old_or_the_new_value) {
    int i = V(5), j = i++, k = --i;
    CHECK(j == 5 && k == 5 && i == 5);
    int a[3] = {1, 2, 3}, *p = a;
    *p++ += 10;
    a[i++ - 3] <<= 2;
    CHECK(a[0] == 11 && *p == 2 && a[2] == 12 && i == 6);
    i *= 0.5f;
    CHECK(i == 3);
}
