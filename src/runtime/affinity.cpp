#include "src/runtime/affinity.hpp"

#include <link.h>
#include <omp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <vector>

namespace windrow::runtime {
namespace {

cpu_set_t cores_at_load;

const cpu_set_t* noted_cores() { return &cores_at_load; }

} // namespace

// OpenMP ties the thread in a constructor that runs before ours, and keeps the old mask to itself.
// Only an indirect function's resolver runs earlier, in a program and in a library alike. Neither
// the sanitizers nor lazy binding work yet, hence the call through a pointer.
extern "C" __attribute__((no_sanitize("address", "undefined", "thread"))) decltype(&noted_cores)
windrow_note_cores() {
    const volatile auto call = &syscall;
    call(SYS_sched_getaffinity, 0, sizeof cores_at_load, &cores_at_load);
    return noted_cores;
}
// Were it exported, it would be resolved only at its first call.
const cpu_set_t* cores_when_loaded()
    __attribute__((ifunc("windrow_note_cores"), visibility("hidden")));

namespace {

std::vector<cpu_set_t> openmp_places() {
    std::vector<cpu_set_t> places(omp_get_proc_bind() != omp_proc_bind_false ? omp_get_num_places()
                                                                             : 0);
    for (int place = 0; place < std::ssize(places); ++place) {
        std::vector<int> cores(omp_get_place_num_procs(place));
        omp_get_place_proc_ids(place, cores.data());
        for (const int core : cores) {
            CPU_SET(core, &places[place]);
        }
    }
    return places;
}

cpu_set_t cores_before_openmp(const std::vector<cpu_set_t>& places) {
    cpu_set_t cores = *cores_when_loaded();
    const int count = omp_get_num_procs(); // as OpenMP found them
    if (CPU_COUNT(&cores) == count) {
        return cores;
    }
    // We were loaded after OpenMP. Its places lie inside the old mask, unless libgomp's own
    // variable has listed them.
    if (count >= sysconf(_SC_NPROCESSORS_ONLN)) {
        for (int core = 0; core < CPU_SETSIZE; ++core) {
            CPU_SET(core, &cores);
        }
    } else if (std::getenv("GOMP_CPU_AFFINITY") == nullptr) {
        for (const cpu_set_t& place : places) {
            CPU_OR(&cores, &cores, &place);
        }
    }
    return cores;
}

// Whether a loaded program or library is linked with an OpenMP runtime.
bool links_openmp(const dl_phdr_info& object) {
    const auto* const end = object.dlpi_phdr + object.dlpi_phnum;
    const auto* const header = std::find_if(
        object.dlpi_phdr, end, [](const auto& other) { return other.p_type == PT_DYNAMIC; });
    if (header == end) {
        return false;
    }
    std::uintptr_t names = 0;
    std::vector<std::uintptr_t> needed;
    // NOLINTBEGIN(performance-no-int-to-ptr): ELF keeps addresses as integers
    for (const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(object.dlpi_addr + header->p_vaddr);
         entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_STRTAB) {
            names = entry->d_un.d_ptr; // which the loader has relocated, if it could write there
            names += names < object.dlpi_addr ? object.dlpi_addr : 0;
        } else if (entry->d_tag == DT_NEEDED) {
            needed.push_back(entry->d_un.d_val);
        }
    }
    return std::any_of(needed.begin(), needed.end(), [&](std::uintptr_t offset) {
        const std::string_view name = reinterpret_cast<const char*>(names + offset);
        return name.starts_with("libgomp") || name.starts_with("libomp");
    });
    // NOLINTEND(performance-no-int-to-ptr)
}

// A host that has OpenMP only because of our shared library, or StarPU's, never asked to be tied,
// and its own threads and StarPU would be left with one core.
__attribute__((constructor)) void untie_host_without_openmp() {
    const auto is_other_user = [](dl_phdr_info* object, std::size_t /*size*/, void* /*data*/) {
        const std::string_view name = object->dlpi_name;
        const bool ours = name.find("/libwindrow") != std::string_view::npos ||
                          name.find("/libstarpu") != std::string_view::npos;
        return !ours && links_openmp(*object) ? 1 : 0;
    };
    if (dl_iterate_phdr(is_other_user, nullptr) == 0) {
        untie_from_openmp();
    }
}

} // namespace

std::optional<cpu_set_t> untie_from_openmp() {
    const std::vector<cpu_set_t> places = openmp_places();
    cpu_set_t now;
    if (places.empty() || sched_getaffinity(0, sizeof now, &now) != 0 ||
        std::none_of(places.begin(), places.end(),
                     [&](const cpu_set_t& place) { return CPU_EQUAL(&place, &now); })) {
        return std::nullopt;
    }
    const cpu_set_t cores = cores_before_openmp(places);
    sched_setaffinity(0, sizeof cores, &cores);
    return now;
}

Untied::~Untied() {
    if (place_) {
        sched_setaffinity(0, sizeof *place_, &*place_);
    }
}

} // namespace windrow::runtime
