// Takes the place of POLARIS's Simulation_Engine. See docs/polaris-engine.md.
#ifndef WORLDGATE_POLARIS_SIMULATION_ENGINE_H
#define WORLDGATE_POLARIS_SIMULATION_ENGINE_H

#include <climits>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "../../worldgate/error.hpp"
#include "../World_Pointer.h"
#include "Held_Locks.h"

#ifdef _M_X64
#include <xmmintrin.h>
#endif

// From the host, for Revision and Event_Response.
#include "Runtime_Checking.h"

namespace polaris {

// \cond
namespace execution {

// What the library calls one of POLARIS's revisions.
inline wg_object_time time_of(int iteration, int sub_iteration) {
    const uint64_t high = static_cast<uint32_t>(iteration);
    return static_cast<wg_object_time>(high << 32 | static_cast<uint32_t>(sub_iteration));
}

// Asks for the cache line at a distance from an address. Any address will do.
inline void prefetch(const void* address, std::ptrdiff_t distance) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may be null.
    const char* line = reinterpret_cast<char*>(reinterpret_cast<intptr_t>(address) + distance);
#if defined(__GNUC__)
    __builtin_prefetch(line);
#elif defined(_M_X64)
    _mm_prefetch(line, _MM_HINT_T0);
#else
    static_cast<void>(line);
#endif
}

// Calls the events of some agents that are due. False if one has no event.
inline bool run_events(wg_object_turns& turns) {
    const size_t count = turns.count;
    const std::ptrdiff_t header_size = WG_OBJECT_HEADER_SIZE;
    size_t& locks = held_locks();
    Event_Response responses[WG_MAX_OBJECT_TURNS];
    for (size_t turn = 0; turn != count; ++turn) {
        prefetch(turns.upcoming[turn], -header_size);
        prefetch(turns.upcoming[turn], header_size - 1);
        void* const agent = turns.current = turns.objects[turn];
        uint16_t number = 0;
        std::memcpy(&number, static_cast<char*>(agent) - sizeof number, sizeof number);
        const wg_object_event_fn event = turns.events[number];
        if (!event) return false;
        locks = 0;
        reinterpret_cast<Event>(event)(agent, responses[turn]);
    }
    // To read a response straight after its event would wait for the event's stores.
    wg_object_time* const answers = turns.answers;
    for (size_t turn = 0; turn != count; ++turn) {
        const Revision& next = responses[turn].next;
        answers[turn] = time_of(next._iteration, next._sub_iteration);
    }
    return true;
}

}  // namespace execution
// \endcond

// The engine that owns the agents. The World runs them as it does any event engine, so it has no
// steps of its own.
class Simulation_Engine {
public:
    // Makes an engine that has no calendar until Initialize().
    Simulation_Engine() = default;
    Simulation_Engine(const Simulation_Engine&) = delete;
    Simulation_Engine& operator=(const Simulation_Engine&) = delete;
    // Ends the calendar. As in POLARIS, it destroys no agents.
    ~Simulation_Engine() { wg_objects_destroy(_objects); }

    // Makes the calendar. This and Update() are templates only because World.h defines the World
    // after this class.
    template <class LaterWorld = World>
    void Initialize() {
        LaterWorld* const world = _world;
        wg_world* const workers = world->workers().handle();
        worldgate::detail::throw_on_error(wg_objects_create(workers, run, workers, &_objects));
    }

    // Does nothing.
    void Step(Revision&) {}

    // Tells the World that no step is ever due.
    template <class LaterWorld = World>
    void Update() {
        LaterWorld* const world = _world;
        world->revision(Revision(INT_MAX, 0));
    }

    // Gives the handle of the agents, for the C interface.
    wg_objects* objects() const { return _objects; }

private:
    static wg_status run(void* workers, wg_object_turns* turns) {
        try {
            return execution::run_events(*turns) ? WG_OK : WG_FAILED;
        } catch (...) {
            return worldgate::detail::keep_current_exception(static_cast<wg_world*>(workers));
        }
    }

    wg_objects* _objects = nullptr;
};

}  // namespace polaris

#endif
