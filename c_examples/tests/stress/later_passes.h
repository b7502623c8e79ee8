// What the lattice has if its setting asks for passes: a second kind, which is a row of linked
// posts with a reach, a grid, records, and more passes after the lattice's own. Every value in them
// is known too.
#ifndef LATER_PASSES_H
#define LATER_PASSES_H

#include "lattice.h"

namespace later_passes {

enum Kinds : uint32_t { walkers, posts };
enum Passes : uint32_t { walk, count_posts, act, count_actors, age_grid };
enum Totals : uint32_t { unsettled, actors };
constexpr uint64_t post_count = 12, first_post = 1000;
constexpr double post_reach = 0.55;

enum LinkTypes : uint32_t { wire, contact };

// The grid's first row has a site for each post.
inline void declare_grid_and_links(wg_schema& schema) {
    static const wg_layer layer = {"wear", WG_F64, 0, 0, 0};
    static const wg_grid grid = {{post_count, 3, 1}, 1, {0, -1, 0}, 1, &layer, 1};
    static const wg_field age = {"age", WG_U64, 1, 0};
    static const wg_link_type types[] = {{"wire", &age, 1, WG_LINKS_ONE_WAY, {}},
                                         {"contact", &age, 1, WG_LINKS_OF_CONTACT, {posts, posts}}};
    schema.grid = &grid;
    schema.link_types = types;
    schema.link_type_count = std::size(types);
}

inline void declare(wg_schema& schema, wg_tile_tick_fn tile_tick) {
    static const uint32_t fields[] = {0, 1, 2}, reach = 3;
    static const wg_field all_fields[] = {
        Lattice::fields[0], Lattice::fields[1], Lattice::fields[2], {"reach", WG_F64, 1, 1}};
    static const std::array<wg_kind, 2> kinds = [] {
        std::array<wg_kind, 2> both = {};
        both[walkers].name = "walker";
        both[walkers].fields = fields;
        both[walkers].field_count = std::size(fields);
        both[posts] = {"post", &reach, 1, post_reach, reach};
        return both;
    }();
    declare_grid_and_links(schema);
    static const wg_pass passes[] = {{"walk", nullptr, 1 << walkers, 0, nullptr, 0},
                                     {"count_posts", nullptr, 0, WG_FRESH_NEIGHBOURS, nullptr, 0},
                                     {"act", nullptr, 1 << walkers, 0, nullptr, 0},
                                     {"count_actors", nullptr, 1 << posts, 0, nullptr, 0},
                                     {"age_grid", nullptr, 0, 0, tile_tick, 1}};
    static const wg_group groups[] = {{count_posts, 1, WG_REPEAT_UNTIL_ZERO, unsettled, 2},
                                      {act, 2, WG_REPEAT_ROUNDS, 0, 2},
                                      {count_actors, 1, WG_REPEAT_TIMES, 0, 1}};
    static const char* const total_names[] = {"unsettled", "actors"};
    static const wg_record_type rewiring = {"rewiring {uint64_t}", sizeof(uint64_t)};
    schema.fields = all_fields;
    schema.field_count = std::size(all_fields);
    schema.total_names = total_names;
    schema.total_name_count = std::size(total_names);
    schema.record_types = &rewiring;
    schema.record_type_count = 1;
    schema.kinds = kinds.data();
    schema.kind_count = kinds.size();
    schema.passes = passes;
    schema.pass_count = std::size(passes);
    schema.groups = groups;
    schema.group_count = std::size(groups);
}

// The posts stand below the lattice's first row, at each x from 0 on. No message reaches them.
inline void populate(wg_space* space) {
    for (uint64_t post = 0; post < post_count; ++post) {
        const uint64_t id = first_post + post;
        const double place[] = {static_cast<double>(post), -1};
        const void* values[] = {nullptr, nullptr, nullptr, &post_reach};
        EXPECT_OK(wg_space_spawn_kind(space, posts, 1, &id, place, values));
    }
}

inline size_t count_in_bundle(const wg_cell* view, size_t row) {
    const size_t lane = row % WG_LANES_F64;
    wg_bundle_f64 bundle;
    EXPECT_OK(wg_cell_bundle_f64(view, row - lane, &bundle));
    size_t count = 0;
    for (size_t entry = 0; entry < bundle.entries; ++entry) {
        count += bundle.pairs[entry].squared_distance[lane] <= bundle.limit;
    }
    return count;
}

inline void check_posts_near(const wg_cell* cell) {
    wg_query query = {};
    query.kind = posts;
    const wg_cell* view = nullptr;
    EXPECT_OK(wg_cell_query(cell, &query, &view));
    for (size_t row = 0; row < cell->count; ++row) {
        const auto x = static_cast<uint64_t>(cell->position[0][row]);
        const size_t beside = (x > 0) + (x + 1 < post_count);
        const size_t below = cell->position[1][row] == 0 && x < post_count;
        wg_slots near;
        EXPECT_OK(wg_cell_neighbours(view, row, &near));
        EXPECT(near.count == (cell->kind == posts ? beside : below));
        EXPECT(count_in_bundle(view, row) == near.count);
    }
}

// Each site gains 1 in the grid pass.
inline void age_sites(const wg_tile* tile) {
    auto* wear = static_cast<double*>(tile->new_values[0]);
    for (size_t y = 0; y < tile->size[1]; ++y) {
        for (size_t x = 0; x < tile->size[0]; ++x) wear[x + y * tile->strides[1]] += 1;
    }
}

// Once in each tick, a post adds 2 to its site, ages its contacts, and moves its wire on to the
// next post.
inline void wear_and_rewire(const wg_cell* cell) {
    const uint64_t tick = cell->tick;
    wg_links wires, contacts;
    void* contact_ages = nullptr;
    EXPECT_OK(wg_cell_links(cell, wire, &wires));
    EXPECT_OK(wg_cell_links(cell, contact, &contacts));
    EXPECT_OK(wg_cell_link_column(cell, contact, 0, &contact_ages));
    for (size_t link = 0; link < contacts.count; ++link) {
        EXPECT(static_cast<uint64_t*>(contact_ages)[link]++ == tick);
    }
    EXPECT(wires.count == (tick > 0 ? cell->count : 0));
    for (uint32_t row = 0; row < cell->count; ++row) {
        const uint64_t post = cell->ids[row] - first_post;
        const size_t beside = (post > 0) + (post + 1 < post_count);
        EXPECT(contacts.starts[row + 1] - contacts.starts[row] == beside);
        const uint64_t last = first_post + (post + tick) % post_count;
        const uint64_t next = first_post + (post + tick + 1) % post_count;
        EXPECT(tick == 0 || wires.partner_ids[wires.slots[row]] == last);
        EXPECT_OK(wg_cell_unlink(cell, wire, 1, &row, &last, 0));
        EXPECT_OK(wg_cell_link(cell, wire, 1, &row, &next, 0, nullptr));
        EXPECT_OK(wg_cell_emit(cell, 0, 1, &row, &next, sizeof next));

        const wg_places own = {1, &row, nullptr};
        const double added = 2;
        double wear = 0;
        EXPECT_OK(wg_cell_read_grid(cell, 0, WG_READ_SITE, 0, &own, &wear, nullptr));
        EXPECT(wear == 3 * static_cast<double>(tick));
        EXPECT_OK(wg_cell_deposit(cell, 0, WG_DEPOSIT_ADD, &own, &added));
    }
}

inline void run(const wg_cell* cell, const Lattice& lattice) {
    const uint32_t* rows = nullptr;
    size_t acting = 0;
    EXPECT_OK(wg_cell_acting(cell, &rows, &acting));
    const auto add = [&](size_t total, size_t number) {
        const std::vector<double> ones(number, 1);
        EXPECT_OK(wg_cell_add_to_total(cell, total, ones.data(), number));
    };
    wg_total total;
    if (cell->pass == count_posts) {
        check_posts_near(cell);
        if (cell->turn == 0 && cell->kind == walkers) Lattice::check_outcomes(cell, cell->tick);
        if (cell->turn == 0 && cell->kind == posts) wear_and_rewire(cell);
        if (cell->turn == 0) add(unsettled, acting);
    } else if (cell->pass == act) {
        add(actors, acting);
        EXPECT_OK(wg_cell_last_total(cell, actors, &total));
        EXPECT(total.sum == static_cast<double>(cell->tick > 0 ? lattice.size() : 0));
    } else {
        EXPECT_OK(wg_cell_total(cell, actors, &total));
        EXPECT(total.count > 0 && total.sum <= static_cast<double>(lattice.size()));
    }
}

}  // namespace later_passes

#endif
