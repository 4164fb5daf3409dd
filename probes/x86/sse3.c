#include <pmmintrin.h>

void probe(__m128 *v);
void probe(__m128 *v) {
    v[0] = _mm_hadd_ps(v[0], v[1]);
}
