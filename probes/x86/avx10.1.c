#include <immintrin.h>

void probe(__m256h *v);
void probe(__m256h *v) {
    v[0] = _mm256_fmadd_ph(v[0], v[1], v[2]);
}
