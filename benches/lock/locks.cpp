// Usage: locks CASE THREADS SIDE rate|wait. Threads take locks for a fixed time.
#include <algorithm>
#include <atomic>
#include <latch>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <absl/synchronization/mutex.h>
#include <tbb/spin_mutex.h>

#include "../meter.h"
#include "../rust_peers.h"
#include "Threads.h"

namespace {

using namespace bench;

// The drop-in's lock or the legacy one, by the include path.
struct PolarisLock {
    polaris::_lock word{0};
    void lock() { LOCK(word); }
    void unlock() { UNLOCK(word); }
};

struct AbslLock {
    absl::Mutex mutex;
    void lock() { mutex.Lock(); }
    void unlock() { mutex.Unlock(); }
};

struct ParkingLotLock {
    unsigned char mutex = 0;
    void lock() { parking_lot_lock(&mutex); }
    void unlock() { parking_lot_unlock(&mutex); }
};

struct Case {
    std::uint64_t locks;          // A power of two.
    std::uint64_t held, between;  // Rounds of churn.
};

struct Tally {
    std::uint64_t sections = 0;
    Clock::duration longest_wait{};
    std::uint64_t churned = 0;
};

template <class Lock>
struct alignas(64) Guarded {
    Lock lock;
    std::uint64_t sections = 0, value = 1;
};

template <bool kTimeWaits, class Lock>
Tally take_until(const std::atomic<bool>& stop, Guarded<Lock>* all, Case shape, unsigned seed) {
    Tally tally;
    for (std::uint64_t random = seed; !stop.load(std::memory_order_relaxed); ++tally.sections) {
        random = random * 6364136223846793005 + 1442695040888963407;
        Guarded<Lock>& guarded = all[random >> 40 & (shape.locks - 1)];
        const Clock::time_point asked = kTimeWaits ? Clock::now() : Clock::time_point();
        guarded.lock.lock();
        if (kTimeWaits) tally.longest_wait = std::max(tally.longest_wait, Clock::now() - asked);
        ++guarded.sections;
        // The work between sections needs the result, so the two cannot overlap.
        if (shape.held > 0) random ^= guarded.value = churn(guarded.value ^ random, shape.held);
        guarded.lock.unlock();
        tally.churned = random = churn(random, shape.between);
    }
    return tally;
}

template <class Lock>
double contend(Case shape, int threads, bool time_waits) {
    std::vector<Guarded<Lock>> all(shape.locks);
    std::vector<Tally> tallies(threads);
    alignas(128) std::atomic<bool> stop{false};
    alignas(128) std::latch ready(threads + 1);
    std::vector<std::jthread> workers;
    workers.reserve(threads);
    for (int worker = 0; worker < threads; ++worker) {
        workers.emplace_back([&, worker] {
            ready.arrive_and_wait();
            tallies[worker] = time_waits ? take_until<true>(stop, all.data(), shape, worker)
                                         : take_until<false>(stop, all.data(), shape, worker);
        });
    }
    std::this_thread::sleep_for(5ms);
    const Clock::time_point start = Clock::now();
    ready.count_down();
    std::this_thread::sleep_until(start + (time_waits ? 250ms : 50ms));
    stop = true;
    const Clock::duration time = Clock::now() - start;
    workers.clear();

    Tally total;
    std::uint64_t counted = 0;
    for (const Guarded<Lock>& guarded : all) counted += guarded.sections;
    for (const Tally& tally : tallies) {
        total.sections += tally.sections;
        total.longest_wait = std::max(total.longest_wait, tally.longest_wait);
    }
    if (counted != total.sections) throw std::runtime_error("two threads held one lock");
    return time_waits ? nanoseconds(total.longest_wait) / 1e6
                      : static_cast<double>(counted) * 1e3 / nanoseconds(time);
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 5) return 2;
    const std::map<std::string, Case> cases = {
        {"increment", {1, 0, 0}},
        {"20ns-held", {1, 18, 176}},
        {"5us-held", {1, 4400, 0}},
        {"1024-locks", {1024, 0, 0}},
    };
    const std::map<std::string, double (*)(Case, int, bool)> sides = {
        {"polaris", contend<PolarisLock>},
        {"std::mutex", contend<std::mutex>},
        {"tbb::spin_mutex", contend<tbb::spin_mutex>},
        {"absl::Mutex", contend<AbslLock>},
        {"parking_lot", contend<ParkingLotLock>},
    };
    // A debug build of Abseil would look for deadlocks.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    const bool time_waits = std::string(argv[4]) == "wait";
    std::printf("value=%f\n", sides.at(argv[3])(cases.at(argv[1]), std::stoi(argv[2]), time_waits));
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
