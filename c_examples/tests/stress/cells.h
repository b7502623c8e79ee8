// Scenarios with every callback of a cell space.
#ifndef CELLS_H
#define CELLS_H

#include "later_passes.h"
#include "lattice.h"
#include "results.h"

inline Site create_site{"create_state", Reach::background},
    initialise_site{"initialise_cell", Reach::if_needed},
    activate_site{"activate_cell", Reach::run}, tick_site{"cell_tick", Reach::run},
    ticked_site{"end of cell_tick", Reach::run}, load_site{"estimate_load", Reach::run},
    deinitialise_site{"deinitialise_cell", Reach::background},
    retire_site{"destroy_state", Reach::background}, after_site{"after_tick", Reach::run},
    tile_site{"tile_tick", Reach::run}, copy_tag_site{"copy of an object", Reach::run},
    save_tag_site{"save of an object", Reach::background},
    load_tag_site{"load of an object", Reach::background},
    restore_tag_site{"load of an object in a restore", Reach::call};

// A space whose callbacks check that they come in order, in pairs and never two at once.
class Cells {
public:
    wg_space* space = nullptr;
    wg_status created;

    Cells(Host& host, Lattice& lattice, const wg_octree_params& params, bool has_passes = false)
        : host_(host), lattice_(lattice), has_passes_(has_passes) {
        const wg_cell_callbacks callbacks = {sizeof callbacks, this,      create, destroy,
                                             initialise,       activate,  tick,   estimate,
                                             deinitialise,     after_tick};
        const wg_object_field tags = {2, this, destroy_tag, save_tag, load_tag, copy_tag};
        wg_schema schema = {};
        schema.size = sizeof schema;
        schema.fields = Lattice::fields;
        schema.field_count = 3;
        schema.objects = &tags;
        schema.object_count = 1;
        if (has_passes) later_passes::declare(schema, tile_tick);
        created = wg_space_create_from_schema(host.world, &params, &schema, &callbacks, &space);
        EXPECT((created == WG_OK) == (space != nullptr));
        if (space) EXPECT_OK(wg_space_declare_message(space, "uint64_t"));
    }
    Cells(const Cells&) = delete;

    ~Cells() {
        EXPECT_OK(wg_space_destroy(space));
        EXPECT(states_ == 0);
    }

    bool run_until(uint64_t end) {
        return host_.resume([&](wg_outcome* outcome) {
            uint64_t tick = 0;
            EXPECT_OK(wg_space_get_tick(space, &tick));
            return wg_space_run(space, end - tick, outcome);
        });
    }

    // An object that cannot be loaded fails only this call, on all ranks, and they repeat it.
    bool restore(const char* path) {
        is_restoring_ = true;
        wg_status status = WG_FAILED;
        for (size_t tries = 0; status == WG_FAILED && tries <= strikes.size(); ++tries) {
            status = wg_checkpoint_restore(path, space, nullptr, nullptr, nullptr);
        }
        is_restoring_ = false;
        return host_.ok(status);
    }

    bool shut_down() {
        const bool ok = host_.ok(wg_space_shut_down(space));
        EXPECT(states_ == 0);
        return ok;
    }

    wg_cell_stats stats() const {
        wg_cell_stats stats;
        EXPECT_OK(wg_space_stats(space, &stats, sizeof stats));
        return stats;
    }

private:
    enum Phase { standby, initialised, live, busy };
    using State = std::atomic<Phase>;

    static Cells& of(void* user) { return *static_cast<Cells*>(user); }
    static Phase enter(void* state) { return static_cast<State*>(state)->exchange(busy); }
    static void leave(void* state, Phase phase) { *static_cast<State*>(state) = phase; }

    static wg_status create(void* user, void** state) {
        if (const wg_status status = of(user).host_.status_at(create_site)) return status;
        *state = new State(standby);
        ++of(user).states_;
        return WG_OK;
    }

    static void destroy(void* user, void* state) {
        EXPECT(enter(state) == standby && --of(user).states_ >= 0);
        delete static_cast<State*>(state);
        of(user).host_.visit(retire_site);
    }

    static wg_status initialise(void* user, void* state, const wg_cell_info*) {
        EXPECT(enter(state) == standby);
        const wg_status status = of(user).host_.status_at(initialise_site);
        leave(state, status == WG_OK ? initialised : standby);
        return status;
    }

