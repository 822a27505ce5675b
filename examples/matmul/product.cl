// c = a * b, for a of `rows` x `inner` and b of `inner` x `columns`, all row by row.
// A square work-group walks along `inner`, with one tile of each matrix in local memory.
kernel void product(global const float *a, global const float *b, global float *c,
                    ulong rows, ulong inner, ulong columns,
                    local float *a_tile, local float *b_tile) {
    size_t side = get_local_size(0), x = get_local_id(0), y = get_local_id(1);
    size_t column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (size_t start = 0; start < inner; start += side) {
        a_tile[y * side + x] = row < rows && start + x < inner ? a[row * inner + start + x] : 0;
        b_tile[y * side + x] = start + y < inner && column < columns ? b[(start + y) * columns + column] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (size_t k = 0; k < side; k++)
            sum += a_tile[y * side + k] * b_tile[k * side + x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < rows && column < columns)
        c[row * columns + column] = sum;
}
