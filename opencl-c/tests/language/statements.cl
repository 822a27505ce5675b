#include "check.h"

TEST(loops_break_and_continue) {
    int sum = 0;
    for (int i = 0, j = 10; i < j; i++, j--) {
        if (i == V(1)) continue;
        int k = 0;
        while (true) if (++k > i) break;
        sum += k;
    }
    do { sum *= 2; continue; } while (V(0));
    CHECK(sum == 26);
}

static int classify(long value) {
    int result = 0;
    switch (value) {
    case -1: result += 1;
    default: result += 10;
    case 1L << 40: result += 100; break;
    case 'a': switch ((char)value) case 97: return 7;
    }
    return result;
}

TEST(cases_fall_through) {
    CHECK(classify(-1) == 111 && classify(5) == 110 && classify(1L << 40) == 100);
    CHECK(classify(97) == 7);
}

TEST(a_case_may_be_inside_a_loop) {
    int left = V(7), done = 0;
    switch (left % 3) {
    case 0: do { done++, left--;
    case 2:      done++, left--;
    case 1:      done++, left--; } while (left > 0);
    }
    CHECK(done == 7);
}

TEST(goto_jumps_both_ways) {
    int count = 0;
    goto inside;
    while (count < 100) {
        count *= 2;
    inside:
        if (++count > V(20)) goto done;
    }
    count = -1;
done:
    CHECK(count == 31);
}

typedef int shadowed;

TEST(inner_names_hide_outer_ones) {
    int x = 1, min = 3;
    { float x = 2.5f; shadowed shadowed = x * 2; CHECK(shadowed == 5); }
    if (V(0)) x = 2; else if (V(1)) if (V(0)) x = 3; else x = 4;
    CHECK(x == 4 && min == 3 && ({ int x = 6; x + 1; }) == 7);
}

__attribute__((overloadable)) int which(int x) { return 1; }
__attribute__((overloadable)) int which(float x) { return 2; }
__attribute__((overloadable)) int which(global int *x) { return 3; }

TEST(overloads_are_chosen_by_type) {
    CHECK(which((char)1) == 1 && which(1.0f) == 2 && which(out) == 3);
}

constant int fallback = 0 ?: 3, expected = __builtin_expect(4, 1);

TEST(a_condition_can_be_its_own_value) {
    int count = V(0), sized[0 ?: 2];
    CHECK((count++ ?: 7) == 7 && (count++ ?: count--) == 1 && count == 2);
    CHECK((V(0) ?: V(0) ?: 2.5f) == 2.5f && sizeof(count ?: 1L) == 8);
    CHECK(fallback == 3 && sizeof sized == 8);
    CHECK((V((global int *)0) ?: out) == out && (sized ?: &count) == sized);
    CHECK_ALL((V((int2)(-5, 6)) ?: (int2)(1, 2)) == (int2)(-5, 2));
}

TEST(an_expectation_changes_no_value) {
    int count = V(5);
    CHECK(__builtin_expect(count++, 0) == 5 && __builtin_expect(1, count++) == 1 && count == 7);
    CHECK(expected == 4 && sizeof(__builtin_expect(count, 1)) == sizeof(long));
}
