#include <hip/hip_runtime.h>

#include <cmath>
#include <functional>

__global__ void probe(float *values) { values[threadIdx.x] = sqrtf(values[0]); }

float apply(const std::function<float(float)> &function) { return function(std::sin(1.0f)); }
