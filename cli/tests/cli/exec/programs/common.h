// What the C test programs share: checks, a context with one queue, and a table of cases.

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EQUAL(got, wanted) equal((long long)(got), (long long)(wanted), #got, __LINE__)
#define OK(call) EQUAL(call, CL_SUCCESS)
// A creating call that passes `&status` and must succeed.
#define MADE(call) ({ __auto_type made = (call); OK(status); made; })
#define REFUSED(call, code) do { EQUAL(call, NULL); EQUAL(status, code); } while (0)
#define INFO(type, query, ...) ({ type value; OK(query(__VA_ARGS__, sizeof value, &value, NULL)); value; })

static _Thread_local cl_int status;
static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void equal(long long got, long long wanted, const char *text, int line) {
    if (got != wanted) {
        fprintf(stderr, "line %d: %s is %lld, not %lld\n", line, text, got, wanted);
        exit(1);
    }
}

static cl_mem buffer_of(size_t bytes, void *contents) {
    return MADE(clCreateBuffer(context, contents ? CL_MEM_COPY_HOST_PTR : 0, bytes, contents, &status));
}

static cl_kernel kernel_of(const char *source) {
    cl_program program = MADE(clCreateProgramWithSource(context, 1, &source, NULL, &status));
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = MADE(clCreateKernel(program, "k", &status));
    OK(clReleaseProgram(program));
    return kernel;
}

static cl_int launch(cl_kernel kernel, size_t items) {
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL);
}

struct test_case {
    const char *name;
    void (*run)(void);
};
#define CASE(name) {#name, name}

// Runs the case of that name in a fresh context.
static int run_case(const struct test_case *cases, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(cases[i].name, name) != 0) continue;
        OK(clGetPlatformIDs(1, &platform, NULL));
        OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL));
        context = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &status));
        queue = MADE(clCreateCommandQueue(context, device, 0, &status));
        cases[i].run();
        if (queue) OK(clReleaseCommandQueue(queue));
        if (context) OK(clReleaseContext(context));
        return 0;
    }
    fprintf(stderr, "no case is called %s\n", name);
    return 2;
}
