// The C++ layer, on a drop-in World. It is built with ThreadSanitizer too.
#include <cfenv>
#include <limits>
#include <memory>
#include <vector>
#include <worldgate.hpp>

#include "grids.h"
#include "host.h"
#include "passes.h"
#include "relations.h"

using namespace polaris;
using worldgate::Cell;
using worldgate::CellInfo;

struct Hooks {
    std::function<void(const CellInfo&)> initialise = [](const CellInfo&) {};
    std::function<void(const CellInfo&)> activate = [](const CellInfo&) {};
    std::function<void(Cell&)> tick = [](Cell&) {};
    double load_per_entity = 1;
    // Plain, since background callbacks run one at a time.
    int states = 0, cells = 0;
};
static Hooks hooks;

class Scripted {
public:
    explicit Scripted(Hooks& shared) : hooks_(shared) { ++hooks_.states; }
    ~Scripted() { --hooks_.states; }
    void initialise_cell(const CellInfo& info) {
        hooks_.initialise(info);
        uses_.assign(1, 0);
        ++hooks_.cells;
    }
    void activate_cell(const CellInfo& info) {
        hooks_.activate(info);
        ++uses_[0];
    }
    void cell_tick(Cell& cell) {
        hooks_.tick(cell);
        ++uses_[0];
    }
    double estimate_load(const CellInfo&, size_t entities) const {
        return hooks_.load_per_entity * static_cast<double>(entities);
    }
    void deinitialise_cell(const CellInfo&) {
        uses_.clear();
        --hooks_.cells;
    }

private:
    Hooks& hooks_;
    std::vector<int> uses_;
};

static std::unique_ptr<worldgate::CellSpace<Scripted>> space;

// Entity i is at x = 10 i, in a cell of its own.
static void attach(int iterations, int entities, const worldgate::Schema& schema = {},
                   uint64_t flags = 0) {
    create_world();
    _world->worldgate_config().cores = 3;
    initialize(iterations, 3);
    worldgate::octree_params params;
    params.dimensions = 2;
    params.radius = 2;
    params.cell_size = 10;
    params.split_at = 8;
    params.merge_at = 2;
    params.flags = flags;
    space.reset(
        new worldgate::CellSpace<Scripted>(_world->workers(), params, schema, std::ref(hooks)));
    for (int id = 0; id < entities; ++id) space->spawn(id, {{10.0 * id, 0, 0}});
}

static void finish_with(size_t entities) {
    _world->Terminate();
    CHECK(hooks.states == 0 && hooks.cells == 0 && space->size() == entities);
    finish();
    space.reset();
}

static void it_ticks_before_the_first_step_of_each_later_iteration() {
    const Revision plan[] = {{0, 1}, {1, 0}, {1, 4}, {6, 2}, {6, 3}, {7, 0}, {20, 0}};
    size_t next = 0;
    std::string story;
    script.update = [&] { _world->simulation_engine()->due = plan[next++ % 7]; };
    script.step = [&](Revision&) {
        if (thread_id() == 0) story += "s";
    };
    hooks.tick = [&](Cell& cell) {
        story += " " + std::to_string(iteration()) + "+" + std::to_string(cell.iterations());
    };
    attach(20, 1);
    start_turning();
    CHECK(story == "ss 1+1ss 6+5ss 7+1s" && space->get_tick() == 3);
    finish_with(1);
}

static void ticks_go_on_after_the_clock_is_set_back() {
    std::string story;
    hooks.tick = [&](Cell& cell) {
        story += " " + std::to_string(iteration()) + "+" + std::to_string(cell.iterations());
    };
    attach(4, 1);
    start_turning();
    _world->iteration(0);
    _world->simulation_engine()->due = Revision(1, 0);
    start_turning();
    CHECK(story == " 1+1 2+1 3+1 1+1 2+1 3+1");
    finish_with(1);
}

static void a_stop_during_a_tick_comes_before_the_step() {
    std::string story;
    script.step = [&](Revision&) {
        if (thread_id() == 0 && _world->is_running()) story += std::to_string(iteration());
    };
    hooks.tick = [&](Cell&) {
        story += "t";
        if (iteration() == 2) _world->request_stop();
    };
    attach(4, 1);
    start_turning();
    CHECK(story == "0t1t" && iteration() == 2);
    start_turning();
    CHECK(story == "0t1t2t3");
    finish_with(1);
}

