// A part of a host that lives in a shared library of its own, with hidden visibility.
#include <World.h>

// Reports what this part sees, and then assigns the thread's id.
extern "C" __attribute__((visibility("default"))) int swap_id(polaris::World** world, int id) {
    using namespace polaris;
    *world = _world;
    const int old = __thread_id;
    __thread_id = id;
    return old;
}
