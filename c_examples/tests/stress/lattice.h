// A model whose every value is known: a lattice of entities that jumps east through the cells.
// Each entity checks its neighbours, mail and claims, and now and then has a child take its place.
// It also has a tag, which is an object that holds its key.
#ifndef LATTICE_H
#define LATTICE_H

#include <atomic>
#include <vector>

#include "host.h"

class Lattice {
public:
    static constexpr uint64_t width = 6;
    static constexpr wg_field fields[] = {
        {"key", WG_U64, 1, 1}, {"age", WG_U64, 1, 0}, {"tag", WG_OBJECT, 1, 0}};

    explicit Lattice(uint64_t rows = 6) : ticks_(width * rows) {}

    ~Lattice() { EXPECT(tags_ == 0); }

    uint64_t size() const { return ticks_.size(); }

    void* new_tag(uint64_t key) {
        ++tags_;
        return new uint64_t(key);
    }

    void delete_tag(void* tag) {
        EXPECT(--tags_ >= 0);
        delete static_cast<uint64_t*>(tag);
    }

    static uint64_t key_of(const void* tag) { return *static_cast<const uint64_t*>(tag); }

    static wg_octree_params params(const Setting& setting) {
        wg_octree_params params;
        EXPECT_OK(wg_octree_params_init(&params, sizeof params));
        params.dimensions = 2;
        params.radius = 1.25;
        params.cell_size = 8;
        params.split_at = 17;
        params.merge_at = 7;
        params.worker_pool_max_refill = 2;
        params.flags = setting.cell_flags;
        params.handover_after_ticks = setting.handover_after_ticks;
        params.init_threads = setting.init_threads;
        params.max_workers = setting.max_workers;
        return params;
    }

    void populate(wg_space* space) {
        for (uint64_t key = 0; key < size(); ++key) {
            void* const tag = new_tag(key);
            const void* values[] = {&key, nullptr, &tag, nullptr};
            EXPECT_OK(wg_space_spawn_kind(space, 0, 1, &key, place(key, 0).data(), values));
        }
    }

    // After a restore.
    void set_age(uint64_t age) {
        for (auto& ticks : ticks_) ticks = age;
    }

    // It fails only if a tag cannot be copied.
    wg_status tick(const wg_cell* cell) {
        auto* keys = static_cast<uint64_t*>(cell->fields[0]);
        auto* ages = static_cast<uint64_t*>(cell->fields[1]);
        EXPECT(cell->message_count == (cell->tick > 0 ? cell->count : 0));
        for (uint32_t row = 0; row < cell->count; ++row) {
            const uint64_t key = keys[row];
            EXPECT(ages[row]++ == cell->tick && ticks_[key]++ == cell->tick);
            EXPECT(key_of(static_cast<void**>(cell->fields[2])[row]) == key);
            check_neighbours(cell, row, key);
            check_neighbours(nearest_four(cell), row, key);
            claim_partner(cell, row, key);
            const auto next = place(key, ages[row]);
            cell->position[0][row] = next[0];
            const wg_address there = {WG_TO_BALL, 0, {next[0], next[1], 0}, {}, 0.25};
            EXPECT_OK(wg_cell_send(cell, row, &there, &key, sizeof key));
            if (!is_replaced(key, cell->tick)) continue;
            const wg_status status = wg_cell_spawn_copies(cell, 0, 1, &row, nullptr, nullptr);
            if (status != WG_OK) return status;
            EXPECT_OK(wg_cell_remove(cell, row));
        }
        return WG_OK;
    }

    // In the first pass after the claims of a tick.
    static void check_outcomes(const wg_cell* cell, uint64_t tick) {
        const auto* keys = static_cast<const uint64_t*>(cell->fields[0]);
        const uint32_t *won = nullptr, *claimed = nullptr;
        EXPECT_OK(wg_cell_won(cell, &won));
        EXPECT_OK(wg_cell_claimed(cell, &claimed));
        for (size_t row = 0; row < cell->count; ++row) {
            const uint64_t key = keys[row];
            const bool have_met = !is_replaced(key, tick) && !is_replaced(key ^ 1, tick);
            EXPECT(won[row] == (have_met && key % 2 == 1));
            EXPECT(claimed[row] == (have_met && key % 2 == 0));
        }
        wg_claim_outcomes all;
        EXPECT_OK(wg_cell_outcomes(cell, &all));
        for (size_t index = 0; index < all.outcome_count; ++index) {
            const wg_claim_outcome& outcome = all.outcomes[index];
            uint64_t taken = 0;
            EXPECT_OK(wg_cell_taken(cell, 0, index, 1, &taken));
            EXPECT(taken == (outcome.won ? keys[outcome.row] ^ 1 : 0));
        }
    }

