// Memory that the host created read-only or write-only.
// range: 8 by 4
// arguments: write-only 32, read-only 32

kernel void buggy_write(global int *out, global int *in) {
    in[get_global_id(0)] = 1; //~ write at element 0 of global `in`, which is read-only
}

kernel void correct_write(global int *out, global int *in) {
    out[get_global_id(0)] = 1;
}

kernel void buggy_read(global int *out, global int *in) {
    size_t i = get_global_id(0);
    out[i] += in[i]; //~ read at element 0 of global `out`, which is write-only
}

kernel void correct_read(global int *out, global int *in) {
    size_t i = get_global_id(0);
    out[i] = in[i];
}