    static wg_status activate(void* user, void* state, const wg_cell_info*) {
        EXPECT(enter(state) == initialised);
        const wg_status status = of(user).host_.status_at(activate_site);
        leave(state, status == WG_OK ? live : initialised);
        return status;
    }

    static wg_status tick(void* user, void* state, const wg_cell* cell) {
        EXPECT(enter(state) == live);
        wg_status status = of(user).host_.status_at(tick_site);
        if (!of(user).has_passes_ && cell->tick > 0) Lattice::check_outcomes(cell, cell->tick - 1);
        if (status == WG_OK && cell->pass > 0) later_passes::run(cell, of(user).lattice_);
        if (status == WG_OK && cell->pass == 0) status = of(user).lattice_.tick(cell);
        if (status == WG_OK) status = of(user).host_.status_at(ticked_site);
        leave(state, live);
        return status;
    }

    static wg_status tile_tick(void* user, const wg_tile* tile) {
        later_passes::age_sites(tile);
        return of(user).host_.status_at(tile_site);
    }

    static wg_status estimate(void* user, void* state, const wg_cell_info*, double*) {
        EXPECT(enter(state) == live);
        const wg_status status = of(user).host_.status_at(load_site);
        leave(state, live);
        return status;
    }

    static wg_status deinitialise(void* user, void* state, const wg_cell_info*) {
        const Phase phase = enter(state);
        EXPECT(phase == initialised || phase == live);
        const wg_status status = of(user).host_.status_at(deinitialise_site);
        leave(state, standby);
        return status;
    }

    // The pause lets background changes come about in a short run. No check depends on it.
    static wg_status after_tick(void* user, wg_space*) {
        const wg_cell_stats now = of(user).stats();
        EXPECT(now.workers ==
               now.standby + now.spawning + now.initialising + now.live + now.deinitialising);
        if (now.initialising > 0) usleep(20);
        return of(user).host_.status_at(after_site);
    }

    static void destroy_tag(void* user, void* tag) { of(user).lattice_.delete_tag(tag); }

    static wg_status save_tag(void* user, const void* tag, void* bytes, size_t, size_t* size) {
        memcpy(bytes, tag, *size = sizeof(uint64_t));
        return of(user).host_.status_at(save_tag_site);
    }

    static wg_status load_tag(void* user, const void* bytes, size_t size, void** tag) {
        Site& site = of(user).is_restoring_ ? restore_tag_site : load_tag_site;
        if (const wg_status status = of(user).host_.status_at(site)) return status;
        EXPECT(size == sizeof(uint64_t));
        memcpy(*tag = of(user).lattice_.new_tag(0), bytes, size);
        return WG_OK;
    }

    static wg_status copy_tag(void* user, const void* tag, void** copy) {
        if (const wg_status status = of(user).host_.status_at(copy_tag_site)) return status;
        *copy = of(user).lattice_.new_tag(Lattice::key_of(tag));
        return WG_OK;
    }

    Host& host_;
    Lattice& lattice_;
    const bool has_passes_;
    bool is_restoring_ = false;
    std::atomic<int> states_{0};
};

inline Answer run_cells(const Setting& setting) {
    Host host(setting);
    if (!host.world) return {};
    Lattice lattice;
    Cells cells(host, lattice, Lattice::params(setting), setting.has_passes);
    if (!host.ok(cells.created)) return {};
    lattice.populate(cells.space);
    if (setting.has_passes) later_passes::populate(cells.space);
    bool done = (!setting.has_results || results::record(host, cells.space)) && cells.run_until(22);
    Answer taken = 0;
    if (done && setting.has_results)
        done = (taken = results::take(host, cells.space, true)).has_value();
    lattice.check_whole(cells.space);
    cells.shut_down();
    lattice.check_whole(cells.space);
    const wg_cell_stats stats = cells.stats();
    EXPECT(stats.initialised == stats.deinitialised && stats.workers == 0);
    if (!done) return {};
    if (setting.cell_flags & WG_DISABLE_ASYNC_CELLS) {
        EXPECT(stats.splits > 0 && stats.merges > 0 && stats.new_areas > 1 && stats.releases > 0);
    }
    uint64_t hash = 0;
    EXPECT_OK(wg_space_state_hash(cells.space, &hash));
    return hash + taken.value_or(0);
}

#endif
