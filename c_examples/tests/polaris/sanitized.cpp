// A host for ThreadSanitizer, which cannot see into the library.
#include <algorithm>
#include <numeric>

#include "host.h"

using namespace polaris;

static const int threads = 4, iterations = 100;

// Passes plain data through every ordering that the library promises.
static void share_data(unsigned cores) {
    std::vector<long> items(2000), own(threads);
    _lock inline_lock{0};
    wg_lock library_lock = 0;
    ThreadGate gate;
    long under_inline = 0, under_library = 0, behind_gate = 0, serial = 0;
    script.step = [&](Revision&) {
        own[thread_id()] += serial + items[thread_id() * items.size() / threads];
        if (thread_id() == iteration() % threads) {
            behind_gate = iteration();
            gate.open();
        }
        gate.wait();
        CHECK(behind_gate == iteration());
        LOCK(inline_lock);
        SLEEP(0);
        ++under_inline;
        UNLOCK(inline_lock);
        CHECK_OK(wg_lock_acquire(&library_lock));
        ++under_library;
        CHECK_OK(wg_lock_release(&library_lock));
        CHECK_OK(wg_lock_acquire_inline(&library_lock));
        ++under_library;
        wg_lock_release_inline(&library_lock);
        if (iteration() == iterations - 1) throw std::runtime_error(std::to_string(thread_id()));
    };
    script.update = [&] {
        gate.close();
        serial = std::accumulate(own.begin(), own.end(), items.back()) % 1000;
        _world->workers().parallel_for(items.size(), [&](size_t item) { items[item] += serial; });
    };
    create_world();
    _world->worldgate_config().cores = cores;
    _world->worldgate_config().grace_seconds = 1000;
    initialize(iterations, threads);
    try {
        start_turning();
        CHECK(false);
    } catch (const std::runtime_error& error) {
        CHECK(error.what() == std::string("0") && _world->failures().size() == threads);
    }
    CHECK(under_inline == long{threads} * iterations && under_library == 2 * under_inline);
    finish();
}

// The threads take turns through a latch that gives no ordering.
static void take_turns_at_driving() {
    worldgate::World world(threads);
    std::vector<long> own(threads);
    const auto drive = [&] { world.run_for(10, [&](unsigned worker) { ++own[worker]; }); };
    int done = 0;
    std::thread other([&] {
        drive();
        BUMP(done);
    });
    AWAIT(PEEK(done));
    drive();
    other.join();
    CHECK(std::count(own.begin(), own.end(), 20) == threads);
}

static void sound() {
    for (const unsigned cores : {1, 2, 4}) share_data(cores);
    take_turns_at_driving();
}

static long unguarded;

static void race() {
    int turn = 0;
    script.step = [&](Revision&) {
        AWAIT(PEEK(turn) == thread_id());
        ++unguarded;
        BUMP(turn);
    };
    run(1, threads);
    CHECK(unguarded == threads);
}

HARNESS_MAIN(CASE(sound), CASE(race))
