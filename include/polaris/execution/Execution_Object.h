// The base of a POLARIS agent, on Worldgate's event engine. See docs/polaris-engine.md.
#ifndef WORLDGATE_POLARIS_EXECUTION_OBJECT_H
#define WORLDGATE_POLARIS_EXECUTION_OBJECT_H

#include <climits>
#include <cstddef>
#include <cstdint>

#include "../World.h"

namespace polaris {

namespace execution {

inline wg_objects* objects() {
    if (_world && _world->simulation_engine()) return _world->simulation_engine()->objects();
    throw worldgate::Error(WG_WRONG_STATE, "an agent was used outside of any simulation");
}

}  // namespace execution

class Base_Object {
public:
    Base_Object() = default;
    Base_Object(size_t component_id, int pid)
        : _component_id(static_cast<unsigned int>(component_id)), _pid(pid) {}
    Base_Object(const Base_Object&) = delete;
    Base_Object& operator=(const Base_Object&) = delete;

    unsigned int _component_id = UINT_MAX;
    int _pid = -1;
};

// There are no blocks to know. A host that constructs an agent in place only passes this on.
class Execution_Block;

// The library finds an agent by its address, so there is no state here that a constructor could
// overwrite.
class Execution_Object : public Base_Object {
public:
    Execution_Object() = default;
    Execution_Object(size_t component_id, int pid) : Base_Object(component_id, pid) {}

    template <class ComponentType>
    void Load_Event(void (*event)(ComponentType*, Event_Response&), int iteration,
                    int sub_iteration) {
        const wg_object_time next = execution::time_of(iteration, sub_iteration);
        schedule(reinterpret_cast<wg_object_event_fn>(event), &next);
    }

    template <class ComponentType>
    void Reschedule(int iteration, int sub_iteration) {
        const wg_object_time next = execution::time_of(iteration, sub_iteration);
        schedule(nullptr, &next);
    }

    void Swap_Event(Event event) { schedule(reinterpret_cast<wg_object_event_fn>(event), nullptr); }

    Revision next_revision() const {
        wg_object_time next = 0;
        worldgate::detail::throw_on_error(wg_objects_next(execution::objects(), this, &next));
        return Revision(static_cast<int>(next >> 32), static_cast<int>(next & INT_MAX));
    }

    bool Visiting() const { return next_revision() == _world->revision(); }

    Execution_Block* execution_block() const { return nullptr; }
    void execution_block(Execution_Block*) {}

private:
    void schedule(wg_object_event_fn event, const wg_object_time* next) {
        worldgate::detail::throw_on_error(
            wg_objects_schedule(execution::objects(), this, event, next));
    }
};

// POLARIS keeps these in a heap, where it scans for the others. Here both have one calendar.
class Event_Object : public Execution_Object {
public:
    using Execution_Object::Execution_Object;
};

}  // namespace polaris

#endif
