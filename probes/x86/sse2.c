#include <emmintrin.h>

void probe(__m128i *v);
void probe(__m128i *v) {
    v[0] = _mm_madd_epi16(v[0], v[1]);
}
