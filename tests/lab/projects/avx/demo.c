#include <immintrin.h>

int main(int count, char **words) {
    (void)words;
#if defined(__AVXVNNI__)
    __m256i ones = _mm256_set1_epi8(count);
    return !_mm256_extract_epi32(_mm256_dpbusd_avx_epi32(ones, ones, ones), 0);
#elif defined(__AVX2__)
    return !_mm256_movemask_epi8(_mm256_set1_epi8(-count));
#elif defined(__AVX__)
    return !_mm256_movemask_ps(_mm256_set1_ps(-count));
#else
    return !count;
#endif
}
