#include "check.h"

TEST(literals_join_scalars_and_vectors) {
    int2 pair = (int2)(V(1), 2);
    CHECK_ALL((int8)(pair, 3, (int3)(4, 5, 6), pair.yx) == (int8)(1, 2, 3, 4, 5, 6, 2, 1));
    float4 braced = {1, 2.5f, V(3), 4}, filled = V(2);
    CHECK_ALL(braced * filled == (float4)(2, 5, 6, 8));
    CHECK((int4)(1, 2, 3, 4).z == 3 && ((int4)true).x == -1);
    CHECK(sizeof(float3) == 16 && vec_step(float3) == 4 && vec_step(pair) == 2);
}

TEST(swizzles_select_and_assign) {
    int8 v = (int8)(V(0), 1, 2, 3, 4, 5, 6, 7);
    CHECK_ALL(v.odd.hi == (int2)(5, 7) && v.s70 == (int2)(7, 0) && v.even.lo.yx == (int2)(2, 0));
    v.lo = v.lo.wzyx;
    v.hi.xw += (int2)(10, 20);
    v.s1++;
    CHECK_ALL(v == (int8)(3, 3, 1, 0, 14, 5, 6, 27));
    int3 three = (int3)(1, 2, 3);
    three.hi = (int2)(V(9), 8);
    CHECK(three.z == 9 && three.odd.x == 2);
}

TEST(swizzles_reach_memory) {
    int4 rows[2] = {(int4)(1, 2, 3, 4), (int4)(5)};
    rows[V(1)].zx = rows[0].xw;
    CHECK_ALL(rows[1] == (int4)(4, 5, 1, 5));
    rows[0][V(2)] = 7;
    CHECK(rows[0].z == 7 && (rows[0] + 1)[V(3)] == 5);
}

TEST(comparisons_set_every_bit) {
    CHECK_ALL((V((float2)(1, 2)) < 2) == (int2)(-1, 0));
    CHECK_ALL((V((uchar2)(200, 1)) > (uchar)2) == (char2)(-1, 0));
    CHECK_ALL(!V((double2)(0, 3)) == (long2)(-1, 0));
    CHECK_ALL((V((int2)(2, 0)) && 4) == (int2)(-1, 0));
}

TEST(a_bool_operand_is_one_and_only_a_whole_conversion_sets_every_bit) {
    bool yes = V(true);
    int4 five = 5, assigned = yes;
    CHECK_ALL(five * yes == 5 && yes * (float4)2 == 2 && five << yes == 10 && (five && yes));
    CHECK_ALL((V(0) ? five : yes) == 1 && (V((int4)0) ? 7 : yes) == 1 && (five += yes) == 6);
    CHECK_ALL((int4)(yes) == 1 && (int4)yes == -1 && assigned == -1);
}

TEST(a_vector_condition_looks_at_the_top_bit) {
    CHECK_ALL((V((int4)(-1, 1, INT_MIN, 0)) ? 1.0f : 2.0f) == (float4)(1, 2, 1, 2));
    CHECK_ALL((V(1) ? (int2)(3, 4) : 0) == (int2)(3, 4));
}

TEST(narrow_lanes_are_not_promoted) {
    CHECK_ALL(V((uchar2)(200, 1)) + (uchar)100 == (uchar2)(44, 101));
    CHECK_ALL(V((uchar2)(1, 129)) << 9 == (uchar2)(2, 2));
    CHECK_ALL(V((char2)(-128, 64)) >> (char2)(7, 9) == (char2)(-1, 32));
}

TEST(reinterpretation_is_little_endian) {
    CHECK(as_uint(V((uchar4)(1, 2, 3, 4))) == 0x04030201 && as_float(V(0x3f800000)) == 1);
    CHECK_ALL(as_int3(V((long2)(0x200000001, 3))) == (int3)(1, 2, 3));
    CHECK(as_short8(V((int3)(1, 2, 3))).s4 == 3);
}
