// Event engines beside a host's own engine, under Start_Turning.
#include <string>
#include <vector>
#include <worldgate.hpp>

#include "host.h"

using namespace polaris;
using worldgate::at;
using worldgate::Event;
using worldgate::Events;

namespace {

std::string diary;

void write(const char* word) {
    diary += word + ("@" + std::to_string(iteration()));
    diary += sub_iteration() ? "." + std::to_string(sub_iteration()) + " " : " ";
}

bool diary_is(const std::string& expected) {
    std::fprintf(stderr, "diary: %s\n", diary.c_str());
    return diary == expected;
}

struct Bell {
    using Message = int;

    explicit Bell(const char* name) : name(name) {}
    worldgate::Next receive(int, worldgate::Agent<>, Event& event) {
        write("letter");
        return event.pending();
    }
    const char* name;
};

void define_bell(Events& events) {
    events.define<Bell>("bell", [](Bell& bell, Event& event) {
        CHECK(event.now().iteration == iteration() && thread_id() < 2);
        write(bell.name);
        return worldgate::asleep();
    });
}

// The host's engine steps at every tenth iteration.
void initialize_host(int iterations) {
    script.step = [](Revision&) {
        if (thread_id() == 0) write("step");
    };
    script.update = [] { _world->simulation_engine()->due = Revision(iteration() + 10, 0); };
    initialize(iterations, 2);
}

void the_clock_visits_the_revisions_of_every_engine() {
    initialize_host(25);
    Events one(_world->workers());
    Events other(_world->workers());
    define_bell(one);
    define_bell(other);
    one.post(one.allocate<Bell>(at(0), "a"), 1);
    other.allocate<Bell>(at(3, 2), "b");
    other.allocate<Bell>(at(10), "d");
    one.allocate<Bell>(at(10), "c");
    one.allocate<Bell>(at(24), "e");
    other.allocate<Bell>(at(25), "late");
    start_turning();
    CHECK(diary_is("step@0 letter@0 a@0 b@3.2 step@10 c@10 d@10 step@20 e@24 "));
    CHECK(iteration() == 25);
    other.run();
    CHECK(diary.substr(diary.size() - 8) == "late@25 ");
    finish();
}

void the_clock_visits_delayed_messages_and_the_hook_sees_each() {
    initialize_host(15);
    Events events(_world->workers());
    define_bell(events);
    const worldgate::Agent<Bell> bell = events.allocate<Bell>(at(12), "rung");
    events.post_at(bell, at(3), 1);
    events.before_revision([&](wg_revision now) {
        write("hook");
        CHECK(events.next_revision().iteration == now.iteration);
        CHECK_ERROR(wg_checkpoint_save("early", nullptr, events.handle(), nullptr, 0),
                    WG_WRONG_STATE, "not its events");
        if (now.iteration == 3) events.post_at(bell, at(10), 1);
    });
    start_turning();
    CHECK(diary_is("step@0 hook@3 letter@3 step@10 hook@10 letter@10 hook@12 rung@12 "));
    finish();
}

void update_can_make_an_engine_and_schedule() {
    initialize_host(25);
    std::unique_ptr<Events> events;
    script.update = [&] {
        _world->simulation_engine()->due = Revision(iteration() + 10, 0);
        if (iteration() == 10) {
            events.reset(new Events(_world->workers()));
            define_bell(*events);
        }
        if (events) events->allocate<Bell>(at(iteration() - 4), "early");
    };
    start_turning();
    CHECK(diary_is("step@0 early@6 step@10 early@16 step@20 "));
    finish();
}

// The engine of POLARIS says where its Update will go, and an event can make that earlier.
void an_event_can_wake_the_hosts_engine() {
    initialize_host(20);
    Events events(_world->workers());
    events.define<int>("waker", [](int& when, Event&) {
        write("waker");
        _world->simulation_engine()->due = Revision(when, 0);
        return worldgate::freed();
    });
    events.allocate<int>(at(3), 5);
    start_turning();
#ifdef ENGINE_TELLS_ITS_NEXT_REVISION
    CHECK(diary_is("step@0 waker@3 step@5 step@15 "));
#else
    CHECK(diary_is("step@0 waker@3 step@10 step@5 step@15 "));
#endif
    finish();
}

void an_event_before_the_first_step_can_wake_the_hosts_engine() {
    initialize_host(20);
    _world->simulation_engine()->due = Revision(10, 0);
    Events events(_world->workers());
    events.define<int>("waker", [](int& when, Event&) {
        write("waker");
        _world->simulation_engine()->due = Revision(when, 0);
        return worldgate::freed();
    });
    events.allocate<int>(at(3), 5);
    start_turning();
#ifdef ENGINE_TELLS_ITS_NEXT_REVISION
    CHECK(diary_is("waker@3 step@5 step@15 "));
#else
    CHECK(diary_is("waker@3 step@10 step@5 step@15 "));
#endif
    finish();
}

// Each of its events sums the time, moves a neighbour's event, and posts that neighbour a message.
struct Walker {
    using Message = int64_t;