static void only_the_worlds_threads_have_an_id() {
    hooks.initialise = [](const CellInfo&) {
        CHECK(throws_error(WG_WRONG_STATE, "background", [] { thread_id(); }));
    };
    hooks.activate = [](const CellInfo&) { CHECK(thread_id() == 3); };
    long tasks[3] = {}, ticks[3] = {};
    script.step = [&](Revision&) { tasks[thread_id()] = own_task(); };
    script.update = [] { CHECK(thread_id() == 3); };
    hooks.tick = [&](Cell&) {
        CHECK(thread_id() < 3 && tasks[thread_id()] == own_task());
        ++ticks[thread_id()];
        SLEEP(1e-4);
    };
    attach(11, 6);
    space->after_tick([] { CHECK(thread_id() == 3); });
    start_turning();
    CHECK(ticks[0] + ticks[1] + ticks[2] == 60);
    finish_with(6);
}

static void get_tick_advances_during_initialise_cell() {
    hooks.load_per_entity = 9;
    hooks.initialise = [](const CellInfo& info) {
        if (info.depth() != 1) return;
        AWAIT(info.get_tick() >= 50);
        CHECK(info.requested_tick() == 1);
    };
    script.update = [] {
        if (space->stats().splits > 0) _world->num_iterations(0);
    };
    attach(INT_MAX, 1);
    start_turning();
    CHECK(space->get_tick() >= 50 && space->owner(0).high()[0] == 5);
    finish_with(1);
}

static void the_original_exception_comes_out_of_each_callback() {
    for (int thrower = 0; thrower < 4; ++thrower) {
        const auto at = [=](int place) {
            if (place == thrower) throw Token{place};
        };
        hooks.initialise = [&](const CellInfo& info) { at(info.low()[0] == 20 ? 0 : -1); };
        hooks.activate = [&](const CellInfo&) { at(1); };
        hooks.tick = [&](Cell&) { at(2); };
        attach(10, 4);
        space->after_tick([&] { at(3); });
        CHECK(token_from(start_turning) == thrower);
        finish_with(4);
    }
}

static _lock lost{0};

// It asks for a new area, and is slow enough for the cells to be shared among the workers.
static void stray(Cell& cell) {
    cell.position(1)[0] = 10;
    SLEEP(1e-3);
}

static void a_cell_tick_throws_with_a_lock_that_others_wait_for() {
    int waiting = 0;
    std::atomic<bool> held{false};
    hooks.initialise = [&](const CellInfo& info) {
        if (info.requested_tick() == 0) return;
        AWAIT(held);
        BUMP(waiting);
        LOCK(lost);
        CHECK(false);
    };
    hooks.tick = [&](Cell& cell) {
        if (cell.tick() < 3) return stray(cell);
        LOCK(lost);
        CHECK(!held.exchange(true));
        AWAIT(PEEK(waiting));
        throw Token{1};
    };
    attach(10, 9, {}, WG_ALLOW_STRAYS);
    CHECK(token_from(start_turning) == 1);
    _world->Terminate();
    // The state of the call that never returned cannot be destroyed.
    CHECK(hooks.states-- == 1);
    finish_with(9);
}

static void an_initialise_cell_throws_with_a_lock_that_ticks_wait_for() {
    int waiting = 0, held = 0;
    hooks.initialise = [&](const CellInfo& info) {
        if (info.requested_tick() == 0) return;
        LOCK(lost);
        BUMP(held);
        AWAIT(PEEK(waiting));
        throw Token{2};
    };
    hooks.tick = [&](Cell& cell) {
        if (cell.tick() < 3) return stray(cell);
        AWAIT(PEEK(held));
        BUMP(waiting);
        LOCK(lost);
        CHECK(false);
    };
    attach(10, 9, {}, WG_ALLOW_STRAYS);
    CHECK(token_from(start_turning) == 2);
    finish_with(9);
}

static worldgate::octree_params strip(double radius) {
    worldgate::octree_params params;
    params.dimensions = 2;
    params.radius = radius;
    params.cell_size = 10;
    return params;
}

static void the_exception_of_a_look_ahead_waits_for_an_arrival() {
    hooks.initialise = [](const CellInfo& info) {
        CHECK(info.margin() == 0.25);
        if (info.low()[0] > 0) throw Token{7};
    };
    hooks.tick = [](Cell& cell) { cell.position(0)[0] += 1; };
    worldgate::octree_params params = strip(1);
    params.skin = 0.5;
    params.handover_after_ticks = 5;
    worldgate::World world(1);
    worldgate::CellSpace<Scripted> walk(world, params, {}, std::ref(hooks));
    walk.spawn(1, {{0, 0, 0}});
    walk.run(10);
    CHECK(walk.stats().look_aheads == 1);
    CHECK(token_from([&] { walk.run(1); }) == 7);
}

