// The C++ interface: lambdas in, and the original exceptions out.
#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>
#include <worldgate.hpp>

#include "../harness/throws.h"

using worldgate::Outcome;
using worldgate::Turn;
using worldgate::World;

static worldgate::Config config_of(unsigned threads) {
    worldgate::Config config(threads);
    config.cores = threads;
    config.grace_seconds = 0.02;
    return config;
}

static void idle(unsigned) {}

static void a_world_runs_steps_and_stops() {
    World world(3);
    worldgate::Lock lock;
    int calls = 0;
    const auto step = [&](unsigned) {
        const std::lock_guard<worldgate::Lock> held(lock);
        CHECK(!lock.try_lock());
        ++calls;
    };
    CHECK(world.threads() == 3 && !world.is_running());
    world.init_workers(step);
    CHECK(world.run_for(0, step) == Outcome::finished && calls == 3);
    CHECK(world.run_for(10, step) == Outcome::finished && calls == 33);
    CHECK(world.step(step) == Outcome::stepped && world.revision().iteration == 11);
    CHECK(world.run(step, [&](Turn&) { world.request_stop(); }) == Outcome::stopped);
    CHECK(world.run(idle, [](Turn& turn) { turn.finished = true; }) == Outcome::finished);
    CHECK(calls == 39 && world.revision().iteration == 13);
    CHECK(throws_error(WG_INVALID_ARGUMENT, "negative: -1", [&] { world.run_for(-1, step); }));

    // A step that was called is run, in full, and answers the request.
    world.request_stop();
    const auto polling = [&](unsigned worker) {
        if (world.is_running()) step(worker);
    };
    CHECK(world.step(polling) == Outcome::stopped && calls == 42);
    CHECK(world.step(polling) == Outcome::stepped && calls == 45);
}

static void a_loop_visits_each_index_once() {
    World world(config_of(4));
    std::vector<int> visits(10000);
    world.parallel_for(visits.size(), [&](size_t index) { ++visits[index]; });
    world.parallel_for(100, [&](size_t row) {
        world.parallel_for(100, [&](size_t column) { ++visits[row * 100 + column]; });
    });
    CHECK(std::count(visits.begin(), visits.end(), 2) == 10000);
}

static void the_destructor_joins_the_workers() {
    static int ended;
    struct Witness {
        ~Witness() { BUMP(ended); }
    };
    World(4).init_workers([](unsigned) { static thread_local const Witness witness; });
    CHECK(ended == 3);
}

static void a_bad_setting_throws() {
    CHECK(throws_error(WG_INVALID_ARGUMENT, "threads is 0", [] { const World world(0); }));
}

static void the_original_object_comes_back() {
    World world(3);
    const void* thrown = nullptr;
    try {
        world.run_for(1, [&](unsigned worker) {
            try {
                if (worker == 2) throw std::out_of_range("no such link");
            } catch (const std::exception& error) {
                thrown = &error;
                throw;
            }
        });
        CHECK(false);
    } catch (const std::out_of_range& error) {
        CHECK(&error == thrown);
    }
    CHECK(world.failures().at(0).message == "worker 2 failed at revision (0, 0): no such link");
    CHECK(throws_error(WG_WRONG_STATE, "no such link", [&] { world.step(idle); }));
}

static void an_exception_that_passes_through_loops_is_one_failure() {
    World serial(config_of(4));
    const auto throw_at_500 = [](size_t index) {
        if (index == 500) throw Token{5};
    };
    const auto loop = [&](Turn&) { serial.parallel_for(1000, throw_at_500); };
    CHECK(token_from([&] { serial.run(idle, loop); }) == 5 && serial.failures().size() == 1);

    World nested(config_of(3));
    const auto step = [&](unsigned worker) {
        if (worker == 1) throw Token{1};
        AWAIT(!nested.is_running());
        if (worker == 2) nested.parallel_for(1000, throw_at_500);
    };
    CHECK(token_from([&] { nested.step(step); }) == 1);
    const auto failures = nested.failures();
    CHECK(failures.size() == 2 && failures[1].origin == 2 && token_in(failures[1]) == 5);
}

static void only_the_callers_thread_throws_when_it_gives_up() {
    static captured_log logged;
    worldgate::Config config = config_of(3);
    capture_log(&config, &logged);
    World world(config);
    worldgate::Gate never_opened;
    bool unwound[2] = {};
    const auto step = [&](unsigned worker) {
        if (worker == 2) throw Token{2};
        try {
            never_opened.wait();
        } catch (const worldgate::Error& error) {
            unwound[worker] = error.status() == WG_GAVE_UP;
            throw;
        }
    };
    CHECK(token_from([&] { world.step(step); }) == 2 && world.failures().size() == 1);
    CHECK(unwound[0] && !unwound[1] && logged.lines == 1 && strstr(logged.text, "worker 1"));
}

