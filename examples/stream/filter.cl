// One output per work-item: the weighted sum of `count` samples, of which `window` has
// `count - 1` more than there are work-items.
kernel void filter(global const short *window, constant short *taps, uint count, global long *out) {
    size_t i = get_global_id(0);
    long sum = 0;
    for (uint tap = 0; tap < count; tap++)
        sum += window[i + count - 1 - tap] * taps[tap];
    out[i] = sum;
}
