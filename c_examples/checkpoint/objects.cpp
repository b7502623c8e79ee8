// Checkpoints of agents that are C++ objects.
#include <string>
#include <worldgate.hpp>

#include "folder.h"

namespace {

using worldgate::Event;
using worldgate::Simulation;

struct Smudge {};
bool smudged = false;

struct Diary {
    std::string save() const { return smudged ? throw Smudge() : text; }
    static Diary load(const std::string& bytes) { return smudged ? throw Smudge() : Diary{bytes}; }
    std::string text;
};

struct Pulse {
    int beats;
};

struct Wind {
    void cell_tick(worldgate::Cell& cell) {
        for (size_t row = 0; row < cell.size(); ++row) cell.position(0)[row] += 1;
    }
};

worldgate::octree_params settings() {
    worldgate::octree_params params;
    params.cell_size = 4;
    return params;
}

struct Town {
    Town() : world(2), space(world, settings(), worldgate::Schema()), events(world) {
        events.define<Diary>("diary", [](Diary& diary, Event& event) {
            diary.text += std::to_string(event.now().iteration) + " ";
            return event.after(3);
        });
        events.define<Pulse>("pulse", [](Pulse& pulse, Event& event) {
            ++pulse.beats;
            return event.after(1);
        });
    }

    void found() {
        space.spawn(1, {0, 0, 0});
        events.allocate<Diary>(worldgate::at(0));
        events.allocate<Pulse>(worldgate::at(0), 0);
    }

    std::string story() const {
        return events[events.list<Diary>().at(0)].text + "/ " +
               std::to_string(events[events.list<Pulse>().at(0)].beats) + " / " +
               std::to_string(static_cast<int>(space.position(1)[0]));
    }

    Simulation simulation() { return {space, events}; }

    worldgate::World world;
    worldgate::CellSpace<Wind> space;
    worldgate::Events events;
};

template <class Thrown, class Body>
bool throws(Body body) {
    try {
        body();
    } catch (const Thrown&) {
        return true;
    }
    return false;
}

void objects_and_entities_resume_from_after_tick() {
    enter_folder();
    Town whole, resumed;
    whole.found();
    whole.space.after_tick([&] {
        if (whole.space.get_tick() == 6) whole.simulation().save("run", std::string("a\0b", 3));
    });
    whole.events.run_until(11);
    CHECK(resumed.simulation().restore("run") == std::string("a\0b", 3));
    CHECK(resumed.story() == "0 3 / 6 / 6");
    resumed.events.run_until(11);
    CHECK(whole.story() == "0 3 6 9 / 11 / 10" && resumed.story() == whole.story());
}

void an_exception_comes_back_and_nothing_is_lost() {
    enter_folder();
    Town whole, resumed;
    whole.found();
    whole.simulation().save("run");
    whole.events.run_until(2);
    smudged = true;
    CHECK(throws<Smudge>([&] { whole.simulation().save("run"); }));
    CHECK(throws<Smudge>([&] { resumed.simulation().restore("run"); }));
    CHECK(throws<worldgate::Error>([&] { resumed.simulation().restore("absent"); }));
    CHECK(resumed.space.size() == 0 && count_files() == 1);
    smudged = false;
    CHECK(resumed.simulation().restore("run").empty() && resumed.story() == "/ 0 / 0");
    whole.events.run_until(5);
    resumed.events.run_until(5);
    CHECK(resumed.story() == whole.story());
}

struct Virtual final {
    virtual void act() {}
};

void an_object_that_is_more_than_its_bytes_is_refused() {
    enter_folder();
    Town town;
    town.events.define<Virtual>("virtual", [](Virtual&, Event&) { return worldgate::freed(); });
    town.events.allocate<Virtual>(worldgate::at(0));
    CHECK(throws<worldgate::Error>([&] { town.simulation().save("run"); }));
    CHECK(strstr(wg_last_error(), "type virtual is not plain data") && count_files() == 0);
    town.events.run();
    town.simulation().save("run");
}

template <class Basket>
struct Till {
    using Message = Basket;
    worldgate::Next receive(Basket, worldgate::Agent<>, Event& event) { return event.pending(); }
};
struct Basket {
    WG_MEMBERS(int items, price;)
};
struct Reordered {
    WG_MEMBERS(int price, items;)
};

template <class T>
void open_shop(bool saves) {
    worldgate::World world(1);
    worldgate::Events events(world);
    events.define<T>("shop", [](T&, Event&) { return worldgate::freed(); });
    saves ? Simulation(events).save("run") : void(Simulation(events).restore("run"));
}

template <class Before, class After>
void check_that_reordering_is_refused() {
    open_shop<Before>(true);
    open_shop<Before>(false);
    CHECK(throws<worldgate::Error>([] { open_shop<After>(false); }));
    CHECK(strstr(wg_last_error(), "{int items, price;}\" there, and \"shop {int price, items;}"));
}

void reordered_members_are_refused() {
    enter_folder();
    check_that_reordering_is_refused<Basket, Reordered>();
    check_that_reordering_is_refused<Till<Basket>, Till<Reordered>>();
    worldgate::Schema schema;
    schema.add<Basket>("basket");
    CHECK(std::string(schema.fields()[0].name) == "basket {int items, price;}");
}

}  // namespace

HARNESS_MAIN(CASE(objects_and_entities_resume_from_after_tick),
             CASE(an_exception_comes_back_and_nothing_is_lost),
             CASE(an_object_that_is_more_than_its_bytes_is_refused),
             CASE(reordered_members_are_refused))
