#include "daemon/store/store_request.h"

#include <sodium.h>

uint64_t draw_generation(void)
{
    uint64_t bits;
    randombytes_buf(&bits, sizeof bits);
    return bits >> 1 | 1;
}
