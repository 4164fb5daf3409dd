#include <immintrin.h>

void probe(__m512i *v);
void probe(__m512i *v) {
    v[0] = _mm512_dpbusd_epi32(v[0], v[1], v[2]);
}
