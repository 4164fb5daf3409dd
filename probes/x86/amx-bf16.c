#include <immintrin.h>

void probe(void *tile);
void probe(void *tile) {
    _tile_loadconfig(tile);
    _tile_dpbf16ps(0, 1, 2);
    _tile_release();
}
