// Each macro brings in a name that some release of PyTorch uses.
#ifdef CUDNN_FRONTEND
#include <cudnn.h>
int frontend_type = CUDNN_DATA_INT64;
auto frontend_call = &cudnnBackendCreateDescriptor;
#endif

#ifdef SPARSE_ROUTINE
#include <cusparse.h>
using Routine = decltype(&SPARSE_ROUTINE);
#endif

// Declared here so that any release's library serves.
extern "C" int cublasGetProperty(int property, int *value);

int cublas_major() {
    int major = 0;
    cublasGetProperty(0, &major);
    return major;
}
