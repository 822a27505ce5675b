// Where element `index`, counted in row-major order, lies in an array's buffer.
// A layout is the rank, the offset, each extent, then each stride.
ulong array_position(global const ulong *layout, ulong index) {
    ulong rank = layout[0], position = layout[1];
    for (ulong axis = rank; axis > 1; axis--) {
        position += index % layout[1 + axis] * layout[1 + rank + axis];
        index /= layout[1 + axis];
    }
    return rank > 0 ? position + index * layout[2 + rank] : position;
}
