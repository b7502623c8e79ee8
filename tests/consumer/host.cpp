// A drop-in host: three workers take ten steps each.
#include <World.h>

#include <cstdio>

using namespace polaris;

void Simulation_Engine::Update() { _world->_revision = Revision(next_++, 0); }

int main() try {
    Simulation_Configuration configuration;
    configuration.Multi_Threaded_Setup(10, 3);
    _world = new World();
    _world->Initialize(configuration);
    _world->Start_Turning();
    std::printf("%d steps\n", _world->simulation_engine()->steps);
    _world->Terminate();
    delete _world;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
