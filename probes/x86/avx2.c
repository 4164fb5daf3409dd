#include <immintrin.h>

void probe(__m256i *v);
void probe(__m256i *v) {
    v[0] = _mm256_maddubs_epi16(v[0], v[1]);
}
