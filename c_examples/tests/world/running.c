/* The ordinary life of a World: runs, steps, stops and loops. */
#include "worlds.h"

#include <signal.h>

enum { workers = 5 };

static wg_world* world;
static int calls;
static long tasks[workers];
static int64_t steps[workers];

static wg_status note_task(void* user, uint32_t worker) {
    tasks[worker] = own_task();
    return WG_OK;
}

static wg_status keep_in_step(void* user, uint32_t worker) {
    CHECK(tasks[worker] == own_task() && *wg_thread_id_slot() == (int)worker);
    CHECK(steps[worker]++ == iteration_of(world) && is_running(world));
    return WG_OK;
}

static wg_status see_every_step(void* user, wg_turn* turn) {
    CHECK(own_task() == tasks[0] && *wg_thread_id_slot() == workers);
    for (int worker = 0; worker < workers; ++worker) CHECK(steps[worker] == turn->next.iteration);
    return WG_OK;
}

static void run_in_lock_step(uint32_t cores, uint64_t flags) {
    wg_world_config config = config_of(workers);
    config.cores = cores;
    config.flags = flags;
    world = world_from(config);
    memset(steps, 0, sizeof steps);
    CHECK_OK(wg_world_init_workers(world, note_task, NULL));
    for (int worker = 1; worker < workers; ++worker) CHECK(tasks[worker] != tasks[worker - 1]);
    CHECK((tasks[0] == own_task()) == (flags == 0));

    const wg_run run = {sizeof run, NULL, keep_in_step, see_every_step, 200, NULL};
    wg_outcome outcome = -1;
    CHECK_OK(wg_world_run(world, &run, &outcome));
    CHECK(outcome == WG_FINISHED && steps[0] == 200 && !is_running(world));
    CHECK(*wg_thread_id_slot() == 0);
    CHECK_OK(wg_world_destroy(world));
    AWAIT(task_count() == 1);
}

static void workers_keep_in_step_on_lasting_threads(void) {
    for (uint32_t cores = 1; cores <= workers; cores += 2) {
        run_in_lock_step(cores, 0);
        run_in_lock_step(cores, WG_WORLD_OWN_DRIVER);
    }
}

static void a_world_goes_one_step_at_a_time(void) {
    world = world_of(3);
    const wg_run run = {sizeof run, &calls, count_call, NULL, 3, NULL};
    for (int step = 1; step <= 3; ++step) {
        wg_outcome outcome = -1;
        CHECK_OK(wg_world_step(world, &run, &outcome));
        CHECK(outcome == (step < 3 ? WG_STEPPED : WG_FINISHED));
        CHECK(calls == 3 * step && iteration_of(world) == step);
    }
    CHECK_OK(wg_world_run(world, &run, NULL));
    CHECK(calls == 9);
}

static wg_status jump(void* user, wg_turn* turn) {
    turn->next = (wg_revision){iteration_of(world) + 100, 7};
    turn->finished = turn->next.iteration == 300;
    return WG_OK;
}

static void the_serial_phase_sets_the_clock_and_ends_the_run(void) {
    world = world_of(1);
    const wg_run run = {sizeof run, &calls, count_call, jump, 0, jump};
    wg_revision revision;
    CHECK_OK(wg_world_run(world, &run, NULL));
    CHECK_OK(wg_world_revision(world, &revision));
    CHECK(calls == 2 && revision.iteration == 300 && revision.sub_iteration == 7);
}

static void on_interrupt(int signal) {
    /* NOLINTNEXTLINE(bugprone-signal-handler): the call is made for handlers. */
    wg_world_request_stop(world);
}

static wg_status interrupt_at_4(void* user, uint32_t worker) {
    if (iteration_of(world) == 4) {
#ifdef _WIN32
        if (worker == 2) raise(SIGINT);
#else
        if (worker == 2) kill(getpid(), SIGINT);
#endif
        AWAIT(!is_running(world));
    }
    return count_call(user, worker);
}

static void ctrl_c_stops_the_run_and_it_can_go_on(void) {
    world = world_of(3);
    signal(SIGINT, on_interrupt);
    const wg_run run = {sizeof run, &calls, interrupt_at_4, NULL, 10, NULL};
    wg_outcome outcome = -1;
    CHECK_OK(wg_world_run(world, &run, &outcome));
    CHECK(outcome == WG_STOPPED && calls == 15 && iteration_of(world) == 5);
    CHECK_OK(wg_world_run(world, &run, &outcome));
    CHECK(outcome == WG_FINISHED && calls == 30);
}

