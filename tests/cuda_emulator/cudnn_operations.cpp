/* What cuDNN's operations compute, on tensors of rank 4 held as dense floats with their second axis innermost. */
#include <numeric>

#include "cuda_emulator/descriptor.h"

namespace emulator {
namespace {

struct tensor {
    std::vector<int64_t> size;
    std::vector<float> data;

    explicit tensor(const descriptor &description)
        : size(description.list<int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS)), data(size[0] * size[1] * size[2] * size[3]) {}

    /* Axes of size 1 are broadcast. */
    float &at(int64_t n, int64_t c, int64_t y, int64_t x) {
        return data[((n % size[0] * size[2] + y % size[2]) * size[3] + x % size[3]) * size[1] + c % size[1]];
    }

    template <typename Visit> void each(Visit visit) {
        float *element = data.data();
        for (int64_t pixel = 0; pixel < size[0] * size[2] * size[3]; pixel++) {
            const int64_t n = pixel / size[3] / size[2], y = pixel / size[3] % size[2], x = pixel % size[3];
            for (int64_t c = 0; c < size[1]; c++) visit(*element++, n, c, y, x);
        }
    }
};

struct evaluation {
    const std::map<int64_t, void *> &pointers;
    std::map<int64_t, tensor> virtuals;

    template <typename Move> void move(const descriptor &description, tensor &t, Move move_one) const {
        const auto type = description.one<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE);
        const cudaDataType_t stored = type == CUDNN_DATA_HALF       ? CUDA_R_16F
                                      : type == CUDNN_DATA_BFLOAT16 ? CUDA_R_16BF
                                                                    : CUDA_R_32F;
        const std::vector<int64_t> step = description.list<int64_t>(CUDNN_ATTR_TENSOR_STRIDES);
        void *memory = pointers.at(description.one<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID));
        require((uintptr_t)memory % description.one<int64_t>(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT) == 0,
                "a tensor is as aligned as it says");
        t.each([&](float &element, int64_t n, int64_t c, int64_t y, int64_t x) {
            move_one(memory, stored, n * step[0] + c * step[1] + y * step[2] + x * step[3], element);
        });
    }

    tensor read(const descriptor &description) const {
        if (description.one<char>(CUDNN_ATTR_TENSOR_IS_VIRTUAL))
            return virtuals.at(description.one<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID));
        tensor t(description);
        move(description, t,
             [](void *memory, cudaDataType_t type, int64_t i, float &element) { element = load(memory, type, i); });
        return t;
    }

    void write(const descriptor &description, tensor &t) {
        if (!description.one<char>(CUDNN_ATTR_TENSOR_IS_VIRTUAL)) return move(description, t, store);
        require(virtuals.emplace(description.one<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID), t).second, "ids are unique");
    }

    void convolve(const descriptor &operation) {
        tensor in = read(operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X)),
               weights = read(operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W));
        tensor out(operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y));
        const descriptor &window = operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC);
        const auto pad = window.list<int64_t>(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS),
                   gap = window.list<int64_t>(CUDNN_ATTR_CONVOLUTION_DILATIONS),
                   stride = window.list<int64_t>(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES);
        for (int axis = 0; axis < 2; axis++) {
            const int64_t reach = (weights.size[2 + axis] - 1) * gap[axis] + 1;
            require(out.size[2 + axis] == (in.size[2 + axis] + 2 * pad[axis] - reach) / stride[axis] + 1,
                    "the output has the size that the window gives");
        }
        const int64_t depth = weights.size[1], group_filters = out.size[1] / (in.size[1] / depth);
        out.each([&](float &sum, int64_t n, int64_t filter, int64_t y, int64_t x) {
            const float *w = &weights.data[filter * weights.size[2] * weights.size[3] * depth];
            for (int64_t ky = 0, row = y * stride[0] - pad[0]; ky < weights.size[2]; ky++, row += gap[0]) {
                for (int64_t kx = 0, column = x * stride[1] - pad[1]; kx < weights.size[3];
                     kx++, column += gap[1], w += depth) {
                    if (row < 0 || row >= in.size[2] || column < 0 || column >= in.size[3]) continue;
                    const float *pixel = &in.data[((n * in.size[2] + row) * in.size[3] + column) * in.size[1]];
                    sum += std::transform_reduce(w, w + depth, pixel + filter / group_filters * depth, 0.0F);
                }
            }
        });
        write(operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y), out);
    }

    void pointwise(const descriptor &operation) {
        const auto mode = operation.part(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR)
                              .one<cudnnPointwiseMode_t>(CUDNN_ATTR_POINTWISE_MODE);
        require(mode == CUDNN_POINTWISE_ADD || mode == CUDNN_POINTWISE_RELU_FWD, "this pointwise mode is not emulated");
        tensor result = read(operation.part(CUDNN_ATTR_OPERATION_POINTWISE_XDESC));
        tensor other =
            mode == CUDNN_POINTWISE_ADD ? read(operation.part(CUDNN_ATTR_OPERATION_POINTWISE_BDESC)) : result;
        result.each([&](float &value, int64_t n, int64_t c, int64_t y, int64_t x) {
            value = mode == CUDNN_POINTWISE_ADD ? value + other.at(n, c, y, x) : value < 0 ? 0 : value;
        });
        write(operation.part(CUDNN_ATTR_OPERATION_POINTWISE_YDESC), result);
    }
};

} // namespace

void run_operations(const descriptor &graph, const std::map<int64_t, void *> &pointers) {
    evaluation run = {pointers, {}};
    for (const descriptor &operation : graph.parts.at(CUDNN_ATTR_OPERATIONGRAPH_OPS)) {
        switch (operation.kind) {
        case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR: run.convolve(operation); break;
        case CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR: run.pointwise(operation); break;
        default: require(false, "this operation is not emulated");
        }
    }
}

} // namespace emulator
