/* Included by build-starpu into StarPU's cuBLAS helpers, so that cuBLAS loads on first use.
 * Linked the usual way, it adds 0.4 s and 200 MB to the start of every program. */
#include <dlfcn.h>

#define LAZY_TEXT(number) #number
#define LAZY_LIBRARY(major) "libcublas.so." LAZY_TEXT(major)

static void* lazy_cublas(const char* name) {
    void* library = dlopen(LAZY_LIBRARY(CUBLAS_VER_MAJOR), RTLD_LAZY);
    void* function = library ? dlsym(library, name) : NULL;
    STARPU_ASSERT_MSG(function, "cannot load %s from cuBLAS: %s", name, dlerror());
    return function;
}

#define LAZY(function) ((__typeof__(&(function)))lazy_cublas(#function))
#define cublasInit(...) LAZY(cublasInit)(__VA_ARGS__)
#define cublasShutdown(...) LAZY(cublasShutdown)(__VA_ARGS__)
#define cublasSetKernelStream(...) LAZY(cublasSetKernelStream)(__VA_ARGS__)
#define cublasCreate_v2(...) LAZY(cublasCreate_v2)(__VA_ARGS__)
#define cublasDestroy_v2(...) LAZY(cublasDestroy_v2)(__VA_ARGS__)
#define cublasSetStream_v2(...) LAZY(cublasSetStream_v2)(__VA_ARGS__)
