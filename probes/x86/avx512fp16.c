#include <immintrin.h>

void probe(__m512h *v);
void probe(__m512h *v) {
    v[0] = _mm512_fmadd_ph(v[0], v[1], v[2]);
}
