/* fork() and exit(). */
#include "worlds.h"

#include <sys/wait.h>

static wg_world* world;

static void expect_exit(int code, void (*child)(void)) {
    const pid_t pid = fork();
    if (pid == 0) {
        child();
        exit(0);
    }
    int status = 0;
    CHECK(waitpid(pid, &status, 0) == pid && WIFEXITED(status) && WEXITSTATUS(status) == code);
}

static wg_status no_items(void* user, uint32_t worker, size_t begin, size_t end) { return WG_OK; }

static void use_both_worlds(void) {
    size_t count = 0;
    CHECK_ERROR(run_until(world, 20, count_call, NULL), WG_WRONG_STATE, "fork");
    CHECK_ERROR(wg_world_parallel_for(world, 9, no_items, NULL), WG_WRONG_STATE, "fork");
    CHECK_ERROR(wg_world_failure_count(world, &count), WG_WRONG_STATE, "fork");
    CHECK_ERROR(wg_world_destroy(world), WG_WRONG_STATE, "fork");
    int calls = 0;
    wg_world* fresh = world_of(3);
    CHECK_OK(run_until(fresh, 10, count_call, &calls));
    CHECK_OK(wg_world_destroy(fresh));
    CHECK(calls == 30);
}

static wg_status fork_in_serial(void* user, wg_turn* turn) {
    expect_exit(0, use_both_worlds);
    return WG_OK;
}

static void a_child_can_make_a_world_but_not_use_an_inherited_one(void) {
    world = world_of(3);
    CHECK_OK(run_until(world, 10, count_call, NULL));
    expect_exit(0, use_both_worlds);
    const wg_run run = {sizeof run, NULL, count_call, fork_in_serial, 11, NULL};
    CHECK_OK(wg_world_run(world, &run, NULL));
    CHECK_OK(wg_world_destroy(world));
}

static uint32_t leaver;

static wg_status leave(void* user, uint32_t worker) {
    if (worker == leaver) exit(7);
    return WG_OK;
}

static void destroy_world(void) { wg_world_destroy(world); }

static void exit_in_a_step(void) {
    world = world_of(3);
    CHECK(atexit(destroy_world) == 0);
    run_until(world, 10, leave, NULL);
}

static void exit_works_from_any_worker(void) {
    for (leaver = 0; leaver < 3; ++leaver) expect_exit(7, exit_in_a_step);
}

static void* run_for_ever(void* user) {
    run_until(world, 0, count_call, user);
    return NULL;
}

static void leave_worlds_behind(void) {
    static int calls;
    pthread_t driver;
    CHECK_OK(run_until(world_of(3), 10, count_call, NULL));
    world = world_of(3);
    CHECK(atexit(destroy_world) == 0 && pthread_create(&driver, NULL, run_for_ever, &calls) == 0);
    AWAIT(PEEK(calls) > 10);
}

static void exit_works_with_an_idle_and_a_running_world(void) {
    expect_exit(0, leave_worlds_behind);
}

HARNESS_MAIN(CASE(a_child_can_make_a_world_but_not_use_an_inherited_one),
             CASE(exit_works_from_any_worker), CASE(exit_works_with_an_idle_and_a_running_world))
