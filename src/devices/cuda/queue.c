/* The engine's streams are CUDA's, and a trace is a CUDA graph captured from them. */
#include <string.h>

#include "devices/cuda/device.h"
#include "devices/cuda/kernels/repack.h"

static tc_status alloc_host(tc_device *device, size_t bytes, void **memory, tc_error *err) {
    tc_cuda_enter(device);
    TC_CUDA_TRY(cudaHostAlloc(memory, bytes ? bytes : 1, cudaHostAllocMapped), err);
    memset(*memory, 0, bytes);
    return TIERCEL_OK;
}

static void use_stream(tc_device *device, int stream) { ((tc_cuda *)device)->stream = stream; }

static tc_status new_event(tc_device *device, bool timed, void **event, tc_error *err) {
    tc_cuda_enter(device);
    cudaEvent_t made;
    TC_CUDA_TRY(cudaEventCreateWithFlags(&made, timed ? cudaEventDefault : cudaEventDisableTiming), err);
    *event = made;
    return TIERCEL_OK;
}

/* In a capture an event is only an edge of the graph, unless it is asked to be a node, which can then be timed. */
static tc_status signal_event(tc_device *device, void *event, bool timed, tc_error *err) {
    const tc_cuda *cuda = tc_cuda_enter(device);
    const unsigned flags = timed && cuda->recording ? cudaEventRecordExternal : cudaEventRecordDefault;
    TC_CUDA_TRY(cudaEventRecordWithFlags(event, tc_cuda_stream(cuda), flags), err);
    return TIERCEL_OK;
}

static tc_status await_event(tc_device *device, void *event, tc_error *err) {
    TC_CUDA_TRY(cudaStreamWaitEvent(tc_cuda_stream(tc_cuda_enter(device)), event, 0), err);
    return TIERCEL_OK;
}

static tc_status elapsed(tc_device *device, void *from, void *to, double *ms, tc_error *err) {
    tc_cuda_enter(device);
    float measured;
    TC_CUDA_TRY(cudaEventElapsedTime(&measured, from, to), err);
    *ms = measured;
    return TIERCEL_OK;
}

/* The capture is relaxed, so that the host's other threads may go on using CUDA, and a library may load a kernel. */
static tc_status begin_trace(tc_device *device, tc_error *err) {
    tc_cuda *cuda = tc_cuda_enter(device);
    TC_CUDA_TRY(cudaStreamBeginCapture(cuda->streams[0], cudaStreamCaptureModeRelaxed), err);
    cuda->recording = true;
    return TIERCEL_OK;
}

static tc_status count_recorded(tc_device *device, int *nodes, tc_error *err) {
    cudaStream_t stream = tc_cuda_stream(tc_cuda_enter(device));
    enum cudaStreamCaptureStatus capturing;
    cudaGraph_t graph;
    size_t count;
#if CUDART_VERSION >= 13000
    TC_CUDA_TRY(cudaStreamGetCaptureInfo(stream, &capturing, NULL, &graph, NULL, NULL, NULL), err);
#else
    TC_CUDA_TRY(cudaStreamGetCaptureInfo(stream, &capturing, NULL, &graph, NULL, NULL), err);
#endif
    if (capturing != cudaStreamCaptureStatusActive)
        return tc_fail(err, TIERCEL_DEVICE_FAULT, "the capture of a CUDA graph has been broken off");
    TC_CUDA_TRY(cudaGraphGetNodes(graph, NULL, &count), err);
    *nodes = (int)count;
    return TIERCEL_OK;
}

static tc_status instantiate(const tc_cuda *cuda, cudaGraph_t graph, cudaGraphExec_t *executable, tc_error *err) {
    TC_CUDA_TRY(cudaGraphInstantiateWithFlags(executable, graph, 0), err);
    TC_CUDA_TRY(cudaGraphUpload(*executable, cuda->streams[0]), err); /* or the first replay would be slower */
    return TIERCEL_OK;
}

static tc_status end_trace(tc_device *device, void **trace, tc_error *err) {
    tc_cuda *cuda = tc_cuda_enter(device);
    cuda->recording = false;
    cuda->stream = 0;
    cudaGraph_t graph;
    TC_CUDA_TRY(cudaStreamEndCapture(cuda->streams[0], &graph), err);
    cudaGraphExec_t executable = NULL;
    const tc_status status = instantiate(cuda, graph, &executable, err);
    cudaGraphDestroy(graph);
    if (status == TIERCEL_OK) *trace = executable;
    if (status != TIERCEL_OK && executable) cudaGraphExecDestroy(executable);
    return status;
}

static tc_status replay(tc_device *device, void *trace, tc_error *err) {
    TC_CUDA_TRY(cudaGraphLaunch(trace, tc_cuda_stream(tc_cuda_enter(device))), err);
    return TIERCEL_OK;
}

/* A kernel that read memory which the GPU cannot reach would put it out of action for the whole process. */
static bool can_reach(const tc_cuda *cuda, const void *byte) {
    struct cudaPointerAttributes facts;
    if (cudaPointerGetAttributes(&facts, byte) != cudaSuccess) return cudaGetLastError(), false;
    return facts.devicePointer == byte && (facts.type != cudaMemoryTypeDevice || facts.device == cuda->ordinal);
}

static tc_status sample_image(tc_device *device, const tc_image_sampling *sampling, tc_error *err) {
    const tc_cuda *cuda = tc_cuda_enter(device);
    const uint8_t *last = sampling->pixels + (sampling->height - 1) * sampling->row_stride + 3 * sampling->width - 1;
    if (!can_reach(cuda, sampling->pixels) || !can_reach(cuda, last)) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "the pixels do not lie in the memory of GPU %d", cuda->ordinal);
    }
    TC_CUDA_TRY(cudaStreamSynchronize(cudaStreamLegacy), err); /* The caller may still be making them there. */
    return tc_cuda_launch(cuda, &tc_cuda_sample_image, (int64_t)sampling->row_count * sampling->column_count, sampling,
                          err);
}

static tc_status wait_for_streams(tc_device *device, tc_error *err) {
    const tc_cuda *cuda = tc_cuda_enter(device);
    cudaError_t first = cudaSuccess;
    for (int stream = 0; stream < TC_MAX_STREAMS; stream++) {
        const cudaError_t result = cudaStreamSynchronize(cuda->streams[stream]);
        if (first == cudaSuccess) first = result;
    }
    const char *refusal = *cuda->refusal;
    *cuda->refusal = NULL;
    if (first == cudaSuccess) return refusal ? tc_fail(err, TIERCEL_BAD_INPUT, "%s", refusal) : TIERCEL_OK;
    tc_cuda_failure(first, "the GPU failed", err);
    return err->status;
}

const tc_queue_ops tc_cuda_queue = {
    .alloc_host = alloc_host,
    .use_stream = use_stream,
    .new_event = new_event,
    .signal = signal_event,
    .await = await_event,
    .elapsed = elapsed,
    .begin_trace = begin_trace,
    .end_trace = end_trace,
    .count_recorded = count_recorded,
    .replay = replay,
    .sample_image = sample_image,
    .wait = wait_for_streams,
};
