// A herd with reaches, links, records and a grid. It is recorded, saved, opened and resumed. Any
// call may run out of memory, and a run in which all succeed must have the answer of a clean one.
#ifndef GRAZING_H
#define GRAZING_H

#include <array>
#include <optional>

#include "scarcity.h"

namespace grazing {

// On each of two ranks, a list of 8 bytes for each entity is then above 4 KiB.
constexpr uint64_t FULL_HERD = 1100;
constexpr uint64_t WIDTH = 25;
constexpr double REACH = 0.55;
enum LinkTypes : uint32_t { BOND, CONTACT };

inline uint64_t herd;
// The state hash of the first whole run of this herd.
inline std::optional<uint64_t> answer;

// A query that cannot build its index fails for the rest of the pass, so it is not tried again.
inline wg_status look_around(const wg_cell* cell) {
    wg_status status = WG_OK;
    for (const wg_query& query : {wg_query{0, WG_TOUCHING, 0, 0}, wg_query{0, WG_NEAREST, 3, 1}}) {
        const wg_cell* view = nullptr;
        if (status == WG_OK) status = wg_cell_query(cell, &query, &view);
        for (size_t row = 0; row < cell->count && status == WG_OK; ++row) {
            status = wg_cell_neighbours(view, row, at(wg_slots{}));
        }
    }
    for (size_t row = 0; row < cell->count && status == WG_OK; row += WG_LANES_F32) {
        status = wg_cell_bundle_f32(cell, row, at(wg_bundle_f32{}));
    }
    return status;
}

// Each entity moves its bond on to the next partner, and leaves a mark and a record.
inline wg_status graze(void*, void*, const wg_cell* cell) {
    succeeded(look_around(cell));
    wg_links bonds;
    insist([&] { return wg_cell_links(cell, BOND, &bonds); });
    CHECK(bonds.count == (cell->tick > 0 ? cell->count : 0));
    for (uint32_t row = 0; row < cell->count; ++row) {
        const uint64_t last = (cell->ids[row] + herd / 2 + cell->tick) % herd;
        const uint64_t next = (last + 1) % herd;
        const wg_places own = {1, &row, nullptr};
        insist([&] { return wg_cell_unlink(cell, BOND, 1, &row, &last, 0); });
        insist([&] { return wg_cell_link(cell, BOND, 1, &row, &next, 0, nullptr); });
        insist([&] { return wg_cell_deposit(cell, 0, WG_DEPOSIT_ADD, &own, at(1.0)); });
        insist([&] { return wg_cell_emit(cell, 0, 1, &row, &next, sizeof next); });
        insist([&] { return wg_cell_claim(cell, row, WG_TARGET_ENTITY, next, 0, 1); });
    }
    return WG_OK;
}

inline wg_schema schema() {
    static const uint32_t reach_field = 0;
    static const wg_field reach = {"reach", WG_F64, 1, 1}, age = {"age", WG_U64, 1, 0};
    static const wg_kind cow = {"cow", &reach_field, 1, REACH, reach_field};
    static const wg_layer layers[] = {{"marks", WG_F64, WG_LAYER_LISTS_EMPTY_SITES, 0, 0},
                                      {"cows", WG_U32, 0, 0, 1}};
    static const wg_grid grid = {{WIDTH, FULL_HERD / WIDTH, 1}, 1, {}, 1, layers, 2};
    static const wg_link_type types[] = {{"bond", &age, 1, WG_LINKS_ONE_WAY, {}},
                                         {"contact", nullptr, 0, WG_LINKS_OF_CONTACT, {}}};
    static const wg_pass passes[] = {{"graze", graze, 0, 0, nullptr, 0},
                                     {"keep", nullptr, 0, 0, nothing, 1}};
    static const wg_record_type bonding = {"bonding {uint64_t}", sizeof(uint64_t)};
    wg_schema all = {};
    all.size = sizeof all;
    all.fields = &reach;
    all.kinds = &cow;
    all.record_types = &bonding;
    all.field_count = all.kind_count = all.record_type_count = 1;
    all.grid = &grid;
    all.link_types = types;
    all.passes = passes;
    all.link_type_count = all.pass_count = 2;
    return all;
}

// One rank's space, and the calls on it that all ranks make together.
class Pasture {
public:
    Pasture(wg_world* world, const wg_transport* transport) : transport_(transport) {
        wg_octree_params params = usual_params();
        params.radius = 2 * REACH;
        params.skin = 0.25;
        params.cell_size = 64;
        params.split_at = FULL_HERD - 1;
        params.merge_at = 1;
        params.transport = transport;
        together([&] {
            return wg_space_create_from_schema(world, &params, at(schema()), at(usual_callbacks()),
                                               &space_);
        });
    }
    Pasture(const Pasture&) = delete;

