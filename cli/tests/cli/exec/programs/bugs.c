// Bugs that C allows. `bugs NAME` commits one, and `bugs NAME mended` is its correct twin.

#include "common.h"

static int mended;
static int numbers[4] = {1, 2, 3, 4};
static const char *DOUBLE = "kernel void k(global int *a) { a[get_global_id(0)] *= 2; }";

static void source_changed_in_flight(void) {
    cl_mem buffer = buffer_of(sizeof numbers, NULL);
    OK(clEnqueueWriteBuffer(queue, buffer, mended, 0, sizeof numbers, numbers, 0, NULL, NULL));
    numbers[2] = 0;
    OK(clFinish(queue));
}

static void target_changed_in_flight(void) {
    cl_mem buffer = buffer_of(sizeof numbers, numbers);
    int result[4] = {0};
    OK(clEnqueueReadBuffer(queue, buffer, mended, 0, sizeof result, result, 0, NULL, NULL));
    result[2] = 7;
    OK(clFinish(queue));
}

static void argument_released(void) {
    cl_kernel kernel = kernel_of(DOUBLE);
    cl_mem buffer = buffer_of(sizeof numbers, numbers);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    if (!mended) OK(clReleaseMemObject(buffer));
    EQUAL(launch(kernel, 4), mended ? CL_SUCCESS : CL_INVALID_KERNEL_ARGS);
    if (mended) OK(clReleaseMemObject(buffer));
}

static void released_twice(void) {
    cl_mem buffer = buffer_of(4, NULL);
    if (mended) OK(clRetainMemObject(buffer));
    OK(clReleaseMemObject(buffer));
    EQUAL(clReleaseMemObject(buffer), mended ? CL_SUCCESS : CL_INVALID_MEM_OBJECT);
}

// The queue keeps the context alive, so a real driver would let this pass until much later.
static void released_twice_while_held(void) {
    OK(clReleaseContext(context));
    if (!mended) EQUAL(clReleaseContext(context), CL_INVALID_CONTEXT);
    context = NULL;
}

static void used_after_release(void) {
    cl_event event;
    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event));
    if (!mended) OK(clReleaseEvent(event));
    EQUAL(clWaitForEvents(1, &event), mended ? CL_SUCCESS : CL_INVALID_EVENT);
}

static void kernel_out_of_bounds(void) {
    cl_kernel kernel = kernel_of(DOUBLE);
    cl_mem buffer = buffer_of(sizeof numbers, numbers);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(launch(kernel, mended ? 4 : 5));
    OK(clFinish(queue));
}

static void leaked(void) {
    cl_mem buffer = buffer_of(4, NULL);
    if (mended) OK(clReleaseMemObject(buffer));
}

static void unwritten_read_back(void) {
    cl_mem buffer = buffer_of(sizeof numbers, mended ? numbers : NULL);
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, NULL));
}

// Crashes only when the map fails.
static void failure_unchecked(void) {
    cl_mem buffer = buffer_of(sizeof numbers, numbers);
    int *mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 4, 0, NULL, NULL, &status);
    if (mended) OK(status);
    EQUAL(*mapped, 1);
    OK(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, NULL));
    OK(clFinish(queue));
}

int main(int argc, char **argv) {
    const struct test_case cases[] = {
        CASE(source_changed_in_flight), CASE(target_changed_in_flight), CASE(argument_released),
        CASE(released_twice), CASE(released_twice_while_held), CASE(used_after_release),
        CASE(kernel_out_of_bounds), CASE(leaked), CASE(unwritten_read_back), CASE(failure_unchecked),
    };
    mended = argc > 2;
    return run_case(cases, sizeof cases / sizeof *cases, argv[1]);
}
