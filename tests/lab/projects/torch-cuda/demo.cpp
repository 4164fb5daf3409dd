int cublas_major();

int main() { return cublas_major() < 11; }
