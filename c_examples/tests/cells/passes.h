// The cases of attached.cpp for kinds, passes, groups and the calls for many entities.
#ifndef PASSES_H
#define PASSES_H

#include <functional>
#include <memory>
#include <string>
#include <vector>
#include <worldgate.hpp>

#include "../harness/throws.h"

namespace passes {

using worldgate::Cell;
using worldgate::Kind;
using worldgate::Point;
using worldgate::Schema;
using Ids = std::vector<uint64_t>;
using Numbers = std::vector<double>;
using Points = std::vector<Point>;
using Tick = std::function<void(Cell&)>;

inline worldgate::octree_params one_cell() {
    worldgate::octree_params params;
    params.dimensions = 2;
    params.radius = 1;
    params.cell_size = 1000;
    return params;
}

inline Point at(double x, double y = 0) { return {{x, y, 0}}; }

inline bool refused(const char* cause, const std::function<void()>& call) {
    return throws_error(WG_INVALID_ARGUMENT, cause, call);
}

struct Ticker {
    explicit Ticker(const Tick& body) : tick(body) {}
    void cell_tick(Cell& cell) const { tick(cell); }
    const Tick& tick;
};

// A space with one thread, whose passes all call `tick`.
struct Rig {
    explicit Rig(const Schema& schema)
        : world(1), space(world, one_cell(), schema, std::cref(tick)) {}
    Tick tick = [](Cell&) {};
    worldgate::World world;
    worldgate::CellSpace<Ticker> space;
};

struct Farm {
    Schema schema;
    worldgate::Field<double> mass = schema.add_shared<double>("mass");
    worldgate::Field<int> age = schema.add<int>("age");
    Kind hen = schema.add_kind("hen", {mass, age}), egg = schema.add_kind("egg", {mass});
};

struct Story {
    std::string* story = nullptr;
    void count_down(Cell& cell) const {
        *story += " down" + std::to_string(cell.turn());
        cell.add_to_total(3, 2 - static_cast<double>(cell.turn()));
    }
};
struct Padding {
    virtual ~Padding() = default;
};
// It has no cell_tick, and inherits a pass from a base that does not begin at its own address.
struct Teller : Padding, virtual Story {
    explicit Teller(std::string* text) { story = text; }
    void step(Cell& cell) { cell.position(0)[0] += 1; }
    void look(const Cell& cell) const noexcept {
        *story += " x" + std::to_string(static_cast<int>(cell.ghost_position(0)[0]));
    }
};

inline void passes_call_their_members_in_nested_groups() {
    Schema schema;
    schema.repeat(2, [&] {
        schema.add_pass("step", &Teller::step);
        schema.add_pass("stale", &Teller::look);
        schema.add_fresh_pass("fresh", &Teller::look);
        schema.repeat_until_zero(3, 9, [&] { schema.add_pass("down", &Teller::count_down); });
    });
    std::string story;
    worldgate::World world(1);
    worldgate::CellSpace<Teller> space(world, one_cell(), schema, &story);
    space.spawn(0, at(0));
    space.run(1);
    CHECK(story == " x0 x1 down0 down1 down2 x1 x2 down0 down1 down2");
    CHECK(space.total(3).sum == 6);
}

inline void step_north(Cell& cell) { cell.position(1)[0] += 1; }

inline void passes_can_be_plain_functions_and_need_no_state() {
    Farm farm;
    const auto seen = std::make_shared<Points>();
    const std::vector<Kind> hens = {farm.hen};
    farm.schema.add_pass("north", step_north, hens);
    farm.schema.add_pass("east", [](Cell& cell) { cell.move(0, at(3, cell.point(0)[1])); });
    farm.schema.add_fresh_pass("look",
                               [seen](const Cell& cell) { seen->push_back(cell.ghost_point(0)); });
    worldgate::World world(1);
    worldgate::CellSpace<> space(world, one_cell(), farm.schema);
    farm.schema = Schema();
    space.spawn(farm.hen, 0, at(1, 5));
    space.spawn(farm.egg, 1, at(2, 8));
    space.run(1);
    CHECK(*seen == (Points{at(3, 6), at(3, 8)}));
    CHECK(refused("no cell_tick", [&] { worldgate::CellSpace<>(world, one_cell(), Schema()); }));
}

// It has no constructor, and no argument is given for its last member.
struct Aggregate {
    const Tick& tick;
    double height;
    Numbers scratch;
    void cell_tick(Cell& cell) const {
        cell.move(0, {{1, 2, height + static_cast<double>(scratch.size())}});
        tick(cell);
    }
};

inline void an_aggregate_state_moves_whole_points_in_3d() {
    worldgate::octree_params params = one_cell();
    params.dimensions = 3;
    Tick tick;
    worldgate::World world(1);
    worldgate::CellSpace<Aggregate> space(world, params, Schema(), std::cref(tick), 3.0);
    tick = [](Cell& cell) {
        CHECK(cell.point(0) == (Point{{1, 2, 3}}) && cell.ghost_point(0) == (Point{{4, 5, 6}}));
        CHECK(refused("no such row", [&] { cell.point(1); }));
        CHECK(refused("no such row", [&] { cell.move(1, at(0)); }));
        CHECK(refused("no ghost", [&] { cell.ghost_point(1); }));
        CHECK(refused("use point(row)", [&] { cell.position(3); }));
    };
    space.spawn(7, {{4, 5, 6}});
    space.run(1);
    CHECK(space.position(7) == (Point{{1, 2, 3}}));
}

inline void values_come_from_plain_arrays_and_from_vectors_of_bool() {
    using Flags = std::vector<bool>;
    Schema schema;
    const auto mass = schema.add<double>("mass");
    const auto ill = schema.add<bool>("ill");
    const worldgate::LinkType knows = schema.add_one_way_links("knows");
    const auto likes = schema.add<bool>(knows, "likes");
    const auto tests = schema.add_records<bool>("test");
    Rig rig(schema);
    auto& space = rig.space;
    const Ids ids = {0, 1, 2};
    const double masses[] = {4, 5, 6};
    const auto kept = ill(Flags{true, false, true});
    space.spawn_all(ids, {at(0), at(1), at(2)}, {mass(masses, 3), kept});
    CHECK(space.get_all(ids, mass) == (Numbers{4, 5, 6}));
    CHECK(space.get_all(ids, ill) == (Flags{true, false, true}));
    CHECK(refused("2 for 3", [&] { space.set_all(ids, {mass(masses, 2)}); }));
    space.link_all(knows, {0, 0}, {1, 2}, {likes(Flags{false, true})});
    CHECK(space.link_values(knows, 0, likes) == (Flags{false, true}));

    rig.tick = [&](Cell& cell) {
        for (const wg_message& message : cell.messages()) {
            cell.column(ill)[message.row] = worldgate::content_of<bool>(message);
        }
        cell.send_all({0}, {worldgate::to_entity(2)}, Flags{false});
        cell.emit_all(tests, {0}, Flags{true});
    };
    space.send_all({worldgate::to_entity(0), worldgate::to_entity(1)}, Flags{false, true});
    space.run(2);
    CHECK(space.get_all(ids, ill) == (Flags{false, true, false}));
}

inline void each_entity_acts_in_one_round() {
    Farm farm;
    worldgate::Pass act;
    farm.schema.in_rounds(4, [&] { act = farm.schema.add_pass("act", {farm.hen}); });
    const worldgate::Pass look = farm.schema.add_pass("look");
    Rig rig(farm.schema);
    std::vector<size_t> acted;
    std::vector<Kind> looked;
    rig.tick = [&](Cell& cell) {
        if (cell.pass() == look) {
            CHECK(cell.total(0).sum == static_cast<double>(acted.back()));
            return looked.push_back(cell.kind());
        }
        CHECK(cell.pass() == act && cell.kind() == farm.hen && cell.turn() == acted.size());
        acted.push_back(cell.acting().size());
        for (const uint32_t row : cell.acting()) cell.add_to_total(0, ++cell.column(farm.age)[row]);
    };
    rig.space.spawn_fresh_all(farm.hen, Points(100, at(0)));
    rig.space.spawn_fresh(farm.egg, at(0));
    rig.space.run(1);
    CHECK(acted.size() == 4 && acted[0] > 0 && acted[0] < 100);
    CHECK(looked == (std::vector<Kind>{farm.hen, farm.egg}));
    CHECK(rig.space.get_all(rig.space.ids(farm.hen), farm.age) == std::vector<int>(100, 1));
}

inline void a_query_has_the_neighbours_of_another_kind() {
    Farm farm;
    farm.schema.add_pass("weigh", {farm.hen});
    Rig rig(farm.schema);
    rig.tick = [&](Cell& hens) {
        const Cell eggs = hens.query(farm.egg);
        const double* theirs = eggs.ghost_column(farm.mass);
        const worldgate::NeighbourLists all = eggs.neighbour_lists();
        const worldgate::NeighbourLists last = eggs.neighbour_lists(hens.size() - 1, 1);
        CHECK(all.size() == 30 && all.slots().size() == 59 && all.ends().back() == 59);
        CHECK(last.size() == 1 && last[0][0] == all[29][0] &&
              eggs.neighbour_lists(30, 0).size() == 0);
        CHECK(hens.neighbour_lists().slots().size() == 58 && eggs.kind() == farm.hen);
        CHECK(refused("rows", [&] { eggs.neighbour_lists(29, 2); }));
        for (size_t row = 0; row < hens.size(); ++row) {
            for (const uint32_t slot : all[row]) hens.column(farm.mass)[row] += theirs[slot];
        }
    };
    for (uint64_t id = 0; id < 30; ++id) {
        const auto x = static_cast<double>(id);
        rig.space.spawn(farm.hen, id, at(x));
        rig.space.spawn(farm.egg, 100 + id, at(x + 0.5), {farm.mass(x)});
    }
    rig.space.run(1);
    for (uint64_t id = 1; id < 30; ++id) {
        CHECK(rig.space.get(id, farm.mass) == static_cast<double>(2 * id - 1));
    }
}

inline void births_have_a_kind_and_can_copy() {
    const Farm farm;
    Rig rig(farm.schema);
    rig.tick = [&](Cell& cell) {
        if (cell.kind() != farm.hen) return;
        const Numbers two = {2};
        cell.spawn(0, at(1));
        cell.spawn_all({0}, {at(2)}, {farm.mass(two)});
        cell.spawn_copy(0);
        cell.spawn_copy_at(0, at(3), {farm.mass(3.0)});
        cell.spawn_copies({0}, {farm.mass(two)});
        cell.spawn_copies_at({0}, {at(4)});
        cell.spawn(farm.egg, 0, at(5));
        cell.spawn_all(farm.egg, {0, 0}, {at(6), at(7)});
        cell.spawn_copy(farm.egg, 0);
        cell.spawn_copy_at(farm.egg, 0, at(8));
        cell.spawn_copies(farm.egg, {0});
        cell.spawn_copies_at(farm.egg, {0}, {at(10)}, {farm.mass(two)});
        cell.remove_all({0});
    };
    rig.space.spawn(farm.hen, 0, at(9), {farm.mass(7.0), farm.age(4)});
    rig.space.run(1);
    const Ids hens = rig.space.ids(farm.hen), eggs = rig.space.ids(farm.egg);
    CHECK(rig.space.size(farm.hen) == 6 && rig.space.kind_of(eggs[0]) == farm.egg);
    CHECK(rig.space.positions(hens) == (Points{at(1), at(2), at(9), at(3), at(9), at(4)}));
    CHECK(rig.space.get_all(hens, farm.mass) == (Numbers{0, 2, 7, 3, 2, 7}));
    CHECK(rig.space.get_all(hens, farm.age) == (std::vector<int>{0, 0, 4, 4, 4, 4}));
    CHECK(rig.space.positions(eggs) == (Points{at(5), at(6), at(7), at(9), at(8), at(9), at(10)}));
    CHECK(rig.space.get_all(eggs, farm.mass) == (Numbers{0, 0, 0, 7, 7, 7, 2}));
}

inline void calls_for_many_entities_do_all_or_nothing() {
    Schema schema;
    const auto mass = schema.add<double>("mass");
    Rig rig(schema);
    auto& space = rig.space;
    CHECK(space.spawn_fresh_all({at(0), at(1), at(2), at(3)}, {mass(Numbers{1, 2, 3, 4})}) == 0);
    space.remove_all({0, 2});
    space.move_all({3, 1}, {at(5, 6), at(7, 8)});
    space.set_all({3, 1}, {mass(Numbers{30, 10})});
    CHECK(throws_error(WG_NOT_FOUND, "2", [&] { space.remove_all({1, 2}); }));
    CHECK(refused("1 for 2", [&] { space.move_all({1, 3}, {at(0)}); }));
    CHECK(refused("1 for 2", [&] { space.set_all({1, 3}, {mass(0.0)}); }));
    CHECK(refused("one message", [&] { space.send_all({}, Numbers{1}); }));
    CHECK(space.positions(space.ids()) == (Points{at(7, 8), at(5, 6)}));

    space.send_all({worldgate::to_entity(1), worldgate::to_entity(3)}, Numbers{1, 2});
    rig.tick = [&](Cell& cell) {
        for (const wg_message& message : cell.messages()) {
            cell.column(mass)[message.row] += worldgate::content_of<double>(message);
        }
        const std::vector<wg_address> to(2, worldgate::to_entity(1));
        CHECK(refused("row", [&] { cell.send_all({0, 2}, to, Numbers{1000, 1000}); }));
        CHECK(refused("row", [&] { cell.remove_all({0, 2}); }));
        CHECK(refused("one address", [&] { cell.send_all({0}, to, Numbers{1000}); }));
        CHECK(refused("one position", [&] { cell.spawn_all({0}, {}); }));
        cell.send_all({0, 1}, to, Numbers{100, 200});
    };
    space.run(2);
    CHECK(space.get_all(space.ids(), mass) == (Numbers{311, 32}));
}

inline void a_wrong_kind_field_or_pass_is_named() {
    Farm farm;
    Schema other;
    const auto wool = other.add<double>("wool");
    const Kind sheep = other.add_kind("sheep");
    const char* const foreign = "the kind is of another space";
    CHECK(refused("the field is of another", [&] { farm.schema.add_kind("lamb", {wool}); }));
    CHECK(refused(foreign, [&] { farm.schema.add_pass("shear", {sheep}); }));

    Rig rig(farm.schema);
    rig.tick = [&](Cell& cell) {
        if (cell.kind() != farm.egg) return;
        CHECK(refused("kind \"egg\" has no field \"age\"", [&] { cell.column(farm.age); }));
        CHECK(refused("kind \"hen\" have no field \"age\"",
                      [&] { cell.query(farm.hen).ghost_column(farm.age); }));
        CHECK(refused("age", [&] { cell.spawn(0, at(0), {farm.age(1)}); }));
        CHECK(refused(foreign, [&] { cell.query(sheep); }));
        CHECK(refused(foreign, [&] { cell.spawn_copy(Kind(), 0); }));
    };
    rig.space.spawn(farm.egg, 0, at(0));
    CHECK(refused("kind", [&] { rig.space.spawn(1, at(0)); }));
    CHECK(refused(foreign, [&] { rig.space.spawn(sheep, 1, at(0)); }));
    CHECK(refused("age", [&] { rig.space.get(0, farm.age); }));
    rig.space.run(1);
    CHECK(rig.space.size() == 1);

    Schema strange, empty_group, endless, twins;
    strange.add_pass("step", &Teller::step);
    empty_group.repeat(2, [] {});
    endless.repeat_until_zero(0, 5, [&] { endless.add_pass("spin"); });
    CHECK(refused("pass \"step\" names a member function of a class", [&] { Rig{strange}; }));
    CHECK(refused("is empty", [&] { Rig{empty_group}; }));
    CHECK(twins.add_total("eggs") == 0 && twins.add_total("eggs") == 1);
    CHECK(refused("two totals are named \"eggs\"", [&] { Rig{twins}; }));
    CHECK(refused("no cell_tick", [&] {
        worldgate::CellSpace<Teller>(rig.world, one_cell(), endless,
                                     static_cast<std::string*>(nullptr));
    }));
    Rig spinning(endless);
    spinning.tick = [](Cell& cell) { cell.add_to_total(0, 1); };
    spinning.space.spawn(0, at(0));
    CHECK(throws_error(WG_FAILED, "\"spin\" does not end", [&] { spinning.space.run(1); }));
}

}  // namespace passes

#endif
