// Every exported function: where it is refused, and a good call with the ways to spoil it.
#ifndef CALLS_H
#define CALLS_H

#include <cmath>
#include <vector>

#include "places.h"
#include "spoil.h"

// Places where a call is refused, and what the error says. The first that fits counts, and without
// a cause it allows the call.
struct Refusal {
    unsigned places;
    const char* cause;
    wg_status status = WG_WRONG_STATE;
};
using Rule = std::vector<Refusal>;

inline Rule operator+(Rule first, const Rule& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

constexpr unsigned DRIVER = SERIAL | ACTIVATE | AFTER_TICK;
constexpr unsigned WORKER = STEP | LOOP | CELL_TICK | TILE_TICK | EVENT;
constexpr unsigned BESIDE = BESIDE_STEP | BESIDE_TICK | BESIDE_EVENT;

inline const Rule anywhere;
inline const Rule unforked = {{FORKED, "fork()"}};
inline const Rule open_world = unforked + Rule{{CLOSED, "closed"}};
inline const Rule idle =
    unforked + Rule{{DRIVER | WORKER | BACKGROUND, "callback"}, {BESIDE, "already running"}};
inline const Rule healthy = {{CLOSED, "world has been"}, {FAILED, "failed"}};
inline const Rule drives = idle + healthy;
inline const Rule loops = Rule{{DRIVER | WORKER, nullptr}} + drives;
inline const Rule forks = Rule{{DRIVER, nullptr}} + drives;
inline const Rule in_step = unforked + Rule{{~STEP, "of a step"}};
inline const Rule observes =
    unforked + Rule{{DRIVER | WORKER | BACKGROUND | BESIDE, "during a run"}};
inline const Rule between_ticks =
    unforked +
    Rule{{BACKGROUND, "background"}, {CELL_TICK | TILE_TICK | ACTIVATE | BESIDE_TICK, "ticks"}};
inline const Rule changes_links = between_ticks + Rule{{STEP | LOOP | EVENT, "timing"}};
inline const Rule records = Rule{{CLOSED, "shut down"}} + between_ticks;
inline const Rule checks_nothing = {{~0U, "no space has ticked", WG_INVALID_ARGUMENT}};
inline const Rule in_tile = {{~TILE_TICK, "has returned", WG_INVALID_ARGUMENT}};
inline const Rule in_tick = {{~CELL_TICK, "has returned", WG_INVALID_ARGUMENT}};
inline const Rule in_tick_with_objects =
    in_tick + Rule{{CELL_TICK, "does not hold objects", WG_INVALID_ARGUMENT}};
inline const Rule in_event = {{~EVENT, "has returned", WG_INVALID_ARGUMENT}};
inline const Rule in_receive = in_event + Rule{{EVENT, "only a receive", WG_INVALID_ARGUMENT}};
inline const Rule reads_agents =
    unforked + Rule{{EVENT | BESIDE_EVENT, "in a revision"}, {CONSTRUCTOR, "constructor"}};
inline const Rule changes_agents =
    reads_agents + Rule{{WORKER | BACKGROUND | BESIDE, "serial phase"}};
inline const Rule runs_agents = reads_agents + drives;
inline const Rule in_serial_phase = unforked + Rule{{~DRIVER, "serial phase"}};
inline const Rule defines_objects = unforked + Rule{{WORKER | BACKGROUND | BESIDE, "serial phase"}};
inline const Rule ticks = Rule{{CLOSED, "shut down"}} + drives;
inline const Rule destroys_space = between_ticks + Rule{{AFTER_TICK, "after_tick"}};
inline const Rule has_failed = unforked + Rule{{~FAILED, "no failure 0", WG_INVALID_ARGUMENT}};
inline const Rule saves =
    Rule{{SERIAL | AFTER_TICK, nullptr}, {ACTIVATE, "ticks"}, {CONSTRUCTOR, "constructor"}} +
    Rule{{WORKER | BACKGROUND, "between runs"}} + drives;

inline const wg_part* both_parts() {
    static wg_part parts[2];
    parts[0] = {handle(space), nullptr, either(0U, 4U, "unknown bits")};
    parts[1] = {nullptr, handle(events), 0};
    return parts;
}

// What good calls make, for the caller to end.
inline wg_world* made_world;
inline wg_space* made_space;
inline wg_events* made_events;
inline wg_objects* made_objects;
inline wg_table* made_table;
inline wg_checkpoint* made_checkpoint;
inline wg_payload made_share;

// This has the layout of an ArrowArrayStream.
struct Stream {
    void* getters[3];
    void (*release)(Stream*);
    void* private_data;
};
inline Stream made_stream;

// For a function that has no status. It has failed if it has set the last error.
#define BY_MESSAGE(call) ((void)(call), *wg_last_error() ? WG_INVALID_ARGUMENT : WG_OK)

// For the function that must leave the last error alone.
inline wg_status wordless(wg_status status) {
    CHECK(*wg_last_error() == '\0');
    expected.cause = "";
    return status;
}

#define WORLD handle(world)
#define SPACE handle(space)
#define EVENTS handle(events)
#define OBJECTS handle(objects)
#define OBJECT needed<void>(either<void*>(object, &agent, "not allocated"))
#define CELL lent(cell)
#define BATCH lent(batch)
#define LOCK needed(at(wg_lock{}))
#define GATE needed(at(open_gate()))
#define ROW bounded<size_t>(0)
#define KIND bounded(0U)
#define ONE bounded<size_t>(1)
#define BYTES needed<const char>("8 bytes"), bounded<size_t>(8)
#define TOTAL either<size_t>(0, 1024, "no total 1024")
#define ID needed(at(either(entity, 99, "id 99", WG_NOT_FOUND)))
#define AGENT either(either(agent, 0, "agent is null"), freed_agent, "agent", WG_NOT_FOUND)
#define AGENTS needed(at(AGENT))
#define NUMBERS needed(at(bounded(0U)))
#define CHILD either<wg_agent*>(nullptr, &agent, "agent's data")
#define POINT std::array{1.0, either(1.0, NAN, "NaN", WG_BAD_POSITION)}.data()
#define VALUES aligned(POINT), aligned(at<const void*>(nullptr))
#define LAYER bounded(0U)
#define TILE either(tile, nullptr, "is null")
#define PLACES needed(at(wg_places{ONE, aligned(at(bounded(0U))), aligned(POINT)}))
#define GRID                                                                                     \
    aligned(                                                                                     \
        at(wg_grid{{ONE, 1, 1},                                                                  \
                   either(1.0, 0, "spacing"),                                                    \
                   {},                                                                           \
                   ONE,                                                                          \
                   needed(at(wg_layer{needed("c"), bounded(0U), either(0U, 4, "flags"), 0, 0})), \
                   ONE}))
#define LINK_TYPES needed(at(wg_link_type{needed("d"), nullptr, 0, bounded(0U), {0, 0}}))
#define RECORD_TYPE needed(at(wg_record_type{either(needed("f {u8}"), "f", "not declared"), ONE}))
#define NAMES aligned(at(either(needed("mass"), "none", "no plain field")))
#define SELECTION \
    aligned(at(   \
        wg_selection{bounded(0U), either<const char*>(nullptr, "none", "no kind"), NAMES, ONE}))
#define TABLE handle(table)
#define CHECKPOINT handle(checkpoint)
#define RECORDING                                                                      \
    either(either(needed("run.parquet"), "run.csv", "must end in"), "missing/run.pvd", \
           "missing/run", WG_IO_ERROR)
#define LINK_TYPE bounded(0U)
#define LINK_FLAGS either(0U, 4, "unknown bits")
#define LINK_VALUES aligned(at<const void*>(nullptr))
#define SCHEMA                                                                                   \
    needed(sized(wg_schema{                                                                      \
        sizeof(wg_schema), nullptr, 0, needed(at(wg_kind{needed("a"), nullptr, 0, 0, 0})), ONE,  \
        needed(at(wg_pass{needed("b"), nullptr, either(1U, 2, "kind 1"), either(0U, 2, "flags"), \
                          nullptr, either(0U, 1, "no tile_tick")})),                             \
        ONE, needed(at(wg_group{0, bounded(1U), bounded(0U), 0, bounded<uint64_t>(2)})), ONE,    \
        nullptr, bounded<size_t>(0), either(0U, 4, "unknown bits"), GRID, LINK_TYPES, ONE,       \
        needed(at(needed("e"))), ONE, RECORD_TYPE, ONE}))
#define HOW_MANY either<size_t>(1, -3, "is -3")
#define WITHIN either(either(1.0, -1, "distance"), NAN, "distance")
#define TARGET_TYPE bounded<uint32_t>(WG_TARGET_KEY)
#define PRIORITY either(1.0, NAN, "not a number")
#define ADDRESS needed(at(with(to_entity(entity), &wg_address::kind, bounded(0U))))
#define LATER \
    wg_revision { either<int64_t>(9, 0, "earliest"), either<int64_t>(0, -1, "sub-iterations") }
#define BIRTH needed(at(wg_birth{bounded(0U), bounded(0U), LATER, BYTES}))
#define RUN       \
    needed(sized( \
        wg_run{sizeof(wg_run), nullptr, needed(nothing<void*, uint32_t>), nullptr, 3, nullptr}))
#define CLOSURE needed(at(wg_closure{needed(nothing<void*, uint32_t>), {}}))
#define DISTRIBUTION                                                          \
    needed(at(wg_distribution{bounded<uint32_t>(WG_DISTRIBUTION_POISSON), 0,  \
                              either<size_t>(ONE, 0, "parameter_count is 0"), \
                              needed(at(either(1.0, NAN, "mean is NaN")))}))
#define FILLED(Struct) result<Struct>(), size_of<Struct>()
#define FILE_NAMED(name) either(needed(name), "missing/file", "missing/file", WG_IO_ERROR)

inline wg_gate open_gate() {
    wg_gate gate = {};
    CHECK_OK(wg_gate_open(&gate));
    return gate;
}

struct Call {
    const char* text;
    Rule rule;
    wg_status (*make)();
};

#define CALL(rule, ...)                                               \
    {                                                                 \
#__VA_ARGS__, rule, []() -> wg_status { return __VA_ARGS__; } \
    }

inline const Call calls[] = {
    CALL(anywhere, BY_MESSAGE(wg_version())),
    CALL(anywhere, BY_MESSAGE(wg_last_error())),
    CALL(anywhere, BY_MESSAGE(wg_set_last_error(needed("")))),
    CALL(anywhere, BY_MESSAGE(wg_thread_id_slot())),
    CALL(anywhere, BY_MESSAGE(wg_thread_park())),
    CALL(anywhere, BY_MESSAGE(wg_random_stream(UINT64_MAX, UINT64_MAX, UINT64_MAX))),
    CALL(anywhere, BY_MESSAGE(wg_random_bits(result<wg_random>()))),
    CALL(anywhere, BY_MESSAGE(wg_random_uniform(result<wg_random>()))),
    CALL(anywhere, wg_random_draw(needed(at(wg_random{{either<uint64_t>(1, 0, "all zeros"), 0}})),
                                  DISTRIBUTION, result<double>())),

    CALL(anywhere, wg_lock_acquire(LOCK)),
    CALL(anywhere, wg_lock_acquire_contended(LOCK, nullptr, UINT32_MAX)),
    CALL(anywhere, wg_lock_acquire_polling(LOCK, nullptr, nullptr)),
    CALL(anywhere, wg_lock_try_acquire(LOCK)),
    CALL(anywhere, wg_lock_release(LOCK)),
    CALL(anywhere, wg_gate_open(GATE)),
    CALL(anywhere, wg_gate_close(GATE)),
    CALL(anywhere, wg_gate_wait(GATE)),
    CALL(anywhere, wg_gate_wait_polling(GATE, nullptr, nullptr)),
    CALL(anywhere, wg_gate_is_open(GATE, result<bool>())),

    CALL(anywhere, wg_world_config_init(FILLED(wg_world_config))),
    CALL(anywhere, wg_world_create(aligned(sized(usual_config())), needed(&made_world))),
    CALL(idle, wg_world_close(WORLD)),
    CALL(idle, wg_world_destroy(handle_or_null(world))),
    CALL(drives, wg_world_init_workers(WORLD, needed(nothing<void*, uint32_t>), nullptr)),
    CALL(drives, wg_world_run(WORLD, RUN, nullptr)),
    CALL(drives, wg_world_step(WORLD, RUN, nullptr)),
    CALL(drives, wg_world_step_closure(WORLD, CLOSURE, nullptr, nullptr, nullptr)),
    CALL(forks, wg_world_for_each_worker(WORLD, needed(nothing<void*, uint32_t>), nullptr)),
    CALL(forks, wg_world_for_each_worker_closure(WORLD, CLOSURE)),
    CALL(in_step, wg_world_barrier(visiting::with_company(WORLD))),
    CALL(anywhere, wg_step_in_turn(needed(at(needed(nothing<void*, uint32_t>))), 0)),
    CALL(drives, wg_world_cancel_stop(WORLD)),
    CALL(loops, wg_world_parallel_for(WORLD, either<size_t>(1, -3, "negative: -3"),
                                      needed(nothing<void*, uint32_t, size_t, size_t>), nullptr)),
    CALL(anywhere, wordless(wg_world_request_stop(WORLD))),
    CALL(unforked, wg_world_interject(WORLD, needed(+[](void*) {}), nullptr)),
    CALL(anywhere, wg_world_running_word(WORLD, result<const uint32_t*>())),
    CALL(anywhere, wg_world_is_running(WORLD, result<bool>())),
    CALL(anywhere, wg_world_threads(WORLD, result<uint32_t>())),
    CALL(anywhere, wg_world_revision(WORLD, result<wg_revision>())),
    CALL(unforked, wg_world_fail(WORLD, needed("why"), aligned(at(wg_payload{})))),
    CALL(unforked, wg_world_unreported_failure(WORLD)),
    CALL(unforked, wg_world_is_failing(WORLD, result<uint32_t>())),
    CALL(unforked, wg_world_failure_count(WORLD, result<size_t>())),
    CALL(has_failed, wg_world_failure(WORLD, ROW, result<wg_failure>())),

    CALL(observes, wg_world_observe(WORLD, either(0U, 4, "unknown bits"))),
    CALL(unforked, wg_world_stats(WORLD, FILLED(wg_run_stats))),
    CALL(unforked, wg_world_worker_stats(WORLD, bounded(1U), FILLED(wg_worker_stats))),
    CALL(unforked, wg_world_slowest_steps(WORLD, result<wg_slow_step>(), ONE, result<size_t>())),
    CALL(unforked, wg_world_report(WORLD, result<const char*>())),
    CALL(unforked, wg_world_write_timeline(WORLD, FILE_NAMED("written"))),
    CALL(unforked, wg_world_write_replay(WORLD, FILE_NAMED("written"))),
    CALL(anywhere, wg_span_begin(handle_or_null(world), result<uint64_t>())),
    CALL(anywhere, wg_span_end(handle_or_null(world), needed("name"), UINT64_MAX)),

    CALL(anywhere, wg_octree_params_init(FILLED(wg_octree_params))),
    CALL(anywhere, wg_flags_parse(either(needed(""), "fast", "\"fast\""), result<uint64_t>())),
    CALL(open_world, wg_space_create(WORLD, needed(sized(usual_params())),
                                     needed(at(wg_field{needed("a"), bounded(0U), 1, 0})), ONE,
                                     needed(sized(usual_callbacks())), needed(&made_space))),
    CALL(open_world,
         wg_space_create_from_schema(WORLD, needed(sized(usual_params())), SCHEMA,
                                     needed(sized(usual_callbacks())), needed(&made_space))),
    CALL(ticks, wg_space_run(SPACE, 1, nullptr)),
    CALL(between_ticks, wg_space_shut_down(SPACE)),
    CALL(destroys_space, wg_space_destroy(handle_or_null(space))),
    CALL(anywhere, wg_space_get_tick(SPACE, result<uint64_t>())),
    CALL(anywhere, wg_space_params(SPACE, FILLED(wg_octree_params))),
    CALL(anywhere, wg_space_margin(SPACE, result<double>())),
    CALL(anywhere, wg_space_rank(SPACE, result<uint32_t>())),
    CALL(between_ticks, wg_space_gather(SPACE)),
    CALL(between_ticks, wg_space_state_hash(SPACE, result<uint64_t>())),
    CALL(between_ticks, wg_space_stats(SPACE, FILLED(wg_cell_stats))),
    CALL(between_ticks,
         wg_space_spawn(SPACE, ONE, needed(at(either<uint64_t>(9, entity, "exists"))), VALUES)),
    CALL(between_ticks, wg_space_spawn_fresh(SPACE, ONE, VALUES, nullptr)),
    CALL(between_ticks,
         wg_space_spawn_kind(SPACE, KIND, ONE, needed(at(either<uint64_t>(9, entity, "exists"))),
                             VALUES)),
    CALL(between_ticks, wg_space_spawn_fresh_kind(SPACE, KIND, ONE, VALUES, nullptr)),
    CALL(between_ticks, wg_space_remove(SPACE, ONE, ID)),
    CALL(between_ticks, wg_space_get(SPACE, ONE, ID, aligned(std::array{0.0, 0.0}.data()),
                                     aligned(at<void*>(nullptr)))),
    CALL(between_ticks, wg_space_set(SPACE, ONE, ID, VALUES)),
    CALL(between_ticks, wg_space_ids(SPACE, result<uint64_t>(), ONE, result<size_t>())),
    CALL(between_ticks,
         wg_space_ids_of_kind(SPACE, KIND, result<uint64_t>(), ONE, result<size_t>())),
    CALL(between_ticks,
         wg_space_ids_in(SPACE, KIND,
                         needed(at(with(wg_address{WG_TO_BALL, 0, {}, {}, 1}, &wg_address::radius,
                                        either(1.0, -1, "not a region")))),
                         result<uint64_t>(), ONE, result<size_t>())),
    CALL(between_ticks, wg_space_nearest(SPACE, KIND, needed(POINT), WITHIN, result<uint64_t>(),
                                         HOW_MANY, result<size_t>())),
    CALL(between_ticks, wg_space_kinds_of(SPACE, ONE, ID, result<uint32_t>())),
    CALL(between_ticks, wg_space_cells(SPACE, result<wg_live_cell>(), ONE, result<size_t>())),
    CALL(between_ticks,
         wg_space_owner(SPACE, either(entity, 99, "id 99", WG_NOT_FOUND), result<wg_cell_info>())),
    CALL(between_ticks, wg_space_layer(SPACE, LAYER, result<wg_layer_view>())),
    CALL(between_ticks, wg_space_share_layer(SPACE, LAYER, needed(&made_share))),
    CALL(between_ticks,
         wg_space_gather_layer(SPACE, LAYER, result<char[8]>(), bounded(sizeof(double)))),
    CALL(changes_links, wg_space_link(SPACE, LINK_TYPE, ONE, ID, ID, LINK_VALUES)),
    CALL(changes_links, wg_space_unlink(SPACE, LINK_TYPE, ONE, needed(&entity), needed(&entity))),
    CALL(between_ticks, wg_space_links(SPACE, LINK_TYPE, ONE, ID, result<size_t>(), 1,
                                       aligned(at<uint64_t>(0)), aligned(at<void*>(nullptr)))),
    CALL(between_ticks, wg_space_send(SPACE, ADDRESS, BYTES)),
    CALL(between_ticks, wg_space_send_all(SPACE, ONE, ADDRESS, BYTES)),
    CALL(between_ticks, wg_space_total(SPACE, TOTAL, result<wg_total>())),

    CALL(in_tick, wg_cell_random(CELL, ROW, result<wg_random>())),
    CALL(in_tick, wg_cell_random_columns(CELL, ONE, result<double>())),
    CALL(in_tick, wg_cell_random_columns_of(CELL, 7, ONE, result<double>())),
    CALL(in_tick, wg_cell_random_columns_from(CELL, 8, DISTRIBUTION, ONE, result<double>())),
    CALL(in_tick, wg_cell_remove(CELL, ROW)),
    CALL(in_tick, wg_cell_spawn(CELL, ONE, NUMBERS, VALUES)),
    CALL(in_tick, wg_cell_spawn_kind(CELL, KIND, ONE, NUMBERS, VALUES)),
    CALL(in_tick, wg_cell_spawn_copies(CELL, KIND, ONE, NUMBERS, VALUES)),
    CALL(in_tick, wg_cell_column(CELL, bounded(0U), result<void*>())),
    CALL(in_tick_with_objects, wg_cell_set_object(CELL, 0, 0, nullptr)),
    CALL(in_tick, wg_cell_acting(CELL, result<const uint32_t*>(), result<size_t>())),
    CALL(in_tick, wg_cell_total(CELL, TOTAL, result<wg_total>())),
    CALL(in_tick, wg_cell_query(CELL,
                                needed(at(wg_query{KIND, either<uint32_t>(WG_NEAREST, 4, "rule"),
                                                   HOW_MANY, WITHIN})),
                                result<const wg_cell*>())),
    CALL(in_tick, wg_cell_send(CELL, ROW, ADDRESS, BYTES)),
    CALL(in_tick, wg_cell_remove_all(CELL, ONE, NUMBERS)),
    CALL(in_tick, wg_cell_send_all(CELL, ONE, NUMBERS, ADDRESS, BYTES)),
    CALL(in_tick, wg_cell_claim(CELL, ROW, TARGET_TYPE, UINT64_MAX, PRIORITY, UINT32_MAX)),
    CALL(in_tick, wg_cell_claim_all(CELL, ONE, NUMBERS, TARGET_TYPE, needed(at<uint64_t>(0)),
                                    aligned(at(PRIORITY)), aligned(at(1U)))),
    CALL(in_tick,
         wg_cell_claim_together(CELL, 1, NUMBERS, either<size_t>(ONE, 0, "no target"),
                                needed(at(wg_target{0, TARGET_TYPE, 1})), aligned(at(PRIORITY)))),
    CALL(in_tick, wg_cell_outcomes(CELL, result<wg_claim_outcomes>())),
    CALL(in_tick, wg_cell_won(CELL, result<const uint32_t*>())),
    CALL(in_tick, wg_cell_claimed(CELL, result<const uint32_t*>())),
    CALL(in_tick, wg_cell_taken(CELL, ROW, ROW, ROW, nullptr)),
    CALL(in_tick, wg_cell_add_to_total(CELL, TOTAL, needed(at(1.0)), ONE)),
    CALL(in_tick, wg_cell_last_total(CELL, TOTAL, result<wg_total>())),
    CALL(in_tick,
         wg_cell_share(CELL, either(either(column, &field, "no column"), nullptr, "no column"),
                       needed(&made_share))),
    CALL(in_tick, wg_cell_read_grid(CELL, LAYER, bounded(WG_READ_CROSS_SUM), ONE, PLACES,
                                    result<double>(), nullptr)),
    CALL(in_tick, wg_cell_window(CELL, LAYER, result<wg_layer_view>())),
    CALL(in_tick, wg_cell_site_numbers(CELL, PLACES, result<uint64_t>())),
    CALL(in_tick, wg_cell_empty_sites(CELL, LAYER, ONE, needed(at(either(0.5, 1, "not from 0"))),
                                      result<double>())),
    CALL(in_tick,
         wg_cell_site_centres(CELL, ONE, needed(at(bounded<uint64_t>(0))), result<double>())),
    CALL(in_tick,
         wg_cell_sites_beside(CELL, either<uint32_t>(WG_READ_CROSS, WG_READ_SITE, "not a way"), ONE,
                              PLACES, needed(at(either(0.5, 1, "not from 0"))), result<double>())),
    CALL(in_tick, wg_cell_occupants(CELL, PLACES, result<wg_slots>())),
    CALL(in_tick, wg_cell_deposit(CELL, LAYER, bounded(0U), PLACES,
                                  needed(at(either(1.0, NAN, "cannot hold"))))),
    CALL(in_tick, wg_cell_links(CELL, LINK_TYPE, result<wg_links>())),
    CALL(in_tick, wg_cell_link_column(CELL, LINK_TYPE, bounded(0U), result<void*>())),
    CALL(in_tick, wg_cell_partner_column(CELL, bounded(0U), result<const void*>())),
    CALL(in_tick, wg_cell_link_offsets(CELL, LINK_TYPE, result<double>())),
    CALL(in_tick,
         wg_cell_link(CELL, LINK_TYPE, ONE, NUMBERS, needed(&entity), LINK_FLAGS, LINK_VALUES)),
    CALL(in_tick, wg_cell_unlink(CELL, LINK_TYPE, ONE, NUMBERS, needed(&entity), LINK_FLAGS)),
    CALL(in_tile, wg_tile_random_columns(TILE, ONE, result<double>())),
    CALL(in_tile, wg_tile_add_to_total(TILE, TOTAL, needed(at(1.0)), ONE)),
    CALL(in_tile, wg_tile_total(TILE, TOTAL, result<wg_total>())),
    CALL(in_tile, wg_tile_last_total(TILE, TOTAL, result<wg_total>())),
    CALL(in_tick, wg_cell_neighbours(CELL, ROW, result<wg_slots>())),
    CALL(in_tick, wg_cell_neighbour_lists(CELL, ROW, needed(at(ONE)), result<size_t>(),
                                          result<uint32_t>(), ONE)),
    CALL(in_tick, wg_cell_neighbour_lists_of(CELL, NUMBERS, needed(at(ONE)), result<size_t>(),
                                             result<uint32_t>(), ONE)),
    CALL(in_tick, wg_cell_nearest(CELL, needed(std::array{0.0, either(0.0, NAN, "NaN")}.data()),
                                  HOW_MANY, WITHIN, result<wg_slots>())),
    CALL(in_tick, wg_cell_block_count(CELL, result<size_t>())),
    CALL(in_tick, wg_cell_block(CELL, ROW, result<wg_block>())),
    CALL(in_tick, wg_cell_bundle_f32(CELL, ROW, result<wg_bundle_f32>())),
    CALL(in_tick, wg_cell_bundle_f64(CELL, ROW, result<wg_bundle_f64>())),
    CALL(in_tick,
         wg_cell_around(CELL, needed(std::array{0.0, either(0.0, NAN, "NaN")}.data()),
                        either(either(1.0, 2, "radius"), -1, "radius"), result<wg_slots>())),

    CALL(open_world, wg_events_create(WORLD, 1, needed(&made_events))),
    CALL(reads_agents, wg_events_destroy(handle_or_null(events))),
    CALL(changes_agents,
         wg_events_define(EVENTS,
                          needed(sized(usual_type(either(needed("new"), "walker", "already")))),
                          result<uint32_t>())),
    CALL(changes_agents, wg_events_allocate(EVENTS, BIRTH, nullptr)),
    CALL(changes_agents, wg_events_allocate_all(EVENTS, ONE, BIRTH, nullptr)),
    CALL(changes_agents, wg_events_reschedule(EVENTS, AGENT, LATER)),
    CALL(changes_agents, wg_events_swap_callback(EVENTS, AGENT, bounded(0U))),
    CALL(changes_agents, wg_events_post(EVENTS, AGENT, BYTES)),
    CALL(changes_agents, wg_events_post_at(EVENTS, AGENT, LATER, BYTES)),
    CALL(reads_agents, wg_events_info(EVENTS, AGENT, result<wg_agent_info>())),
    CALL(changes_agents, wg_events_reschedule_all(EVENTS, ONE, AGENTS, needed(at(LATER)))),
    CALL(changes_agents, wg_events_swap_callback_all(EVENTS, ONE, AGENTS, NUMBERS)),
    CALL(changes_agents, wg_events_post_all(EVENTS, ONE, AGENTS, BYTES)),
    CALL(changes_agents, wg_events_post_at_all(EVENTS, ONE, AGENTS, needed(at(LATER)), BYTES)),
    CALL(reads_agents, wg_events_info_all(EVENTS, ONE, AGENTS, result<wg_agent_info>())),
    CALL(reads_agents, wg_events_get(EVENTS, bounded(0U), ONE, AGENTS, needed<void>(at(0.0)),
                                     either(bounded<size_t>(8), 7, "7 bytes"))),
    CALL(reads_agents,
         wg_events_list(EVENTS, bounded(0U), result<wg_agent>(), ONE, result<size_t>())),
    CALL(reads_agents, wg_events_statistics(EVENTS, FILLED(wg_events_counts))),
    CALL(runs_agents, wg_events_run(EVENTS, 3, nullptr)),
    CALL(runs_agents, wg_events_step(EVENTS, nullptr)),
    CALL(reads_agents, wg_events_next_revision(EVENTS, result<wg_revision>())),
    CALL(runs_agents, wg_events_before_revision(EVENTS, nullptr, nullptr)),

    CALL(anywhere, wg_world_engines_word(WORLD, result<const uint32_t*>())),
    CALL(in_serial_phase, wg_world_next_events(WORLD, wg_revision{9, 0}, result<wg_revision>())),
    CALL(in_serial_phase, wg_world_run_events(WORLD)),

    CALL(open_world, wg_objects_create(WORLD, needed(nothing<void*, wg_object_turns*>), nullptr,
                                       needed(&made_objects))),
    CALL(observes, wg_objects_destroy(handle_or_null(objects))),
    CALL(defines_objects,
         wg_objects_define(OBJECTS, needed(sized(usual_object_type(needed("new")))),
                           result<uint32_t>())),
    CALL(unforked, wg_objects_allocate(OBJECTS, bounded(0U), -1, result<void*>())),
    CALL(unforked, wg_objects_schedule(
                       OBJECTS, OBJECT, [] {}, aligned(at(wg_object_time{99} << 32)))),
    CALL(unforked, wg_objects_next(OBJECTS, OBJECT, result<wg_object_time>())),
    CALL(unforked, wg_objects_free(OBJECTS, OBJECT, true)),
    CALL(anywhere, BY_MESSAGE(wg_objects_held_locks())),

    CALL(in_receive, wg_batch_answer(BATCH, wg_revision{9, 0})),
    CALL(in_event, wg_batch_allocate(BATCH, BIRTH, CHILD)),
    CALL(in_event, wg_batch_reschedule(BATCH, AGENT, LATER)),
    CALL(in_event, wg_batch_swap_callback(BATCH, AGENT, bounded(0U))),
    CALL(in_event, wg_batch_post(BATCH, agent, AGENT, BYTES)),
    CALL(in_event, wg_batch_post_at(BATCH, agent, AGENT, LATER, BYTES)),
    CALL(in_event, wg_batch_allocate_all(BATCH, ONE, BIRTH, needed(at(CHILD)))),
    CALL(in_event, wg_batch_reschedule_all(BATCH, ONE, AGENTS, needed(at(LATER)))),
    CALL(in_event, wg_batch_swap_callback_all(BATCH, ONE, AGENTS, NUMBERS)),
    CALL(in_event, wg_batch_post_all(BATCH, ONE, needed(&agent), AGENTS, BYTES)),
    CALL(in_event,
         wg_batch_post_at_all(BATCH, ONE, needed(&agent), AGENTS, needed(at(LATER)), BYTES)),
    CALL(in_event,
         wg_batch_find_all(BATCH, bounded(0U), ONE, needed(&agent), result<const void*>())),
    CALL(in_event, wg_batch_random_columns(BATCH, ONE, needed(&agent), ONE, result<double>())),
    CALL(in_event, wg_batch_random_columns_from(BATCH, ONE, needed(&agent), DISTRIBUTION, ONE,
                                                result<double>())),
    CALL(in_event, BY_MESSAGE(wg_batch_find(BATCH, freed_agent))),
    CALL(in_event, BY_MESSAGE(wg_batch_random(BATCH, agent))),

    CALL(saves, wg_checkpoint_save(FILE_NAMED("saved"), handle_or_null(space),
                                   handle_or_null(events), BYTES)),
    CALL(drives, wg_checkpoint_restore(either(needed("run"), "none", "none", WG_NOT_FOUND),
                                       handle_or_null<wg_space>(nullptr),
                                       handle_or_null(new_events), nullptr, nullptr)),
    CALL(anywhere, wg_checkpoint_check_path(FILE_NAMED("saved"))),
    CALL(saves, wg_checkpoint_save_parts(FILE_NAMED("saved"), needed(both_parts()), 2, BYTES)),
    CALL(drives, wg_checkpoint_restore_parts(needed("run"),
                                             needed(at(wg_part{nullptr, handle(new_events), 0})), 1,
                                             nullptr, nullptr)),
    CALL(reads_agents, wg_checkpoint_check_types(needed(both_parts()), 2)),
    CALL(anywhere, wg_space_declare_message(handle(space),
                                            either(needed("u8[]"), "Vector", "does not know"))),
    CALL(anywhere, wg_space_set_restore_default(SPACE, bounded(0U), BYTES)),
    CALL(anywhere, wg_space_drop_stored_field(SPACE, needed("old"))),

    CALL(between_ticks, wg_space_table(SPACE, SELECTION, needed(&made_table))),
    CALL(anywhere, wg_table_size(TABLE, result<size_t>(), result<size_t>())),
    CALL(anywhere, wg_table_column(TABLE, ROW, result<wg_column>())),
    CALL(anywhere, wg_table_label(TABLE, bounded<size_t>(4), ROW, result<const char*>())),
    CALL(anywhere, wg_table_export(TABLE, needed(&made_stream))),
    CALL(anywhere, wg_table_write_parquet(TABLE, FILE_NAMED("written"))),
    CALL(anywhere, wg_table_write_csv(TABLE, FILE_NAMED("written"))),
    CALL(anywhere, wg_table_destroy(handle_or_null(table))),
    CALL(anywhere, wg_checkpoint_open(either(needed("kinds"), "none", "none", WG_NOT_FOUND),
                                      needed(&made_checkpoint))),
    CALL(anywhere, wg_checkpoint_describe(CHECKPOINT, result<wg_checkpoint_contents>())),
    CALL(anywhere, wg_checkpoint_space(CHECKPOINT, ROW, result<wg_stored_space>())),
    CALL(anywhere, wg_checkpoint_table(CHECKPOINT, ROW, nullptr, needed(&made_table))),
    CALL(anywhere, wg_checkpoint_close(handle_or_null(checkpoint))),
    CALL(records,
         wg_space_record(SPACE, RECORDING, either<uint64_t>(1, 0, "at least 1"), NAMES, ONE)),
    CALL(between_ticks, wg_space_end_recording(SPACE)),
    CALL(in_tick, wg_cell_emit(CELL, bounded(0U), 1, NUMBERS, BYTES)),
    CALL(changes_agents, wg_events_define_record(EVENTS, RECORD_TYPE, nullptr)),
    CALL(changes_agents, wg_events_record(EVENTS, RECORDING)),
    CALL(changes_agents, wg_events_end_recording(EVENTS)),
    CALL(in_event,
         wg_batch_emit(BATCH, bounded(0U), 1, needed(at(either(agent, 0, "no turn"))), BYTES)),
    CALL(checks_nothing, wg_check_layouts(nothing<void*, uint32_t>, nullptr)),
    CALL(anywhere, wg_space_note_message(handle(space), needed("u8"), 1, false)),
};

#endif
