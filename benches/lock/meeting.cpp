// Usage: meeting THREADS SIDE. In each step every worker takes the same lock once.
#include <barrier>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <worldgate.hpp>

#include "../meter.h"

namespace {

struct Meeting {
    std::uint64_t sum = 0;
    int threads = 0;
    bench::Meter meter{[this] { return sum; }};

    void section() { sum = bench::churn(sum + 1, 18); }
};

void on_worldgate(Meeting& meeting) {
    alignas(128) worldgate::Lock lock;
    worldgate::World(meeting.threads)
        .run(
            [&](unsigned) {
                const std::lock_guard guard(lock);
                meeting.section();
            },
            [&](worldgate::Turn& turn) { turn.finished = !meeting.meter.more(); });
}

void on_standard_library(Meeting& meeting) {
    alignas(128) std::mutex lock;
    alignas(128) bool more = true;
    std::barrier barrier(meeting.threads, [&]() noexcept { more = meeting.meter.more(); });
    const auto work = [&] {
        while (more) {
            lock.lock();
            meeting.section();
            lock.unlock();
            barrier.arrive_and_wait();
        }
    };
    std::vector<std::jthread> others;
    for (int worker = 1; worker < meeting.threads; ++worker) others.emplace_back(work);
    work();
}

void on_openmp(Meeting& meeting) {
    alignas(128) bool more = true;
#pragma omp parallel num_threads(meeting.threads)
    while (more) {
#pragma omp critical
        meeting.section();
#pragma omp barrier
#pragma omp master
        if (!meeting.meter.more()) more = false;
#pragma omp barrier
    }
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 3) return 2;
    const std::map<std::string, void (*)(Meeting&)> sides = {
        {"worldgate", on_worldgate}, {"std", on_standard_library}, {"openmp", on_openmp}};
    Meeting meeting{.threads = std::stoi(argv[1])};
    sides.at(argv[2])(meeting);
    meeting.meter.print();
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