struct Runner : worldgate::UserState {
    void cell_tick(Cell& cell) const { cell.position(0)[0] += 10; }
};

struct LocalRunner : Runner {
    void initialise_cell(const CellInfo&) override {}
};

// Gives the strays after two ticks with one cell worker.
template <class State>
static uint64_t strays_of() {
    worldgate::octree_params params = strip(0);
    params.max_workers = 1;
    worldgate::World world(1);
    worldgate::CellSpace<State> run(world, params, {});
    run.spawn(1, {{0, 0, 0}});
    run.run(2);
    return run.stats().strays;
}

static void only_a_state_that_learns_of_its_area_needs_its_own_cell() {
    CHECK(strays_of<Runner>() == 1);
    CHECK(throws_error(WG_POOL_EXHAUSTED, "ALLOW_STRAYS", strays_of<LocalRunner>));
}

static void the_list_of_a_probe_outlasts_the_next_probe() {
    hooks.tick = [](Cell& cell) {
        worldgate::Point left = {{1, 0, 0}}, right = {{5, 0, 0}};
        const auto first = cell.around(left, 0.1), second = cell.around(right, 0.1);
        cell.add_to_total(0, static_cast<double>(cell.ghost_ids()[first[0]]));
        cell.add_to_total(0, static_cast<double>(cell.ghost_ids()[second[0]]));
    };
    worldgate::World world(1);
    worldgate::CellSpace<Scripted> pair(world, strip(1), {}, std::ref(hooks));
    pair.spawn_all({10, 30}, {{{1, 0, 0}}, {{5, 0, 0}}});
    pair.run(1);
    CHECK(pair.total(0).sum == 40);
}

struct Cargo {
    short crates;
    double weight;
};

static void a_field_of_another_schema_is_refused() {
    worldgate::Schema own, alike, renamed, narrow;
    const auto speed = own.add_shared<double>("speed"), same = alike.add<double>("speed");
    const auto heat = renamed.add<double>("heat");
    const auto gear = narrow.add<char>("speed");
    const auto refused = [](const std::function<void()>& call) {
        return throws_error(WG_INVALID_ARGUMENT, "another space", call);
    };
    hooks.tick = [&](Cell& cell) {
        CHECK(refused([&] { cell.column(gear); }) && refused([&] { cell.ghost_column(heat); }));
        CHECK(refused([&] { cell.spawn(0, {{0, 0, 0}}, {gear('x')}); }));
        cell.column(speed)[0] = 3;
    };
    attach(2, 1, own);
    start_turning();
    CHECK(refused([&] { space->set(0, {heat(1)}); }) && refused([&] { space->get(0, gear); }));
    CHECK(space->get(0, same) == 3);
    finish_with(1);
}

// Plain data crosses every boundary between threads, as ThreadSanitizer must be told.
static void typed_fields_and_messages_survive_a_busy_run() {
    worldgate::Schema schema;
    const auto cargo = schema.add<Cargo>("cargo");
    const auto age = schema.add_shared<uint64_t>("age");
    std::vector<uint64_t> ticks(40);
    int activated = 0;
    hooks.activate = [&](const CellInfo&) { ++activated; };
    hooks.tick = [&](Cell& cell) {
        for (const wg_message& message : cell.messages()) {
            cell.column(cargo)[message.row].weight += worldgate::content_of<double>(message);
        }
        for (size_t row = 0; row < cell.size(); ++row) {
            for (const uint32_t slot : cell.neighbours(row)) {
                CHECK(cell.ghost_column(age)[slot] == cell.tick());
            }
            CHECK(ticks[cell.ids()[row]]++ == cell.column(age)[row]++ && activated > 0);
            cell.position(0)[row] *= cell.tick() < 60 ? 0.9 : 1.1 + cell.random(row).uniform() / 50;
            cell.send(row, worldgate::to_entity(0), 0.5);
        }
        cell.add_to_total(0, static_cast<double>(cell.size()));
        const auto read_private = [&] { cell.ghost_column(cargo); };
        CHECK(cell.tick() > 0 || throws_error(WG_INVALID_ARGUMENT, "shared", read_private));
        SLEEP(1e-5);
    };
    script.step = [&](Revision&) {
        const uint64_t id = 1 + thread_id();
        CHECK(space->get(id, age) == ticks[id]);
        space->set(id, {cargo(Cargo{static_cast<short>(iteration()), 0})});
    };
    attach(121, 40, schema);
    start_turning();
    CHECK(space->total(0).sum == 40 && space->get(0, cargo).weight == 119 * 40 * 0.5);
    CHECK(space->get_all({1, 4}, cargo)[0].crates == 120 && !space->contains(40));
    CHECK(space->spawn_fresh({{1, 2, 3}}, {age(5)}) == 40 && space->get(40, age) == 5);
    CHECK(space->position(40) == (worldgate::Point{{1, 2, 0}}));
    CHECK(space->ids().size() == 41 && space->ids().back() == 40);
    CHECK(throws_error(WG_NOT_FOUND, "id 77", [] { space->remove(77); }));
    finish_with(41);
}

