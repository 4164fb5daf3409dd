#include <smmintrin.h>

void probe(__m128i *v);
void probe(__m128i *v) {
    v[0] = _mm_minpos_epu16(v[1]);
}
