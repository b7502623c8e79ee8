// The least engine that a POLARIS World can turn.
#pragma once

#include "workload.h"

namespace polaris {

struct Revision {
    Revision(int iteration, int sub_iteration)
        : _iteration(iteration), _sub_iteration(sub_iteration) {}
    int _iteration, _sub_iteration;
};

class Simulation_Engine {
public:
    void Initialize() {}
    void Step(Revision&) { load->work(thread_id()); }
    void Update();

    bench::Workload* load = nullptr;
};

}  // namespace polaris
