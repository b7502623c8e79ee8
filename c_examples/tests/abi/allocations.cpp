// Refuses each large allocation of a run in turn. The library must report it and lose nothing.
#include <malloc.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <filesystem>
#include <iterator>

#include "../checkpoint/folder.h"
#include "grazing.h"
#include "spreading.h"

namespace {

// A list of 4 bytes for each entity is large.
constexpr size_t MANY = 10000;
size_t large = 3 * MANY;

// While it is positive, it counts large allocations down to the one that is refused.
std::atomic<long> countdown;
// Sizes that a run of one entity asks for too. They are buffers that no input makes larger.
size_t fixed_sizes[64], fixed_count;
bool learning;

bool refused(size_t size) {
    if (size < large || is_spared) return false;
    if (std::count(fixed_sizes, fixed_sizes + fixed_count, size)) return false;
    if (learning) fixed_sizes[fixed_count++ % std::size(fixed_sizes)] = size;
    return countdown > 0 && --countdown == 0;
}

}  // namespace

// glibc lets a program put its own allocator in front.
extern "C" {
void* __libc_realloc(void*, size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_memalign(size_t, size_t);

void* malloc(size_t size) { return realloc(nullptr, size); }

void* calloc(size_t count, size_t size) {
    return refused(count * size) ? nullptr : __libc_calloc(count, size);
}

void* realloc(void* old, size_t size) {
    // Only growth can fail.
    return size > malloc_usable_size(old) && refused(size) ? nullptr : __libc_realloc(old, size);
}

int posix_memalign(void** made, size_t alignment, size_t size) {
    *made = refused(size) ? nullptr : __libc_memalign(alignment, size);
    return *made ? 0 : ENOMEM;
}
}

namespace {

wg_world* world;
size_t count;
uint64_t ids[MANY];
uint32_t rows[MANY];
double positions[2 * MANY];

// A call of the host's changes nothing if it fails, and so works the second time.
#define RETRY(call) CHECK((call) == WG_OK || (strstr(wg_last_error(), "memory") && (call) == WG_OK))

// Whether a run went well. Otherwise it must have run out of memory.
bool ran(wg_status status) {
    CHECK(status == WG_OK || strstr(wg_last_error(), "memory"));
    return status == WG_OK;
}

wg_status busy_tick(void*, void*, const wg_cell* cell) {
    wg_slots found;
    for (size_t row = 0; row < cell->count; ++row) {
        RETRY(wg_cell_neighbours(cell, row, &found));
        if (cell->tick == 0) RETRY(wg_cell_send(cell, row, at(to_entity(cell->ids[row])), "", 1));
        if (cell->tick == 0) RETRY(wg_cell_claim(cell, row, WG_TARGET_ENTITY, row + 2, 0, 1));
        if (cell->tick == 1) RETRY(wg_cell_remove(cell, row));
        cell->position[0][row] += 20;
    }
    if (cell->tick == 1) RETRY(wg_cell_spawn(cell, cell->count, rows, positions, nullptr));
    return WG_OK;
}

wg_space* new_space(const wg_octree_params& params) {
    const wg_field field = {"mass", WG_F64, 1, 1};
    const wg_cell_callbacks calls =
        with(usual_callbacks(), &wg_cell_callbacks::cell_tick, busy_tick);
    wg_space* space = nullptr;
    RETRY(wg_space_create(world, &params, &field, 1, &calls, &space));
    RETRY(wg_space_declare_message(space, "char"));
    return space;
}

void use_a_space(const wg_octree_params& params) {
    wg_space* space = new_space(params);
    RETRY(wg_space_spawn(space, count, ids, positions, nullptr));
    RETRY(wg_space_get(space, count / 9, ids, positions, nullptr));
    RETRY(wg_space_set(space, count, ids, positions, nullptr));
    RETRY(wg_space_remove(space, count, ids));
    RETRY(wg_space_spawn(space, count, ids, positions, nullptr));
    RETRY(wg_space_send(space, at(wg_address{WG_TO_BALL, 0, {}, {}, 1e3}), "", 1));
    bool whole = ran(wg_space_run(space, 1, nullptr));
    if (whole) {
        RETRY(wg_checkpoint_save("run", space, nullptr, nullptr, 0));
        CHECK_OK(wg_space_destroy(space));
        space = new_space(params);
        RETRY(wg_checkpoint_restore("run", space, nullptr, nullptr, nullptr));
        whole = ran(wg_space_run(space, 2, nullptr));
    }
    size_t left = 0;
    RETRY(wg_space_ids(space, ids, MANY, &left));
    // A tick that fails may have made its removals and not its births.
    CHECK(left == count || (!whole && left == 0));
    CHECK_OK(wg_space_destroy(space));
}

void use_one_cell() {
    wg_octree_params params = usual_params();
    params.split_at = 1e9;
    params.skin = 0.25;
    params.period[1] = 100;
    use_a_space(params);
}

void use_many_cells() { use_a_space(usual_params()); }

// Each entity has an object, which is only a number, and a wide field.
long objects_alive;
void* objects[MANY];
char cargo[MANY][256];

void* new_object() {
    static char* last = cargo[0];
    ++objects_alive;
    return ++last;
}

wg_status divide_and_die(void*, void*, const wg_cell* cell) {
    for (size_t row = 0; row < cell->count; ++row) cell->position[0][row] += 20;
    if (cell->tick == 3) CHECK_OK(wg_cell_column(cell, 1, at<void*>(nullptr)));
    if (cell->tick != 2) return WG_OK;
    RETRY(wg_cell_spawn_copies(cell, 0, cell->count, rows, nullptr, nullptr));
    RETRY(wg_cell_remove_all(cell, cell->count, rows));
    return WG_OK;
}

wg_space* new_space_with_objects() {
    const wg_field fields[] = {{"object", WG_OBJECT, 1, 0}, {"cargo {u8[256]}", WG_U8, 256, 0}};
    wg_object_field code = {};
    code.destroy = [](void*, void*) { CHECK(--objects_alive >= 0); };
    code.save = nothing;
    code.load = [](void*, const void*, size_t, void** object) {
        *object = new_object();
        return WG_OK;
    };
    wg_schema schema = {};
    schema.size = sizeof schema;
    schema.fields = fields;
    schema.field_count = 2;
    schema.objects = &code;
    schema.object_count = 1;
    schema.flags = WG_ASKS_FOR_COLUMNS;
    const wg_octree_params params = usual_params();
    const wg_cell_callbacks calls =
        with(usual_callbacks(), &wg_cell_callbacks::cell_tick, divide_and_die);
    wg_space* space = nullptr;
    RETRY(wg_space_create_from_schema(world, &params, &schema, &calls, &space));
    return space;
}

void use_objects() {
    wg_space* space = new_space_with_objects();
    const void* values[] = {objects, cargo};
    memset(cargo, 1, sizeof cargo);
    std::generate_n(objects, count, new_object);
    RETRY(wg_space_spawn(space, count, ids, positions, values));
    std::generate_n(objects, count, new_object);
    RETRY(wg_space_set(space, count, ids, nullptr, values));
    CHECK(objects_alive == static_cast<long>(count));
    RETRY(wg_checkpoint_save("run", space, nullptr, nullptr, 0));
    CHECK_OK(wg_space_destroy(space));
    space = new_space_with_objects();
    RETRY(wg_checkpoint_restore("run", space, nullptr, nullptr, nullptr));
    if (ran(wg_space_run(space, 4, nullptr))) CHECK(objects_alive == static_cast<long>(count));
    CHECK_OK(wg_space_destroy(space));
    CHECK(objects_alive == 0);
}

// In the first pass, each entity has a child of the other kind. The second has fresh neighbours,
// and rounds. Its mail has waited through the first.
wg_status breed_and_look(void*, void*, const wg_cell* cell) {
    if (cell->pass == 0) {
        for (size_t row = 0; row < cell->count; ++row) cell->position[0][row] += 20;
        if (cell->tick == 0)
            RETRY(wg_cell_spawn_copies(cell, 1, cell->count, rows, nullptr, nullptr));
        return WG_OK;
    }
    const uint32_t* acting = nullptr;
    size_t actors = 0;
    const wg_cell* parents = nullptr;
    wg_slots found;
    RETRY(wg_cell_acting(cell, &acting, &actors));
    RETRY(wg_cell_query(cell, at(wg_query{}), &parents));
    for (size_t index = 0; index < actors; ++index) {
        RETRY(wg_cell_neighbours(parents, acting[index], &found));
        if (cell->tick == 0) {
            RETRY(
                wg_cell_send(cell, acting[index], at(to_entity(cell->ids[acting[index]])), "", 1));
        }
    }
    return WG_OK;
}

void use_kinds_and_passes() {
    const wg_field field = {"mass", WG_F64, 1, 1};
    const wg_kind kind = with(with(wg_kind{}, &wg_kind::fields, rows), &wg_kind::field_count, 1);
    const wg_kind kinds[] = {with(kind, &wg_kind::name, "parent"),
                             with(kind, &wg_kind::name, "child")};
    const wg_pass passes[] = {{"breed", breed_and_look, 1, 0, nullptr, 0},
                              {"look", breed_and_look, 2, WG_FRESH_NEIGHBOURS, nullptr, 0}};
    const wg_group rounds = {1, 1, WG_REPEAT_ROUNDS, 0, 1};
    wg_schema schema = {};
    schema.size = sizeof schema;
    schema.fields = &field;
    schema.kinds = kinds;
    schema.passes = passes;
    schema.groups = &rounds;
    schema.field_count = schema.group_count = 1;
    schema.kind_count = schema.pass_count = 2;
    const wg_octree_params params = with(usual_params(), &wg_octree_params::split_at, 1e9);
    wg_space* space = nullptr;
    RETRY(wg_space_create_from_schema(world, &params, &schema, at(usual_callbacks()), &space));
    RETRY(wg_space_spawn_kind(space, 0, count, ids, positions, nullptr));
    const bool whole = ran(wg_space_run(space, 2, nullptr));
    size_t parents = 0, children = 0;
    RETRY(wg_space_ids_of_kind(space, 1, ids, MANY, &children));
    RETRY(wg_space_ids_of_kind(space, 0, ids, MANY, &parents));
    CHECK(parents == count && (children == count || (!whole && children < count)));
    RETRY(wg_space_kinds_of(space, count, ids, rows));
    CHECK_OK(wg_space_destroy(space));
}

// Each entity leaves a mark on the grid, and makes its link anew.
wg_status mark_and_relink(void*, void*, const wg_cell* cell) {
    wg_links links;
    CHECK_OK(wg_cell_links(cell, 0, &links));
    CHECK(links.count == cell->count);
    for (uint32_t row = 0; row < cell->count; ++row) {
        const uint64_t partner = links.partner_ids[links.slots[row]];
        const double site[] = {static_cast<double>(cell->ids[row] % count), 0};
        RETRY(wg_cell_deposit(cell, 0, WG_DEPOSIT_ADD, at(wg_places{1, &row, site}), at(1.0)));
        RETRY(wg_cell_unlink(cell, 0, 1, &row, &partner, 0));
        RETRY(wg_cell_link(cell, 0, 1, &row, &cell->ids[row], 0, nullptr));
        cell->position[0][row] += 20;
    }
    return WG_OK;
}

wg_space* new_space_with_a_grid_and_links() {
    const wg_layer layer = {"marks", WG_F64, WG_LAYER_LISTS_EMPTY_SITES, 0, 0};
    const wg_grid grid = {{count, 1, 1}, 1, {}, 1, &layer, 1};
    const wg_field length = {"length", WG_F64, 1, 0};
    const wg_link_type types[] = {{"next", &length, 1, WG_LINKS_ONE_WAY, {}},
                                  {"contact", &length, 1, WG_LINKS_OF_CONTACT, {}}};
    const wg_pass passes[] = {{"mark", mark_and_relink, 0, 0, nullptr, 0},
                              {"keep", nullptr, 0, 0, nothing, 1}};
    wg_schema schema = {};
    schema.size = sizeof schema;
    schema.grid = &grid;
    schema.link_types = types;
    schema.passes = passes;
    schema.link_type_count = schema.pass_count = 2;
    const wg_octree_params params = with(usual_params(), &wg_octree_params::split_at, 1e9);
    wg_space* space = nullptr;
    RETRY(wg_space_create_from_schema(world, &params, &schema, at(usual_callbacks()), &space));
    return space;
}

void use_a_grid_and_links() {
    static size_t starts[MANY + 1];
    wg_space* space = new_space_with_a_grid_and_links();
    RETRY(wg_space_spawn(space, count, ids, positions, nullptr));
    RETRY(wg_space_link(space, 0, count, ids, ids, nullptr));
    if (ran(wg_space_run(space, 1, nullptr))) {
        RETRY(wg_checkpoint_save("run", space, nullptr, nullptr, 0));
        CHECK_OK(wg_space_destroy(space));
        space = new_space_with_a_grid_and_links();
        RETRY(wg_checkpoint_restore("run", space, nullptr, nullptr, nullptr));
        if (ran(wg_space_run(space, 1, nullptr))) {
            RETRY(wg_space_gather_layer(space, 0, positions, count * sizeof(double)));
            CHECK(std::count(positions, positions + count, 2.0) == static_cast<long>(count));
            RETRY(wg_space_links(space, 0, count, ids, starts, 0, nullptr, nullptr));
            CHECK(starts[count] == count);
        }
    }
    CHECK_OK(wg_space_destroy(space));
}

wg_status busy_events(void*, wg_batch* batch) {
    for (size_t index = 0; index < batch->count && batch->now.iteration == 0; ++index) {
        const wg_agent agent = batch->events[index].agent;
        RETRY(wg_batch_post(batch, agent, agent, "8 bytes", 8));
        RETRY(wg_batch_allocate(batch, at(birth_at({1 + (int64_t)index, 0})), nullptr));
        RETRY(wg_batch_reschedule(batch, agent, {1, 0}));
    }
    for (size_t index = 0; index < batch->count && batch->now.iteration == 1; ++index) {
        batch->events[index].next = {WG_FREE, 0};
    }
    return WG_OK;
}

wg_events* new_engine() {
    wg_events* events = nullptr;
    RETRY(wg_events_create(world, 1, &events));
    const wg_agent_type type = with(usual_type("a {uint64_t}"), &wg_agent_type::batch, busy_events);
    RETRY(wg_events_define(events, &type, at(0U)));
    return events;
}

void use_an_engine() {
    wg_events* events = new_engine();
    for (size_t index = 0; index < count; ++index) {
        RETRY(wg_events_allocate(events, at(birth_at({})), &ids[index]));
        RETRY(wg_events_post(events, ids[index], "8 bytes", 8));
        RETRY(wg_events_post_at(events, ids[index], {1000, 0}, "8 bytes", 8));
    }
    if (ran(wg_events_step(events, nullptr))) {
        RETRY(wg_checkpoint_save("run", nullptr, events, nullptr, 0));
        CHECK_OK(wg_events_destroy(events));
        events = new_engine();
        RETRY(wg_checkpoint_restore("run", nullptr, events, nullptr, nullptr));
        ran(wg_events_run(events, 3, nullptr));
    }
    CHECK_OK(wg_events_destroy(events));
}

void run(void (*use)(), size_t size) {
    count = size;
    for (size_t index = 0; index < MANY; ++index) {
        ids[index] = MANY - index;
        rows[index] = index;
        positions[2 * index] = double(index % 100);
        positions[2 * index + 1] = std::floor(double(index) / 100);
    }
    CHECK_OK(wg_world_create(at(with(usual_config(), &wg_world_config::threads, 1)), &world));
    use();
    CHECK_OK(wg_world_destroy(world));
}

// Each attempt has a process of its own, so that one run shows every allocation that aborts.
// It takes only every `stride`th, unless EVERY_ALLOCATION is set.
void refuse_each_of(void (*attempt)(), long stride = 1) {
    if (getenv("EVERY_ALLOCATION")) stride = 1;
    constexpr int NONE_LEFT = 7;
    int status = 0, attempts = 0, faults = 0;
    while (!WIFEXITED(status) || WEXITSTATUS(status) != NONE_LEFT) {
        faults += status != 0;
        ++attempts;
        if (fork() == 0) {
            countdown = attempts * stride;
            attempt();
            _exit(countdown > 0 ? NONE_LEFT : 0);
        }
        CHECK(wait(&status) > 0 && attempts < 3000);
    }
    fprintf(stderr, "%d of %d attempts failed\n", faults, attempts);
    CHECK(faults == 0 && attempts > 10);
}

template <void (*use)()>
void refuse_each() {
    enter_folder();
    learning = true;
    run(use, 1);
    learning = false;
    refuse_each_of([] { run(use, MANY); });
}

// No size is let off here.
template <void (*run_on_ranks)(Life)>
void refuse_each_while_spreading() {
    large = 4097;
    refuse_each_of([] { run_on_ranks(spreading::live_on); });
}

template <void (*run_on_ranks)(Life)>
void refuse_each_while_grazing() {
    enter_folder();
    large = 4097;
    // The thread that writes Parquet uses a library whose allocations cannot fail.
    spares_new_threads = true;
    const auto record_and_save = [] {
        std::filesystem::remove_all("kept");
        CHECK(std::filesystem::create_directory("kept"));
        run_on_ranks(grazing::record_and_save);
    };
    const auto resume = [] { run_on_ranks(grazing::resume); };
    for (const uint64_t herd : {uint64_t{1}, grazing::FULL_HERD}) {
        learning = herd == 1;
        grazing::herd = herd;
        grazing::answer.reset();
        record_and_save();
        resume();
        CHECK(grazing::answer);
    }
    refuse_each_of(record_and_save, 11);
    refuse_each_of(resume, 11);
    std::filesystem::remove_all("kept");
}

}  // namespace

HARNESS_MAIN({"in_one_cell", refuse_each<use_one_cell>},
             {"in_many_cells", refuse_each<use_many_cells>},
             {"with_objects", refuse_each<use_objects>},
             {"with_kinds_and_passes", refuse_each<use_kinds_and_passes>},
             {"with_a_grid_and_links", refuse_each<use_a_grid_and_links>},
             {"in_an_engine", refuse_each<use_an_engine>},
             {"while_spreading", refuse_each_while_spreading<alone>},
             {"while_spreading_on_rank_0", refuse_each_while_spreading<on_two_ranks<0>>},
             {"while_spreading_on_rank_1", refuse_each_while_spreading<on_two_ranks<1>>},
             {"while_grazing", refuse_each_while_grazing<alone>},
             {"while_grazing_on_rank_0", refuse_each_while_grazing<on_two_ranks<0>>},
             {"while_grazing_on_rank_1", refuse_each_while_grazing<on_two_ranks<1>>})