// A recorded run in a periodic box, on two workers. The model's own arithmetic is exact, but
// wrapping a position and summing a total are not. It gives the state's hash and that total.
static std::pair<uint64_t, double> run_in_mode(int rounding, unsigned traps) {
    const double infinity = std::numeric_limits<double>::infinity();
    const auto see_the_mode = [=] { CHECK(has_traps(traps) && std::fegetround() == rounding); };
    hooks.initialise = hooks.activate = [=](const CellInfo&) { see_the_mode(); };
    hooks.tick = [=](Cell& cell) {
        see_the_mode();
        const double extremes[] = {infinity, traps ? -infinity : infinity};
        cell.add_to_total(0, cell.position(0), cell.size());
        cell.add_to_total(1, extremes, 2);
        for (size_t row = 0; row < cell.size(); ++row) {
            worldgate::Point point = {{-0.1, 0.3, 0}};
            cell.add_to_total(2,
                              double(cell.neighbours(row).size() + cell.around(point, 1).size()));
            cell.send(row, worldgate::to_ball(point, 1e200), 1);
            cell.position(1)[row] = -0.1;
        }
        see_the_mode();
    };
    worldgate::octree_params params;
    params.dimensions = 2;
    params.radius = 1.1;
    params.period[0] = params.period[1] = 7.3;
    params.split_at = 8;
    params.merge_at = 2;
    params.tick_seconds = 1e-7;
    worldgate::Config config(2);
    config.grace_seconds = 0.1;

    CHECK(std::fesetround(rounding) == 0);
    set_traps(traps);
    worldgate::World world(config);
    const worldgate::Observer observer(world, WG_OBSERVE_TIMELINE | WG_OBSERVE_REPLAY);
    worldgate::CellSpace<Scripted> crowd(world, params, {}, std::ref(hooks));
    crowd.after_tick(see_the_mode);
    for (int id = 0; id < 100; ++id) crowd.spawn(id, {{-0.375 * id, 0, 0}});
    crowd.run(4);
    for (int loop = 0; loop < 9; ++loop) world.parallel_for(9, [=](size_t) { see_the_mode(); });
    CHECK(observer.stats().loops > 0 && !observer.report().empty());
    see_the_mode();
    CHECK(std::fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW) == 0);
    const std::pair<uint64_t, double> answer(crowd.state_hash(), crowd.total(0).sum);
    CHECK(std::fesetenv(FE_DFL_ENV) == 0);
    return answer;
}

static void only_callbacks_compute_in_the_mode_of_the_host() {
    const std::pair<uint64_t, double> plain = run_in_mode(FE_TONEAREST, 0);
    CHECK(run_in_mode(FE_UPWARD, USUAL_TRAPS) == plain);
    CHECK(run_in_mode(FE_DOWNWARD, EVERY_TRAP) == plain);
}

// The tests of Rust and Python expect the same numbers.
static void check_pinned_draws() {
    worldgate::Random random(1, 2, 3);
    CHECK(random.integer(-3, 1000) == 329);
    CHECK(random.normal(1, 2) == -1.3582865324495699);
    CHECK(random.exponential(0.3) == 1.218596780133186);
    CHECK(random.poisson(3) == 0 && random.poisson(1000) == 1040);
    CHECK(random.choice({1, 0, 2, 4}) == 3);
    const double nan = std::numeric_limits<double>::quiet_NaN();
    CHECK(throws_error(WG_INVALID_ARGUMENT, "rate is NaN", [&] { random.exponential(nan); }));
}

