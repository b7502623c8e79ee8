// The `legacy` benchmark peer: the locks and gates that POLARIS documents.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace polaris {

using _lock = std::atomic<unsigned int>;

inline void acquire(_lock& lock) {
    while (lock.exchange(1) != 0) std::this_thread::sleep_for(std::chrono::nanoseconds(0));
}

inline void release(_lock& lock) { lock = 0; }

#define LOCK(l) ::polaris::acquire(l)
#define UNLOCK(l) ::polaris::release(l)

class ScopedLock {
public:
    explicit ScopedLock(_lock& lock) : lock_(lock) { LOCK(lock_); }
    ~ScopedLock() { UNLOCK(lock_); }
    ScopedLock(const ScopedLock&) = delete;
    ScopedLock& operator=(const ScopedLock&) = delete;

private:
    _lock& lock_;
};

class ThreadGate {
public:
    void open() {
        {
            const std::lock_guard<std::mutex> guard(mutex_);
            open_ = true;
        }
        opened_.notify_all();
    }
    void close() {
        const std::lock_guard<std::mutex> guard(mutex_);
        open_ = false;
    }
    void wait() {
        std::unique_lock<std::mutex> guard(mutex_);
        opened_.wait(guard, [this] { return open_; });
    }
    bool is_open() {
        const std::lock_guard<std::mutex> guard(mutex_);
        return open_;
    }

private:
    std::mutex mutex_;
    std::condition_variable opened_;
    bool open_ = false;
};

inline thread_local int __thread_id = 0;
inline int thread_id() { return __thread_id; }

}  // namespace polaris
