// Takes the place of POLARIS's Simulation_Engine. See docs/polaris-engine.md.
#ifndef WORLDGATE_POLARIS_SIMULATION_ENGINE_H
#define WORLDGATE_POLARIS_SIMULATION_ENGINE_H

#include <climits>

#include "../../worldgate/error.hpp"
#include "../World_Pointer.h"

// From the host, for Revision.
#include "Runtime_Checking.h"

namespace polaris {

// It owns the agents, which the World runs as it does any event engine, and has no steps of its
// own. Two methods are templates only because World.h defines the World after this class.
class Simulation_Engine {
public:
    Simulation_Engine() = default;
    Simulation_Engine(const Simulation_Engine&) = delete;
    Simulation_Engine& operator=(const Simulation_Engine&) = delete;
    ~Simulation_Engine() { wg_objects_destroy(_objects); }

    template <class LaterWorld = World>
    void Initialize() {
        LaterWorld* const world = _world;
        worldgate::detail::throw_on_error(wg_objects_create(world->workers().handle(), &_objects));
    }

    void Step(Revision&) {}

    template <class LaterWorld = World>
    void Update() {
        LaterWorld* const world = _world;
        world->revision(Revision(INT_MAX, 0));
    }

    wg_objects* objects() const { return _objects; }

private:
    wg_objects* _objects = nullptr;
};

}  // namespace polaris

#endif
