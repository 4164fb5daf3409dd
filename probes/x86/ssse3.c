#include <tmmintrin.h>

void probe(__m128i *v);
void probe(__m128i *v) {
    v[0] = _mm_shuffle_epi8(v[0], v[1]);
}
