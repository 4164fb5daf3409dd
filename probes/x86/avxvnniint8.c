#include <immintrin.h>

void probe(__m256i *v);
void probe(__m256i *v) {
    v[0] = _mm256_dpbssd_epi32(v[0], v[1], v[2]);
}
