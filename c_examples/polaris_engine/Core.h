// A small stand-in for the parts of a POLARIS core that a host keeps.
#ifndef CORE_H
#define CORE_H

#include <Execution_Component_Manager.h>

#define END (static_cast<int>(polaris::num_iterations()) + 1)
#define FREE polaris::Revision(-1, -1)
#define INITIALIZE_SIMULATION(configuration) polaris::initialize_simulation(configuration)
#define START() polaris::_world->Start_Turning()
#define TERMINATE_SIMULATION() polaris::terminate_simulation()

namespace polaris {

// An agent derives from this, where in POLARIS it derives from Polaris_Component.
template <class Self>
struct Component : Execution_Object {
    static size_t component_id;
    static Execution_Component_Manager<Self>* const component_manager;

private:
    static Execution_Component_Manager<Self>* make_manager() {
        static Execution_Component_Manager<Self> manager;
        component_id = all_managers().size();
        all_managers().push_back(&manager);
        return &manager;
    }
};

template <class Self>
size_t Component<Self>::component_id;
template <class Self>
Execution_Component_Manager<Self>* const Component<Self>::component_manager = make_manager();

template <class Agent>
Agent* Allocate(int pid = -1, bool construct = true) {
#ifdef ENABLE_MEMORY_LOGGING
    _type_counter(Agent::component_id, thread_id()) += sizeof(Agent);
#endif
    return Agent::component_manager->Allocate(pid, construct);
}

template <class Agent>
void Free(Agent* agent) {
#ifdef ENABLE_MEMORY_LOGGING
    _type_counter(Agent::component_id, thread_id()) -= sizeof(Agent);
#endif
    Agent::component_manager->Free(agent);
}

template <class Agent>
void Lazy_Free(Agent* agent) {
    Agent::component_manager->Lazy_Free(agent);
}

template <class Agent>
Agent* Object_Lookup(int pid) {
    for (unsigned int thread = 0; thread < num_threads(); ++thread) {
        const auto& pids = Agent::component_manager->_object_repository[thread];
        if (pids.count(pid)) return static_cast<Agent*>(pids.at(pid));
    }
    return nullptr;
}

inline void initialize_simulation(const Simulation_Configuration& configuration) {
    _world = new World();
    _world->Initialize(configuration);
    for (Component_Manager_Base* manager : all_managers()) manager->Initialize();
}

inline void terminate_simulation() {
    const std::unique_ptr<World> world(_world);
    struct Afterwards {
        ~Afterwards() {
            _world = nullptr;
            for (Component_Manager_Base* manager : all_managers()) manager->Terminate();
        }
    } afterwards;
    world->Terminate();
}

}  // namespace polaris

#endif
