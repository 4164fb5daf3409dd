#include <nmmintrin.h>

void probe(unsigned *v);
void probe(unsigned *v) {
    v[0] = _mm_crc32_u32(v[0], v[1]);
}
