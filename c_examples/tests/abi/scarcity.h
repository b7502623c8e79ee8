// Runs a host on one rank or two, of which one may be refused memory.
#ifndef SCARCITY_H
#define SCARCITY_H

#include <atomic>
#include <thread>

#include "two_ranks.h"

// All that one rank does with its World. A single process has no transport.
using Life = void (*)(wg_world*, const wg_transport*);

// Workers that have been initialised and not deinitialised.
inline std::atomic<long> initialised;

inline bool succeeded(wg_status status) {
    CHECK(status == WG_OK || (status == WG_OUT_OF_RESOURCES && strstr(wg_last_error(), "memory")));
    return status == WG_OK;
}

// A call inside a tick changes nothing if it fails, and so works the second time.
template <class Call>
void insist(Call call) {
    CHECK(succeeded(call()) || call() == WG_OK);
}

inline void take_part(Life life, const wg_transport* transport, bool is_refused_memory) {
    is_spared = true;
    wg_world* world = nullptr;
    CHECK_OK(wg_world_create(at(with(usual_config(), &wg_world_config::threads, 1)), &world));
    is_spared = !is_refused_memory;
    life(world, transport);
    CHECK_OK(wg_world_destroy(world));
}

inline void alone(Life life) {
    take_part(life, nullptr, true);
    CHECK(initialised == 0);
}

// Only one rank is refused memory, so that its allocations come in the same order each time.
template <uint32_t refused_rank>
void on_two_ranks(Life life) {
    TwoRanks ranks;
    std::thread second([&] { take_part(life, at(ranks.transport(1)), refused_rank == 1); });
    take_part(life, at(ranks.transport(0)), refused_rank == 0);
    second.join();
    CHECK(initialised == 0);
}

#endif
