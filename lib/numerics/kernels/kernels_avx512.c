#ifdef __x86_64__
#include <immintrin.h>

#define LANES 8
#define TARGET __attribute__((target("avx512f")))
#define FUSED _mm512_fmadd_pd
#define KERNELS kernels_avx512
#include "lib/numerics/kernels/kernels_body.h"
#endif
