#ifdef __x86_64__
#include <immintrin.h>

#define LANES 4
#define TARGET __attribute__((target("avx2,fma")))
#define FUSED _mm256_fmadd_pd
#define KERNELS kernels_avx2
#include "lib/numerics/kernels/kernels_body.h"
#endif