static void workers_can_be_parked_inside_a_loop() {
    worldgate::Config config = config_of(3);
    config.flags = WG_WORLD_OWN_DRIVER;
    World world(config);
    worldgate::Gate never_opened;
    int entered = 0;
    const auto body = [&](unsigned worker, size_t, size_t) {
        BUMP(entered);
        AWAIT(PEEK(entered) >= 3);
        if (worker == 1) throw Token{1};
        never_opened.wait();
    };
    const auto loop = [&](Turn&) { world.parallel_for_ranges(1000, body); };
    CHECK(token_from([&] { world.run(idle, loop); }) == 1);
}

static void a_loop_that_lost_a_worker_does_not_pass_for_complete() {
    World world(config_of(2));
    worldgate::Gate never_opened;
    int waiting = 0;
    const auto body = [&](unsigned worker, size_t, size_t) {
        if (worker == 0) {
            AWAIT(PEEK(waiting));
            return;
        }
        BUMP(waiting);
        world.fail("cancelled");
        never_opened.wait();
    };
    const auto loop = [&](Turn&) {
        world.parallel_for_ranges(1000, body);
        CHECK(!"the loop returns");
    };
    CHECK(throws_error(WG_FAILED, "cancelled", [&] { world.run(idle, loop); }));
    CHECK(world.failures().size() == 1);
}

// Each worker reads what its neighbour wrote in the phase before.
static void pass_values_round(World& world) {
    const unsigned threads = world.threads();
    std::vector<unsigned> values(threads);
    world.step([&](unsigned worker) {
        for (unsigned phase = 0; phase < 100; ++phase) {
            const unsigned neighbours = values[(worker + 1) % threads];
            CHECK(neighbours == phase);
            world.barrier();
            values[worker] = neighbours + 1;
            world.barrier();
        }
    });
    CHECK(values == std::vector<unsigned>(threads, 100));
}

static void a_barrier_parts_the_phases_of_a_step() {
    for (const unsigned threads : {1U, 2U, 5U}) {
        worldgate::Config config = config_of(threads);
        config.cores = 2;
        World world(config);
        pass_values_round(world);
    }
}

static void a_failure_breaks_the_barrier_at_once() {
    for (const unsigned culprit : {0U, 2U}) {
        worldgate::Config config = config_of(3);
        config.grace_seconds = 1e6;
        World world(config);
        int arrived = 0, unwound = 0;
        const auto step = [&](unsigned worker) {
            if (worker == culprit) {
                AWAIT(PEEK(arrived) == 2);
                throw Token{7};
            }
            BUMP(arrived);
            CHECK(throws_error(WG_GAVE_UP, "barrier", [&] { world.barrier(); }));
            BUMP(unwound);
            world.barrier();
        };
        CHECK(token_from([&] { world.step(step); }) == 7);
        CHECK(unwound == 2 && world.failures().size() == 1);
    }
}

static void a_barrier_that_a_worker_skips_is_a_failure() {
    for (const unsigned culprit : {0U, 2U}) {
        World world(config_of(3));
        const auto step = [&](unsigned worker) {
            world.barrier();
            if (worker != culprit) world.barrier();
        };
        CHECK(throws_error(WG_WRONG_STATE, "equally often", [&] { world.step(step); }));
    }
}

static void a_barrier_is_refused_outside_a_step() {
    for (const unsigned threads : {1U, 3U}) {
        World world(config_of(threads));
        const auto refused = [&] {
            CHECK(throws_error(WG_WRONG_STATE, "of a step", [&] { world.barrier(); }));
        };
        refused();
        world.step(idle, [&](Turn&) { refused(); });
        world.parallel_for(20, [&](size_t) { refused(); });
    }
}

static void phases_leave_the_clock_alone() {
    World world(config_of(3));
    std::vector<int> calls(3);
    int64_t iteration = 0;
    const auto phase = [&](unsigned worker) {
        CHECK(world.revision().iteration == iteration);
        world.barrier();
        ++calls[worker];
    };
    for (; iteration < 10; ++iteration) {
        world.for_each_worker(phase);
        world.step(phase, [&](Turn&) { world.for_each_worker(phase); });
    }
    CHECK(calls == std::vector<int>(3, 30) && world.revision().iteration == 10);
}

