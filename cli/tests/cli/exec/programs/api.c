// What the specification says of the C API where piglit does not look. `api NAME` checks one topic.

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <unistd.h>

#include "common.h"

static const cl_image_format BYTES = {CL_R, CL_UNSIGNED_INT8};
static atomic_int calls;

static void await_calls(int count) {
    for (int waited = 0; calls < count && waited < 20000; waited++) usleep(1000);
    EQUAL(calls, count);
}

static int first_int(cl_command_queue from, cl_mem buffer) {
    int value;
    OK(clEnqueueReadBuffer(from, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    return value;
}

static void a_handle_of_another_type_is_refused(void) {
    cl_mem buffer = buffer_of(4, NULL), null = NULL;
    EQUAL(clFinish((cl_command_queue)buffer), CL_INVALID_COMMAND_QUEUE);
    EQUAL(clReleaseMemObject((cl_mem)queue), CL_INVALID_MEM_OBJECT);
    EQUAL(clReleaseDevice((cl_device_id)context), CL_INVALID_DEVICE);
    EQUAL(clEnqueueMarkerWithWaitList(queue, 1, (cl_event *)&buffer, NULL), CL_INVALID_EVENT_WAIT_LIST);
    EQUAL(clEnqueueMigrateMemObjects(queue, 1, &null, 0, 0, NULL, NULL), CL_INVALID_MEM_OBJECT);
    EQUAL(clGetImageInfo(buffer, CL_IMAGE_WIDTH, 0, NULL, NULL), CL_INVALID_MEM_OBJECT);
    cl_kernel kernel = kernel_of("kernel void k(global int *a, sampler_t s, read_only image2d_t i) {}");
    cl_mem wild = (cl_mem)8;
    EQUAL(clSetKernelArg(kernel, 0, sizeof wild, &wild), CL_INVALID_MEM_OBJECT);
    EQUAL(clSetKernelArg(kernel, 1, sizeof buffer, &buffer), CL_INVALID_SAMPLER);
    EQUAL(clSetKernelArg(kernel, 2, sizeof null, &null), CL_INVALID_MEM_OBJECT);
    EQUAL(clSetKernelArg(kernel, 2, sizeof buffer, &buffer), CL_INVALID_MEM_OBJECT);
    EQUAL(launch(kernel, 1), CL_INVALID_KERNEL_ARGS);
}

static void absurd_sizes_are_refused(void) {
    char byte = 0;
    cl_mem buffer = buffer_of(4, NULL);
    REFUSED(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, SIZE_MAX, &byte, &status), CL_INVALID_BUFFER_SIZE);
    EQUAL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 2, SIZE_MAX, &byte, 0, NULL, NULL), CL_INVALID_VALUE);
    EQUAL(clEnqueueFillBuffer(queue, buffer, &byte, SIZE_MAX, 0, 4, 0, NULL, NULL), CL_INVALID_VALUE);
    cl_kernel kernel = kernel_of("typedef struct { int a, b; } pair; kernel void k(int n, pair p) {}");
    EQUAL(clSetKernelArg(kernel, 0, SIZE_MAX / 4, &byte), CL_INVALID_ARG_SIZE);
    EQUAL(clSetKernelArg(kernel, 1, SIZE_MAX, &byte), CL_INVALID_ARG_SIZE);
    EQUAL(clSetKernelArg(kernel, 1, 1, &byte), CL_INVALID_ARG_SIZE);
    size_t sizes[4] = {1, 1, 1, 1};
    EQUAL(clEnqueueNDRangeKernel(queue, kernel, 4, NULL, sizes, NULL, 0, NULL, NULL), CL_INVALID_WORK_DIMENSION);
}

