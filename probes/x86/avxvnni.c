#include <immintrin.h>

void probe(__m256i *v);
void probe(__m256i *v) {
    v[0] = _mm256_dpbusd_avx_epi32(v[0], v[1], v[2]);
}
