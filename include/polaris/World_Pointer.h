// The host's one `_world`. Part of World.h.
#ifndef WORLDGATE_POLARIS_WORLD_POINTER_H
#define WORLDGATE_POLARIS_WORLD_POINTER_H

#include "../worldgate.h"

namespace polaris {

class World;

// The pointer lives in the library, so that all parts of a host share it.
#ifdef _WIN32
// A reference to a DLL's variable is bound only at run time, and so too late for the static
// objects of other files. The DLL therefore exports the variable under this very name.
extern "C" WG_DATA World* _world;
#else
// \cond
extern "C" WG_DATA World* wg_polaris_world;
// \endcond
// The host's World. All parts of a host share this pointer.
static World*& _world = wg_polaris_world;
#endif

}  // namespace polaris

#endif
