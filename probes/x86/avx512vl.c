#include <immintrin.h>

void probe(__m256i *v);
void probe(__m256i *v) {
    v[0] = _mm256_abs_epi64(v[1]);
}
