#include "check.h"
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

TEST(integer_functions_do_not_overflow) {
    CHECK(abs(V(INT_MIN)) == 0x80000000 && abs_diff(V((char)-128), (char)127) == 255);
    CHECK(add_sat(V(INT_MAX), 1) == INT_MAX && sub_sat(V(1u), 2u) == 0);
    CHECK(sub_sat(V(LONG_MIN), 1L) == LONG_MIN && sub_sat(V(0L), LONG_MIN) == LONG_MAX);
    CHECK(hadd(V(INT_MAX), INT_MAX) == INT_MAX && rhadd(V(-1), 0) == 0);
    CHECK(mul_hi(V((char)-128), (char)3) == -2 && mad_hi(V(ULONG_MAX), 4UL, 1UL) == 4);
    CHECK(mad_sat(V(LONG_MIN), -1L, -1L) == LONG_MAX && mad_sat(V(LONG_MAX), -2L, 5L) == LONG_MIN);
    CHECK(clz(V((ushort)1)) == 15 && popcount(V((char)-1)) == 8 && rotate(V((uchar)129), (uchar)9) == 3);
    CHECK(upsample(V((char)-1), (uchar)2) == -254 && upsample(V(1u), 2u) == 0x100000002);
    CHECK_ALL(clamp(V((int4)(-5, 0, 5, 10)), -1, 6) == (int4)(-1, 0, 5, 6));
}

TEST(conversions_round_and_saturate) {
    CHECK(convert_int(V(2.7f)) == 2 && convert_int_rte(V(2.5f)) == 2 && convert_int_rtn(V(-2.1f)) == -3);
    CHECK(convert_uchar_sat(V(-5)) == 0 && convert_char_sat(V(200u)) == 127 && convert_int_sat(V(NAN)) == 0);
    CHECK(convert_uint_sat(V(-1)) == 0 && convert_long_sat(V(ULONG_MAX)) == LONG_MAX);
    CHECK(convert_float_rtz(V(INT_MAX)) == 0x1.fffffep30f && convert_float_rtp(V(1 + 0x1p-40)) > 1);
    CHECK_ALL(convert_short2_sat_rtp(V((float2)(0.1f, 1e9f))) == (short2)(1, SHRT_MAX));
}

TEST(functions_with_two_results_store_one) {
    float whole;
    int2 exponent;
    int quotient;
    CHECK(fract(V(-1.25f), &whole) == 0.75f && whole == -2);
    CHECK(modf(V(-1.25f), &whole) == -0.25f && whole == -1);
    CHECK_ALL(frexp(V((float2)(8, 0.75f)), &exponent) == (float2)(0.5f, 0.75f) && exponent == (int2)(4, 0));
    CHECK(remquo(V(7.0f), 2.0f, &quotient) == -1 && quotient == 4);
    CHECK(sincos(V(0.0f), &whole) == 0 && whole == 1);
}

TEST(common_functions_take_scalars_with_vectors) {
    CHECK_ALL(mix(V((float2)(0, 10)), (float2)(4, 20), 0.5f) == (float2)(2, 15));
    CHECK_ALL(step(1.0f, V((float2)(0.5f, 1))) == (float2)(0, 1) && fmax(V((float2)(NAN, 3)), 2) == (float2)(2, 3));
    CHECK(smoothstep(0.0f, 2.0f, V(1.0f)) == 0.5f && sign(V(NAN)) == 0 && signbit(sign(V(-0.0f))));
    CHECK(fabs(degrees(V(M_PI_F)) - 180) < 1e-4f && native_recip(V(4)) == 0.25f);
}

TEST(geometric_functions_avoid_overflow) {
    CHECK(dot(V((float3)(1, 2, 3)), (float3)(4, 5, 6)) == 32 && distance(V(1.0f), 4.0f) == 3);
    CHECK(length(V((float2)(0x3p100f, 0x4p100f))) == 0x5p100f && length(V((double2)(0x3p-700, 0x4p-700))) == 0x5p-700);
    CHECK_ALL(cross(V((float4)(1, 0, 0, 7)), (float4)(0, 1, 0, 7)) == (float4)(0, 0, 1, 0));
    CHECK_ALL(normalize(V((float2)(-INFINITY, 3))) == (float2)(-1, 0) && normalize(V((float2)0)) == 0);
}

TEST(relational_functions_differ_for_vectors) {
    CHECK(isnan(V(NAN)) == 1 && isnormal(V(FLT_MIN / 2)) == 0 && isinf(V(-HUGE_VAL)) == 1);
    CHECK_ALL(isfinite(V((double2)(1, NAN))) == (long2)(-1, 0));
    CHECK(any(V((int2)(1, -1))) && !any(V(1)) && !all(V((char2)(-1, 1))));
    CHECK(select(1, 2, V(1)) == 2 && select((int2)1, (int2)2, V((int2)1)).x == 1);
    CHECK(bitselect(V(1.0f), -2.0f, -0.0f) == -1);
}

TEST(shuffles_use_the_low_bits_of_the_mask) {
    int4 a = (int4)(10, 11, 12, 13);
    CHECK_ALL(shuffle(a, V((uint2)(7, 1))) == (int2)(13, 11));
    CHECK_ALL(shuffle2(a, a + 4, V((uint4)(7, 0, 13, 2))) == (int4)(17, 10, 15, 12));
}

TEST(vector_loads_need_only_element_alignment) {
    short data[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    CHECK_ALL(vload3(V(1), data + 1) == (short3)(4, 5, 6));
    vstore3((short3)(9), V(1), data);
    CHECK(data[2] == 2 && data[3] == 9 && data[5] == 9 && data[6] == 6);
    ushort8 halves = 0;
    vstorea_half3_rtz((float3)(1, 2049.5f, 1e9f), V(1), (half *)&halves);
    CHECK(halves.s4 == 0x3c00 && vload_half(5, (half *)&halves) == 2048 && halves.s6 == 0x7bff);
}

TEST(half_functions_round_to_half) {
    CHECK(sqrt(V(2.0h)) == 0x1.6ap0h && nextafter(V(1.0h), 0.0h) == 0x1.ffcp-1h);
    CHECK(fma(V(3.0h), 3.0h, 1.0h) == 10 && isnormal(V(HALF_MIN)) && max(V(1.0h), 2.0h) == 2);
}

TEST(atomics_return_the_old_value) {
    local int cell;
    local ulong wide;
    local float real;
    cell = 5, wide = 1, real = 1;
    CHECK(atomic_inc(&cell) == 5 && atomic_min(&cell, -1) == 6 && atomic_cmpxchg(&cell, 0, 9) == -1);
    CHECK(atomic_min((local uint *)&cell, 3) == UINT_MAX && cell == 3);
    CHECK(atom_add(&wide, 1UL << 40) == 1 && wide >> 40 == 1 && atomic_xchg(&real, 2.5f) == 1 && real == 2.5f);
}
