/* Bad settings, the last error, and structs from other versions of the header. */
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

HARNESS_MAIN(CASE(a_bad_setting_is_named), CASE(a_struct_from_an_older_header_works),
             CASE(a_struct_from_a_newer_header_works_until_it_asks_for_more),
             CASE(the_last_error_belongs_to_its_thread), CASE(the_version_has_three_numbers))
