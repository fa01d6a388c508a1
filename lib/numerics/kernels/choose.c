/* The kernels for any processor, and the choice among all of them. */
#define LANES 2
#define TARGET
#define FUSED(a, b, c) ((a) * (b) + (c))
#define KERNELS kernels_portable
#include "lib/numerics/kernels/kernels_body.h"

const struct kernels *kernels_available(size_t index)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && index-- == 0)
        return &kernels_avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && index-- == 0)
        return &kernels_avx2;
#endif
    return index == 0 ? &kernels_portable : NULL;
}
