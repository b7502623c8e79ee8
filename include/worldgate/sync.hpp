// Locks and gates.
#ifndef WORLDGATE_SYNC_HPP
#define WORLDGATE_SYNC_HPP

#include <atomic>

#include "error.hpp"

namespace worldgate {
namespace detail {

// Throwing from a destructor would abort the host, so a library thread parks for good instead.
// Only on the caller's own thread does this throw.
[[noreturn]] inline void abandon_wait(wg_status status) {
    if (status == WG_GAVE_UP) wg_thread_park();
    throw Error(status, wg_last_error());
}

inline wg_lock* word_of(const volatile std::atomic<unsigned int>& lock) noexcept {
    static_assert(sizeof lock == sizeof(wg_lock), "a lock is one 32-bit word");
    return reinterpret_cast<wg_lock*>(const_cast<std::atomic<unsigned int>*>(&lock));
}

}  // namespace detail

// Takes a lock that is a word of the caller's own: 0 is free. The report lists waits under `file`
// and `line`, which are the caller's by default.
inline void acquire(volatile std::atomic<unsigned int>& lock, const char* file = __builtin_FILE(),
                    uint32_t line = __builtin_LINE()) {
    const wg_status status = wg_lock_acquire_at(detail::word_of(lock), file, line);
    if (status != WG_OK) detail::abandon_wait(status);
}

// Frees a lock that acquire() has taken.
inline void release(volatile std::atomic<unsigned int>& lock) noexcept {
    lock.store(0, std::memory_order_release);
}

// A lock of one word, for `std::lock_guard` and its kin. It has no owner and is not re-entrant.
class Lock {
public:
    // Waits until the lock is free, and takes it. The caller is usually a standard header, so the
    // report lists these waits by address.
    void lock() { acquire(word_, nullptr, 0); }
    // Takes the lock if it is free, and tells whether it was.
    bool try_lock() noexcept { return word_.exchange(1, std::memory_order_acquire) == 0; }
    // Frees the lock.
    void unlock() noexcept { release(word_); }

private:
    friend class LockGuard;
    std::atomic<unsigned int> word_{0};
};

// Holds a Lock for the rest of a scope, as `std::lock_guard` does. The report lists its waits under
// its own file and line.
class LockGuard {
public:
    // Waits until the lock is free, and takes it.
    explicit LockGuard(Lock& lock, const char* file = __builtin_FILE(),
                       uint32_t line = __builtin_LINE())
        : lock_(lock) {
        acquire(lock.word_, file, line);
    }
    LockGuard(const LockGuard&) = delete;
    LockGuard& operator=(const LockGuard&) = delete;
    // Frees the lock.
    ~LockGuard() { lock_.unlock(); }

private:
    Lock& lock_;
};

// A gate for threads. Nobody passes while it is closed, as it is at first. Whoever was waiting when
// it opened passes, even if it closes again at once.
class Gate {
public:
    // Makes a closed gate.
    Gate() = default;
    Gate(const Gate&) = delete;
    Gate& operator=(const Gate&) = delete;

    // Opens the gate. Those who pass see what was written before.
    void open() noexcept { wg_gate_open(&gate_); }
    // Closes the gate.
    void close() noexcept { wg_gate_close(&gate_); }

    // Returns once the gate is open.
    void wait() {
        const wg_status status = wg_gate_wait(&gate_);
        if (status != WG_OK) detail::abandon_wait(status);
    }

    // Tells whether the gate is open.
    bool is_open() const noexcept {
        bool open = false;
        wg_gate_is_open(&gate_, &open);
        return open;
    }

private:
    wg_gate gate_{0};
};

}  // namespace worldgate

#endif
