// Each row of docs/limits.md, and sizes within the limits that memory cannot hold. All of it runs
// with little memory and CPU time to spare, so a refusal that is not quick ends the process.
#include <sys/mman.h>
#include <sys/resource.h>

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "../checkpoint/folder.h"
#include "fixture.h"

namespace {

constexpr size_t MIB = 1 << 20, SPARE_BYTES = 64 * MIB;
constexpr rlim_t CPU_SECONDS = 3;

wg_world* world;
wg_space* space;
wg_events* events;
// Zeros that cost no memory, for any array.
void* zeros;

void cap(size_t spare_bytes = SPARE_BYTES) {
    zeros = mmap(nullptr, 1ULL << 36, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(zeros != MAP_FAILED);
    CHECK_OK(wg_world_create(at(with(usual_config(), &wg_world_config::threads, 1)), &world));
    size_t pages = 0;
    FILE* statm = fopen("/proc/self/statm", "r");
    CHECK(statm && fscanf(statm, "%zu", &pages) == 1 && fclose(statm) == 0);
    const rlim_t bytes = pages * sysconf(_SC_PAGESIZE) + spare_bytes;
    CHECK(setrlimit(RLIMIT_AS, at(rlimit{bytes, bytes})) == 0);
    CHECK(setrlimit(RLIMIT_CPU, at(rlimit{CPU_SECONDS, CPU_SECONDS})) == 0);
}

bool system_refused() {
    return strstr(wg_last_error(), "out of memory") || strstr(wg_last_error(), "no memory") ||
           strstr(wg_last_error(), "cannot create thread");
}

// The call takes the last value within a limit, unless memory runs out first, and refuses the
// first one past it with an error that holds `cause`.
template <class Value, class Call>
void limit(const char* row, Value within, Value past, const char* cause, Call call) {
    fprintf(stderr, "%s\n", row);
    CHECK(call(within) == WG_OK || system_refused());
    CHECK(call(past) != WG_OK && !system_refused() && strstr(wg_last_error(), cause));
}

template <class Call>
void limit(const char* row, uint64_t most, const char* cause, Call call) {
    limit(row, most, most + 1, cause, call);
}

template <class Call>
void limit(const char* row, uint64_t most, Call call) {
    limit(row, most, std::to_string(most).c_str(), call);
}

template <class Member>
auto setting(Member wg_world_config::*member) {
    return [member](auto value) {
        wg_world* made = nullptr;
        const wg_status status = wg_world_create(at(with(usual_config(), member, value)), &made);
        CHECK_OK(wg_world_destroy(made));
        return status;
    };
}

wg_status new_space(const wg_octree_params& params, const std::vector<wg_field>& fields = {},
                    const wg_cell_callbacks& callbacks = usual_callbacks()) {
    CHECK_OK(wg_space_destroy(space));
    return wg_space_create(world, &params, fields.data(), fields.size(), &callbacks, &space);
}

// A setting must also survive a tick.
template <class Member>
auto setting(Member wg_octree_params::*member) {
    return [member](auto value) {
        const wg_status status = new_space(with(usual_params(), member, value));
        if (status != WG_OK) return status;
        CHECK_OK(wg_space_spawn_fresh(space, 2, nullptr, nullptr, nullptr));
        CHECK_OK(wg_space_run(space, 2, nullptr));
        return WG_OK;
    };
}

wg_status new_engine(const wg_agent_type& type) {
    CHECK_OK(wg_events_destroy(events));
    CHECK_OK(wg_events_create(world, 1, &events));
    const wg_status status = wg_events_define(events, &type, at(0U));
    return status != WG_OK ? status : wg_events_allocate(events, at(birth_at({})), nullptr);
}

template <class Member>
auto setting(Member wg_agent_type::*member) {
    return [member](auto value) { return new_engine(with(usual_type("a"), member, value)); };
}

wg_status with_fields(size_t count, size_t bytes) {
    std::vector<std::string> names(count);
    std::vector<wg_field> fields(count);
    for (size_t index = 0; index < count; ++index) {
        names[index] = std::to_string(index);
        fields[index] = {names[index].c_str(), WG_U8, static_cast<uint32_t>(bytes), 1};
    }
    return new_space(usual_params(), fields);
}

wg_status spawn(size_t count) {
    return wg_space_spawn_fresh(space, count, nullptr, nullptr, nullptr);
}

wg_status draw(uint32_t kind, const std::vector<double>& parameters) {
    const wg_distribution distribution = {kind, 0, parameters.size(), parameters.data()};
    return wg_random_draw(at(wg_random_stream(1, 2, 3)), &distribution, at(0.0));
}

void of_a_process() {
    const std::string huge(SPARE_BYTES, 'x');
    cap();
    limit("The range of a random integer", 0x1p53 - 1, 0x1p53, "2^53", [](double end) {
        return draw(WG_DISTRIBUTION_INTEGER, {-end, end});
    });
    limit("The mean of a Poisson draw", 1e9, 1e9 + 1, "1e9",
          [](double mean) { return draw(WG_DISTRIBUTION_POISSON, {mean}); });
    // This stack would fit, but leave too little for the allocations with which a thread begins.
    const auto stack = setting(&wg_world_config::stack_bytes);
    CHECK(stack(SPARE_BYTES - 2 * MIB) == WG_OUT_OF_RESOURCES && system_refused());
    limit("Workers in a World", 4096, setting(&wg_world_config::threads));
    limit("Workers in a World", 4096, setting(&wg_world_config::cores));
    limit("Stack of a library thread", 1ULL << 40, stack);
    limit("Stack of a library thread", 1 << 18, (1 << 18) - 1, "262144", stack);
    limit("Items of a loop", INT64_MAX, "negative",
          [](size_t count) { return wg_world_parallel_for(world, count, nothing, nullptr); });
    limit("Ticks of one run", INT64_MAX, "negative", [](uint64_t ticks) {
        CHECK_OK(new_space(usual_params()));
        CHECK_OK(wg_world_request_stop(world));
        const wg_status status = wg_space_run(space, ticks, nullptr);
        CHECK_OK(wg_world_cancel_stop(world));
        return status;
    });
    limit("A struct that grows", 4096, 4104, "4104", [](size_t size) {
        std::vector<uint64_t> room(size / 8);
        return wg_world_config_init(reinterpret_cast<wg_world_config*>(room.data()), size);
    });
    limit("A name or a path", 65536,
          [](size_t size) { return new_engine(usual_type(std::string(size, 'x').c_str())); });
    CHECK_ERROR(wg_checkpoint_save(huge.c_str(), nullptr, events, nullptr, 0), WG_INVALID_ARGUMENT,
                "65536");
    wg_failure failure;
    CHECK_OK(wg_world_fail(world, huge.c_str(), nullptr));
    CHECK_OK(wg_world_failure(world, 0, &failure));
    CHECK(strstr(failure.message, "xxx...") && strlen(strstr(failure.message, "xxx")) == 65539);
}

void of_handles() {
    // An empty engine takes about 5 KiB, and all of them must fit for the limit to be reached.
    cap(512 * MIB);
    size_t handles = 1;
    limit("Live handles in a process", 65536, [&](size_t wanted) {
        wg_status status = WG_OK;
        for (; handles < wanted && status == WG_OK; ++handles) {
            status = wg_events_create(world, 1, at<wg_events*>(nullptr));
        }
        return status;
    });
}

void memory_for_engines() {
    cap();
    wg_status status = WG_OK;
    while (status == WG_OK) status = wg_events_create(world, 1, at<wg_events*>(nullptr));
    CHECK(status == WG_OUT_OF_RESOURCES && system_refused());
}

void of_a_space() {
    using Params = wg_octree_params;
    cap();
    limit("Dimensions", 3, setting(&Params::dimensions));
    limit("Dimensions", 2, 1, "2 or 3", setting(&Params::dimensions));
    for (const auto length : {&Params::radius, &Params::skin, &Params::cell_size}) {
        limit("A length", 1e100, 1.1e100, "1e100", setting(length));
        limit("A length", 1e-100, 0.9e-100, "1e-100", setting(length));
    }
    limit("Depth of a cell", 48, setting(&Params::max_depth));
    limit("Cell workers", 1 << 24, setting(&Params::max_workers));
    limit("Cell workers", 1 << 24, setting(&Params::worker_pool_max_refill));
    limit("Background threads", 1024, setting(&Params::init_threads));
    limit("Ranks", 1, 65537, "65536", [](uint32_t ranks) {
        wg_transport transport = {};
        transport.size = transport.piece_bytes = sizeof transport;
        transport.send = [](auto...) -> const char* { return "no other rank"; };
        transport.receive = [](auto...) -> const char* { return "no other rank"; };
        transport.test = [](auto...) -> const char* { return "no other rank"; };
        transport.probe = [](auto...) -> const char* { return nullptr; };
        transport.ranks = transport.max_ranks = ranks;
        return new_space(with(usual_params(), &Params::transport, &transport));
    });
    limit("Fields of a space", 1024, [](size_t count) { return with_fields(count, 1); });
    limit("A plain field", MIB, [](size_t bytes) { return with_fields(1, bytes); });

    CHECK_OK(new_space(with(usual_params(), &Params::cell_size, 1)));
    limit("Entities in a process", INT32_MAX, spawn);
    limit("A coordinate", 0x1p52 - 1, 0x1p52 + 1, "must be from", [](double x) {
        return wg_space_spawn_fresh(space, 1, std::vector{x, -x}.data(), nullptr, nullptr);
    });
    CHECK_OK(wg_space_spawn(space, 1, at(UINT64_MAX - 1), nullptr, nullptr));
    limit("An entity's id", 1, 1, "no ids are left", spawn);
    limit("A message to an entity", MIB,
          [](size_t size) { return wg_space_send(space, at(to_entity(0)), zeros, size); });
    limit("Totals", 1023, "1024",
          [](size_t number) { return wg_space_total(space, number, at(wg_total{})); });
    CHECK_OK(wg_space_run(space, 2, nullptr));
}

// Copies of a declaration, which are named by their numbers.
template <class Declared>
std::vector<Declared> named(size_t count, const Declared& declared) {
    static std::vector<std::string> names;
    names.reserve(1000);
    std::vector<Declared> list(count, declared);
    for (size_t index = 0; index < count; ++index) {
        if (index == names.size()) names.push_back(std::to_string(index));
        list[index].name = names[index].c_str();
    }
    return list;
}

// Makes a space whose schema has one list, and a shared field.
template <class Declared>
wg_status with_list(const Declared* wg_schema::*list, size_t wg_schema::*count,
                    const std::vector<Declared>& entries) {
    const wg_field field = {"reach", WG_F64, 1, 1};
    wg_schema schema = {};
    schema.size = sizeof schema;
    schema.fields = &field;
    schema.field_count = 1;
    schema.*list = entries.data();
    if (count) schema.*count = entries.size();
    CHECK_OK(wg_space_destroy(space));
    return wg_space_create_from_schema(world, at(usual_params()), &schema, at(usual_callbacks()),
                                       &space);
}

wg_status with_grid(size_t side, size_t layer_count, size_t reach) {
    const auto layers = named(layer_count, wg_layer{});
    const wg_grid grid = {{1 << 20, side, 1}, 1, {}, reach, layers.data(), layers.size()};
    return with_list(&wg_schema::grid, nullptr, {grid});
}

wg_status with_groups(size_t count, uint64_t turns) {
    const std::vector<wg_group> groups(count, {0, 1, WG_REPEAT_TIMES, 0, turns});
    return with_list(&wg_schema::groups, &wg_schema::group_count, groups);
}

wg_status open_queries(void*, void*, const wg_cell* cell) {
    const auto open = [cell](double within) {
        const wg_query query = {0, WG_NEAREST, 1, within};
        return wg_cell_query(cell, &query, at<const wg_cell*>(nullptr));
    };
    limit("The distance of a cell's nearest neighbours", 1.0, 1.1, "radius", open);
    size_t opened = 1;
    limit("Queries in one call of a pass", 64, [&](size_t wanted) {
        wg_status status = WG_OK;
        for (; opened < wanted && status == WG_OK; ++opened)
            status = open(1.0 / double(opened + 1));
        return status;
    });
    return WG_OK;
}

void of_a_schema() {
    static const uint32_t first_field = 0;
    cap();
    limit("Kinds of entity", 64, [](size_t count) {
        const auto kinds = named(count, wg_kind{nullptr, &first_field, 1, 0, 0});
        return with_list(&wg_schema::kinds, &wg_schema::kind_count, kinds);
    });
    limit("The greatest reach of a kind", 1e100, 1.1e100, "1e100", [](double most) {
        return with_list(&wg_schema::kinds, &wg_schema::kind_count,
                         {{"a", &first_field, 1, most, 0}});
    });
    limit("Passes of a tick", 256, [](size_t count) {
        return with_list(&wg_schema::passes, &wg_schema::pass_count, named(count, wg_pass{}));
    });
    limit("Groups of passes", 64, [](size_t count) { return with_groups(count, 1); });
    limit("Turns or rounds of a group", 1'000'000'000,
          [](uint64_t turns) { return with_groups(1, turns); });
    limit("Types of link", 64, [](size_t count) {
        const auto types = named(count, wg_link_type{});
        return with_list(&wg_schema::link_types, &wg_schema::link_type_count, types);
    });
    limit("Types of record", 64, "limit is 64", [](size_t count) {
        std::vector<std::string> names(count);
        std::vector<wg_record_type> types(count);
        for (size_t index = 0; index < count; ++index) {
            names[index] = std::to_string(index) + " {u8}";
            types[index] = {names[index].c_str(), 1};
        }
        return with_list(&wg_schema::record_types, &wg_schema::record_type_count, types);
    });
    limit("A record", MIB, [](size_t size) {
        const std::string name = "a {u8[" + std::to_string(size) + "]}";
        return with_list(&wg_schema::record_types, &wg_schema::record_type_count,
                         {{name.c_str(), size}});
    });
    limit("Sites of a grid", 1 << 20, "1099511627776",
          [](size_t side) { return with_grid(side, 0, 1); });
    limit("Layers of a grid", 64, [](size_t layers) { return with_grid(1, layers, 1); });
    limit("The reach of a grid", 64, [](size_t reach) { return with_grid(1, 0, reach); });

    CHECK_OK(new_space(usual_params(), {},
                       with(usual_callbacks(), &wg_cell_callbacks::cell_tick, open_queries)));
    CHECK_OK(spawn(1));
    CHECK_OK(wg_space_run(space, 1, nullptr));
}

void of_an_engine() {
    using Type = wg_agent_type;
    cap();
    limit("An agent's size and alignment", 1 << 30, setting(&Type::data_size));
    limit("An agent's size and alignment", 1U << 30, 1U << 31, "1073741824",
          setting(&Type::data_align));
    limit("Callbacks of a type", 256, setting(&Type::callback_count));
    limit("A message to an agent", 1024, setting(&Type::message_size));
    CHECK_OK(new_engine(usual_type("a")));
    const auto schedule = [](wg_revision first) {
        return wg_events_allocate(events, at(birth_at(first)), nullptr);
    };
    limit("Iteration of an event", (1LL << 45) - 1, [&](int64_t at) { return schedule({at, 0}); });
    limit("Sub-iteration of an event", 262143, [&](int64_t at) { return schedule({0, at}); });
    CHECK_OK(wg_events_run(events, WG_SLEEP, nullptr));

    Type type = usual_type("a");
    type.construct = nothing;
    type.batch = [](void*, wg_batch* batch) {
        limit("A new agent's argument", UINT32_MAX, "GiB", [batch](size_t size) {
            return wg_batch_allocate(batch, at(wg_birth{0, 0, {WG_SLEEP, 0}, zeros, size}),
                                     nullptr);
        });
        return WG_OK;
    };
    CHECK_OK(wg_world_create(at(with(usual_config(), &wg_world_config::threads, 1)), &world));
    CHECK_OK(new_engine(type));
    CHECK_OK(wg_events_run(events, WG_SLEEP, nullptr));
}

#define CHECK_NO_MEMORY(call) CHECK_ERROR(call, WG_OUT_OF_RESOURCES, "memory")

// Repeats a call until it fails.
template <class Call>
wg_status exhaust(Call call) {
    wg_status status = WG_OK;
    while (status == WG_OK) status = call();
    return status;
}

void memory_for_entities() {
    cap();
    const auto* ids = static_cast<const uint64_t*>(zeros);
    CHECK_OK(with_fields(1024, MIB));
    CHECK_NO_MEMORY(spawn(1));
    CHECK_OK(with_fields(1, 8));
    CHECK_OK(spawn(1));
    for (size_t count = INT32_MAX - 1; count > SPARE_BYTES / 24; count /= 2) {
        CHECK_NO_MEMORY(spawn(count));
    }
    CHECK_NO_MEMORY(wg_space_get(space, 1 << 30, ids, nullptr, nullptr));
    CHECK_NO_MEMORY(wg_space_set(space, 1 << 24, ids, nullptr, nullptr));
    CHECK(wg_space_remove(space, 1 << 30, ids) != WG_OK);
    CHECK(wg_space_spawn(space, 1 << 30, ids, nullptr, nullptr) != WG_OK);
    CHECK_OK(wg_space_run(space, 1, nullptr));
    CHECK_NO_MEMORY(exhaust([] { return wg_space_send(space, at(to_entity(0)), zeros, MIB); }));

    wg_cell_callbacks callbacks = usual_callbacks();
    callbacks.cell_tick = [](void*, void*, const wg_cell* cell) {
        const auto* parents = static_cast<const uint32_t*>(zeros);
        CHECK_NO_MEMORY(wg_cell_spawn(cell, 1 << 22, parents, nullptr, nullptr));
        return WG_OK;
    };
    CHECK_OK(new_space(usual_params(), {}, callbacks));
    CHECK_OK(spawn(1));
    CHECK_OK(wg_space_run(space, 2, nullptr));
}

void memory_for_a_checkpoint() {
    enter_folder();
    cap();
    wg_agent_type type = usual_type("a {uint64_t}");
    CHECK_OK(new_engine(type));
    CHECK_OK(wg_checkpoint_save("run", nullptr, events, zeros, 8 * MIB));
    type.load = nothing;
    type.save = [](void*, const void*, void*, size_t, size_t* size) {
        *size = SPARE_BYTES;
        return WG_OK;
    };
    CHECK_OK(new_engine(type));
    CHECK_NO_MEMORY(wg_checkpoint_save("run", nullptr, events, nullptr, 0));
    std::vector<void*> ballast(SPARE_BYTES / MIB);
    for (void*& piece : ballast) piece = malloc(4 * MIB);
    free(std::exchange(ballast[0], nullptr));
    CHECK_NO_MEMORY(wg_checkpoint_restore("run", nullptr, nullptr, nullptr, nullptr));
    for (void* piece : ballast) free(piece);
    CHECK_OK(wg_checkpoint_restore("run", nullptr, nullptr, nullptr, nullptr));
}

}  // namespace

HARNESS_MAIN(CASE(of_a_process), CASE(of_handles), CASE(of_a_space), CASE(of_a_schema),
             CASE(of_an_engine), CASE(memory_for_engines), CASE(memory_for_entities),
             CASE(memory_for_a_checkpoint))
