#include "check.h"

typedef struct { char tag; float3 position; short count; } Particle;
struct __attribute__((packed)) Packed { char tag; int value; short rest[2]; };
struct Nested { int first; struct { int x, y; }; union { uint bits; float real; }; char name[4]; };
enum Colour { RED, GREEN = 5, BLUE, NEGATIVE = -1 };

constant int primes[] = {2, 3, 5, [5] = 13, 17};
constant struct Nested table[2] = {{1, {2, 3}, {4}, "ab"}, 5, 6, 7, 8, "xyz"};
constant int *constant middle = &primes[1] + 1;
constant char *constant words[] = {"one", "two"};
constant float4 axis = (float4)((float2)(1, 2) * 2, 0, -1);
constant int rows = 2;

TEST(layout_follows_alignment) {
    CHECK(sizeof(Particle) == 48 && __builtin_offsetof(Particle, position) == 16);
    CHECK(sizeof(struct Packed) == 9 && (size_t) & ((struct Packed *)0)->rest[1] == 7);
    CHECK(sizeof(struct { char c; int i __attribute__((aligned(32))); }) == 64);
    CHECK(sizeof(union { char c[5]; int i; }) == 8 && __alignof__(double3) == 32);
    CHECK(BLUE == 6 && sizeof(enum Colour) == 4 && (enum Colour)NEGATIVE < 0);
}

TEST(packed_fields_need_no_alignment) {
    struct Packed two[2] = {{1, 2, {3, 4}}, {5, V(6), {7, 8}}};
    two[1].value += two[0].rest[V(1)];
    CHECK(two[V(1)].value == 10);
}

TEST(program_scope_constants_are_initialised) {
    CHECK(sizeof(primes) == 28 && primes[V(4)] == 0 && primes[V(6)] == 17 && *middle == 5);
    CHECK(table[0].y == 3 && table[V(1)].x == 6 && table[1].bits == 8 && table[1].name[2] == 'z');
    CHECK(words[V(1)][1] == 'w');
    CHECK_ALL(axis == (float4)(2, 4, 0, -1));
}

TEST(initialisers_zero_what_they_leave_out) {
    int grid[rows][3] = {{V(1)}, 4, 5};
    CHECK(grid[0][0] == 1 && grid[0][2] == 0 && grid[1][1] == 5 && grid[1][2] == 0);
    struct Nested some = {.y = V(3), {.real = 1}, .name[1] = 'b', 'c'};
    CHECK(some.first == 0 && some.y == 3 && some.bits == 0x3f800000 && some.name[2] == 'c');
    char text[] = "hi", exact[2] = "hi";
    CHECK(sizeof(text) == 3 && text[2] == 0 && exact[1] == 'i');
    CHECK(((int[]){1, 2, 3})[V(2)] == 3);
}

typedef struct { int size[3]; char name[4]; constant int *first, *rest[2]; } Choices;
#define DEFAULTS .size = {1, 2, 3}, .name = "abc", .first = &rows, .rest = {&rows, &rows}
#define CHOSEN .size = {7}, .name = "x", .first = 0, .rest = {primes}
#define IS_CHOSEN(it) (it.size[0] == 7 && !it.size[1] && !it.name[2] && !it.first && !it.rest[1])
constant Choices lasting = {DEFAULTS, CHOSEN};

TEST(a_later_initialiser_replaces_all_of_an_earlier_one) {
    Choices own = {DEFAULTS, CHOSEN}, amended = {DEFAULTS, .size[0] = 7};
    CHECK(IS_CHOSEN(own) && IS_CHOSEN(lasting) && lasting.rest[0] == primes);
    CHECK(amended.size[0] == 7 && amended.size[1] == 2);
    union { long whole; char bytes[8]; } either = {.whole = -1, .bytes = {1}};
    CHECK(either.whole == 1);
}

static Particle moved(Particle particle, float by) {
    particle.position += by;
    return particle;
}

TEST(structures_are_copied_by_value) {
    Particle a = {'a', (float3)(1, 2, 3), 7}, b, c;
    c = b = moved(moved(a, 1), V(1));
    CHECK(a.position.x == 1 && b.position.x == 3 && c.count == 7);
    CHECK((V(0) ? a : c).position.z == 5 && moved(a, 2).position.y == 4);
    a = (Particle){.count = a.tag, .tag = a.count};
    CHECK(a.tag == 7 && a.count == 'a');
}

static int corner(int matrix[][2]) { return matrix[1][1]; }

TEST(pointers_step_by_elements) {
    int matrix[2][2] = {1, 2, 3, 4}, (*row)[2] = matrix, *end = &matrix[1][1], **twice = &end;
    CHECK(row[V(1)][0] == 3 && corner(matrix) == 4 && end - matrix[0] == 3 && V(0)[end] == 4);
    CHECK(**twice == 4 && *(end - V(1u)) == 3 && end > *row && end != 0 && !!end);
    CHECK(*(int *)((size_t)end - 4) == 3 && ((uchar *)end)[0] == 4);
    global int *maybe = V(0) ? out : NULL;
    CHECK(!maybe && maybe == NULL);
}
