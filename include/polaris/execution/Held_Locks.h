// Tells the engine whether an event holds a LOCK. Threads.h includes it where it is on the path.
#ifndef WORLDGATE_POLARIS_HELD_LOCKS_H
#define WORLDGATE_POLARIS_HELD_LOCKS_H

#include <cstddef>
#include <cstdint>

#include "../../worldgate.h"

namespace polaris {
// \cond
namespace execution {

// The sum of the addresses of the locks that this thread's event holds. It lives in the library,
// and each part of the host only remembers where.
inline size_t& held_locks() noexcept {
    static thread_local size_t* sum = nullptr;
    if (!sum) sum = wg_objects_held_locks();
    return *sum;
}

inline void note_lock(const volatile void* lock) noexcept {
    held_locks() += reinterpret_cast<uintptr_t>(lock);
}

// UNLOCK also initialises a lock that nobody holds. A count of locks could then fall to 0 inside a
// locked section, but the sum does not.
inline void note_unlock(const volatile void* lock) noexcept {
    const size_t address = reinterpret_cast<uintptr_t>(lock);
    size_t& sum = held_locks();
    if (sum >= address) sum -= address;
}

}  // namespace execution
// \endcond
}  // namespace polaris

#endif
