#include <immintrin.h>

void probe(__m128i *half, __m256 *v);
void probe(__m128i *half, __m256 *v) {
    v[0] = _mm256_cvtph_ps(half[2]);
}
