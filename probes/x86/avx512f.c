#include <immintrin.h>

void probe(__m512 *v);
void probe(__m512 *v) {
    v[0] = _mm512_fmadd_ps(v[0], v[1], v[2]);
}