static void absent_features_are_reported_and_refused(void) {
    EQUAL(INFO(cl_bitfield, clGetDeviceInfo, device, CL_DEVICE_SVM_CAPABILITIES), 0);
    EQUAL(clSVMAlloc(context, 0, 4, 0), NULL);
    EQUAL(clEnqueueSVMUnmap(queue, &status, 0, NULL, NULL), CL_INVALID_OPERATION);
    EQUAL(INFO(cl_bool, clGetDeviceInfo, device, CL_DEVICE_PIPE_SUPPORT), CL_FALSE);
    REFUSED(clCreatePipe(context, 0, 4, 4, NULL, &status), CL_INVALID_OPERATION);
    EQUAL(INFO(char, clGetDeviceInfo, device, CL_DEVICE_IL_VERSION), 0);
    REFUSED(clCreateProgramWithIL(context, "", 1, &status), CL_INVALID_OPERATION);
    EQUAL(INFO(cl_bitfield, clGetDeviceInfo, device, CL_DEVICE_EXECUTION_CAPABILITIES), CL_EXEC_KERNEL);
    EQUAL(INFO(cl_uint, clGetDeviceInfo, device, CL_DEVICE_MAX_NUM_SUB_GROUPS), 0);
}

static void CL_CALLBACK in_turn(cl_mem memory, void *turn) {
    (void)memory;
    EQUAL(calls++, (intptr_t)turn);
}

static void CL_CALLBACK context_in_turn(cl_context dead, void *turn) {
    in_turn((cl_mem)dead, turn);
}

static void destructors_run_newest_first_and_parents_last(void) {
    cl_mem parent = buffer_of(8, NULL);
    cl_buffer_region region = {0, 4};
    cl_mem part = MADE(clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
    OK(clSetContextDestructorCallback(context, context_in_turn, (void *)3));
    OK(clSetMemObjectDestructorCallback(parent, in_turn, (void *)2));
    OK(clSetMemObjectDestructorCallback(parent, in_turn, (void *)1));
    OK(clSetMemObjectDestructorCallback(part, in_turn, (void *)0));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    OK(clReleaseMemObject(parent));
    EQUAL(calls, 0);
    OK(clReleaseMemObject(part));
    await_calls(4);
    queue = NULL, context = NULL;
}

static void CL_CALLBACK is_filled(cl_mem memory, void *host) {
    (void)memory;
    EQUAL(*(int *)host, 7);
    calls++;
}

static void a_destructor_waits_for_the_commands_that_use_the_memory(void) {
    enum { NEVER, AFTER_THE_CALLBACK_IS_SET, BEFORE_IT_IS_SET, WAYS };
    static int host[WAYS];
    for (int queue_goes = NEVER; queue_goes < WAYS; queue_goes++) {
        int *own = &host[queue_goes], seven = 7;
        cl_command_queue other = MADE(clCreateCommandQueue(context, device, 0, &status));
        cl_mem buffer = buffer_of(sizeof seven, &seven);
        OK(clEnqueueReadBuffer(other, buffer, CL_FALSE, 0, sizeof seven, own, 0, NULL, NULL));
        if (queue_goes == BEFORE_IT_IS_SET) OK(clReleaseCommandQueue(other));
        OK(clSetMemObjectDestructorCallback(buffer, is_filled, own));
        if (queue_goes == AFTER_THE_CALLBACK_IS_SET) OK(clReleaseCommandQueue(other));
        OK(clReleaseMemObject(buffer));
        await_calls(queue_goes + 1);
    }
}

static void *finish(void *busy) {
    OK(clFinish(busy));
    return NULL;
}

static void a_destructor_waits_also_while_the_queue_is_being_finished(void) {
    static int host;
    cl_mem buffer = buffer_of(sizeof host, &(int){7});
    cl_kernel slow = kernel_of("kernel void k() { for (volatile int i = 0; i < 1000000; i++); }");
    OK(clSetMemObjectDestructorCallback(buffer, is_filled, &host));
    OK(launch(slow, 16));
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof host, &host, 0, NULL, NULL));
    pthread_t thread;
    OK(pthread_create(&thread, NULL, finish, queue));
    usleep(5000);
    OK(clReleaseMemObject(buffer));
    OK(pthread_join(thread, NULL));
    await_calls(1);
}

