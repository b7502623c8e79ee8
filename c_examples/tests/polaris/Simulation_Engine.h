// A host's engine, with the declarations that POLARIS has. Each case gives it a script.
#ifndef SIMULATION_ENGINE_H
#define SIMULATION_ENGINE_H

#include <Threads.h>

#include <functional>

namespace polaris {

struct Revision {
    Revision(int iteration, int sub_iteration)
        : _iteration(iteration), _sub_iteration(sub_iteration) {}
    int _iteration;
    int _sub_iteration;
};

static int iteration();
static int sub_iteration();
static const Revision& revision();
static unsigned int num_iterations();
static unsigned int num_sim_threads();
static unsigned int num_threads();
static unsigned int num_antares_threads();
static unsigned int execution_segments_per_thread();
static unsigned int execution_objects_per_block();
static unsigned int max_execution_objects_per_block();
static unsigned int max_free_blocks();
static unsigned int num_free_blocks_buffer();
static long long preallocation_bytes();
static bool _world_is_running();

struct Script {
    std::function<void()> initialize = [] {};
    std::function<void(Revision&)> step = [](Revision&) {};
    std::function<void()> update = [] {};
    std::function<void()> destroy = [] {};
};
extern Script script;

class Simulation_Engine {
public:
    ~Simulation_Engine() { script.destroy(); }
    void Initialize() { script.initialize(); }
    void Step(Revision& next) { script.step(next); }
    // Moves the clock to `due`, and `due` to the iteration after.
    void Update();
#ifdef ENGINE_TELLS_ITS_NEXT_REVISION
    const Revision& ex_next_revision() { return due; }
#endif

    Revision due{0, 0};
};

}  // namespace polaris

#endif
