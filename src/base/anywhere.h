/* Marks a small function that both the host and CUDA kernels call. */
#pragma once

#ifdef __CUDACC__
#define TC_ANYWHERE static __host__ __device__ inline
#else
#define TC_ANYWHERE static inline
#endif
