// World.h in a run that fails.
#include "host.h"

using namespace polaris;

static _lock lock{0};
static ThreadGate never_opened;
static captured_log logged;
static int reached;

static void initialize_with_log(int threads) {
    create_world();
    capture_log(&_world->worldgate_config(), &logged);
    initialize(10, threads);
}

// The run ends with this Token, for good, and the process can go on to another World.
static void expect_failure(int number, size_t failures) {
    CHECK(token_from(start_turning) == number);
    CHECK(!_world->is_running() && !_world_is_running() && _world->failures().size() == failures);
    CHECK(throws_error(WG_WRONG_STATE, "a failed world cannot run again", start_turning));
    finish();
    script = Script();
    run(3, 2);
}

static void three_exceptions_are_kept_and_the_lowest_workers_is_rethrown() {
    script.step = [](Revision&) {
        if (iteration() < 4) return;
        AWAIT(_world->failures().size() == 3U - thread_id());
        AWAIT(thread_id() == 3 || !_world->is_running());
        CHECK(_world_is_running());
        if (thread_id() > 0) throw Token{thread_id() * 10};
        BUMP(reached);
    };
    script.update = [] { CHECK(iteration() <= 4); };
    initialize(10, 4);
    CHECK(token_from(start_turning) == 10 && reached == 1);
    _world->Terminate();
    const auto failures = _world->failures();
    CHECK(failures.size() == 3);
    for (int worker = 1; worker <= 3; ++worker) {
        const worldgate::Failure& failure = failures[worker - 1];
        CHECK(token_in(failure) == worker * 10 && failure.origin == worker);
        CHECK(failure.revision.iteration == 4 && failure.revision.sub_iteration == 0);
    }
}

struct Locks_When_Destroyed {
    // NOLINTNEXTLINE(bugprone-exception-escape): on a worker, LOCK never throws.
    ~Locks_When_Destroyed() {
        LOCK(lock);
        CHECK(!"the section is entered");
    }
};

static void throw_with_the_lock(int number) {
    LOCK(lock);
    BUMP(reached);
    throw Token{number};
}

static void waiters_for_a_lost_lock_give_up_even_in_a_destructor() {
    script.step = [](Revision&) {
        if (thread_id() == 3) throw_with_the_lock(3);
        AWAIT(PEEK(reached));
        if (thread_id() == 0) {
            const ScopedLock held(lock);
            CHECK(!"the section is entered");
        }
        const Locks_When_Destroyed destroyed;
        if (thread_id() == 2) throw Token{2};
    };
    initialize_with_log(4);
    expect_failure(3, 1);
    CHECK(logged.lines == 3);
    for (const char* name : {"worker 0", "worker 1", "worker 2"}) CHECK(strstr(logged.text, name));
}

static void a_log_that_needs_the_lost_lock_does_not_hang() {
    script.step = [](Revision&) {
        if (thread_id() == 1) throw_with_the_lock(1);
        AWAIT(PEEK(reached));
        LOCK(lock);
    };
    create_world();
    _world->worldgate_config().log = [](void*, int32_t, const char*) { LOCK(lock); };
    initialize(10, 2);
    expect_failure(1, 1);
}

static void workers_that_poll_or_wait_at_a_gate_stop_too() {
    script.step = [](Revision&) {
        BUMP(reached);
        if (thread_id() == 0) never_opened.wait();
        while (thread_id() == 1 && _world->is_running()) SLEEP(0);
        AWAIT(PEEK(reached) == 3);
        if (thread_id() == 2) throw Token{2};
    };
    initialize_with_log(3);
    expect_failure(2, 1);
    CHECK(logged.lines == 1 && strstr(logged.text, "worker 0"));
}

static void update_can_throw() {
    for (const int when : {0, 3, 10}) {
        script.step = [=](Revision&) { CHECK(iteration() < when); };
        script.update = [=] {
            if (iteration() == when) throw Token{when};
        };
        initialize(10, 3);
        expect_failure(when, 1);
    }
    AWAIT(task_count() == 1);
}

struct Failing_Thread : SimulationThread {
    using SimulationThread::SimulationThread;
    void do_init() override {
        if (id() > 0) throw Token{id()};
    }
};

static void a_workers_initialisation_can_throw() {
    create_world();
    _world->simulation_threads<Failing_Thread>();
    CHECK(token_from([] { initialize(10, 3); }) == 1 && _world->failures().size() == 2);
    CHECK(throws_error(WG_WRONG_STATE, "a failed world cannot run again", start_turning));
    finish();
    AWAIT(task_count() == 1);
}

static void a_failed_initialize_leaves_nothing_to_run() {
    script.initialize = [] { throw Token{8}; };
    script.step = [](Revision&) { CHECK(!"a step runs"); };
    CHECK(token_from([] { initialize(10, 3); }) == 8);
    CHECK(throws_error(WG_WRONG_STATE, "a failed world cannot run again", start_turning));
    finish();
    AWAIT(task_count() == 1);
}

static void terminate_throws_a_failure_that_came_after_the_run() {
    initialize(3, 2);
    start_turning();
    try {
        throw Token{9};
    } catch (const Token&) {
        _world->raise();
    }
    CHECK(token_from([] { _world->Terminate(); }) == 9);
    finish();
}

static void raise_names_the_worker_and_the_revision() {
    script.step = [](Revision&) {
        if (thread_id() == 1 && iteration() == 3) _world->raise();
    };
    initialize(10, 2);
    CHECK(throws_error(WG_FAILED, "worker 1 failed at revision (3, 0)", start_turning));
    CHECK(iteration() == 3);
}

static void raise_in_a_catch_block_keeps_the_exception() {
    script.step = [](Revision&) {
        try {
            throw Token{5 + thread_id()};
        } catch (const Token&) {
            _world->raise();
            if (thread_id() == 1) throw;
        }
    };
    initialize(10, 2);
    expect_failure(5, 2);
}

// The other workers go on while exit() runs the destructors.
static void exit_from_a_step_can_destroy_a_static_world() {
    static int destroyed, looked;
    const auto after_the_destructor = [] {
        BUMP(destroyed);
        AWAIT(PEEK(looked) == 2);
    };
    CHECK(atexit(after_the_destructor) == 0);
    static World world;
    _world = &world;
    script.step = [](Revision&) {
        if (thread_id() == 1) exit(0);
        AWAIT(PEEK(destroyed));
        CHECK(_world->is_running() && _world->simulation_engine());
        BUMP(looked);
        never_opened.wait();
    };
    initialize(10, 3);
    start_turning();
    CHECK(false);
}

HARNESS_MAIN(CASE(three_exceptions_are_kept_and_the_lowest_workers_is_rethrown),
             CASE(waiters_for_a_lost_lock_give_up_even_in_a_destructor),
             CASE(a_log_that_needs_the_lost_lock_does_not_hang),
             CASE(workers_that_poll_or_wait_at_a_gate_stop_too), CASE(update_can_throw),
             CASE(a_workers_initialisation_can_throw),
             CASE(a_failed_initialize_leaves_nothing_to_run),
             CASE(terminate_throws_a_failure_that_came_after_the_run),
             CASE(raise_names_the_worker_and_the_revision),
             CASE(raise_in_a_catch_block_keeps_the_exception),
             CASE(exit_from_a_step_can_destroy_a_static_world))
