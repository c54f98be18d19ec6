// The pool of host buffers.
#include "src/runtime/memory.hpp"

#include <linux/mman.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include <gtest/gtest.h>

namespace windrow::test {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;

// Does at once what Linux does in the background, filling any holes.
bool make_huge([[maybe_unused]] std::byte* page) {
#ifdef MADV_COLLAPSE
    return madvise(page, huge_page, MADV_COLLAPSE) == 0;
#else
    return false;
#endif
}

TEST(Buffers, ThatShareAHugePageStayReturnedWhileANeighbourLives) {
    constexpr std::size_t size = huge_page / 4;
    runtime::return_idle_memory();
    std::vector<runtime::Bytes> buffers(16); // enough for their size to be in demand
    for (runtime::Bytes& buffer : buffers) {
        buffer = runtime::allocate(size);
        std::fill_n(buffer.get(), size, std::byte{7});
    }
    const runtime::Bytes kept = buffers.back();
    std::byte* const page = kept.get() - reinterpret_cast<std::uintptr_t>(kept.get()) % huge_page;
    if (!make_huge(page)) {
        GTEST_SKIP() << "needs huge pages on demand, as in Linux 6.1";
    }
    buffers.clear();
    runtime::return_idle_memory();
    make_huge(page);

    std::vector<unsigned char> small_pages(huge_page / sysconf(_SC_PAGESIZE));
    ASSERT_EQ(mincore(page, huge_page, small_pages.data()), 0);
    EXPECT_EQ(std::ranges::count_if(small_pages, [](unsigned char in) { return (in & 1) != 0; }),
              std::ssize(small_pages) / 4);
    EXPECT_EQ(std::count(kept.get(), kept.get() + size, std::byte{7}), size);
}

} // namespace
} // namespace windrow::test
