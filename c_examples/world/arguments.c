/* Bad pointers, counts and handles, and structs from other versions of the header. */
#include "worlds.h"

#include <math.h>

#define CHECK_INVALID(call, text) CHECK_ERROR(call, WG_INVALID_ARGUMENT, text)

static void refuse(const wg_world_config* config, const char* cause) {
    wg_world* world = (wg_world*)&world;
    CHECK_INVALID(wg_world_create(config, &world), cause);
    CHECK(world == NULL && task_count() == 1);
}

#define REFUSE(field, value, cause)            \
    do {                                       \
        wg_world_config config = config_of(2); \
        config.field = (value);                \
        refuse(&config, cause);                \
    } while (0)

static uint32_t threads_of(const wg_world* world) {
    uint32_t threads = 0;
    CHECK_OK(wg_world_threads(world, &threads));
    return threads;
}

static void a_bad_setting_is_named(void) {
    REFUSE(threads, 0, "threads is 0");
    REFUSE(threads, 4097, "from 1 to 4096");
    REFUSE(threads, UINT32_MAX, "threads is 4294967295");
    REFUSE(cores, 0, "cores is 0");
    REFUSE(flags, 1ULL << 40, "flags");
    REFUSE(stack_bytes, 0, "stack_bytes is 0");
    REFUSE(stack_bytes, SIZE_MAX, "stack_bytes is 18446744073709551615");
    REFUSE(grace_seconds, -1, "grace_seconds is -1");
    REFUSE(grace_seconds, INFINITY, "grace_seconds");
    REFUSE(stuck_seconds, NAN, "stuck_seconds is NaN");
    REFUSE(size, 0, "size is 0");
    REFUSE(size, SIZE_MAX, "size is");
    REFUSE(size, offsetof(wg_world_config, log) + 4, "size is");
}

static void a_null_pointer_is_named(void) {
    wg_world* world = world_of(2);
    const wg_run without_step = {.size = sizeof without_step};
    wg_gate gate = {0};
    wg_failure failure;
    CHECK_INVALID(wg_world_config_init(NULL, sizeof(wg_world_config)), "wg_world_config is null");
    CHECK_INVALID(wg_world_create(NULL, NULL), "world is null");
    CHECK_INVALID(wg_world_run(world, NULL, NULL), "wg_run is null");
    CHECK_INVALID(wg_world_run(world, &without_step, NULL), "step callback is null");
    CHECK_INVALID(wg_world_step(world, &without_step, NULL), "step callback is null");
    CHECK_INVALID(wg_world_init_workers(world, NULL, NULL), "init is null");
    CHECK_INVALID(wg_world_parallel_for(world, 1, NULL, NULL), "body is null");
    CHECK_INVALID(wg_world_fail(world, NULL, NULL), "message is null");
    CHECK_INVALID(wg_world_failure(world, 0, &failure), "no failure 0");
    CHECK_INVALID(wg_world_threads(world, NULL), "null");
    CHECK_INVALID(wg_lock_acquire(NULL), "lock is null");
    CHECK_INVALID(wg_lock_try_acquire(NULL), "lock is null");
    CHECK_INVALID(wg_lock_release(NULL), "lock is null");
    CHECK_INVALID(wg_lock_release((wg_lock*)((char*)&failure + 1)), "misaligned");
    CHECK_INVALID(wg_gate_wait(NULL), "gate is null");
    CHECK_INVALID(wg_gate_open(NULL), "gate is null");
    CHECK_INVALID(wg_gate_close(NULL), "gate is null");
    CHECK_INVALID(wg_gate_is_open(&gate, NULL), "open is null");
    CHECK_OK(wg_world_destroy(NULL));
    CHECK_OK(run_until(world, 3, count_call, NULL));
}

static wg_status never_called(void* user, uint32_t worker, size_t begin, size_t end) {
    return WG_FAILED;
}

