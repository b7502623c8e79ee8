/* Callbacks that fail, get stuck, or call what they must not. */
#include "worlds.h"

static wg_world* world;
static wg_lock lock;
static wg_gate gate;
static int reached;
static captured_log logged;

static wg_failure failure_at(size_t index) {
    wg_failure failure;
    CHECK_OK(wg_world_failure(world, index, &failure));
    return failure;
}

static void count_destruction(void* object) { ++*(int*)object; }

static wg_status fail_from_the_top_down(void* user, uint32_t worker) {
    if (iteration_of(world) < 2 || worker == 0) return WG_OK;
    AWAIT(failure_count(world) == 3 - worker);
    if (worker == 3) return 42;
    const wg_payload payload = {WG_PAYLOAD_USER, (int*)user + worker, count_destruction};
    CHECK_OK(wg_world_fail(world, worker == 1 ? "out of road" : "out of fuel", &payload));
    return WG_FAILED;
}

static void every_failure_is_kept_with_its_payload(void) {
    int destroyed[3] = {0};
    world = world_of(4);
    CHECK_ERROR(run_until(world, 10, fail_from_the_top_down, destroyed), WG_FAILED,
                "worker 1 failed at revision (2, 0): out of road");
    CHECK_ERROR(run_until(world, 10, count_call, NULL), WG_WRONG_STATE, "out of road");
    CHECK_OK(wg_world_close(world));
    CHECK(failure_count(world) == 3);
    for (int index = 0; index < 3; ++index) {
        const wg_failure failure = failure_at(index);
        CHECK(failure.origin == index + 1 && failure.revision.iteration == 2);
        CHECK(failure.payload.object == (index < 2 ? destroyed + index + 1 : NULL));
    }
    CHECK(strstr(failure_at(2).message, "returned status 42") && destroyed[1] == 0);
    CHECK_OK(wg_world_destroy(world));
    CHECK(destroyed[1] == 1 && destroyed[2] == 1);
    AWAIT(task_count() == 1);
}

static void* use_before_and_after(void* destroyed) {
    const wg_payload payload = {WG_PAYLOAD_USER, destroyed, count_destruction};
    CHECK(iteration_of(world) == 0);
    CHECK_OK(wg_world_fail(world, "from outside", &payload));
    BUMP(reached);
    CHECK_OK(wg_gate_wait(&gate));
    wg_revision revision;
    CHECK_ERROR(wg_world_revision(world, &revision), WG_INVALID_ARGUMENT, "destroyed");
    return NULL;
}

static void a_thread_that_used_a_world_keeps_neither_its_handle_nor_its_payloads(void) {
    int destroyed = 0;
    pthread_t user;
    world = world_of(2);
    CHECK(pthread_create(&user, NULL, use_before_and_after, &destroyed) == 0);
    AWAIT(PEEK(reached));
    CHECK_OK(wg_world_destroy(world));
    CHECK(destroyed == 1);
    CHECK_OK(wg_gate_open(&gate));
    CHECK(pthread_join(user, NULL) == 0 && destroyed == 1);
}

static wg_status fail_with_the_lock(void* user, uint32_t worker) {
    if (worker == 3) {
        CHECK_OK(wg_lock_acquire(&lock));
        BUMP(reached);
        return WG_FAILED;
    }
    AWAIT(PEEK(reached));
    const wg_status status = worker == 0   ? wg_lock_acquire(&lock)
                             : worker == 1 ? wg_lock_acquire_inline(&lock)
                                           : wg_gate_wait(&gate);
    CHECK_ERROR(status, WG_GAVE_UP, "the world has failed");
    return status;
}

static void giving_up_is_a_status_and_hides_no_failure(void) {
    world = world_of(4);
    CHECK_ERROR(run_until(world, 10, fail_with_the_lock, NULL), WG_FAILED, "worker 3");
    CHECK(failure_count(world) == 1 && lock != 0);
    CHECK_OK(wg_world_destroy(world));
    AWAIT(task_count() == 1);
}

static wg_status release_after_failing(void* user, uint32_t worker) {
    if (worker == 0) {
        CHECK_OK(wg_world_fail(world, "late", NULL));
        AWAIT(PEEK(*(long*)user) && is_asleep(PEEK(*(long*)user)));
        return wg_lock_release(&lock);
    }
    __atomic_store_n((long*)user, own_task(), __ATOMIC_RELAXED);
    CHECK_OK(wg_lock_acquire(&lock));
    BUMP(reached);
    return WG_OK;
}

static void a_wait_within_the_grace_period_succeeds(void) {
    wg_world_config config = config_of(2);
    config.grace_seconds = 1000;
    world = world_from(config);
    long waiter = 0;
    lock = 1;
    CHECK_ERROR(run_until(world, 10, release_after_failing, &waiter), WG_FAILED, "late");
    CHECK(reached == 1);
}

static void* outlast_the_workers(void* user) {
    CHECK_OK(wg_lock_acquire(&lock));
    CHECK_OK(wg_gate_wait(&gate));
    return NULL;
}

static wg_status fail_and_wait(void* user, uint32_t worker) {
    return worker == 0 ? WG_FAILED : wg_lock_acquire(&lock);
}

