#include <nmmintrin.h>

int probe(const unsigned *v);
int probe(const unsigned *v) {
    return _mm_popcnt_u32(v[0]);
}
