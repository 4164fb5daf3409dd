#include <immintrin.h>

void probe(__m512 *v, __m512bh *half);
void probe(__m512 *v, __m512bh *half) {
    v[0] = _mm512_dpbf16_ps(v[0], half[1], half[2]);
}