static void other_threads_keep_waiting(void) {
    pthread_t outsider;
    lock = 1;
    CHECK(pthread_create(&outsider, NULL, outlast_the_workers, NULL) == 0);
    CHECK(run_until(world_of(2), 1, fail_and_wait, NULL) == WG_FAILED);
    CHECK_OK(wg_lock_release(&lock));
    CHECK_OK(wg_gate_open(&gate));
    CHECK(pthread_join(outsider, NULL) == 0);
}

static wg_status fail_item_500(void* user, uint32_t worker, size_t begin, size_t end) {
    return begin <= 500 && 500 < end ? 9 : WG_OK;
}

static wg_status loop_in_serial(void* user, wg_turn* turn) {
    CHECK_ERROR(wg_world_parallel_for(world, 1000, fail_item_500, NULL), WG_FAILED, "status 9");
    return wg_world_parallel_for(world, 1000, fail_item_500, NULL);
}

static wg_status ignore_a_failed_loop(void* user, uint32_t worker) {
    if (worker == 1) CHECK(wg_world_parallel_for(world, 1000, fail_item_500, NULL) == WG_FAILED);
    return WG_OK;
}

static void a_failed_loop_is_one_failure(void) {
    world = world_of(4);
    CHECK_ERROR(wg_world_parallel_for(world, 1000, fail_item_500, NULL), WG_FAILED, "status 9");
    CHECK(failure_count(world) == 1);
    CHECK_OK(wg_world_parallel_for(world, 1, fail_item_500, NULL));
    CHECK(failure_count(world) == 0);

    world = world_of(4);
    const wg_run run = {sizeof run, NULL, count_call, loop_in_serial, 10, NULL};
    CHECK_ERROR(wg_world_run(world, &run, NULL), WG_FAILED, "status 9");
    CHECK(failure_count(world) == 1);
    CHECK_ERROR(wg_world_parallel_for(world, 1, fail_item_500, NULL), WG_WRONG_STATE, "failed");

    world = world_of(4);
    CHECK_ERROR(run_until(world, 10, ignore_a_failed_loop, NULL), WG_FAILED, "status 9");
    CHECK(failure_count(world) == 1 && failure_at(0).origin == 1);
}

static void* meddle(void* user) {
    CHECK_ERROR(run_until(world, 10, count_call, NULL), WG_WRONG_STATE, "already running");
    CHECK_ERROR(wg_world_destroy(world), WG_WRONG_STATE, "already running");
    CHECK_OK(wg_world_fail(world, "cancelled", NULL));
    return NULL;
}

static wg_status let_a_thread_meddle(void* user, uint32_t worker) {
    pthread_t outsider;
    return pthread_create(&outsider, NULL, meddle, NULL) || pthread_join(outsider, NULL);
}

static void another_thread_can_fail_a_run_but_not_take_it_over(void) {
    world = world_of(1);
    CHECK_ERROR(run_until(world, 10, let_a_thread_meddle, NULL), WG_FAILED, "cancelled");
    CHECK(failure_count(world) == 1 && failure_at(0).origin == WG_ORIGIN_OUTSIDE);
}

static wg_status reenter(void* user, uint32_t worker) {
    const wg_run run = {sizeof run, NULL, count_call, NULL, 1, NULL};
    CHECK_ERROR(wg_world_run(world, &run, NULL), WG_WRONG_STATE, "inside");
    CHECK_ERROR(wg_world_step(world, &run, NULL), WG_WRONG_STATE, "inside");
    CHECK_ERROR(wg_world_init_workers(world, count_call, NULL), WG_WRONG_STATE, "inside");
    CHECK_ERROR(wg_world_destroy(world), WG_WRONG_STATE, "inside");
    BUMP(reached);
    return WG_OK;
}

static wg_status reenter_in_serial(void* user, wg_turn* turn) { return reenter(user, 0); }

static void run_and_destroy_are_refused_inside_a_callback(void) {
    world = world_of(3);
    const wg_run run = {sizeof run, NULL, reenter, reenter_in_serial, 2, NULL};
    CHECK_OK(wg_world_run(world, &run, NULL));
    CHECK(reached == 8);
    CHECK_OK(wg_world_destroy(world));
}

static wg_status stick_at_3(void* user, uint32_t worker) {
    if (worker == 1 && iteration_of(world) == 3) {
        AWAIT(PEEK(logged.lines));
        usleep(600000); /* Long enough for a second line, which must not come. */
    }
    return WG_OK;
}

static void a_stuck_worker_is_named_once(void) {
    wg_world_config config = config_of(3);
    config.stuck_seconds = 0.3;
    capture_log(&config, &logged);
    world = world_from(config);
    CHECK_OK(run_until(world, 5, stick_at_3, NULL));
    CHECK_OK(wg_world_destroy(world));
    CHECK(logged.lines == 1 && strstr(logged.text, "worker 1") && strstr(logged.text, "(3, 0)"));
}

HARNESS_MAIN(CASE(every_failure_is_kept_with_its_payload),
             CASE(a_thread_that_used_a_world_keeps_neither_its_handle_nor_its_payloads),
             CASE(giving_up_is_a_status_and_hides_no_failure),
             CASE(a_wait_within_the_grace_period_succeeds), CASE(other_threads_keep_waiting),
             CASE(a_failed_loop_is_one_failure),
             CASE(another_thread_can_fail_a_run_but_not_take_it_over),
             CASE(run_and_destroy_are_refused_inside_a_callback),
             CASE(a_stuck_worker_is_named_once))
