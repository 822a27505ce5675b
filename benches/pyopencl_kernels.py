"""Times the kernels of `kernels/kernels.cl` through pyopencl, on the driver library and on Oclgrind.

Both have every check on, and their results must agree. Prints a Markdown table.
"""

import argparse
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

K = 1024
SECONDS_PER_KERNEL = 0.5

Argument = np.ndarray | np.generic
Launch = tuple[tuple[int, ...], list[Argument]]
Measured = dict[str, tuple[float, NDArray[Any]]]


def launches() -> dict[str, Launch]:
    """Each kernel's global size and arguments, of which the first holds the result."""
    random = np.random.default_rng(1)

    def floats(*counts: int) -> list[Argument]:
        return [random.random(count, np.float32) for count in counts]

    def words(*counts: int) -> list[Argument]:
        return [random.integers(0, 1 << 32, count, np.uint32) for count in counts]

    return {
        "saxpy": ((256 * K,), [*floats(256 * K, 256 * K), np.float32(2)]),
        "tiled_product": ((80, 80), [*floats(6400, 6400, 6400), np.int32(80)]),
        "scan": ((24 * K,), words(24 * K, 24 * K)),
        "histogram": ((64 * K,), words(256, 64 * K)),
        "n_body": ((512,), floats(4 * 512, 4 * 512)),
        "hash": ((16 * K,), words(16 * K, 16 * K)),
        "transcendental": ((128 * K,), floats(128 * K, 128 * K)),
    }


def measure(clock: Callable[[], float]) -> Measured:
    """Each kernel's best time from the call to the end of `finish`, and its first result."""
    # Imported late, so that only this process loads a driver.
    import pyopencl as cl

    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    source = Path(__file__).with_name("kernels").joinpath("kernels.cl").read_text()
    program = cl.Program(context, source).build()

    def upload(value: Argument) -> object:
        is_array = isinstance(value, np.ndarray)
        return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=value) if is_array else value

    measured: Measured = {}
    for name, (size, values) in launches().items():
        kernel, arguments = cl.Kernel(program, name), [upload(value) for value in values]
        result = np.empty_like(values[0])
        times: list[float] = []
        while sum(times) < SECONDS_PER_KERNEL:
            start = clock()
            kernel(queue, size, (256,) if len(size) == 1 else (16, 16), *arguments)
            queue.finish()
            times.append(clock() - start)
            if len(times) == 1:
                cl.enqueue_copy(queue, result, arguments[0])
        measured[name] = (min(times), result)
    return measured


def measure_on(library: Path, clock: Callable[[], float]) -> Measured:
    """Measures in a new process that sees only this driver."""
    with tempfile.TemporaryDirectory() as vendors:
        Path(vendors, "only.icd").write_text(f"{library.resolve(strict=True)}\n")
        os.environ.update(OCL_ICD_VENDORS=vendors, PYOPENCL_NO_CACHE="1")
        os.environ.update(OCLGRIND_DATA_RACES="1", OCLGRIND_UNINITIALIZED="1")
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            return pool.apply(measure, [clock])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="an optimised libcladding_icd.so")
    parser.add_argument("--oclgrind", type=Path, default="/usr/lib/oclgrind/liboclgrind-rt-icd.so")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    options = parser.parse_args()

    clock = time.process_time if options.cpu_time else time.perf_counter
    ours, theirs = measure_on(options.library, clock), measure_on(options.oclgrind, clock)
    print("| Kernel | Driver library | Oclgrind | Ratio |\n|---|--:|--:|--:|")
    ratios = []
    for name, (seconds, result) in ours.items():
        their_seconds, their_result = theirs[name]
        tolerance = 1e-3 if result.dtype == np.float32 else 0
        np.testing.assert_allclose(result, their_result, tolerance, tolerance, err_msg=name)
        ratios.append(their_seconds / seconds)
        print(
            f"| {name} | {seconds * 1e3:.2f} ms | {their_seconds * 1e3:.0f} ms | {ratios[-1]:.0f}x |"
        )
    print(f"| Geometric mean | | | {statistics.geometric_mean(ratios):.0f}x |")


if __name__ == "__main__":
    main()
