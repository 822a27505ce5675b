// Generic pointers that are cast to a named address space.
// options: -cl-std=CL3.0
// range: 8 by 4
// arguments: zeros 32

kernel void buggy_cast_to_global(global int *out) {
    int own = 1, *any = &own;
    out[get_global_id(0)] = *(global int *)any; //~ a cast to the wrong address space
}

kernel void correct_cast_to_global(global int *out) {
    int *any = out + get_global_id(0), *none = 0;
    if ((local int *)none == 0) *(global int *)any = 1;
}

kernel void buggy_cast_of_either(global int *out) {
    local int tile[4];
    size_t i = get_local_id(0);
    int *volatile any = i < 3 ? (int *)tile : (int *)(out + get_group_id(0));
    ((local int *)any)[i] = 1; //~ a cast to the wrong address space
}

kernel void correct_cast_of_either(global int *out) {
    local int tile[4];
    size_t i = get_local_id(0);
    int *volatile any = i < 3 ? (int *)tile : (int *)(out + get_group_id(0));
    local int *near = (local int *)any;
    global int *far = (global int *)any;
    if (to_local(any)) near[i] = 1; else far[i] = 1;
}
