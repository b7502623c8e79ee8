// Usage: host CASE THREADS. A POLARIS host, built on the drop-in and on the `legacy` headers.
#include "World.h"

void polaris::Simulation_Engine::Update() {
    // The first call comes before any step.
    if (_world->_revision._iteration++ > 0 && !load->serial()) _world->num_iterations(0);
}

int main(int argc, char** argv) try {
    if (argc != 3) return 2;
    bench::Workload load(argv);
    polaris::Simulation_Configuration config;
    config.Multi_Threaded_Setup(INT_MAX, load.threads());
    const auto world = std::make_unique<polaris::World>();
    polaris::_world = world.get();
    world->Initialize(config);
    world->simulation_engine()->load = &load;
    world->Start_Turning();
    world->Terminate();
    load.print();
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