static void only_a_small_temporary_is_copied_to_the_workers() {
    World world(config_of(2));
    int calls = 0, count = 0;
    world.step([&calls, count](unsigned) mutable {
        BUMP(count);
        BUMP(calls);
        AWAIT(PEEK(count) == 2);
    });
    world.step([&calls](unsigned) { BUMP(calls); });
    struct Counter {
        mutable int calls;
        void operator()(unsigned) const { BUMP(calls); }
    } counter = {0};
    world.step(counter);
    CHECK(calls == 4 && counter.calls == 2);
}

static void a_world_outlives_what_a_loop_throws_between_runs() {
    for (const uint64_t flags : {0, WG_WORLD_OWN_DRIVER}) {
        worldgate::Config config = config_of(3);
        config.flags = flags;
        World world(config);
        for (int round = 0; round < 3; ++round) {
            const auto body = [&](size_t index) {
                if (index == 500) throw Token{round};
            };
            CHECK(token_from([&] { world.parallel_for(1000, body); }) == round);
            CHECK(world.failures().size() == 1);
            world.throw_unreported_failure();
        }
        const auto witness = std::make_shared<int>();
        const auto phase = [&](unsigned worker) {
            if (worker == 1) throw std::shared_ptr<int>(witness);
            world.barrier();
        };
        try {
            world.for_each_worker(phase);
            CHECK(false);
        } catch (const std::shared_ptr<int>& thrown) {
            CHECK(thrown == witness);
        }
        pass_values_round(world);
        CHECK(world.failures().empty() && witness.use_count() == 1);

        CHECK(token_from([&] { world.parallel_for(1, [](size_t) { throw Token{1}; }); }) == 1);
        world.fail("cancelled");
        CHECK(throws_error(WG_FAILED, "cancelled", [&] { world.step(idle); }));
    }
}

static void a_lock_that_a_loop_left_held_fails_the_world() {
    worldgate::Config config = config_of(2);
    config.stuck_seconds = 0.05;
    worldgate::Lock lock, other;
    const auto lose_lock = [&](size_t) {
        lock.lock();
        throw Token{3};
    };
    World later(config);
    CHECK(token_from([&] { later.parallel_for(1, lose_lock); }) == 3);
    CHECK(throws_error(WG_FAILED, "left held", [&] { later.parallel_for(1, lose_lock); }));
    CHECK(throws_error(WG_WRONG_STATE, "left held", [&] { later.step(idle); }));

    World at_once(config);
    const auto compete = [&](unsigned worker) {
        if (worker == 0) other.lock();
        if (worker == 1) {
            AWAIT(!at_once.is_running());
            other.lock();
        }
        throw Token{4};
    };
    CHECK(token_from([&] { at_once.for_each_worker(compete); }) == 4);
    CHECK(throws_error(WG_WRONG_STATE, "failed", [&] { at_once.step(idle); }));
}

static void a_log_that_throws_does_no_harm() {
    int lines = 0;
    const auto sink = [&](int level, const std::string& line) {
        CHECK(level == WG_LOG_WARNING && line.find("the serial phase") == 0);
        BUMP(lines);
        throw Token{0};
    };
    worldgate::Config config = config_of(1);
    config.stuck_seconds = 0.2;
    config.log_to(sink);
    World world(config);
    CHECK(world.step(idle, [&](Turn&) { AWAIT(PEEK(lines)); }) == Outcome::stepped);
}

static void exit_from_a_worker_destroys_a_static_world_safely() {
    static World world(3);
    world.step([](unsigned worker) {
        if (worker == 1) exit(0);
    });
    CHECK(false);
}

HARNESS_MAIN(CASE(a_world_runs_steps_and_stops), CASE(a_loop_visits_each_index_once),
             CASE(the_destructor_joins_the_workers), CASE(a_bad_setting_throws),
             CASE(the_original_object_comes_back),
             CASE(an_exception_that_passes_through_loops_is_one_failure),
             CASE(only_the_callers_thread_throws_when_it_gives_up),
             CASE(workers_can_be_parked_inside_a_loop),
             CASE(a_loop_that_lost_a_worker_does_not_pass_for_complete),
             CASE(a_barrier_parts_the_phases_of_a_step), CASE(a_failure_breaks_the_barrier_at_once),
             CASE(a_barrier_that_a_worker_skips_is_a_failure),
             CASE(a_barrier_is_refused_outside_a_step), CASE(phases_leave_the_clock_alone),
             CASE(only_a_small_temporary_is_copied_to_the_workers),
             CASE(a_world_outlives_what_a_loop_throws_between_runs),
             CASE(a_lock_that_a_loop_left_held_fails_the_world),
             CASE(a_log_that_throws_does_no_harm),
             CASE(exit_from_a_worker_destroys_a_static_world_safely))