static void a_loop_with_a_negative_count_is_refused(void) {
    wg_world* world = world_of(2);
    CHECK_INVALID(wg_world_parallel_for(world, -3, never_called, NULL), "negative: -3");
    CHECK_OK(wg_world_destroy(world));
}

static void refuse_handle(wg_world* world, const char* cause) {
    uint32_t threads;
    CHECK_INVALID(run_until(world, 1, count_call, NULL), cause);
    CHECK_INVALID(wg_world_threads(world, &threads), cause);
    CHECK_INVALID(wg_world_fail(world, "x", NULL), cause);
    CHECK_INVALID(wg_world_close(world), cause);
    CHECK(wg_world_request_stop(world) == WG_INVALID_ARGUMENT);
    if (world) CHECK_INVALID(wg_world_destroy(world), cause);
}

static void a_bad_handle_is_refused(void) {
    wg_world* stale = world_of(1);
    CHECK_OK(wg_world_destroy(stale));
    wg_world* successor = world_of(2);
    refuse_handle(NULL, "wg_world is null");
    refuse_handle(stale, "destroyed");
    refuse_handle((wg_world*)&stale, "never a handle");
    CHECK(threads_of(successor) == 2 && failure_count(successor) == 0);
    CHECK_OK(wg_world_close(successor));
    CHECK_ERROR(run_until(successor, 1, count_call, NULL), WG_WRONG_STATE, "destroyed");
    CHECK_OK(wg_world_destroy(successor));
}

static void a_struct_from_an_older_header_works(void) {
    const size_t older = offsetof(wg_world_config, flags);
    wg_world_config config;
    memset(&config, 0xff, sizeof config);
    CHECK_OK(wg_world_config_init(&config, older));
    CHECK(config.size == older && config.flags == UINT64_MAX);
    config.threads = 3;
    wg_world* world = world_from(config);

    int calls = 0;
    wg_run run;
    memset(&run, 0xff, sizeof run);
    run.size = offsetof(wg_run, serial);
    run.user = &calls;
    run.step = count_call;
    CHECK_OK(wg_world_step(world, &run, NULL));
    CHECK(calls == 3);
}

static void a_struct_from_a_newer_header_works_until_it_asks_for_more(void) {
    struct {
        wg_world_config known;
        uint64_t added;
    } newer = {.added = 1};
    CHECK_OK(wg_world_config_init(&newer.known, sizeof newer));
    CHECK(newer.added == 0);
    newer.added = 1;
    refuse(&newer.known, "this version");
    newer.added = 0;
    newer.known.threads = 3;
    wg_world* world = NULL;
    CHECK_OK(wg_world_create(&newer.known, &world));
    CHECK(threads_of(world) == 3);
}

static void* make_another_error(void* user) {
    CHECK(*wg_last_error() == '\0');
    CHECK_INVALID(wg_gate_open(NULL), "gate");
    return NULL;
}

static void the_last_error_belongs_to_its_thread(void) {
    pthread_t other;
    CHECK_INVALID(wg_lock_release(NULL), "lock");
    CHECK(pthread_create(&other, NULL, make_another_error, NULL) == 0);
    CHECK(pthread_join(other, NULL) == 0 && strcmp(wg_last_error(), "lock is null") == 0);
}

static void the_version_has_three_numbers(void) {
    unsigned major, minor, patch;
    CHECK(sscanf(wg_version(), "%u.%u.%u", &major, &minor, &patch) == 3);
}

HARNESS_MAIN(CASE(a_bad_setting_is_named), CASE(a_null_pointer_is_named),
             CASE(a_loop_with_a_negative_count_is_refused), CASE(a_bad_handle_is_refused),
             CASE(a_struct_from_an_older_header_works),
             CASE(a_struct_from_a_newer_header_works_until_it_asks_for_more),
             CASE(the_last_error_belongs_to_its_thread), CASE(the_version_has_three_numbers))
