#include <cmath>
#include <functional>

__global__ void kernel() {}

int main() { return 0; }
