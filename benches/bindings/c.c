/* The cases of bench_bindings.py in C. */
#define _POSIX_C_SOURCE 200809L
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "boids_in_c.h"

static wg_world* world;
static size_t size;
static int64_t repeats;

static void check(wg_status status) {
    if (status == WG_OK) return;
    fprintf(stderr, "%s\n", wg_last_error());
    exit(1);
}

/* Calls `advance` with the iteration to reach: once to warm up, and once on the clock. */
static void measure(wg_status (*advance)(void*, int64_t), void* what) {
    struct timespec start, end;
    check(advance(what, repeats));
    clock_gettime(CLOCK_MONOTONIC, &start);
    check(advance(what, 2 * repeats));
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("value=%.9f ",
           (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec));
}

static wg_status nothing(void* user, uint32_t worker) {
    (void)user, (void)worker;
    return WG_OK;
}

static wg_status until(void* end, wg_turn* turn) {
    turn->finished = turn->next.iteration == *(int64_t*)end;
    return WG_OK;
}

static wg_status take_steps(void* what, int64_t end) {
    (void)what;
    const wg_run run = {.size = sizeof run, .user = &end, .step = nothing, .serial = until};
    return wg_world_run(world, &run, NULL);
}

static int64_t step(void) {
    wg_revision now;
    measure(take_steps, NULL);
    check(wg_world_revision(world, &now));
    return now.iteration;
}

typedef struct {
    wg_lock lock;
    int32_t count;
} counter;

static wg_status take_locks(void* what, int64_t end) {
    (void)end;
    for (int64_t repeat = repeats; repeat > 0; --repeat) {
        for (counter *next = what, *last = next + size; next != last; ++next) {
            const wg_status status = wg_lock_acquire_inline(&next->lock);
            if (status != WG_OK) return status;
            ++next->count;
            wg_lock_release_inline(&next->lock);
        }
    }
    return WG_OK;
}

static int64_t lock(void) {
    counter* counters = calloc(size, sizeof *counters);
    int64_t total = 0;
    measure(take_locks, counters);
    for (size_t index = 0; index < size; ++index) total += counters[index].count;
    free(counters);
    return total;
}

static wg_status take_ticks(void* space, int64_t end) {
    (void)end;
    return wg_space_run(space, (uint64_t)repeats, NULL);
}

static int64_t boids(bool plain_lists) {
    wg_space* space = NULL;
    uint64_t hash = 0;
    check(make_flock(world, size, &plain_lists, &space));
    measure(take_ticks, space);
    check(wg_space_state_hash(space, &hash));
    check(wg_space_destroy(space));
    return (int64_t)hash;
}

/* Every agent is due in every iteration, and adds that iteration to its sum. */
static wg_status add_iteration(void* user, wg_batch* batch) {
    (void)user;
    const int64_t now = batch->now.iteration;
    int64_t* sums = batch->data;
    for (wg_event *event = batch->events, *last = event + batch->count; event != last; ++event) {
        sums[event->index] += now;
        event->next = (wg_revision){now + 1, 0};
    }
    return WG_OK;
}

static wg_status take_iterations(void* events, int64_t end) {
    return wg_events_run(events, end, NULL);
}

static int64_t dense_events(void) {
    const wg_agent_type type = {.size = sizeof type,
                                .name = "sum",
                                .data_size = sizeof(int64_t),
                                .flags = WG_TYPE_DIVISIBLE,
                                .batch = add_iteration};
    wg_events* events = NULL;
    wg_birth birth = {0};
    wg_agent* agents = calloc(size, sizeof *agents);
    check(wg_events_create(world, 0, &events));
    check(wg_events_define(events, &type, &birth.agent_type));
    for (size_t index = 0; index < size; ++index) {
        check(wg_events_allocate(events, &birth, &agents[index]));
    }
    measure(take_iterations, events);
    int64_t total = 0;
    for (size_t index = 0; index < size; ++index) {
        wg_agent_info info;
        check(wg_events_info(events, agents[index], &info));
        total += *(int64_t*)info.data;
    }
    free(agents);
    check(wg_events_destroy(events));
    return total;
}

int main(int argc, char** argv) {
    if (argc != 5) return 2;
    wg_world_config config;
    wg_world_config_init(&config, sizeof config);
    config.threads = (uint32_t)strtoul(argv[2], NULL, 10);
    size = strtoul(argv[3], NULL, 10);
    repeats = strtol(argv[4], NULL, 10);
    check(wg_world_create(&config, &world));

    const char* name = argv[1];
    if (strcmp(name, "step") == 0) printf("check=%" PRId64 "\n", step());
    if (strcmp(name, "lock") == 0) printf("check=%" PRId64 "\n", lock());
    if (strcmp(name, "boids-lists") == 0) printf("check=%" PRId64 "\n", boids(true));
    if (strcmp(name, "boids-blocks") == 0) printf("check=%" PRId64 "\n", boids(false));
    if (strcmp(name, "events") == 0) printf("check=%" PRId64 "\n", dense_events());
    return wg_world_destroy(world);
}
