#include "check.h"

static bool same(constant char *a, constant char *b) {
    while (*a && *a == *b) a++, b++;
    return *a == *b;
}

#define QUOTE(...) #__VA_ARGS__
#define EXPANDED(...) QUOTE(__VA_ARGS__)
#define EXPANDS(tokens, text) CHECK(same(EXPANDED(tokens), text))

#define SELF (SELF + 1)
#define PING PONG
#define PONG PING
#define TWICE(x) x x
#define CALL(f) f(1)
#define LATER(x) x * NEXT
#define NEXT(x) LATER(x)

TEST(a_macro_does_not_expand_inside_itself) {
    EXPANDS(SELF, "(SELF + 1)");
    EXPANDS(PING, "PING");
    EXPANDS(TWICE(TWICE(SELF)), "(SELF + 1) (SELF + 1) (SELF + 1) (SELF + 1)");
    EXPANDS(CALL(TWICE), "1 1");
    EXPANDS(TWICE + CALL, "TWICE + CALL");
    EXPANDS(LATER(2)(9), "2 * 9 * NEXT");
}

#define JOIN(a, b) a ## b
#define JOIN3(a, b, c) a ## b ## c
#define JOIN_EXPANDED(a, b) JOIN(a, b)
#define WIDTH 4

TEST(pasting_comes_before_expansion) {
    EXPANDS(JOIN(float, WIDTH), "floatWIDTH");
    EXPANDS(JOIN_EXPANDED(float, WIDTH), "float4");
    EXPANDS(JOIN(WID, TH) JOIN(<, <=) JOIN(a b, c d), "4 <<= a bc d");
    EXPANDS(JOIN3(1, , 3) JOIN3(, , 6) JOIN3(, 8, 9) [JOIN3(, , )], "13 6 89 []");
}

#define LOG(format, ...) print(format, ## __VA_ARGS__)
#define REST(first, others...) {others}

TEST(variadic_macros_take_any_number) {
    EXPANDS(LOG("a"), "print(\"a\")");
    EXPANDS(REST((1, 2), 3, 4), "{3, 4}");
}

#define NOTHING
#define FIRST_0(...) f(0 __VA_OPT__(, (__VA_ARGS__)))
#define QUOTE_IF(x, ...) #__VA_OPT__(x##x x)
#define BEFORE_B(x, ...) __VA_OPT__(a x ## x) ## b
#define BETWEEN(x, ...) p ## __VA_OPT__(x) ## q

TEST(optional_tokens_need_further_arguments) {
    EXPANDS(FIRST_0(a,b) FIRST_0() FIRST_0(NOTHING), "f(0 , (a,b)) f(0) f(0)");
    CHECK(same(QUOTE_IF(WIDTH, 1), "WIDTHWIDTH 4") && same(QUOTE_IF(a), ""));
    EXPANDS(BEFORE_B(x, 1) BEFORE_B(x), "a xxb b");
    CHECK(same(EXPANDED(BETWEEN(WIDTH, 1) BETWEEN(WIDTH) BETWEEN(, 1)), "p4q pq pq"));
}

TEST(quoting_escapes_and_squeezes) {
    CHECK(same(QUOTE(  a   "b\n" /* gone */ '\\'+c ), "a \"b\\n\" '\\\\'+c"));
}

TEST(conditions_use_the_widest_integers) {
    int taken = 0;
#if defined WIDTH && !defined(HEIGHT) && UNKNOWN == 0 && -1 > 0u && 1 << 40 && 'a' == 97
    taken += 1;
#endif
#if 0 && 1 / 0
#  error don't read this
#  if broken (
#  else
#  endif
#elif (1 ? -1 : 0u) > 0 && 0xffffffff > -1
    taken += 2;
#else
    taken += 4;
#endif
    CHECK(taken == 3);
}

TEST(lines_are_spliced_and_counted) {
    int spl\
iced = __LINE__; // a comment \
    that goes on
    CHECK(spliced == __LINE__ - 2 && same(__func__, "lines_are_spliced_and_counted"));
    _Pragma("unroll") for (int i = 0; i < 1; i++) CHECK(__OPENCL_C_VERSION__ == CL_VERSION_1_2);
#line 700 "other.cl"
    CHECK(__LINE__ == 700 && same(__FILE__, "other.cl"));
}
