/* cuBLASLt: D = epilogue(alpha A' B + beta C), in columns. */
#include <cstring>
#include <numeric>
#include <vector>

#include <cublasLt.h>

#include "devices/cuda/emulator/emulator.h"

using emulator::require;

namespace {

struct matrix {
    cudaDataType_t type;
    int64_t rows, columns, pitch;
    int32_t batch = 1;
    int64_t batch_step = 0;

    int64_t at(int64_t image, int64_t row, int64_t column) const { return image * batch_step + column * pitch + row; }

    std::vector<float> read(const void *data, int64_t image) const {
        std::vector<float> dense(rows * columns);
        for (int64_t i = 0; i < rows * columns; i++)
            dense[i] = emulator::load(data, type, at(image, i % rows, i / rows));
        return dense;
    }
};

struct matmul {
    int32_t transpose_a = CUBLAS_OP_N;
    uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
    const void *bias = nullptr;
};

template <typename T> cublasStatus_t set(T &field, const void *value, size_t size) {
    require(size == sizeof field, "an attribute has its documented size");
    memcpy(&field, value, size);
    return CUBLAS_STATUS_SUCCESS;
}

template <typename T, typename Handle> cublasStatus_t create(Handle *handle, const T &value) {
    if (emulator::fails_now()) return CUBLAS_STATUS_ALLOC_FAILED;
    *handle = reinterpret_cast<Handle>(new T(value));
    return CUBLAS_STATUS_SUCCESS;
}

template <typename T> cublasStatus_t destroy(void *handle) {
    delete static_cast<T *>(handle);
    return CUBLAS_STATUS_SUCCESS;
}

matrix &of(cublasLtMatrixLayout_t layout) { return *reinterpret_cast<matrix *>(layout); }
matmul &of(cublasLtMatmulDesc_t description) { return *reinterpret_cast<matmul *>(description); }

} // namespace

size_t cublasLtGetVersion() { return 0; }
const char *cublasLtGetStatusString(cublasStatus_t /*status*/) { return "an emulated failure"; }

cublasStatus_t cublasLtCreate(cublasLtHandle_t *lightHandle) { return create(lightHandle, 0); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t lightHandle) { return destroy<int>(lightHandle); }
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *pref) { return create(pref, 0); }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t pref) { return destroy<int>(pref); }
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t matmulDesc) { return destroy<matmul>(matmulDesc); }
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t matLayout) { return destroy<matrix>(matLayout); }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *matmulDesc, cublasComputeType_t /*computeType*/,
                                        cudaDataType_t /*scaleType*/) {
    return create(matmulDesc, matmul());
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *matLayout, cudaDataType type, uint64_t rows,
                                          uint64_t cols, int64_t ld) {
    require(ld >= (int64_t)rows, "columns do not overlap");
    return create(matLayout, matrix{type, (int64_t)rows, (int64_t)cols, ld});
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t matLayout, cublasLtMatrixLayoutAttribute_t attr,
                                                const void *buf, size_t sizeInBytes) {
    return attr == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT ? set(of(matLayout).batch, buf, sizeInBytes)
                                                      : set(of(matLayout).batch_step, buf, sizeInBytes);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc, cublasLtMatmulDescAttributes_t attr,
                                              const void *buf, size_t sizeInBytes) {
    if (attr == CUBLASLT_MATMUL_DESC_TRANSA) return set(of(matmulDesc).transpose_a, buf, sizeInBytes);
    return attr == CUBLASLT_MATMUL_DESC_EPILOGUE ? set(of(matmulDesc).epilogue, buf, sizeInBytes)
                                                 : set(of(matmulDesc).bias, buf, sizeInBytes);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t /*pref*/,
                                                    cublasLtMatmulPreferenceAttributes_t /*attr*/, const void * /*buf*/,
                                                    size_t /*sizeInBytes*/) {
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t /*lightHandle*/, cublasLtMatmulDesc_t /*operationDesc*/,
                                              cublasLtMatrixLayout_t /*Adesc*/, cublasLtMatrixLayout_t /*Bdesc*/,
                                              cublasLtMatrixLayout_t /*Cdesc*/, cublasLtMatrixLayout_t /*Ddesc*/,
                                              cublasLtMatmulPreference_t /*preference*/, int /*requestedAlgoCount*/,
                                              cublasLtMatmulHeuristicResult_t heuristicResultsArray[],
                                              int *returnAlgoCount) {
    heuristicResultsArray[0] = {};
    heuristicResultsArray[0].workspaceSize = 1000;
    *returnAlgoCount = 1;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*lightHandle*/, cublasLtMatmulDesc_t computeDesc, const void *alpha,
                              const void *A, cublasLtMatrixLayout_t Adesc, const void *B, cublasLtMatrixLayout_t Bdesc,
                              const void *beta, const void *C, cublasLtMatrixLayout_t Cdesc, void *D,
                              cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t * /*algo*/, void *workspace,
                              size_t workspaceSizeInBytes, cudaStream_t stream) {
    const matmul p = of(computeDesc);
    const matrix a = of(Adesc), b = of(Bdesc), c = of(Cdesc), d = of(Ddesc);
    const float scale = *static_cast<const float *>(alpha), carry = *static_cast<const float *>(beta);
    require(p.transpose_a == CUBLAS_OP_T && a.rows == b.rows && a.columns == d.rows && b.columns == d.columns,
            "the sizes agree");
    require(a.type == b.type && c.type == d.type && (C != D || Cdesc == Ddesc),
            "the types agree, and so do C and D if they are one");
    require(((uintptr_t)A | (uintptr_t)B | (uintptr_t)C | (uintptr_t)D) % 16 == 0 && (uintptr_t)workspace % 256 == 0,
            "operands are aligned");
    if (emulator::fails_now()) return CUBLAS_STATUS_EXECUTION_FAILED;

    emulator::enqueue(stream, [=] {
        memset(workspace, 0xFF, workspaceSizeInBytes);
        for (int64_t image = 0; image < d.batch; image++) {
            const std::vector<float> left = a.read(A, image), right = b.read(B, image);
            for (int64_t i = emulator::has_fault("wrong", "cublas") ? d.rows * d.columns / 2 : 0;
                 i < d.rows * d.columns; i++) {
                const int64_t row = i % d.rows, column = i / d.rows;
                const float *first = &left[row * a.rows];
                float sum = scale * std::transform_reduce(first, first + a.rows, &right[column * b.rows], 0.0F);
                if (carry != 0) sum += carry * emulator::load(C, c.type, c.at(image, row, column));
                if (p.epilogue & CUBLASLT_EPILOGUE_BIAS) sum += emulator::load(p.bias, d.type, row);
                emulator::store(D, d.type, d.at(image, row, column),
                                p.epilogue & CUBLASLT_EPILOGUE_RELU && sum < 0 ? 0 : sum);
            }
        }
    });
    return CUBLAS_STATUS_SUCCESS;
}
