// One buffer passed for two parameters.
// range: 32 by 8
// arguments: counting 128, again

kernel void buggy_in_place(global int *out, global const int *in) {
    size_t i = get_global_id(0);
    out[i] = in[min(i + 1, (size_t)31)]; //~ write at element 1 of global `out` is not ordered with another's read
}

kernel void correct_in_place(global int *out, global const int *in) {
    size_t i = get_global_id(0);
    out[i] = in[out == in ? i : 0];
}
