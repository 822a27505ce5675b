// Pointers to nothing, and addresses that do not suit their type.
// range: 8 by 4
// arguments: fresh 256, null

kernel void buggy_null_argument(global int *out, global const int *bias) {
    size_t i = get_global_id(0);
    out[i] = bias[i]; //~ read through a null pointer
}

kernel void correct_null_argument(global int *out, global const int *bias) {
    size_t i = get_global_id(0);
    out[i] = bias ? bias[i] : 0;
}

kernel void buggy_null_variable(global int *out, global const int *bias) {
    size_t i = get_global_id(0);
    global int *to = i < 7 ? out : 0;
    to[i] = 1; //~ write through a null pointer
}

kernel void correct_null_variable(global int *out, global const int *bias) {
    size_t i = get_global_id(0);
    global int *to = i < 7 ? out : 0;
    if (to != 0) to[i] = 1;
}

kernel void buggy_through_an_integer(global int *out, global const int *bias) {
    ulong address = (ulong)(out + get_global_id(0));
    *(global int *)(address * 31) = 1; //~ write through a pointer to no memory of this launch
}

kernel void correct_through_an_integer(global int *out, global const int *bias) {
    ulong address = ((ulong)out + 4 + 15) & ~15UL;
    *(global int *)(address + 4 * get_global_id(0)) = 1;
}

kernel void buggy_alignment(global float *out, global const int *bias) {
    global float *row = out + 6 * get_global_id(0);
    *(global float4 *)row = 1.0f; //~ offset 24 is not a multiple of 16 bytes
}

kernel void correct_alignment(global float *out, global const int *bias) {
    global float *row = out + 6 * get_global_id(0);
    vstore4((float4)1.0f, 0, row);
}
