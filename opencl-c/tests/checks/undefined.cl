// Values that nothing defined.
// range: 8 by 4
// arguments: zeros 128, fresh 128

kernel void buggy_accumulating(global int *out, global int *fresh) {
    fresh[get_global_id(0)] += 1; //~ stored by the 4-byte write at element 0 of global `fresh`; it comes from never-written bytes of global `fresh`
}

kernel void correct_accumulating(global int *out, global int *fresh) {
    fresh[get_global_id(0)] = 0;
    fresh[get_global_id(0)] += 1;
}

kernel void buggy_branch(global int *out, global int *fresh) {
    size_t i = get_global_id(0);
    if (fresh[i] > 0) out[i] = 1; //~ decides a branch
}

kernel void correct_branch(global int *out, global int *fresh) {
    size_t i = get_global_id(0);
    int discarded = fresh[i] * 2;
    if (i > 100) out[i] = discarded;
    out[i] = select(discarded, 1, i < 100 ? 1 : 0);
}

kernel void buggy_mask(global int *out, global int *fresh) {
    int i = get_global_id(0);
    if (i < 4) fresh[i] = i;
    if ((fresh[i] > 0) & (fresh[i] > 1)) out[i] = 1; //~ decides a branch
    out[i] = (i <= 4) * fresh[i]; //~ write at element 4
    out[i] = (i < 4) * 0.5f * fresh[i]; //~ write at element 4
}

kernel void correct_mask(global int *out, global int *fresh) {
    int i = get_global_id(0);
    if (i < 4) fresh[i] = i;
    if ((out[i] + i < 4) & (fresh[i] > 1)) out[i] = 1;
    if ((i >= 4) | (fresh[i] > 1)) out[i] = 2;
    out[i] = (i < 4) * fresh[i] + (fresh[i] & -(i < 4));
}

kernel void buggy_address(global int *out, global int *fresh) {
    out[fresh[get_global_id(0)] & 7] = 1; //~ decides an address
}

kernel void correct_address(global int *out, global int *fresh) {
    out[get_global_id(0)] = fresh[get_global_id(0)];
}

kernel void buggy_variable(global float *out, global int *fresh) {
    float sum;
    for (int k = 0; k < 4; k++) sum += k;
    out[get_global_id(0)] = sum; //~ it comes from private `sum`
}

kernel void correct_variable(global float *out, global int *fresh) {
    float sum;
    for (int k = 0; k < 4; k++) sum = k == 0 ? 0 : sum + k;
    out[get_global_id(0)] = sum;
}

kernel void buggy_array_in_a_loop(global int *out, global int *fresh) {
    for (int k = 0; k < 2; k++) {
        int pair[2];
        pair[k] = 1;
        out[get_global_id(0)] = pair[0]; //~ it comes from private `pair`
    }
}

kernel void correct_array_in_a_loop(global int *out, global int *fresh) {
    int pair[2];
    for (int k = 0; k < 2; k++) {
        pair[k] = 1;
        out[get_global_id(0)] = pair[0];
    }
}

kernel void buggy_left_by_another_group(global int *out, global int *fresh) {
    local int shared;
    if (get_global_id(0) == 0) shared = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = shared; //~ it comes from local `shared`
}

kernel void correct_left_by_another_group(global int *out, global int *fresh) {
    local int shared;
    if (get_local_id(0) == 0) shared = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = shared;
}

kernel void buggy_division(global int *out, global int *fresh) {
    int i = get_global_id(0);
    out[i] = 100 / i; //~ it comes from a division by zero at undefined.cl:
}

kernel void correct_division(global int *out, global int *fresh) {
    int i = get_global_id(0);
    int quotient = INT_MIN / (i - 1);
    if (i > 1) out[i] = quotient;
}

kernel void buggy_counter(global int *out, global int *fresh) {
    atomic_inc(fresh); //~ stored by the 4-byte atomic write
}

kernel void correct_counter(global int *out, global int *fresh) {
    atomic_xchg(fresh, 1);
    atomic_inc(fresh);
}

kernel void buggy_lane(global int4 *out, global int *fresh) {
    int4 v;
    v.xyz = 1;
    out[get_global_id(0)] = v; //~ it comes from private `v`
}

kernel void correct_lane(global int3 *out, global int *fresh) {
    int4 v;
    v.xyz = 1;
    out[get_global_id(0)] = v.xyz;
}

kernel void buggy_byte_of_a_word(global int *out, global uchar4 *fresh) {
    size_t i = get_global_id(0);
    ((global uchar *)(fresh + i))[1] = 9;
    uint word = ((global uint *)fresh)[i];
    out[i] = (word >> 16) & 0xFF; //~ never-written bytes of global `fresh`
}

kernel void correct_byte_of_a_word(global int *out, global uchar4 *fresh) {
    size_t i = get_global_id(0);
    ((global uchar *)(fresh + i))[1] = 9;
    uint word = ((global uint *)fresh)[i];
    out[i] = ((word >> 8) & 0xFF) + as_uchar4(word).y;
}

typedef struct { char tag; long value; } Padded;

kernel void buggy_member(global Padded *out, global Padded *fresh) {
    size_t i = get_global_id(0);
    Padded made;
    made.tag = 1;
    fresh[i] = made;
    out[i].value = fresh[i].value + 1; //~ an undefined value is stored
}

kernel void correct_member(global Padded *out, global Padded *fresh) {
    size_t i = get_global_id(0);
    Padded made;
    made.tag = 1;
    made.value = 2;
    fresh[i] = made;
    out[i] = fresh[i];
    out[i].value += 1;
}

kernel void buggy_across_a_barrier(global int *out, global int *fresh) {
    size_t i = get_global_id(0);
    int kept = i == 5 ? fresh[i] : 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = kept * 2; //~ work-item 5 of group 1
}

kernel void correct_across_a_barrier(global int *out, global int *fresh) {
    size_t i = get_global_id(0);
    int kept = i == 5 ? fresh[i] : 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i != 5) out[i] = kept * 2;
}
