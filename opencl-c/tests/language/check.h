// Each kernel in this folder checks itself. It leaves the line of its first false claim in
// out[0], and counts its claims in out[1].
#define TEST(name) kernel void name(global int *out)
#define CHECK(...) (out[1]++, (void)(!(__VA_ARGS__) && !out[0] && (out[0] = __LINE__)))
#define CHECK_ALL(...) CHECK(all(__VA_ARGS__))

// Every file runs twice: once as written, so that V(x) is folded, and once with V(x) unknown.
#ifdef AT_RUN_TIME
#define V(...) ({ volatile __typeof__(__VA_ARGS__) hidden = (__VA_ARGS__); hidden; })
#else
#define V(...) (__VA_ARGS__)
#endif