    worldgate::Next walk(Event& event) {
        note(event, 1);
        if (sum % 3 == 0) event.reschedule(neighbour, event.after(1 + sum % 7));
        if (sum % 4 == 0) event.post_at(neighbour, event.after(1 + sum % 11, 2), sum);
        return event.after(1 + sum % 13, sum % 3);
    }
    worldgate::Next receive(int64_t number, worldgate::Agent<>, Event& event) {
        note(event, number);
        return event.pending();
    }
    void note(Event& event, int64_t number) {
        const wg_revision now = event.now();
        sum = (sum + number + now.iteration * 3 + now.sub_iteration) * 48271 % 2147483647;
    }

    int64_t sum = 0;
    worldgate::Agent<Walker> neighbour;
};

class Walkers {
public:
    Walkers(worldgate::World& world, int count) : events(world) {
        events.define<Walker>("walker", [](Walker& it, Event& event) { return it.walk(event); });
        for (int index = 0; index < count; ++index) {
            agents_.push_back(events.allocate<Walker>(at(index)));
        }
        for (int index = 0; index < count; ++index) {
            events[agents_[index]].neighbour = agents_[(index + 1) % count];
        }
    }
    std::vector<int64_t> sums() {
        std::vector<int64_t> sums;
        for (const auto agent : agents_) sums.push_back(events[agent].sum);
        return sums;
    }

    Events events;

private:
    std::vector<worldgate::Agent<Walker>> agents_;
};

std::vector<int64_t> sums_alone(int count, int iterations) {
    worldgate::World world(1);
    Walkers walkers(world, count);
    walkers.events.run_until(iterations);
    return walkers.sums();
}

void stops_and_other_engines_change_nothing_in_an_engine() {
    const int iterations = 2000;
    initialize_host(iterations);
    int steps = 0;
    script.step = [&](Revision&) {
        if (thread_id() == 0) CHECK(iteration() == 10 * steps++);
    };
    Walkers few(_world->workers(), 2);
    Walkers many(_world->workers(), 5);
    many.events.before_revision([&](wg_revision now) {
        if (now.iteration % 2 == 0) _world->request_stop();
        CHECK(few.events.next_revision().iteration >= now.iteration);
    });
    while (iteration() < iterations) {
        start_turning();
        CHECK(many.events.next_revision().iteration >= iteration());
    }
    CHECK(steps == iterations / 10);
    CHECK(few.sums() == sums_alone(2, iterations) && many.sums() == sums_alone(5, iterations));
    finish();
}

struct District {
    void cell_tick(worldgate::Cell&) { write("tick"); }
};

void a_space_ticks_only_where_something_is_due() {
    initialize_host(15);
    worldgate::octree_params params;
    params.dimensions = 2;
    params.cell_size = 10;
    worldgate::CellSpace<District> space(_world->workers(), params, worldgate::Schema());
    space.spawn(1, {0, 0});
    Events events(_world->workers());
    define_bell(events);
    using Handle = worldgate::Agent<Bell>;
    // This leaves a stale entry at iteration 4.
    events.define<Handle>("mover", [](Handle& bell, Event& event) {
        event.reschedule(bell, at(7));
        return worldgate::freed();
    });
    events.allocate<Handle>(at(2), events.allocate<Bell>(at(4), "moved"));
    start_turning();
    CHECK(diary_is("step@0 tick@2 tick@7 moved@7 tick@10 step@10 "));
    finish();
}

void an_events_exception_ends_the_run() {
    initialize_host(25);
    Events events(_world->workers());
    events.define<int>("thrower",
                       [](int& number, Event&) -> worldgate::Next { throw Token{number}; });
    events.allocate<int>(at(13), 8);
    CHECK(token_from(start_turning) == 8 && _world->failures().size() == 1);
    CHECK(diary_is("step@0 step@10 "));
    finish();
}

}  // namespace

HARNESS_MAIN(CASE(the_clock_visits_the_revisions_of_every_engine),
             CASE(the_clock_visits_delayed_messages_and_the_hook_sees_each),
             CASE(update_can_make_an_engine_and_schedule), CASE(an_event_can_wake_the_hosts_engine),
             CASE(an_event_before_the_first_step_can_wake_the_hosts_engine),
             CASE(stops_and_other_engines_change_nothing_in_an_engine),
             CASE(a_space_ticks_only_where_something_is_due),
             CASE(an_events_exception_ends_the_run))
