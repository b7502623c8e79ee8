// A part of a host that lives in a shared library of its own, with hidden visibility.
#include <World.h>

#include "../harness/harness.h"

// Another file's static objects may be made before this one's, and may call functions of this one.
__attribute__((constructor(101))) static void see_the_world_early() {
    polaris::World* const volatile seen = polaris::_world;
    CHECK(!seen || seen->num_sim_threads() > 0);
}

// Leaves a World with sleeping workers for this library's static destructors.
extern "C" EXPORTED void keep_a_world() {
    static worldgate::World world(3);
    world.run_for(1, [](unsigned) {});
}

// Reports what this part sees, and then assigns the thread's id.
extern "C" EXPORTED int swap_id(polaris::World** world, int id) {
    using namespace polaris;
    *world = _world;
    const int old = __thread_id;
    __thread_id = id;
    return old;
}
