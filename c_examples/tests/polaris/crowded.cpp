// Every header, after the names that POLARIS takes for itself. It only has to compile quietly.
#include <iostream>

using namespace std;

#define accessor(...) taken
#define check(...) taken
#define concat(...) taken
#define implementation taken taken
#define prototype taken taken
#define type_of(...) taken
#define END taken taken
#define START() taken

#include <worldgate.hpp>

#include "host.h"

using namespace polaris;

struct Own_Thread : SimulationThread {
    using SimulationThread::SimulationThread;
};

void use_the_templates(worldgate::World& world, _lock& lock, _atomic_counter& counter) {
    const auto step = [&](unsigned) {
        const ScopedLock held(lock);
        AtomicCompareExchange(&lock, AtomicIncrement(&counter), AtomicDecrement(&counter));
        AtomicExchange(&counter, __thread_id);
    };
    world.init_workers(step);
    world.step(step);
    world.run_for(1, step);
    world.parallel_for(1, [](size_t) { SLEEP(0.5); });
    _world->simulation_threads<Own_Thread>();
}
