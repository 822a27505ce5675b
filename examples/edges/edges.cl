// A pencil sketch of a picture's edges. The arithmetic is in integers, so every device gives
// exactly the same bytes.

// This work-item's place in a picture that is as large as the launch.
size_t here(void) {
    return get_global_id(1) * get_global_size(0) + get_global_id(0);
}

// A neighbouring pixel, or the nearest one where that lies outside the picture.
int neighbour(global const uchar *picture, int right, int down) {
    int width = get_global_size(0), height = get_global_size(1);
    int x = clamp((int)get_global_id(0) + right, 0, width - 1);
    int y = clamp((int)get_global_id(1) + down, 0, height - 1);
    return picture[(size_t)y * width + x];
}

// The brightness of a colour, as it looks on white paper.
kernel void brightness(global const uchar4 *colours, global uchar *grey) {
    int4 colour = convert_int4(colours[here()]);
    int luma = (77 * colour.x + 150 * colour.y + 29 * colour.z) >> 8;
    grey[here()] = (luma * colour.w + 255 * (255 - colour.w)) / 255;
}

constant int BELL[5] = {1, 4, 6, 4, 1};

// Smooths away the grain, which would pass for edges.
kernel void blur(global const uchar *sharp, global uchar *smooth) {
    int sum = 0;
    for (int y = 0; y < 5; y++)
        for (int x = 0; x < 5; x++)
            sum += BELL[x] * BELL[y] * neighbour(sharp, x - 2, y - 2);
    smooth[here()] = (sum + 128) >> 8;
}

// How steeply the brightness changes, by Sobel's operator.
kernel void sobel(global const uchar *grey, global uchar *edges) {
    int across = 0, down = 0;
    for (int i = -1; i <= 1; i++) {
        int weight = i == 0 ? 2 : 1;
        across += weight * (neighbour(grey, 1, i) - neighbour(grey, -1, i));
        down += weight * (neighbour(grey, i, 1) - neighbour(grey, i, -1));
    }
    edges[here()] = min((abs(across) + abs(down)) / 2, 255u);
}

// Counts each value. A group counts in local memory first, to spare the global atomics.
kernel void histogram(global const uchar *values, uint count, global uint *totals) {
    local uint counts[256];
    for (size_t bin = get_local_id(0); bin < 256; bin += get_local_size(0))
        counts[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t i = get_global_id(0); i < count; i += get_global_size(0))
        atomic_inc(&counts[values[i]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t bin = get_local_id(0); bin < 256; bin += get_local_size(0))
        atomic_add(&totals[bin], counts[bin]);
}

// Draws edges of strength `black` and above in black, and weaker ones in grey.
kernel void ink(global const uchar *edges, int black, global uchar *sketch) {
    sketch[here()] = 255 - min(edges[here()] * 255 / black, 255);
}
