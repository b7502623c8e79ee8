// Locks, gates, atomics and thread ids under their POLARIS names. It needs nothing from the host.
#ifndef WORLDGATE_POLARIS_THREADS_H
#define WORLDGATE_POLARIS_THREADS_H

#include <atomic>
#include <chrono>
#include <thread>

#include "../worldgate/sync.hpp"

// A host whose agents run on Worldgate's engine has this file on its path. Others pay nothing for
// it.
#ifdef __has_include
#if __has_include("Held_Locks.h")
#include "Held_Locks.h"
#endif
#endif

// Waits until a `_lock` is free, and takes it. The lock has no owner and is not re-entrant.
#define LOCK(lock) ::polaris::acquire_lock(lock)
// Frees a `_lock`, or initialises one.
#define UNLOCK(lock) ::polaris::release_lock(lock)
// Sleeps for some seconds, which may be fractional. With 0 it yields.
#define SLEEP(seconds) ::polaris::sleep_for_seconds(seconds)
// The calling thread's id, as polaris::thread_id gives it. The call is unqualified, so that the
// name also works after the namespace.
#define __thread_id thread_id_slot()

// Stores a value through a pointer to an `_atomic_counter` or a `_lock`, and gives the old value.
#define AtomicExchange(target, value) ::worldgate::detail::atomic_at(target).exchange(value)
// Adds 1 through such a pointer, and gives the new value.
#define AtomicIncrement(target) (++::worldgate::detail::atomic_at(target))
// Subtracts 1 through such a pointer, and gives the new value.
#define AtomicDecrement(target) (--::worldgate::detail::atomic_at(target))
// Stores `exchange` through such a pointer if the value equals `compare`, and gives the old value.
#define AtomicCompareExchange(target, exchange, compare) \
    ::worldgate::detail::compare_exchange(::worldgate::detail::atomic_at(target), exchange, compare)

namespace worldgate {
namespace detail {

template <class T>
std::atomic<T>& atomic_at(volatile std::atomic<T>* target) noexcept {
    return *const_cast<std::atomic<T>*>(target);
}

template <class T>
std::atomic<T>& atomic_at(volatile T* target) noexcept {
    static_assert(sizeof(std::atomic<T>) == sizeof(T), "the target must be a plain word");
    return *reinterpret_cast<std::atomic<T>*>(const_cast<T*>(target));
}

template <class T>
T compare_exchange(std::atomic<T>& target, decltype(target.load()) exchange,
                   decltype(target.load()) compare) noexcept {
    target.compare_exchange_strong(compare, exchange);
    return compare;
}

inline int* find_thread_id() {
    if (int* slot = wg_thread_id_slot()) return slot;
    throw Error(WG_WRONG_STATE,
                "__thread_id was used on a cell's background thread, which has no id: "
                "touch per-thread state in activate_cell or cell_tick");
}

}  // namespace detail
}  // namespace worldgate

namespace polaris {

// A lock for LOCK and UNLOCK, where 0 is free. Declare it as `_lock l{0}`, since a member is not
// zeroed by itself before C++20.
using _lock = std::atomic<unsigned int>;
// A number for AtomicIncrement and its kin.
using _atomic_counter = volatile unsigned int;

// Does the work of LOCK. The report lists waits under `file` and `line`.
inline void acquire_lock(volatile _lock& lock, const char* file = __builtin_FILE(),
                         uint32_t line = __builtin_LINE()) {
    worldgate::acquire(lock, file, line);
#ifdef WORLDGATE_POLARIS_HELD_LOCKS_H
    execution::note_lock(&lock);
#endif
}

// Does the work of UNLOCK.
inline void release_lock(volatile _lock& lock) noexcept {
    worldgate::release(lock);
#ifdef WORLDGATE_POLARIS_HELD_LOCKS_H
    execution::note_unlock(&lock);
#endif
}

// A gate under its POLARIS name. It is a class of its own, so that a host can declare it ahead.
class ThreadGate : public worldgate::Gate {};

// Holds a `_lock` for the rest of a scope. Unlike a raw LOCK, it is freed if the section throws.
class ScopedLock {
public:
    // Waits until the lock is free, and takes it.
    explicit ScopedLock(volatile _lock& lock, const char* file = __builtin_FILE(),
                        uint32_t line = __builtin_LINE())
        : lock_(lock) {
        acquire_lock(lock, file, line);
    }
    ScopedLock(const ScopedLock&) = delete;
    ScopedLock& operator=(const ScopedLock&) = delete;
    // Frees the lock.
    ~ScopedLock() { UNLOCK(lock_); }

private:
    volatile _lock& lock_;
};

// Gives the place of the calling thread's id. The id itself lives in the library, and each part of
// the host only remembers where.
inline int& thread_id_slot() {
    static thread_local int* slot = nullptr;
    if (!slot) slot = worldgate::detail::find_thread_id();
    return *slot;
}

// Gives 0 to N-1 on the workers, and N on the controller. It throws on a background thread, which
// has no id.
inline int thread_id() { return thread_id_slot(); }

// Does the work of SLEEP. With 0 that stands in the host's own spin loops, where it must let other
// threads run.
inline void sleep_for_seconds(double seconds) {
    if (seconds > 0) {
        std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
    } else {
        std::this_thread::yield();
    }
}

}  // namespace polaris

#endif
