#include <immintrin.h>

void probe(unsigned *v);
void probe(unsigned *v) {
    v[0] = _pdep_u32(v[0], v[1]);
}
