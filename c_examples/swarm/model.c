/* The rules of the swarm, as the callbacks of a cell space. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <threads.h>

#include "swarm.h"

/* Up to this radius, the library's squared distances between integers are exact. */
#define EXACT_RADIUS (UINT64_C(1) << 26)

static const wg_field fields[FIELD_COUNT] = {
    {"vx", WG_I64, 1, 1}, {"vy", WG_I64, 1, 1}, {"vz", WG_I64, 1, 1}, {"tally", WG_U64, 1, 0}};

static double search_radius(uint64_t radius) {
    /* To the library 0 means no neighbours. Integers less than 1 apart are at the same point. */
    if (radius <= EXACT_RADIUS) return fmax((double)radius, 0.5);
    /* A little too far, and `is_within` has the last word. */
    return (double)radius * (1 + 1e-12);
}

static bool is_within(const wg_cell* cell, size_t row, uint32_t slot, uint64_t radius) {
    __int128 squared = 0;
    for (int axis = 0; axis < 3; ++axis) {
        const int64_t offset =
            (int64_t)(cell->ghost_position[axis][slot] - cell->position[axis][row]);
        squared += (__int128)offset * offset;
    }
    return squared <= (__int128)radius * radius;
}

static wg_status report_escape(const swarm_model* model, const wg_cell* cell, size_t row) {
    char message[128];
    snprintf(message, sizeof message,
             "in tick %" PRIu64 ", entity %" PRIu64 " leaves the range of coordinates, ±2^52",
             cell->tick, cell->ids[row]);
    wg_world_fail(model->world, message, NULL);
    return WG_FAILED;
}

/* Velocities are read as unsigned, so that their sums wrap instead of overflowing. */
static wg_status advance(const swarm_model* model, const wg_cell* cell, size_t row,
                         wg_slots neighbours) {
    const uint64_t radius = model->options->radius;
    uint64_t count = 0, squares = 0, sums[3] = {0};
    for (size_t index = 0; index < neighbours.count; ++index) {
        const uint32_t slot = neighbours.slots[index];
        if (radius > EXACT_RADIUS && !is_within(cell, row, slot, radius)) continue;
        ++count;
        squares += (cell->ghost_ids[slot] + 1) * (cell->ghost_ids[slot] + 1);
        for (int axis = 0; axis < 3; ++axis) {
            sums[axis] += ((const uint64_t*)cell->ghost_fields[axis])[slot];
        }
    }
    uint64_t* tally = (uint64_t*)cell->fields[TALLY] + row;
    *tally = *tally * 31 + squares;
    for (int axis = 0; axis < 3; ++axis) {
        uint64_t* velocity = (uint64_t*)cell->fields[axis] + row;
        const int64_t pull = (int64_t)(sums[axis] - count * *velocity);
        *velocity += (pull > 0) - (pull < 0);
        const int64_t next = (int64_t)(*velocity + (int64_t)cell->position[axis][row]);
        if (next < -SWARM_RANGE || next > SWARM_RANGE) return report_escape(model, cell, row);
        cell->position[axis][row] = (double)next;
    }
    return WG_OK;
}

static wg_status cell_tick(void* user, void* state, const wg_cell* cell) {
    (void)state;
    wg_status status = WG_OK;
    for (size_t row = 0; row < cell->count && status == WG_OK; ++row) {
        wg_slots neighbours;
        status = wg_cell_neighbours(cell, row, &neighbours);
        if (status == WG_OK) status = advance(user, cell, row, neighbours);
    }
    return status;
}

/* A real model would load the data of its area here. */
static wg_status initialise_cell(void* user, void* state, const wg_cell_info* info) {
    (void)state, (void)info;
    const double seconds = ((const swarm_model*)user)->options->init_seconds;
    const struct timespec pause = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    if (seconds > 0) thrd_sleep(&pause, NULL);
    return WG_OK;
}

/* Every rank gets here after every tick, also one that has joined the run late. */
static wg_status after_tick(void* user, wg_space* space) {
    swarm_model* model = user;
    const swarm_options* options = model->options;
    uint64_t ticks;
    wg_status status = wg_space_get_tick(space, &ticks);
    if (status == WG_OK && options->checkpoint && ticks % options->checkpoint_every == 0) {
        status = wg_checkpoint_save(options->checkpoint, space, NULL, NULL, 0);
    }
    /* A disk that is full is no reason to give up the result. */
    if (status == WG_IO_ERROR) {
        model->has_failed_to_save = ranks_is_first(&ranks);
        if (model->has_failed_to_save) fprintf(stderr, "swarm: %s\n", wg_last_error());
        return WG_OK;
    }
    if (status != WG_OK) wg_world_fail(model->world, wg_last_error(), NULL);
    return status;
}

wg_space* create_space(swarm_model* model) {
    wg_octree_params params = model->options->params;
    params.radius = search_radius(model->options->radius);
    const wg_cell_callbacks callbacks = {.size = sizeof callbacks,
                                         .user = model,
                                         .initialise_cell = initialise_cell,
                                         .cell_tick = cell_tick,
                                         .after_tick = after_tick};
    wg_space* space;
    const wg_status status =
        wg_space_create(model->world, &params, fields, FIELD_COUNT, &callbacks, &space);
    if (status != WG_NOT_NEEDED) check(status);
    return space;
}
