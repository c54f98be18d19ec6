// Tells ThreadSanitizer that a parallel region comes after what precedes it, and before what
// follows. libgomp sees to that with futexes, which the sanitizer cannot watch.
#ifdef __SANITIZE_THREAD__
#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>

// g++ compiles '#pragma omp parallel' to a call of this.
extern "C" void GOMP_parallel(void (*body)(void*), void* shared, unsigned threads, unsigned flags) {
    static const auto in_libgomp =
        reinterpret_cast<decltype(&GOMP_parallel)>(dlsym(RTLD_NEXT, "GOMP_parallel"));
    struct Region {
        void (*body)(void*);
        void* shared;
        char start = 0;
        char end = 0;
    } region{body, shared};
    const auto in_each_thread = [](void* given) {
        Region& own = *static_cast<Region*>(given);
        __tsan_acquire(&own.start);
        own.body(own.shared);
        __tsan_release(&own.end);
    };
    __tsan_release(&region.start);
    in_libgomp(in_each_thread, &region, threads, flags);
    __tsan_acquire(&region.end);
}
#endif