    // Adds the keys of a space's entities to `found`. Each has had exactly the ticks that ran.
    void collect(const wg_space* space, std::vector<uint64_t>& found) const {
        std::vector<uint64_t> ids(size());
        size_t count = 0;
        EXPECT(wg_space_ids_of_kind(space, 0, ids.data(), ids.size(), &count) == WG_OK &&
               count <= size());
        std::vector<uint64_t> keys(size()), ages(size());
        std::vector<std::array<double, 2>> places(size());
        std::vector<void*> tags(size());
        void* columns[] = {keys.data(), ages.data(), tags.data(), nullptr};
        EXPECT_OK(wg_space_get(space, count, ids.data(), places[0].data(), columns));
        for (size_t row = 0; row < count; ++row) {
            EXPECT(keys[row] < size() && ages[row] == ticks_[keys[row]]);
            EXPECT(places[row] == place(keys[row], ages[row]) && key_of(tags[row]) == keys[row]);
            found.push_back(keys[row]);
        }
    }

    // Each entity is there exactly once.
    void check_keys(const std::vector<uint64_t>& found) const {
        std::vector<char> seen(size());
        for (const uint64_t key : found) EXPECT(seen[key]++ == 0);
        EXPECT(found.size() == size());
    }

    void check_whole(const wg_space* space) const {
        std::vector<uint64_t> found;
        collect(space, found);
        check_keys(found);
    }

private:
    static std::array<double, 2> place(uint64_t key, uint64_t age) {
        const uint64_t column = key % width + age / 6 * 11, row = key / width;
        return {static_cast<double>(column), static_cast<double>(row)};
    }

    // On the lattice these are the same as those within the radius, but are found in a tree.
    static const wg_cell* nearest_four(const wg_cell* cell) {
        const wg_query query = {0, WG_NEAREST, 4, cell->radius};
        const wg_cell* view = nullptr;
        EXPECT_OK(wg_cell_query(cell, &query, &view));
        return view;
    }

    static bool is_replaced(uint64_t key, uint64_t tick) { return (key + tick) % 32 == 0; }

    // The keys come in pairs. The two claim each other, and the odd one goes first.
    static void claim_partner(const wg_cell* cell, size_t row, uint64_t key) {
        wg_slots near;
        EXPECT_OK(wg_cell_neighbours(cell, row, &near));
        const auto* keys = static_cast<const uint64_t*>(cell->ghost_fields[0]);
        for (size_t index = 0; index < near.count; ++index) {
            const uint32_t slot = near.slots[index];
            if (keys[slot] != (key ^ 1)) continue;
            EXPECT_OK(wg_cell_claim(cell, row, WG_TARGET_ENTITY, cell->ghost_ids[slot],
                                    static_cast<double>(key), 1));
        }
    }

    void check_neighbours(const wg_cell* cell, size_t row, uint64_t key) const {
        uint64_t expected = 0;
        if (key % width > 0) expected += key;
        if (key % width < width - 1) expected += key + 2;
        if (key >= width) expected += key - width + 1;
        if (key + width < size()) expected += key + width + 1;
        wg_slots near;
        EXPECT_OK(wg_cell_neighbours(cell, row, &near));
        const auto* keys = static_cast<const uint64_t*>(cell->ghost_fields[0]);
        for (size_t index = 0; index < near.count; ++index) expected -= keys[near.slots[index]] + 1;
        EXPECT(expected == 0);
    }

    std::vector<std::atomic<uint64_t>> ticks_;
    std::atomic<long> tags_{0};
};

#endif
