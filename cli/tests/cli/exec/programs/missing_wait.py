"""Doubles an array on one queue and reads it on another. With `mended`, the read waits."""

import sys

import numpy as np
import pyopencl as cl

SOURCE = "kernel void twice(global int *a) { a[get_global_id(0)] *= 2; }"

context = cl.create_some_context(interactive=False)
compute, transfer = cl.CommandQueue(context), cl.CommandQueue(context)
numbers = np.arange(1024, dtype=np.int32)
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=numbers)

doubled = cl.Program(context, SOURCE).build().twice(compute, numbers.shape, None, buffer)
compute.flush()
cl.enqueue_copy(transfer, numbers, buffer, wait_for=[doubled] if "mended" in sys.argv else [])
compute.finish()
print(numbers[-1])
