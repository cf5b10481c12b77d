/* Opening and closing a GPU, and its memory. */
#include "devices/cuda/device.h"

#include <nvrtc.h>
#include <stdio.h>

#include "base/numbers.h"
#include "devices/cuda/library.h"
#include "devices/cuda/op_kernel.h"
#include "devices/module.h"

enum { OLDEST_MAJOR = 8, BUFFER_ALIGNMENT = 256, VECTOR_ALIGNMENT = 16 };

static const double LAUNCH_FLOP = 1e9; /* This is an estimate: 3 microseconds of a large GPU's tensor cores. */
enum { PRECISIONS = 1 << TC_FP32 | 1 << TC_TF32 | 1 << TC_FP16 | 1 << TC_BFLOAT16 | 1 << TC_BF16X3 };

static tc_status clear(const tc_cuda *cuda, void *memory, size_t bytes, tc_error *err) {
    TC_CUDA_TRY(cudaMemsetAsync(memory, 0, bytes, tc_cuda_stream(cuda)), err);
    return TIERCEL_OK;
}

static tc_status alloc(tc_device *device, size_t bytes, bool lazy, void **memory, tc_error *err) {
    (void)lazy;
    const tc_cuda *cuda = tc_cuda_enter(device);
    TC_CUDA_TRY(cudaMalloc(memory, tc_max(bytes, 1)), err);
    const tc_status status = clear(cuda, *memory, bytes, err);
    if (status != TIERCEL_OK) cudaFree(*memory);
    return status;
}

static void release(tc_device *device, tc_holding kind, void *held) {
    tc_cuda_enter(device);
    switch (kind) {
    case TC_HOLD_MEMORY: cudaFree(held); break;
    case TC_HOLD_HOST_MEMORY: cudaFreeHost(held); break;
    case TC_HOLD_EVENT: cudaEventDestroy(held); break;
    case TC_HOLD_TRACE: cudaGraphExecDestroy(held); break;
    case TC_HOLD_OWN: tc_cuda_plan_free(held); break;
    }
}

static bool is_pageable(const void *memory) {
    struct cudaPointerAttributes facts;
    if (cudaPointerGetAttributes(&facts, memory) != cudaSuccess) return cudaGetLastError(), true;
    return facts.type == cudaMemoryTypeUnregistered;
}

/* The caller may free or read pageable memory on return, and CUDA does not promise to be done with it by then. */
static tc_status copy(tc_device *device, void *to, const void *from, size_t bytes, tc_error *err) {
    const tc_cuda *cuda = tc_cuda_enter(device);
    if (!bytes) return TIERCEL_OK;
    TC_CUDA_TRY(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, tc_cuda_stream(cuda)), err);
    if (is_pageable(from) || is_pageable(to)) TC_CUDA_TRY(cudaStreamSynchronize(tc_cuda_stream(cuda)), err);
    return TIERCEL_OK;
}

static void close_cuda(tc_device *device) {
    tc_cuda *cuda = tc_cuda_enter(device);
    if (cuda->cublas) cublasLtDestroy(cuda->cublas);
    for (int stream = 0; stream < TC_MAX_STREAMS; stream++) {
        if (cuda->cudnn[stream]) cudnnDestroy(cuda->cudnn[stream]);
        if (cuda->streams[stream]) cudaStreamDestroy(cuda->streams[stream]);
    }
    if (cuda->refusal) cudaFreeHost((void *)cuda->refusal);
    tc_free(cuda);
}

static const tc_device_ops cuda_ops = {close_cuda, alloc, release, copy, tc_cuda_compile, &tc_cuda_queue};

