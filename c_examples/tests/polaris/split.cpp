// A host that is linked with one copy of part.cpp, and loads the copy that its argument names.
#include "host.h"

using namespace polaris;

extern "C" int swap_id(World** world, int id);
extern "C" void keep_a_world();

static void compare_with(decltype(&swap_id) part) {
    World* seen = nullptr;
    const int id = thread_id();
    CHECK(part(&seen, 99) == id && seen == _world && thread_id() == 99);
    __thread_id = id;
}

int main(int argc, char** argv) try {
    CHECK(argc == 2);
    initialize(3, 4);
    void* library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    CHECK(library);
    const auto loaded = reinterpret_cast<decltype(&swap_id)>(dlsym(library, "swap_id"));
    CHECK(loaded && loaded != swap_id);
    int calls = 0;
    script.update = [&] {
        compare_with(swap_id);
        compare_with(loaded);
        BUMP(calls);
    };
    script.step = [](Revision&) { script.update(); };
    script.update();
    start_turning();
    finish();
    CHECK(calls == 1 + 4 + 3 * 4 && dlclose(library) == 0);
    keep_a_world();
} catch (...) {
    CHECK(!"an exception");
}
