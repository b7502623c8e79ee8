/* A flock in integers, so that a run has exactly one right answer. See docs/neighbours.md. */
#ifndef SWARM_H
#define SWARM_H

#include <stdint.h>
#include <worldgate.h>

#include "../ranks.h"

/* A double holds every coordinate up to this one. */
#define SWARM_RANGE (INT64_C(1) << 52)

enum { FAILURE = 1, WRONG_COMMAND_LINE = 2 };

/* The first three fields are the velocity. */
enum { TALLY = 3, FIELD_COUNT };

typedef struct {
    /* Either `path` or `resume` is null, and `checkpoint` may be. */
    const char *path, *resume, *checkpoint;
    uint64_t radius, ticks, checkpoint_every;
    uint32_t max_ranks;
    double init_seconds;
    wg_world_config config;
    wg_octree_params params;
} swarm_options;

typedef struct {
    const swarm_options* options;
    wg_world* world;
    /* Set on the first rank only. */
    bool has_failed_to_save;
} swarm_model;

/* main.c */
extern example_ranks ranks;
/* These print one message and exit. */
_Noreturn void quit(int status, const char* format, ...) __attribute__((format(printf, 2, 3)));
void check(wg_status status);
void check_ranks(const char* failure);

/* options.c */
swarm_options read_options(int argc, char** argv);

/* model.c: `model` must outlive the space. Null means that this process is not needed. */
wg_space* create_space(swarm_model* model);

/* text.c */
void read_entities(const char* path, wg_space* space);
void print_entities(const wg_space* space);

#endif
