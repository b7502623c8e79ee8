/* One entity drifts through five cells. */
#include <stdio.h>
#include <worldgate.h>

static wg_status count_cell(void* user, void* state, const wg_cell_info* info) {
    (void)state, (void)info;
    ++*(int*)user;
    return WG_OK;
}

static wg_status drift(void* user, void* state, const wg_cell* cell) {
    (void)user, (void)state;
    for (size_t row = 0; row < cell->count; ++row) cell->position[0][row] += 1;
    return WG_OK;
}

int main(void) {
    int cells = 0;
    const wg_cell_callbacks callbacks = {.size = sizeof callbacks,
                                         .user = &cells,
                                         .initialise_cell = count_cell,
                                         .cell_tick = drift};
    wg_octree_params params;
    wg_octree_params_init(&params, sizeof params);
    params.cell_size = 4;
    params.flags = WG_DISABLE_ASYNC_CELLS;

    wg_world* world = NULL;
    wg_space* space = NULL;
    const uint64_t id = 1;
    double at[3] = {0, 0, 0};
    if (wg_world_create(NULL, &world) ||
        wg_space_create(world, &params, NULL, 0, &callbacks, &space) ||
        wg_space_spawn(space, 1, &id, at, NULL) || wg_space_run(space, 18, NULL) ||
        wg_space_get(space, 1, &id, at, NULL) || wg_space_destroy(space)) {
        fprintf(stderr, "%s\n", wg_last_error());
        return 1;
    }
    printf("x = %g after %d cells\n", at[0], cells);
    return wg_world_destroy(world);
}
