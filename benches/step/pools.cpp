// Usage: pools CASE THREADS SIDE. Every side but the POLARIS hosts.
#include <pthread.h>

#include <barrier>
#include <condition_variable>
#include <map>
#include <mutex>

#include <omp.h>
#include <worldgate.hpp>

#include "../rust_peers.h"
#include "workload.h"

namespace {

using bench::Workload;

template <class Body>
void on_threads(int threads, Body body) {
    std::vector<std::jthread> others;
    for (int worker = 1; worker < threads; ++worker) others.emplace_back(body, worker);
    body(0);
}

void worldgate_run(Workload& load) {
    worldgate::World(load.threads())
        .run([&](unsigned worker) { load.work(worker); },
             [&](worldgate::Turn& turn) { turn.finished = !load.serial(); });
}

void worldgate_step(Workload& load) {
    worldgate::World world(load.threads());
    do {
        world.step([&](unsigned worker) { load.work(worker); });
    } while (load.serial());
}

void posix_barrier(Workload& load) {
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, load.threads());
    bool more = true;
    on_threads(load.threads(), [&](int worker) {
        while (more) {
            load.work(worker);
            if (pthread_barrier_wait(&barrier) != 0 && !load.serial()) more = false;
            pthread_barrier_wait(&barrier);
        }
    });
    pthread_barrier_destroy(&barrier);
}

// The serial phase is the completion function, so a step is one barrier and not two.
void standard_barrier(Workload& load) {
    alignas(128) bool more = true;
    std::barrier barrier(load.threads(), [&]() noexcept {
        if (!load.serial()) more = false;
    });
    on_threads(load.threads(), [&](int worker) {
        while (more) {
            load.work(worker);
            barrier.arrive_and_wait();
        }
    });
}

// The pool that most programs write for themselves. The caller sleeps while the workers work.
void condition_variables(Workload& load) {
    std::mutex mutex;
    std::condition_variable started, finished;
    std::int64_t steps = 0;
    int working = 0;
    bool more = true;
    const auto serve = [&](int worker) {
        std::unique_lock lock(mutex);
        for (std::int64_t step = 1;; ++step) {
            started.wait(lock, [&] { return steps == step || !more; });
            if (!more) return;
            lock.unlock();
            load.work(worker);
            lock.lock();
            if (--working == 0) finished.notify_one();
        }
    };
    std::vector<std::jthread> workers;
    workers.reserve(load.threads());
    for (int worker = 0; worker < load.threads(); ++worker) workers.emplace_back(serve, worker);
    do {
        std::unique_lock lock(mutex);
        working = load.threads();
        ++steps;
        started.notify_all();
        finished.wait(lock, [&] { return working == 0; });
    } while (load.serial());
    const std::lock_guard lock(mutex);
    more = false;
    started.notify_all();
}

void openmp(Workload& load) {
    alignas(128) bool more = true;
#pragma omp parallel num_threads(load.threads())
    for (const int worker = omp_get_thread_num(); more;) {
        load.work(worker);
#pragma omp barrier
        if (worker == 0 && !load.serial()) more = false;
#pragma omp barrier
    }
}

void rayon(Workload& load) {
    auto work = [&](std::size_t worker) { load.work(worker); };
    bench::in_rayon(load.threads(), [&] {
        do {
            rayon_broadcast(bench::call_lambda<decltype(work)>, &work);
        } while (load.serial());
    });
}

void relax() {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

// The physical limit on two threads: one cache line goes there and back.
void ping_pong(Workload& load) {
    enum Ball : int { here, there, gone };
    alignas(128) std::atomic<Ball> ball{here};
    const auto wait_while = [&](Ball old) {
        Ball now = old;
        while ((now = ball.load(std::memory_order_acquire)) == old) relax();
        return now;
    };
    const std::jthread other([&] {
        while (wait_while(here) != gone) {
            load.work(1);
            ball.store(here, std::memory_order_release);
        }
    });
    do {
        ball.store(there, std::memory_order_release);
        load.work(0);
        wait_while(there);
    } while (load.serial());
    ball = gone;
}

void work_alone(Workload& load) {
    do {
        load.work(0);
    } while (load.serial());
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 4) return 2;
    const std::map<std::string, void (*)(Workload&)> sides = {
        {"run", worldgate_run},
        {"step", worldgate_step},
        {"pthread_barrier", posix_barrier},
        {"std::barrier", standard_barrier},
        {"condvar", condition_variables},
        {"openmp", openmp},
        {"rayon", rayon},
        {"alone", work_alone},
        {"ping-pong", ping_pong},
    };
    Workload load(argv);
    const auto side = sides.at(argv[3]);
    do {
        side(load);
    } while (load.again());
    load.print();
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
