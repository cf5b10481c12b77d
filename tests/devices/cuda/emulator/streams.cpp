/* Streams, events and graphs: work is a graph of dependencies, run in a random order when the host waits. */
#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <memory>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "devices/cuda/emulator/emulator.h"

using emulator::fails_now;
using emulator::require;

namespace {

struct work {
    std::function<void()> run;
    std::set<size_t> after;
};

} // namespace

struct CUgraph_st {
    std::vector<work> nodes;
    std::set<cudaStream_t> streams; /* that are being captured into it */
    bool has_timer = false, has_offered_kernel = false;
};

struct CUgraphExec_st {
    std::shared_ptr<const CUgraph_st> graph;
    uint64_t copies; /* when it was made */
};

/* A point in a queue or a capture: the work that anything after it must follow. */
struct point {
    cudaGraph_t capture = nullptr;
    uint64_t era = 0;
    std::set<size_t> after;
};

struct CUstream_st {
    point end;
};

struct CUevent_st {
    point at;
    bool timed;
    std::shared_ptr<double> ms = std::make_shared<double>(-1), skipped_ms = std::make_shared<double>();
};

namespace {

std::vector<work> queued;
uint64_t graph_nodes_run, timers_run;
std::vector<std::function<void()>> default_stream;
std::string offered_kernel;
double skipped_ms;
bool trapped;
uint64_t era; /* Each wait empties the queue, and so makes all earlier points void. */

void run_shuffled(const std::vector<work> &nodes) {
    static std::mt19937 random(1);
    std::vector<size_t> ready, blockers(nodes.size());
    std::vector<std::vector<size_t>> followers(nodes.size());
    for (size_t i = 0; i < nodes.size(); i++) {
        blockers[i] = nodes[i].after.size();
        for (size_t earlier : nodes[i].after) followers[earlier].push_back(i);
        if (!blockers[i]) ready.push_back(i);
    }
    while (!ready.empty()) {
        std::swap(ready[random() % ready.size()], ready.back());
        const size_t next = ready.back();
        ready.pop_back();
        nodes[next].run();
        for (size_t follower : followers[next]) {
            if (!--blockers[follower]) ready.push_back(follower);
        }
    }
}

point &current(point &p) {
    if (!p.capture && p.era != era) p = {nullptr, era, {}};
    return p;
}

bool all_lead_to(const std::vector<work> &nodes, std::set<size_t> reached) {
    for (size_t i = nodes.size(); i--;) {
        if (!reached.count(i)) return false;
        reached.insert(nodes[i].after.begin(), nodes[i].after.end());
    }
    return true;
}

} // namespace

/* How many nodes of captured graphs have run, other than timers. */
extern "C" uint64_t tc_emulator_nodes_run() { return graph_nodes_run; }

/* Tensor cores are slow to emulate, so the GPU has only the one such kernel that a test names. It wins every tuning. */
extern "C" void tc_emulator_offer(const char *kernel) { offered_kernel = kernel; }

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes * /*attr*/, const void *func) {
    return static_cast<const emulator::kernel *>(func)->name == offered_kernel ? cudaSuccess
                                                                               : cudaErrorNoKernelImageForDevice;
}

void emulator::enqueue(cudaStream_t stream, std::function<void()> run) {
    require(stream, "the default stream would wait for the host program's");
    point &end = current(stream->end);
    std::vector<work> &nodes = end.capture ? end.capture->nodes : queued;
    nodes.push_back({std::move(run), end.after});
    end.after = {nodes.size() - 1};
}

cudaError_t cudaDeviceSynchronize() {
    run_shuffled(queued);
    queued.clear();
    era++;
    return cudaSuccess;
}