static void CL_CALLBACK inspect(cl_event event, cl_int reached, void *wanted) {
    EQUAL(reached, (intptr_t)wanted);
    EQUAL(INFO(cl_uint, clGetEventInfo, event, CL_EVENT_COMMAND_TYPE), CL_COMMAND_MARKER);
    calls++;
}

static void CL_CALLBACK count_context(cl_context dead, void *data) {
    (void)dead, (void)data;
    calls++;
}

static void a_callback_may_outlive_every_reference(void) {
    cl_event event;
    OK(clSetContextDestructorCallback(context, count_context, NULL));
    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event));
    OK(clSetEventCallback(event, CL_RUNNING, inspect, (void *)CL_RUNNING));
    OK(clSetEventCallback(event, CL_COMPLETE, inspect, (void *)CL_COMPLETE));
    OK(clReleaseEvent(event));
    OK(clReleaseContext(context));
    OK(clReleaseCommandQueue(queue));
    await_calls(3);
    queue = NULL, context = NULL;
}

static void CL_CALLBACK heard(const char *message, const void *details, size_t bytes, void *data) {
    (void)details, (void)bytes, (void)data;
    calls += strstr(message, "clCreateBuffer") && strstr(message, "CL_INVALID_BUFFER_SIZE");
}

static void the_context_hears_why_a_call_failed(void) {
    cl_context own = MADE(clCreateContext(NULL, 1, &device, heard, NULL, &status));
    REFUSED(clCreateBuffer(context, 0, 0, NULL, &status), CL_INVALID_BUFFER_SIZE);
    REFUSED(clCreateBuffer(own, 0, 0, NULL, &status), CL_INVALID_BUFFER_SIZE);
    EQUAL(calls, 1);
}

static void host_memory_is_where_maps_and_parts_point(void) {
    static char host[8192];
    cl_mem whole = MADE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY, sizeof host, host, &status));
    cl_buffer_region region = {4096, 16};
    cl_mem part = MADE(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
    EQUAL(INFO(void *, clGetMemObjectInfo, part, CL_MEM_HOST_PTR), host + 4096);
    EQUAL(INFO(cl_mem_flags, clGetMemObjectInfo, part, CL_MEM_FLAGS), CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY);
    char *mapped = MADE(clEnqueueMapBuffer(queue, part, CL_TRUE, CL_MAP_READ, 4, 4, 0, NULL, NULL, &status));
    EQUAL(mapped, host + 4100);
    EQUAL(clEnqueueUnmapMemObject(queue, part, mapped + 1, 0, NULL, NULL), CL_INVALID_VALUE);
    EQUAL(INFO(cl_uint, clGetMemObjectInfo, part, CL_MEM_MAP_COUNT), 1);
    OK(clEnqueueUnmapMemObject(queue, part, mapped, 0, NULL, NULL));
    EQUAL(clEnqueueUnmapMemObject(queue, part, mapped, 0, NULL, NULL), CL_INVALID_VALUE);
}

static void the_layers_of_a_1d_array_are_slices(void) {
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE1D_ARRAY, 2, .image_array_size = 3, .image_slice_pitch = 4};
    cl_mem image = MADE(clCreateImage(context, CL_MEM_COPY_HOST_PTR, &BYTES, &shape, "ab..cd..ef..", &status));
    EQUAL(INFO(size_t, clGetImageInfo, image, CL_IMAGE_HEIGHT), 0);
    EQUAL(INFO(size_t, clGetImageInfo, image, CL_IMAGE_ARRAY_SIZE), 3);
    size_t origin[3] = {0, 1, 0}, size[3] = {2, 2, 1}, row, slice;
    char text[] = "------";
    OK(clEnqueueReadImage(queue, image, CL_TRUE, origin, size, 0, 3, text, 0, NULL, NULL));
    EQUAL(strcmp(text, "cd-ef-"), 0);
    char *mapped = MADE(clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ, origin, size, &row, &slice, 0, NULL, NULL, &status));
    EQUAL(mapped[slice + 1], 'f');
    OK(clEnqueueUnmapMemObject(queue, image, mapped, 0, NULL, NULL));
}

