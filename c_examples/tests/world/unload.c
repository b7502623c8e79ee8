/* Loads the library that its argument names, and closes it with a World alive. */
#include <worldgate.h>
#ifdef _WIN32
#include "../harness/on_windows.h"
#else
#include <dlfcn.h>
#endif

#define FIND(name) ((__typeof__(&(name)))dlsym(library, #name))

int main(int argc, char** argv) {
    void* library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library) return 2;
    wg_world_config config;
    wg_world* world = NULL;
    FIND(wg_world_config_init)(&config, sizeof config);
    config.threads = 4;
    if (FIND(wg_world_create)(&config, &world) != WG_OK || dlclose(library) != 0) return 3;
    /* The workers are still in its code, so it must still be there. */
    library = dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD);
    return library ? FIND(wg_world_destroy)(world) : 4;
}
