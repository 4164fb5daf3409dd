#include <immintrin.h>

void probe(unsigned *v);
void probe(unsigned *v) {
    v[0] = _lzcnt_u32(v[1]);
}
