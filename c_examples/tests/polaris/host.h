// The rest of the host that the harnesses of this folder share. One source includes it.
#ifndef HOST_H
#define HOST_H

#include <SimulationThread.h>

#include <climits>

#include "../harness/throws.h"

namespace polaris {

Script script;

void Simulation_Engine::Update() {
    _world->_revision = due;
    due = Revision(iteration() + (iteration() < INT_MAX), 0);
    script.update();
}

inline void create_world() {
    _world = new World();
    _world->worldgate_config().grace_seconds = 0.02;
}

inline void initialize(int iterations, int threads) {
    Simulation_Configuration cfg;
    cfg.Multi_Threaded_Setup(iterations, threads);
    if (!_world) create_world();
    _world->Initialize(cfg);
}

inline void start_turning() { _world->Start_Turning(); }

inline void finish() {
    _world->Terminate();
    delete _world;
    _world = nullptr;
}

inline void run(int iterations, int threads) {
    initialize(iterations, threads);
    start_turning();
    finish();
}

}  // namespace polaris

#endif