static tc_status identify(tc_cuda *cuda, tc_error *err) {
    int count = 0, driver = 0;
    const cudaError_t result = cudaGetDeviceCount(&count);
    if (result != cudaSuccess)
        return tc_fail(err, TIERCEL_UNSUPPORTED, "CUDA %d.%d says: %s", CUDART_VERSION / 1000,
                       CUDART_VERSION % 1000 / 10, cudaGetErrorString(result));
    if (cuda->ordinal >= count)
        return tc_fail(err, TIERCEL_UNSUPPORTED, "there is no GPU %d: this machine has %d", cuda->ordinal, count);

    struct cudaDeviceProp gpu;
    TC_CUDA_TRY(cudaGetDeviceProperties(&gpu, cuda->ordinal), err);
    TC_CUDA_TRY(cudaDriverGetVersion(&driver), err);
    if (gpu.major < OLDEST_MAJOR) {
        return tc_fail(err, TIERCEL_UNSUPPORTED, "%s has compute capability %d.%d; %d.0 or later is needed", gpu.name,
                       gpu.major, gpu.minor, OLDEST_MAJOR);
    }
    /* cuDNN compiles its attention with NVRTC, and without it only offers no plan. This call makes it a need. */
    int nvrtc[2] = {0};
    nvrtcVersion(&nvrtc[0], &nvrtc[1]);
    const size_t cudnn = cudnnGetVersion();
    snprintf(cuda->base.description, sizeof cuda->base.description, "%.96s, sm_%d%d, cuDNN %zu.%zu", gpu.name,
             gpu.major, gpu.minor, cudnn / 10000, cudnn / 100 % 100);
    snprintf(cuda->base.identity, sizeof cuda->base.identity,
             "%s, sm_%d%d, %d processors, driver %d, CUDA %d, cuDNN %zu, cuBLASLt %zu, NVRTC %d.%d, Tiercel %s",
             gpu.name, gpu.major, gpu.minor, gpu.multiProcessorCount, driver, CUDART_VERSION, cudnn,
             cublasLtGetVersion(), nvrtc[0], nvrtc[1], TIERCEL_VERSION_TEXT);
    return TIERCEL_OK;
}

static tc_status start(tc_cuda *cuda, tc_error *err) {
    TC_CUDA_TRY(cudaSetDevice(cuda->ordinal), err);
    void *refusal;
    TC_TRY(tc_cuda_queue.alloc_host(&cuda->base, sizeof *cuda->refusal, &refusal, err));
    cuda->refusal = refusal;
    for (int stream = 0; stream < TC_MAX_STREAMS; stream++) {
        TC_CUDA_TRY(cudaStreamCreateWithFlags(&cuda->streams[stream], cudaStreamNonBlocking), err);
        cudnnStatus_t status = cudnnCreate(&cuda->cudnn[stream]);
        if (status == CUDNN_STATUS_SUCCESS) status = cudnnSetStream(cuda->cudnn[stream], cuda->streams[stream]);
        if (status != CUDNN_STATUS_SUCCESS)
            return tc_fail(err, TIERCEL_DEVICE_FAULT, "cuDNN does not start: %s", cudnnGetErrorString(status));
    }
    const cublasStatus_t status = cublasLtCreate(&cuda->cublas);
    if (status == CUBLAS_STATUS_SUCCESS) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_DEVICE_FAULT, "cuBLASLt does not start: %s", cublasLtGetStatusString(status));
}

static tc_status open_cuda(int ordinal, const tc_log *log, tc_device **out, tc_error *err) {
    tc_cuda described = {
        .base = {&cuda_ops,
                 {tc_cuda_op_kernels, BUFFER_ALIGNMENT, VECTOR_ALIGNMENT, TC_MAX_STREAMS, PRECISIONS,
                  .launch_flop = LAUNCH_FLOP, .finds_overflow = &tc_cuda_find_overflow_kernel.base},
                 "cuda",
                 .log = log ? *log : (tc_log){0}},
        .ordinal = ordinal,
    };
    TC_TRY(identify(&described, err));
    tc_cuda *cuda = tc_alloc(1, sizeof *cuda);
    if (!cuda) return tc_out_of_memory(err);
    *cuda = described;
    const tc_status status = start(cuda, err);
    if (status == TIERCEL_OK) {
        *out = &cuda->base;
    } else {
        close_cuda(&cuda->base);
    }
    return status;
}

TIERCEL_API const tc_module tc_device_module = {TIERCEL_VERSION_TEXT, open_cuda};