    ~Pasture() {
        if (space_) succeeded(wg_space_shut_down(space_));
        CHECK_OK(wg_space_destroy(space_));
    }

    void record_and_save() {
        if (!space_) return;
        for (uint64_t id = 0; id < herd && is_rank_0(); ++id) {
            const uint64_t line = id / WIDTH;
            const double position[] = {double(id % WIDTH), double(line)};
            const void* values[] = {&REACH};
            insist([&] { return wg_space_spawn(space_, 1, &id, position, values); });
        }
        const auto record = [&] {
            return wg_space_record(space_, "kept/run.parquet", 9, nullptr, 0);
        };
        if (!together(record) || !succeeded(wg_space_run(space_, 1, nullptr))) return;
        if (!succeeded(wg_space_end_recording(space_))) return;
        together([&] { return wg_checkpoint_save("run", space_, nullptr, nullptr, 0); });
    }

    void resume() {
        const auto restore = [&] {
            return wg_checkpoint_restore("run", space_, nullptr, nullptr, nullptr);
        };
        if (!space_ || !together(restore) || !succeeded(wg_space_run(space_, 1, nullptr))) return;
        for (const auto& [selection, rows] : tables()) {
            wg_table* table = nullptr;
            const wg_selection* chosen = &selection;
            if (!together([&] { return wg_space_table(space_, chosen, &table); })) return;
            check_rows(table, is_rank_0() ? rows : 0);
        }
        uint64_t hash = 0;
        if (!together([&] { return wg_space_state_hash(space_, &hash); }) || !is_rank_0()) return;
        CHECK(hash == answer.value_or(hash));
        answer = hash;
        open_without_a_model();
    }

private:
    static std::array<std::pair<wg_selection, size_t>, 3> tables() {
        return {{{{WG_TABLE_ENTITIES, nullptr, nullptr, 0}, herd},
                 {{WG_TABLE_LINKS, "bond", nullptr, 0}, herd},
                 {{WG_TABLE_SITES, nullptr, nullptr, 0}, FULL_HERD}}};
    }

    // It destroys the table.
    static void check_rows(wg_table* table, size_t expected) {
        size_t rows = 0;
        CHECK_OK(wg_table_size(table, &rows, at<size_t>(0)));
        CHECK(rows == expected);
        CHECK_OK(wg_table_destroy(table));
    }

    static void open_without_a_model() {
        wg_checkpoint* checkpoint = nullptr;
        insist([&] { return wg_checkpoint_open("run", &checkpoint); });
        for (const auto& expected : tables()) {
            wg_table* table = nullptr;
            insist([&] { return wg_checkpoint_table(checkpoint, 0, &expected.first, &table); });
            check_rows(table, expected.second);
        }
        CHECK_OK(wg_checkpoint_close(checkpoint));
    }

    bool is_rank_0() const { return !transport_ || transport_->rank == 0; }

    // A single process can repeat such a call. On ranks its failure may have failed the World.
    template <class Call>
    bool together(Call call) const {
        if (transport_) return succeeded(call());
        insist(call);
        return true;
    }

    const wg_transport* transport_;
    wg_space* space_ = nullptr;
};

inline void record_and_save(wg_world* world, const wg_transport* transport) {
    Pasture(world, transport).record_and_save();
}

inline void resume(wg_world* world, const wg_transport* transport) {
    Pasture(world, transport).resume();
}

}  // namespace grazing

#endif
