#include "src/exec/packet.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>

namespace windrow::engine {
namespace {

constexpr int most_idle_packets = 1024;
std::atomic<int> idle_packet_count = 0;
std::atomic<Packet*> idle_packets = nullptr;

} // namespace

void Packet::GiveBack::operator()(Packet* packet) const {
    packet->submission.reset();
    if (++idle_packet_count > most_idle_packets) {
        --idle_packet_count;
        delete packet;
        return;
    }
    packet->next = idle_packets;
    while (!idle_packets.compare_exchange_weak(packet->next, packet)) {
    }
}

Packet::Owner Packet::take() {
    // With one taker at a time, the first packet cannot leave and come back while it looks.
    static std::mutex taking;
    const std::lock_guard lock(taking);
    Packet* first = idle_packets;
    while (first != nullptr && !idle_packets.compare_exchange_weak(first, first->next)) {
    }
    idle_packet_count -= first != nullptr ? 1 : 0;
    return Owner(first != nullptr ? first : new Packet);
}

void copy_used(const codelets::Arguments& from, codelets::Arguments& to) {
    const auto offset = [&](const void* member) {
        return static_cast<const char*>(member) - reinterpret_cast<const char*>(&from);
    };
    std::ptrdiff_t done = 0;
    const auto copy_until = [&](const void* end) {
        std::memcpy(reinterpret_cast<char*>(&to) + done,
                    reinterpret_cast<const char*>(&from) + done, offset(end) - done);
    };
    // In the order of the members. The first element counts even if it is blank.
    const auto skip_end = [&](const auto& array, int used) {
        copy_until(array + std::max(used, 1));
        done = offset(std::end(array));
    };
    skip_end(from.passes, from.pass_count);
    skip_end(from.program.code, from.program.size);
    skip_end(from.program.constants, from.program.constant_count);
    skip_end(from.operands, from.operand_count);
    skip_end(from.inputs[0].pieces, from.inputs[0].count);
    skip_end(from.inputs, from.input_count);
    skip_end(from.parts, from.part_count);
    skip_end(from.finishes, from.result_count);
    skip_end(from.results, from.result_count);
    copy_until(&from + 1);
}

} // namespace windrow::engine