static void a_clone_keeps_the_arguments_of_its_moment(void) {
    cl_kernel kernel = kernel_of("typedef sampler_t hidden; kernel void k(global int *a, int n, hidden s) { *a = n; }");
    cl_mem buffer = buffer_of(4, NULL);
    cl_sampler sampler = MADE(clCreateSamplerWithProperties(context, NULL, &status));
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clSetKernelArg(kernel, 1, 4, &(int){1}));
    OK(clSetKernelArg(kernel, 2, sizeof sampler, &sampler));
    cl_kernel clone = MADE(clCloneKernel(kernel, &status));
    OK(clSetKernelArg(kernel, 1, 4, &(int){2}));
    OK(clReleaseKernel(kernel));
    OK(clEnqueueTask(queue, clone, 0, NULL, NULL));
    EQUAL(first_int(queue, buffer), 1);
}

static void each_device_runs_its_own_build(void) {
    cl_device_partition_property how[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 1, 0, 0};
    cl_device_id parts[2];
    OK(clCreateSubDevices(device, how, 2, parts, NULL));
    EQUAL(INFO(cl_device_id, clGetDeviceInfo, parts[1], CL_DEVICE_PARENT_DEVICE), device);
    cl_context both = MADE(clCreateContext(NULL, 2, parts, NULL, NULL, &status));
    const char *source = "kernel void k(global int *a) { *a = N; }";
    cl_program program = MADE(clCreateProgramWithSource(both, 1, &source, NULL, &status));
    OK(clBuildProgram(program, 1, &parts[0], "-DN=10", NULL, NULL));
    EQUAL(INFO(cl_int, clGetProgramBuildInfo, program, parts[1], CL_PROGRAM_BUILD_STATUS), CL_BUILD_NONE);
    OK(clBuildProgram(program, 1, &parts[1], "-DN=11", NULL, NULL));
    cl_kernel kernel = MADE(clCreateKernel(program, "k", &status));
    cl_mem buffer = MADE(clCreateBuffer(both, 0, 4, NULL, &status));
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    for (int i = 0; i < 2; i++) {
        cl_command_queue own = MADE(clCreateCommandQueue(both, parts[i], 0, &status));
        OK(clEnqueueTask(own, kernel, 0, NULL, NULL));
        EQUAL(first_int(own, buffer), 10 + i);
    }
}

