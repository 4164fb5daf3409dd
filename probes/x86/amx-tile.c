#include <immintrin.h>

void probe(void *tile);
void probe(void *tile) {
    _tile_loadconfig(tile);
    _tile_zero(0);
    _tile_release();
}