/* The host program's own work on the legacy default stream, which is done only when that stream is waited for. */
extern "C" void tc_emulator_copy_later(void *to, const void *from, size_t size) {
    const auto *bytes = static_cast<const char *>(from);
    default_stream.emplace_back(
        [to, copy = std::vector<char>(bytes, bytes + size)] { memcpy(to, copy.data(), copy.size()); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    if (stream == cudaStreamLegacy) {
        for (const auto &run : std::exchange(default_stream, {})) run();
        return cudaSuccess;
    }
    require(!stream->end.capture, "a stream cannot be waited for while it is captured");
    cudaDeviceSynchronize();
    if (trapped) return cudaErrorIllegalInstruction; /* for the rest of the process */
    return fails_now() ? cudaErrorLaunchFailure : cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned /*flags*/) {
    if (fails_now()) return cudaErrorMemoryAllocation;
    *pStream = new CUstream_st;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    delete stream;
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    if (fails_now()) return cudaErrorMemoryAllocation;
    *event = new CUevent_st{{}, !(flags & cudaEventDisableTiming)};
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    delete event;
    return cudaSuccess;
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    const bool external = flags == cudaEventRecordExternal;
    require(!external || stream->end.capture, "an external event is only for a capture");
    if (fails_now()) return cudaErrorLaunchFailure;
    if (external) stream->end.capture->has_timer = true;
    if (external || !stream->end.capture) {
        emulator::enqueue(stream, [ms = event->ms, skipped = event->skipped_ms] {
            timers_run++;
            *skipped = skipped_ms;
            *ms =
                std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count() +
                skipped_ms;
        });
    }
    if (!external) event->at = stream->end;
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
    if (fails_now()) return cudaErrorLaunchFailure;
    point &end = current(stream->end), &at = current(event->at);
    if (at.capture && !end.capture) {
        end = {at.capture, 0, {}};
        at.capture->streams.insert(stream);
    }
    require(end.capture == at.capture, "a capture cannot wait for work outside it");
    end.after.insert(at.after.begin(), at.after.end());
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) {
    require(start->timed && end->timed && *start->ms >= 0 && *end->ms >= *start->ms,
            "both events must have been timed, in order");
    const double skipped = *end->skipped_ms - *start->skipped_ms; /* The real clock must not break the tuner's ties. */
    *ms = (float)(skipped > 0 ? skipped : *end->ms - *start->ms);
    return fails_now() ? cudaErrorLaunchFailure : cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
    require(!stream->end.capture, "a stream is captured once at a time");
    if (fails_now()) return cudaErrorMemoryAllocation;
    cudaDeviceSynchronize(); /* so that the stream has no place in the queue to remember */
    stream->end = {new CUgraph_st{{}, {stream}}, 0, {}};
    return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus *captureStatus_out,
                                     unsigned long long * /*id_out*/, cudaGraph_t *graph_out,
                                     const cudaGraphNode_t ** /*dependencies_out*/,
#if CUDART_VERSION >= 13000
                                     const cudaGraphEdgeData ** /*edgeData_out*/,
#endif
                                     size_t * /*numDependencies_out*/) {
    *graph_out = stream->end.capture;
    *captureStatus_out = *graph_out ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return fails_now() ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *numNodes) {
    require(!nodes, "nodes are only counted here");
    *numNodes = graph->nodes.size();
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph) {
    std::unique_ptr<CUgraph_st> graph(stream->end.capture);
    require(graph != nullptr, "the stream is not being captured");
    const bool joined = all_lead_to(graph->nodes, stream->end.after);
    for (cudaStream_t member : graph->streams) member->end = {};
    if (!joined) return cudaErrorStreamCaptureUnjoined;
    if (fails_now()) return cudaErrorStreamCaptureInvalidated;
    *pGraph = graph.release();
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    delete graph;
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
    if (fails_now()) return cudaErrorMemoryAllocation;
    *pGraphExec = new CUgraphExec_st{std::make_shared<const CUgraph_st>(*graph), emulator::copies()};
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
    delete graphExec;
    return cudaSuccess;
}

cudaError_t cudaGraphUpload(cudaGraphExec_t /*graphExec*/, cudaStream_t /*stream*/) {
    return fails_now() ? cudaErrorMemoryAllocation : cudaSuccess;
}

/* A graph of several launches that has no timers of its own, and whose data nobody has touched, is only being timed by
 * the tuner. It is not run, but takes a second for each node, so that tuning is quick and always ends alike. */
cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
    if (fails_now()) return cudaErrorLaunchFailure;
    const bool only_timed =
        graphExec->graph->nodes.size() > 1 && !graphExec->graph->has_timer && graphExec->copies == emulator::copies();
    emulator::enqueue(stream, [only_timed, graph = graphExec->graph] {
        if (only_timed) {
            skipped_ms += graph->has_offered_kernel ? 0 : 1e3 * (double)graph->nodes.size();
            return;
        }
        const uint64_t timers_before = timers_run;
        run_shuffled(graph->nodes);
        graph_nodes_run += graph->nodes.size() - (timers_run - timers_before);
    });
    return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args, size_t /*sharedMem*/,
                             cudaStream_t stream) {
    const auto *kernel = static_cast<const emulator::kernel *>(func);
    const uint32_t threads = *static_cast<const uint32_t *>(args[1]);
    require(gridDim.x && (uint64_t)gridDim.x * blockDim.x >= threads && kernel->args_size <= 4000,
            "a grid covers its threads, and parameters fit 4 KiB");
    if (fails_now()) return cudaErrorLaunchFailure;
    struct alignas(128) parameter_line {
        char bytes[128];
    };
    std::vector<parameter_line> copy(kernel->args_size / sizeof(parameter_line) + 1);
    memcpy(copy.data(), args[0], kernel->args_size);
    if (stream->end.capture && kernel->name == offered_kernel) stream->end.capture->has_offered_kernel = true;
    emulator::enqueue(stream, [=, overflow = *static_cast<uint32_t *const *>(args[2])] {
        if (emulator::has_fault("kills", kernel->name)) raise(SIGKILL);
        trapped |= emulator::has_fault("traps", kernel->name);
        *kernel->overflow_flag = overflow;
        emulator::run_kernel(*kernel, copy.data(), threads);
    });
    return cudaSuccess;
}