static void a_failed_link_leaves_a_program_with_its_log(void) {
    const char *source = "int nowhere(void); kernel void k(global int *a) { *a = nowhere(); }";
    cl_program object = MADE(clCreateProgramWithSource(context, 1, &source, NULL, &status));
    OK(clCompileProgram(object, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    cl_program linked = clLinkProgram(context, 0, NULL, NULL, 1, &object, NULL, NULL, &status);
    EQUAL(status, CL_LINK_PROGRAM_FAILURE);
    char log[4096];
    OK(clGetProgramBuildInfo(linked, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    EQUAL(strstr(log, "nowhere") != NULL, 1);
    REFUSED(clCreateKernel(linked, "k", &status), CL_INVALID_PROGRAM_EXECUTABLE);
}

static void junk_is_no_binary(void) {
    const unsigned char *junk = (const unsigned char *)"junk";
    cl_int loaded = CL_SUCCESS;
    REFUSED(clCreateProgramWithBinary(context, 1, &device, &(size_t){4}, &junk, &loaded, &status), CL_INVALID_BINARY);
    EQUAL(loaded, CL_INVALID_BINARY);
}

static void global_variables_are_counted(void) {
    const char *source = "global int seen[5]; kernel void k(int i) { seen[i]++; }";
    cl_program program = MADE(clCreateProgramWithSource(context, 1, &source, NULL, &status));
    OK(clBuildProgram(program, 0, NULL, "-cl-std=CL3.0", NULL, NULL));
    EQUAL(INFO(size_t, clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE), 20);
}

static void CL_CALLBACK count_build(cl_program program, void *data) {
    (void)data;
    EQUAL(INFO(cl_int, clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS), CL_BUILD_SUCCESS);
    calls++;
}

static void CL_CALLBACK start_build(cl_event event, cl_int reached, void *program) {
    (void)event, (void)reached;
    OK(clBuildProgram(program, 0, NULL, NULL, count_build, NULL));
}

static void a_program_may_be_rebuilt_behind_a_user_event_and_from_a_callback(void) {
    const char *source = "kernel void k() {}";
    cl_program program = MADE(clCreateProgramWithSource(context, 1, &source, NULL, &status));
    cl_event gate = MADE(clCreateUserEvent(context, &status)), marker;
    OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, &marker));
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, "-w", NULL, NULL));
    OK(clSetEventCallback(marker, CL_COMPLETE, start_build, program));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    await_calls(1);
}

static void CL_CALLBACK count_deletion(cl_mem memory, void *data) {
    (void)memory, (void)data;
    calls++;
}

static void *work(void *shared) {
    cl_command_queue own = MADE(clCreateCommandQueue(context, device, 0, &status));
    cl_kernel kernel = MADE(clCreateKernel(shared, "k", &status));
    for (int i = 0; i < 50; i++) {
        cl_mem buffer = buffer_of(sizeof i, &i);
        OK(clRetainProgram(shared));
        OK(clSetMemObjectDestructorCallback(buffer, count_deletion, NULL));
        OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
        OK(clEnqueueTask(own, kernel, 0, NULL, NULL));
        EQUAL(first_int(own, buffer), 2 * i);
        OK(clReleaseMemObject(buffer));
        OK(clReleaseProgram(shared));
    }
    OK(clReleaseCommandQueue(own));
    return NULL;
}

static void threads_share_a_context(void) {
    cl_kernel kernel = kernel_of("kernel void k(global int *a) { *a *= 2; }");
    cl_program program = INFO(cl_program, clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
    pthread_t threads[8];
    for (int i = 0; i < 8; i++) OK(pthread_create(&threads[i], NULL, work, program));
    for (int i = 0; i < 8; i++) OK(pthread_join(threads[i], NULL));
    await_calls(8 * 50);
}

int main(int argc, char **argv) {
    const struct test_case cases[] = {
        CASE(a_handle_of_another_type_is_refused),
        CASE(absurd_sizes_are_refused),
        CASE(absent_features_are_reported_and_refused),
        CASE(destructors_run_newest_first_and_parents_last),
        CASE(a_destructor_waits_for_the_commands_that_use_the_memory),
        CASE(a_destructor_waits_also_while_the_queue_is_being_finished),
        CASE(a_callback_may_outlive_every_reference),
        CASE(the_context_hears_why_a_call_failed),
        CASE(host_memory_is_where_maps_and_parts_point),
        CASE(the_layers_of_a_1d_array_are_slices),
        CASE(a_clone_keeps_the_arguments_of_its_moment),
        CASE(each_device_runs_its_own_build),
        CASE(a_failed_link_leaves_a_program_with_its_log),
        CASE(a_program_may_be_rebuilt_behind_a_user_event_and_from_a_callback),
        CASE(threads_share_a_context),
        CASE(junk_is_no_binary),
        CASE(global_variables_are_counted),
    };
    return run_case(cases, sizeof cases / sizeof *cases, argc > 1 ? argv[1] : "");
}
