// The base of a POLARIS agent, on Worldgate's event engine. See docs/polaris-engine.md.
#ifndef WORLDGATE_POLARIS_EXECUTION_OBJECT_H
#define WORLDGATE_POLARIS_EXECUTION_OBJECT_H

#include <climits>
#include <cstddef>
#include <cstdint>

#include "../World.h"

namespace polaris {

// \cond
namespace execution {

inline wg_objects* objects() {
    if (_world && _world->simulation_engine()) return _world->simulation_engine()->objects();
    throw worldgate::Error(WG_WRONG_STATE, "an agent was used outside of any simulation");
}

}  // namespace execution
// \endcond

// The numbers by which the host's core knows an object.
class Base_Object {
public:
    // Leaves both numbers unset.
    Base_Object() = default;
    // Sets both numbers.
    Base_Object(size_t component_id, int pid)
        : _component_id(static_cast<unsigned int>(component_id)), _pid(pid) {}
    Base_Object(const Base_Object&) = delete;
    Base_Object& operator=(const Base_Object&) = delete;

    // The number of the object's type.
    unsigned int _component_id = UINT_MAX;
    // The id that the object was allocated with, or else -1.
    int _pid = -1;
};

// There are no blocks to know. A host that constructs an agent in place only passes this on.
class Execution_Block;

// The base of an agent. The library finds an agent by its address, so there is no state here that a
// constructor could overwrite.
class Execution_Object : public Base_Object {
public:
    // Leaves the numbers of the Base_Object unset.
    Execution_Object() = default;
    // Sets the numbers of the Base_Object.
    Execution_Object(size_t component_id, int pid) : Base_Object(component_id, pid) {}

    // Sets the agent's event, and the revision at which that is due. It takes effect when the
    // running revision ends, and the last request wins.
    template <class ComponentType>
    void Load_Event(void (*event)(ComponentType*, Event_Response&), int iteration,
                    int sub_iteration) {
        const wg_object_time next = execution::time_of(iteration, sub_iteration);
        schedule(reinterpret_cast<wg_object_event_fn>(event), &next);
    }

    // Sets the revision at which the agent is due. It takes effect as Load_Event() does.
    template <class ComponentType>
    void Reschedule(int iteration, int sub_iteration) {
        const wg_object_time next = execution::time_of(iteration, sub_iteration);
        schedule(nullptr, &next);
    }

    // Sets the agent's event, and leaves its time as it is.
    void Swap_Event(Event event) { schedule(reinterpret_cast<wg_object_event_fn>(event), nullptr); }

    // Gives the revision at which the agent is due. In an event, that is as it stood when the
    // running revision began.
    Revision next_revision() const {
        wg_object_time next = 0;
        worldgate::detail::throw_on_error(wg_objects_next(execution::objects(), this, &next));
        return Revision(static_cast<int>(next >> 32), static_cast<int>(next & INT_MAX));
    }

    // Tells whether the agent is due in the running revision, whether or not it has run since that
    // began.
    bool Visiting() const { return next_revision() == _world->revision(); }

    // Gives null, since this engine has no blocks.
    Execution_Block* execution_block() const { return nullptr; }
    // Does nothing, since this engine has no blocks.
    void execution_block(Execution_Block*) {}

private:
    void schedule(wg_object_event_fn event, const wg_object_time* next) {
        worldgate::detail::throw_on_error(
            wg_objects_schedule(execution::objects(), this, event, next));
    }
};

// The same as an Execution_Object. POLARIS keeps these in a heap, where it scans for the others,
// but here both have one calendar.
class Event_Object : public Execution_Object {
public:
    using Execution_Object::Execution_Object;
};

}  // namespace polaris

#endif
