// What the C++ classes must get right beyond the C calls that they wrap. It is built with
// AddressSanitizer.
#include <atomic>
#include <memory>
#include <thread>
#include <vector>
#include <worldgate.hpp>

#include "../cells/passes.h"

namespace {

using passes::Ids;
using passes::refused;
using passes::Rig;
using namespace worldgate;

struct Brittle {
    // NOLINTNEXTLINE(bugprone-exception-escape): that is what is tested.
    ~Brittle() noexcept(false) { throw Token{7}; }
};

void an_agents_destructor_that_throws_fails_the_world() {
    for (const bool is_freed_by_host : {false, true}) {
        World world(2);
        Events events(world);
        events.define<Brittle>("brittle", [](Brittle&, Event&) { return freed(); });
        const Agent<Brittle> agent = events.allocate<Brittle>(at(0));
        events.allocate<Brittle>(asleep());
        if (is_freed_by_host) events.free(agent);
        CHECK(token_from([&] { events.run(); }) == 7);
    }
}

void after_tick_can_replace_itself() {
    Rig rig((Schema()));
    Ids ticks;
    const auto first = std::make_shared<uint64_t>(100);
    rig.space.after_tick([&rig, &ticks, first] {
        rig.space.after_tick([&] {
            ticks.push_back(rig.space.get_tick());
            rig.space.after_tick(nullptr);
        });
        ticks.push_back(*first);
    });
    rig.space.run(4);
    CHECK(ticks == Ids({100, 2}) && first.use_count() == 1);
}

// Entity 0 has links to 1 and 2, and by turns to all others too. No id or length in a list is 0.
void links_are_read_whole_while_another_thread_changes_them() {
    Schema schema;
    schema.add_pass("rest", [](Cell&) {});
    const LinkType rope = schema.add_one_way_links("rope");
    const Field<int> length = schema.add<int>(rope, "length");
    World world(1);
    CellSpace<> space(world, passes::one_cell(), schema);
    space.spawn_fresh_all(std::vector<Point>(100));
    space.link_all(rope, {0, 0}, {1, 2}, {length(std::vector<int>{5, 5})});
    Ids others;
    for (uint64_t id = 3; id < 100; ++id) others.push_back(id);
    const Ids from(others.size(), 0);
    const std::vector<int> fives(others.size(), 5);

    std::atomic<bool> is_done{false};
    std::thread changer([&] {
        for (int round = 0; round < 2000; ++round) {
            space.link_all(rope, from, others, {length(fives)});
            space.unlink_all(rope, from, others);
        }
        is_done = true;
    });
    while (!is_done) {
        const Ids partners = space.partners(rope, 0);
        CHECK(partners.front() == 1 && partners.back() == partners.size());
        const std::vector<int> lengths = space.link_values(rope, 0, length);
        CHECK(lengths.front() == 5 && lengths.back() == 5);
    }
    changer.join();
}

void the_host_can_ask_for_any_number_of_the_nearest() {
    Rig rig((Schema()));
    CHECK(rig.space.nearest(passes::at(0), SIZE_MAX).empty());
    rig.space.spawn_all({1, 2, 3}, {passes::at(9), passes::at(2), passes::at(4)});
    CHECK(rig.space.nearest(passes::at(0), SIZE_MAX, 5) == Ids({2, 3}));
}

void a_column_of_bytes_is_not_read_as_another_type() {
    Schema schema;
    const Field<uint8_t> age = schema.add<uint8_t>("age");
    const Field<bool> is_ill = schema.add<bool>("is_ill");
    Rig rig(schema);
    rig.space.spawn(1, passes::at(0), {age(7), is_ill(true)});
    const Table table = rig.space.table();
    CHECK(table.values<uint8_t>("age")[0] == 7 && table.values<bool>("is_ill")[0]);
    CHECK(refused("another type", [&] { table.values<bool>("age"); }));
    CHECK(refused("another type", [&] { table.values<long double>("age"); }));
}

void a_part_that_is_refused_is_not_added() {
    struct Undescribed {
        int one, other;
    };
    Schema schema;
    schema.add<Undescribed>("pair");
    Rig rig(schema);
    Events events(rig.world);
    Simulation simulation;
    CHECK(refused("pair", [&] { simulation.add(rig.space); }));
    simulation.add(events);
}

void the_host_can_fail_a_world_that_has_outlived_a_loop() {
    World world(2);
    try {
        world.parallel_for(1, [&](size_t) { world.fail("no road here"); });
    } catch (const Error&) {
        world.fail("the host gives up");
    }
    CHECK(throws_error(WG_FAILED, "no road here", [&] { world.step([](unsigned) {}); }));
}

}  // namespace

HARNESS_MAIN(CASE(an_agents_destructor_that_throws_fails_the_world),
             CASE(after_tick_can_replace_itself),
             CASE(links_are_read_whole_while_another_thread_changes_them),
             CASE(the_host_can_ask_for_any_number_of_the_nearest),
             CASE(a_column_of_bytes_is_not_read_as_another_type),
             CASE(a_part_that_is_refused_is_not_added),
             CASE(the_host_can_fail_a_world_that_has_outlived_a_loop))
