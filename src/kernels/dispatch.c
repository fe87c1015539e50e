/* Compiled for the baseline processor, so that it can ask what else there is. */
#include "kernels.h"

extern const kernel_set kernels_avx512, kernels_avx2, kernels_neon, kernels_portable;

size_t supported_kernels(const kernel_set *out[MAX_KERNEL_SETS])
{
    size_t found = 0;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq")
        && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni")
        && __builtin_cpu_supports("avx512vpopcntdq"))
        out[found++] = &kernels_avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        out[found++] = &kernels_avx2;
#elif defined(__aarch64__)
    out[found++] = &kernels_neon;
#endif
    out[found++] = &kernels_portable;
    return found;
}
