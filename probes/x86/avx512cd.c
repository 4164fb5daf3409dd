#include <immintrin.h>

void probe(__m512i *v);
void probe(__m512i *v) {
    v[0] = _mm512_conflict_epi32(v[1]);
}
