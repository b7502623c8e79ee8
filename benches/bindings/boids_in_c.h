/* The model of c_examples/boids.h, which has the comments. It gives the same bits. */
#pragma once

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <worldgate.h>

static const double kRadius = 10, kSpeed = 0.7, kNeighbours = 15;
static const double kCohesion = 0.01, kAlignment = 0.5, kSeparation = 2, kNoise = 0.3;

typedef double lanes __attribute__((vector_size(8 * WG_LANES)));
typedef int64_t mask __attribute__((vector_size(8 * WG_LANES)));

/* Columns of the sums over each boid's neighbours, with room for a whole last block. */
typedef struct {
    double *x, *y, *count;
} urges;

static wg_status with_lists(const wg_cell* cell, urges sums) {
    const double *x = cell->ghost_position[0], *y = cell->ghost_position[1];
    const double *vx = cell->ghost_fields[0], *vy = cell->ghost_fields[1];
    for (size_t row = 0; row < cell->count; ++row) {
        wg_slots near;
        if (wg_cell_neighbours(cell, row, &near)) return WG_FAILED;
        double urge_x = 0, urge_y = 0;
        for (size_t index = 0; index < near.count; ++index) {
            const uint32_t slot = near.slots[index];
            const double dx = x[slot] - cell->position[0][row];
            const double dy = y[slot] - cell->position[1][row];
            const double pull = kCohesion - kSeparation / (dx * dx + dy * dy + 1);
            urge_x += pull * dx + kAlignment * vx[slot];
            urge_y += pull * dy + kAlignment * vy[slot];
        }
        sums.x[row] = urge_x;
        sums.y[row] = urge_y;
        sums.count[row] = (double)near.count;
    }
    return WG_OK;
}

static wg_status with_blocks(const wg_cell* cell, urges sums) {
    const double *x = cell->ghost_position[0], *y = cell->ghost_position[1];
    const double *vx = cell->ghost_fields[0], *vy = cell->ghost_fields[1];
    size_t blocks = 0;
    if (wg_cell_block_count(cell, &blocks)) return WG_FAILED;
    for (size_t number = 0; number < blocks; ++number) {
        wg_block block;
        if (wg_cell_block(cell, number, &block)) return WG_FAILED;
        lanes own_x, own_y, own, urge_x = {0}, urge_y = {0}, count = {0};
        memcpy(&own_x, block.position[0], sizeof own_x);
        memcpy(&own_y, block.position[1], sizeof own_y);
        for (size_t lane = 0; lane < WG_LANES; ++lane) own[lane] = block.slots[lane];
        for (size_t index = 0; index < block.candidates.count; ++index) {
            const uint32_t slot = block.candidates.slots[index];
            const lanes dx = x[slot] - own_x, dy = y[slot] - own_y, squared = dx * dx + dy * dy;
            const lanes pull = kCohesion - kSeparation / (squared + 1), one = (lanes){0} + 1;
            const mask near = (squared <= kRadius * kRadius) & (own != (double)slot);
            urge_x += (lanes)(near & (mask)(pull * dx + kAlignment * vx[slot]));
            urge_y += (lanes)(near & (mask)(pull * dy + kAlignment * vy[slot]));
            count += (lanes)(near & (mask)one);
        }
        memcpy(sums.x + block.first, &urge_x, sizeof urge_x);
        memcpy(sums.y + block.first, &urge_y, sizeof urge_y);
        memcpy(sums.count + block.first, &count, sizeof count);
    }
    return WG_OK;
}

static void steer(size_t count, double* restrict x, double* restrict y, double* restrict vx,
                  double* restrict vy, urges sums, const double* chance) {
    for (size_t row = 0; row < count; ++row) {
        const double share = 1 / (sums.count[row] > 0 ? sums.count[row] : 1);
        vx[row] += sums.x[row] * share + kNoise * (chance[row] - 0.5);
        vy[row] += sums.y[row] * share + kNoise * (chance[count + row] - 0.5);
        const double speed = sqrt(vx[row] * vx[row] + vy[row] * vy[row]);
        const double scale = kSpeed / (speed > 0 ? speed : 1);
        x[row] += vx[row] *= scale;
        y[row] += vy[row] *= scale;
    }
}

static wg_status fly(void* plain_lists, void* state, const wg_cell* cell) {
    (void)state;
    const size_t count = cell->count, room = count + WG_LANES;
    double *vx = cell->fields[0], *vy = cell->fields[1];
    double* chance = malloc(5 * room * sizeof *chance);
    if (!chance) return WG_OUT_OF_RESOURCES;
    const urges sums = {chance + 2 * room, chance + 3 * room, chance + 4 * room};
    wg_status status = *(bool*)plain_lists ? with_lists(cell, sums) : with_blocks(cell, sums);
    if (!status) status = wg_cell_random_columns(cell, 2, chance);
    if (!status) steer(count, cell->position[0], cell->position[1], vx, vy, sums, chance);
    free(chance);
    if (!status) status = wg_cell_add_to_total(cell, 0, vx, count);
    return status ? status : wg_cell_add_to_total(cell, 1, vy, count);
}

static wg_status make_flock(wg_world* world, size_t count, bool* plain_lists, wg_space** space) {
    const double side = kRadius * sqrt(acos(-1) * (double)count / kNeighbours);
    const wg_field fields[] = {{"vx", WG_F64, 1, 1}, {"vy", WG_F64, 1, 1}};
    const wg_cell_callbacks callbacks = {
        .size = sizeof callbacks, .user = plain_lists, .cell_tick = fly};
    wg_octree_params params;
    wg_octree_params_init(&params, sizeof params);
    params.dimensions = 2;
    params.radius = kRadius;
    params.skin = 3;
    params.period[0] = params.period[1] = side;
    wg_status status = wg_space_create(world, &params, fields, 2, &callbacks, space);
    for (uint64_t id = 0; id < count && status == WG_OK; ++id) {
        wg_random random = wg_random_stream(1, id, 0);
        double at[2];
        for (size_t axis = 0; axis < 2; ++axis) at[axis] = wg_random_uniform(&random) * side;
        status = wg_space_spawn(*space, 1, &id, at, NULL);
    }
    return status;
}