static void a_stop_between_runs_ends_the_next_one(void) {
    world = world_of(2);
    CHECK_OK(wg_world_request_stop(world));
    CHECK_OK(run_until(world, 5, count_call, &calls));
    CHECK(calls == 0);
    CHECK_OK(run_until(world, 5, count_call, &calls));
    CHECK(calls == 10);
}

static unsigned char visits[100003];

static wg_status visit(void* user, uint32_t worker, size_t begin, size_t end) {
    CHECK(begin < end && worker < workers && *wg_thread_id_slot() == (int)worker);
    for (size_t item = begin; item < end; ++item) BUMP(visits[item]);
    return WG_OK;
}

static wg_status cover_many_counts(void* user, wg_turn* turn) {
    static const size_t counts[] = {0, 1, 2, 4, 5, 6, 63, 1000, sizeof visits, 3, sizeof visits};
    for (size_t index = 0; index < sizeof counts / sizeof *counts; ++index) {
        memset(visits, 0, sizeof visits);
        CHECK_OK(wg_world_parallel_for(world, counts[index], visit, NULL));
        for (size_t item = 0; item < sizeof visits; ++item) {
            CHECK(visits[item] == (item < counts[index]));
        }
    }
    return WG_OK;
}

static void a_loop_covers_each_item_once_between_runs_and_in_the_serial_phase(void) {
    for (uint32_t variant = 0; variant < 6; ++variant) {
        wg_world_config config = config_of(workers);
        config.cores = 1 + variant / 2 * 2;
        config.flags = variant % 2 ? WG_WORLD_OWN_DRIVER : 0;
        world = world_from(config);
        cover_many_counts(NULL, NULL);
        calls = 0;
        const wg_run run = {sizeof run, &calls, count_call, cover_many_counts, 5, NULL};
        CHECK_OK(wg_world_run(world, &run, NULL));
        CHECK(calls == 5 * workers);
        CHECK_OK(wg_world_destroy(world));
    }
}

static wg_status meet_the_others(void* user, uint32_t worker, size_t begin, size_t end) {
    if (steps[worker]++ == 0) BUMP(calls);
    AWAIT(PEEK(calls) == workers);
    return WG_OK;
}

static void a_long_loop_uses_every_worker(void) {
    CHECK_OK(wg_world_parallel_for(world_of(workers), 1000, meet_the_others, NULL));
    CHECK(calls == workers);
}

static wg_status stay_on_worker(void* user, uint32_t worker, size_t begin, size_t end) {
    CHECK(worker == *(uint32_t*)user);
    return visit(NULL, worker, begin, end);
}

static wg_status loop_in_step(void* user, uint32_t worker) {
    return wg_world_parallel_for(world, 10, stay_on_worker, &worker);
}

static wg_status loop_in_loop(void* user, uint32_t worker, size_t begin, size_t end) {
    for (size_t item = begin; item < end; ++item) CHECK_OK(loop_in_step(NULL, worker));
    return WG_OK;
}

static void a_nested_loop_stays_on_its_worker(void) {
    world = world_of(workers);
    CHECK_OK(run_until(world, 2, loop_in_step, NULL));
    CHECK_OK(wg_world_parallel_for(world, 100, loop_in_loop, NULL));
    for (int item = 0; item < 10; ++item) CHECK(visits[item] == 2 * workers + 100);
}

static wg_status run_a_world_of_its_own(void* user, uint32_t worker) {
    wg_world* inner = world_of(2);
    CHECK_OK(run_until(inner, 10, count_call, user));
    CHECK(*wg_thread_id_slot() == (int)worker);
    return wg_world_destroy(inner);
}

static void several_worlds_run_at_once(void) {
    CHECK_OK(run_until(world_of(3), 2, run_a_world_of_its_own, &calls));
    CHECK(calls == 3 * 2 * 2 * 10);
}

HARNESS_MAIN(CASE(workers_keep_in_step_on_lasting_threads), CASE(a_world_goes_one_step_at_a_time),
             CASE(the_serial_phase_sets_the_clock_and_ends_the_run),
             CASE(ctrl_c_stops_the_run_and_it_can_go_on),
             CASE(a_stop_between_runs_ends_the_next_one),
             CASE(a_loop_covers_each_item_once_between_runs_and_in_the_serial_phase),
             CASE(a_long_loop_uses_every_worker), CASE(a_nested_loop_stays_on_its_worker),
             CASE(several_worlds_run_at_once))
