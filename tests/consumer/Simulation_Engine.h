// The least that a POLARIS host supplies.
#pragma once

#include <Threads.h>

namespace polaris {

struct Revision {
    Revision(int iteration, int sub) : _iteration(iteration), _sub_iteration(sub) {}
    int _iteration, _sub_iteration;
};

class Simulation_Engine {
public:
    void Initialize() {}
    void Step(Revision&) {
        LOCK(lock_);
        ++steps;
        UNLOCK(lock_);
    }
    void Update();

    int steps = 0;

private:
    _lock lock_{0};
    int next_ = 0;
};

}  // namespace polaris
