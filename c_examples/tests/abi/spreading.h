// A crowd that sends mail, makes claims, scatters until each entity has a cell of its own, breeds
// and returns. Any call may run out of memory. On one rank, that must lose no entity.
#ifndef SPREADING_H
#define SPREADING_H

#include "scarcity.h"

namespace spreading {

// A list of 8 bytes for each entity or cell is then above 4 KiB.
constexpr uint64_t CROWD = 560;
constexpr uint64_t WIDTH = 20, TICKS = 4;
constexpr double CELL_SIZE = 32;

inline wg_status tick(void*, void*, const wg_cell* cell) {
    for (uint32_t row = 0; row < cell->count; ++row) {
        double &x = cell->position[0][row], &y = cell->position[1][row];
        const wg_address addresses[] = {to_entity((cell->ids[row] + CROWD / 2) % CROWD),
                                        {WG_TO_BALL, 0, {x, y, 0}, {}, 1}};
        insist([&] { return wg_cell_neighbours(cell, row, at(wg_slots{})); });
        for (const wg_address& to : addresses) {
            insist([&] { return wg_cell_send(cell, row, &to, "8 bytes", 8); });
        }
        // The priorities put the claims in one long chain.
        const uint64_t id = cell->ids[row];
        const wg_target targets[] = {{id + 1, WG_TARGET_ENTITY, 1}, {id / 4, WG_TARGET_KEY, 2}};
        const double priority = cell->tick == 0 ? double(id) : 0;
        insist([&] { return wg_cell_claim_together(cell, 1, &row, 2, targets, &priority); });
        insist([&] { return wg_cell_won(cell, at<const uint32_t*>(nullptr)); });
        const double growth = cell->tick == 1 ? CELL_SIZE : cell->tick == 2 ? 1 / CELL_SIZE : 1;
        x *= growth;
        y *= growth;
        const double here[] = {x, y};
        if (cell->tick == 2) insist([&] { return wg_cell_spawn(cell, 1, &row, here, nullptr); });
    }
    return WG_OK;
}

inline wg_status initialise(void*, void*, const wg_cell_info*) {
    ++initialised;
    return WG_OK;
}

inline wg_status deinitialise(void*, void*, const wg_cell_info*) {
    --initialised;
    return WG_OK;
}

inline void live_on(wg_world* world, const wg_transport* transport) {
    wg_octree_params params = usual_params();
    params.cell_size = CELL_SIZE;
    params.skin = 0.25;
    params.split_at = CROWD / 2.0;
    params.merge_at = 1;
    params.flags = 0;
    params.transport = transport;
    wg_cell_callbacks callbacks = with(usual_callbacks(), &wg_cell_callbacks::cell_tick, tick);
    callbacks.initialise_cell = initialise;
    callbacks.deinitialise_cell = deinitialise;
    wg_space* space = nullptr;
    if (!succeeded(wg_space_create(world, &params, nullptr, 0, &callbacks, &space))) return;

    const uint64_t first = transport ? transport->rank : 0, stride = transport ? 2 : 1;
    for (uint64_t id = first; id < CROWD; id += stride) {
        const uint64_t line = id / WIDTH;
        const double position[] = {double(id % WIDTH), double(line)};
        insist([&] { return wg_space_spawn(space, 1, &id, position, nullptr); });
    }
    const bool is_whole =
        succeeded(wg_space_run(space, TICKS, nullptr)) && succeeded(wg_space_gather(space));
    size_t count = 0;
    insist([&] { return wg_space_ids(space, nullptr, 0, &count); });
    CHECK(is_whole ? first > 0 || count == 2 * CROWD : transport || count >= CROWD);
    succeeded(wg_space_shut_down(space));
    CHECK_OK(wg_space_destroy(space));
}

}  // namespace spreading

#endif
