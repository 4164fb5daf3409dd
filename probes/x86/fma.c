#include <immintrin.h>

void probe(__m256 *v);
void probe(__m256 *v) {
    v[0] = _mm256_fmadd_ps(v[0], v[1], v[2]);
}