static void draws_are_the_same_in_any_mode_of_the_host() {
    using worldgate::Distribution;
    int ticks = 0;
    hooks.tick = [&](Cell& cell) {
        const auto is_drawn = [&](const Distribution& distribution, double first) {
            return cell.random_columns(2, 0, distribution).at(0) == first;
        };
        worldgate::Random same(0, cell.ids()[0], ticks);
        const int tick = ticks++;
        if (tick == 0) CHECK(is_drawn(Distribution::integer(-3, 99), same.integer(-3, 99)));
        if (tick == 1) CHECK(is_drawn(Distribution::normal(0.1, 0.3), same.normal(0.1, 0.3)));
        if (tick == 2) CHECK(is_drawn(Distribution::exponential(0.3), same.exponential(0.3)));
        if (tick == 3) CHECK(is_drawn(Distribution::poisson(99), same.poisson(99)));
        if (tick == 4) CHECK(is_drawn(Distribution::choice({1, 2, 4}), same.choice({1, 2, 4})));
    };
    // The first draw of the process, which makes the library's tables, is in this mode too.
    CHECK(std::fesetround(FE_UPWARD) == 0);
    set_traps(EVERY_TRAP);
    check_pinned_draws();
    {
        worldgate::octree_params params;
        params.cell_size = 1;
        worldgate::World world(worldgate::Config(1));
        worldgate::CellSpace<Scripted> space(world, params, {}, std::ref(hooks));
        space.spawn(7, {{0, 0, 0}});
        space.run(5);
    }
    CHECK(ticks == 5 && has_traps(EVERY_TRAP) && std::fegetround() == FE_UPWARD);
    CHECK(std::fesetenv(FE_DFL_ENV) == 0);
    check_pinned_draws();
}

using grids::a_grid_pass_writes_only_its_layers_and_throws_its_own_exception;
using grids::entities_read_and_change_the_hosts_array;
using passes::a_query_has_the_neighbours_of_another_kind;
using passes::a_wrong_kind_field_or_pass_is_named;
using passes::an_aggregate_state_moves_whole_points_in_3d;
using passes::births_have_a_kind_and_can_copy;
using passes::calls_for_many_entities_do_all_or_nothing;
using passes::each_entity_acts_in_one_round;
using passes::passes_call_their_members_in_nested_groups;
using passes::passes_can_be_plain_functions_and_need_no_state;
using passes::values_come_from_plain_arrays_and_from_vectors_of_bool;
using relations::claims_are_granted_by_priority_and_all_or_nothing;
using relations::each_rule_finds_its_own_neighbours_of_another_kind;
using relations::passes_and_the_host_make_read_and_break_links;

HARNESS_MAIN(
    CASE(entities_read_and_change_the_hosts_array),
    CASE(a_grid_pass_writes_only_its_layers_and_throws_its_own_exception),
    CASE(each_rule_finds_its_own_neighbours_of_another_kind),
    CASE(claims_are_granted_by_priority_and_all_or_nothing),
    CASE(passes_and_the_host_make_read_and_break_links),
    CASE(passes_call_their_members_in_nested_groups),
    CASE(passes_can_be_plain_functions_and_need_no_state),
    CASE(an_aggregate_state_moves_whole_points_in_3d),
    CASE(values_come_from_plain_arrays_and_from_vectors_of_bool),
    CASE(each_entity_acts_in_one_round), CASE(a_query_has_the_neighbours_of_another_kind),
    CASE(births_have_a_kind_and_can_copy), CASE(calls_for_many_entities_do_all_or_nothing),
    CASE(a_wrong_kind_field_or_pass_is_named), CASE(only_callbacks_compute_in_the_mode_of_the_host),
    CASE(draws_are_the_same_in_any_mode_of_the_host),
    CASE(it_ticks_before_the_first_step_of_each_later_iteration),
    CASE(ticks_go_on_after_the_clock_is_set_back), CASE(a_stop_during_a_tick_comes_before_the_step),
    CASE(only_the_worlds_threads_have_an_id), CASE(get_tick_advances_during_initialise_cell),
    CASE(the_original_exception_comes_out_of_each_callback),
    CASE(a_cell_tick_throws_with_a_lock_that_others_wait_for),
    CASE(an_initialise_cell_throws_with_a_lock_that_ticks_wait_for),
    CASE(the_exception_of_a_look_ahead_waits_for_an_arrival),
    CASE(only_a_state_that_learns_of_its_area_needs_its_own_cell),
    CASE(the_list_of_a_probe_outlasts_the_next_probe), CASE(a_field_of_another_schema_is_refused),
    CASE(typed_fields_and_messages_survive_a_busy_run))
