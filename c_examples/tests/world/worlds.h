/* Short ways to make and run a World in the C harnesses. Include it first. */
#ifndef WORLDS_H
#define WORLDS_H

#define _GNU_SOURCE

#include "../harness/probes.h"

/* Every worker takes part in loops, however few cores the machine has. */
static inline wg_world_config config_of(uint32_t threads) {
    wg_world_config config;
    CHECK_OK(wg_world_config_init(&config, sizeof config));
    config.threads = config.cores = threads;
    config.grace_seconds = 0.02;
    return config;
}

static inline wg_world* world_from(wg_world_config config) {
    wg_world* world = NULL;
    CHECK_OK(wg_world_create(&config, &world));
    return world;
}

static inline wg_world* world_of(uint32_t threads) { return world_from(config_of(threads)); }

static inline wg_status run_until(wg_world* world, int64_t end, wg_worker_fn step, void* user) {
    const wg_run run = {.size = sizeof run, .user = user, .step = step, .end_iteration = end};
    return wg_world_run(world, &run, NULL);
}

static inline int64_t iteration_of(const wg_world* world) {
    wg_revision revision;
    CHECK_OK(wg_world_revision(world, &revision));
    return revision.iteration;
}

static inline size_t failure_count(const wg_world* world) {
    size_t count = 0;
    CHECK_OK(wg_world_failure_count(world, &count));
    return count;
}

static inline bool is_running(const wg_world* world) {
    bool running = false;
    CHECK_OK(wg_world_is_running(world, &running));
    return running;
}

/* A step that counts its calls in the int at `user`, if there is one. */
static inline wg_status count_call(void* user, uint32_t worker) {
    (void)worker;
    if (user) BUMP(*(int*)user);
    return WG_OK;
}

#endif
