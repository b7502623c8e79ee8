// The typed C++ layer of the event engine.
#include <atomic>
#include <memory>
#include <set>
#include <string>
#include <thread>
#include <worldgate.hpp>

#include "../harness/throws.h"

namespace {

using namespace worldgate;

template <class Body>
bool is_refused(const char* cause, Body body) {
    return throws_error(WG_INVALID_ARGUMENT, cause, body);
}

Config with_workers(unsigned count) {
    Config config(count);
    config.cores = count;
    return config;
}

// Constructors and destructors run on one thread, so the count needs no lock.
int alive = 0;

struct alignas(256) Pinned {
    Pinned(std::string its_name, std::unique_ptr<int> its_depth)
        : name(std::move(its_name)), depth(std::move(its_depth)) {
        if (name == "bad") throw Token{100};
        ++alive;
    }
    Pinned(const Pinned&) = delete;
    ~Pinned() {
        CHECK(home == this);
        --alive;
    }

    const Pinned* home = this;
    std::string name;
    std::unique_ptr<int> depth;
    Agent<Pinned> child;
};

std::unique_ptr<int> boxed(int value) { return std::unique_ptr<int>(new int(value)); }

void objects_are_aligned_and_never_move() {
    World world(with_workers(7));
    {
        Events events(world);
        events.define<Pinned>("pinned", [](Pinned& self, Event& event) -> Next {
            CHECK(self.home == &self && reinterpret_cast<uintptr_t>(&self) % 256 == 0);
            if (self.child) {
                CHECK(event.find(self.child)->name == self.name + "+");
                return freed();
            }
            if (*self.depth == 12) return asleep();
            event.allocate<Pinned>(event.after(1), self.name + "-", boxed(*self.depth + 1));
            event.allocate_into(self.child, event.after(1), self.name + "+",
                                boxed(*self.depth + 1));
            return event.after(0, 1);
        });
        events.allocate<Pinned>(at(0), "a name that is too long to be inline", boxed(0));
        CHECK(events.run() == Outcome::finished);
        CHECK(alive == 4096 && events.list<Pinned>().size() == 4096);
        events.free(events.list<Pinned>().front());
        CHECK(alive == 4095);
    }
    CHECK(alive == 0);
}

struct Light {
    std::string shown;
};
struct Counter {
    int step, total;
};

void callbacks_can_be_swapped_and_batched() {
    World world(2);
    Events events(world);
    const auto show = [](char colour, unsigned then) {
        return [=](Light& light, Event& event) -> Next {
            light.shown += colour;
            event.swap_callback(event.agent(), then);
            return event.after(1);
        };
    };
    events.define<Light>("light", show('r', 1), show('g', 2), show('y', 0));
    events.define_batch<Counter>("counter", [](Batch<Counter>& batch) {
        CHECK(batch.size() == 100);
        for (size_t index = 0; index < batch.size(); ++index) {
            batch[index].total += batch[index].step;
            batch.next(index) = batch.event(index).after(1);
        }
    });
    const Agent<Light> light = events.allocate<Light>(at(0));
    events.swap_callback(light, 2);
    for (int step = 0; step < 100; ++step) events.allocate<Counter>(at(0), step, 1);
    events.run_until(5);
    CHECK(events[light].shown == "yrgyr" && events[events.list<Counter>()[9]].total == 46);
    CHECK(is_refused("another type", [&] { events[Agent<Counter>(light.id)]; }));
    CHECK(is_refused("not defined", [&] { events.list<Pinned>(); }));
    CHECK(is_refused("no callback 3", [&] { events.swap_callback(light, 3); }));
}

struct Gambler {
    using Message = char;
    Next receive(char, Agent<>, Event& event) {
        draws.insert(event.random()());
        return event.pending();
    }
    std::set<uint64_t> draws;
};

std::set<uint64_t> draws_with(uint64_t seed, unsigned threads) {
    World world(with_workers(threads));
    Events events(world, seed);
    events.define<Gambler>("gambler", [](Gambler& self, Event& event) -> Next {
        for (int twice = 0; twice < 2; ++twice) self.draws.insert(event.random()());
        return event.after(1);
    });
    for (int count = 0; count < 50; ++count) {
        const Agent<Gambler> gambler = events.allocate<Gambler>(at(0));
        for (const char letter : {'a', 'b'}) events.post(gambler, letter);
    }
    events.run_until(3);
    std::set<uint64_t> all;
    for (const Agent<Gambler> gambler : events.list<Gambler>()) {
        all.insert(events[gambler].draws.begin(), events[gambler].draws.end());
    }
    return all;
}

void random_streams_differ_and_repeat() {
    const std::set<uint64_t> draws = draws_with(1, 1);
    CHECK(draws.size() == 400 && draws == draws_with(1, 7));
    for (const uint64_t other : draws_with(2, 1)) CHECK(draws.count(other) == 0);
}

void another_thread_gets_an_error_and_no_stream() {
    World world(with_workers(1));
    Events events(world);
    bool refused = false;
    events.define<Gambler>("gambler", [&](Gambler&, Event& event) -> Next {
        std::thread([&] { refused = is_refused("wg_batch", [&] { event.random(); }); }).join();
        return event.after(1);
    });
    events.allocate<Gambler>(at(0));
    events.run_until(1);
    CHECK(refused);
}

struct Receiver {
    using Message = bool;  // Whether it insists on iteration 10.
    Next receive(bool insists, Agent<>, Event& event) const {
        const auto pending = event.pending();
        return insists && pending.iteration > 0 ? at(10) : pending;
    }
};

struct Postponer {
    Agent<Receiver> receiver;
};

void an_answer_that_equals_the_pending_time_counts() {
    for (const bool insists : {false, true}) {
        for (const int pending : {9, 10, 11}) {
            World world(1);
            Events events(world);
            events.define<Receiver>("receiver", [](Receiver&, Event&) { return asleep(); });
            events.define<Postponer>("postponer", [](Postponer& self, Event& event) -> Next {
                event.reschedule(self.receiver, at(20));
                return asleep();
            });
            const Agent<Receiver> receiver = events.allocate<Receiver>(at(pending));
            events.allocate<Postponer>(at(0), receiver);
            events.post(receiver, insists);
            events.step();
            CHECK(events.info(receiver).next.iteration == (insists ? 10 : 20));
        }
    }
}

void an_exception_comes_back_and_nothing_leaks() {
    const auto token = std::make_shared<int>();
    struct Holder {
        std::shared_ptr<int> held;
    };
    {
        World world(with_workers(3));
        Events events(world);
        events.define<Holder>("holder", [](Holder& self, Event& event) -> Next {
            CHECK(
                is_refused("a new agent", [&] { event.allocate<Holder>(event.now(), self.held); }));
            event.allocate<Holder>(event.after(1), self.held);
            if (event.now().iteration == 5) throw Token{200};
            return event.after(1);
        });
        const Agent<Holder> first = events.allocate<Holder>(at(0), token);
        CHECK(token_from([&] { events.run(); }) == 200);
        CHECK(events[first].held == token && world.failures()[0].revision.iteration == 5);
    }
    CHECK(token.use_count() == 1);
}

void a_constructor_may_throw() {
    World world(2);
    {
        Events events(world);
        events.define<Pinned>("pinned", [](Pinned&, Event& event) -> Next {
            for (const char* name : {"made", "bad", "never made"}) {
                event.allocate<Pinned>(asleep(), name, boxed(0));
            }
            return asleep();
        });
        CHECK(token_from([&] { events.allocate<Pinned>(at(0), "bad", boxed(0)); }) == 100);
        CHECK(events.statistics().agents == 0 && world.failures().empty());
        events.allocate<Pinned>(at(0), "good", boxed(0));
        CHECK(token_from([&] { events.run(); }) == 100);
        CHECK(alive == 2 && world.failures().size() == 1);
    }
    CHECK(alive == 0);
}

// Each entity moves one unit for each iteration that has passed.
struct Drift {
    void cell_tick(Cell& cell) {
        for (size_t row = 0; row < cell.size(); ++row) {
            cell.position(0)[row] += static_cast<double>(cell.iterations());
        }
    }
};

void events_and_cells_share_one_clock() {
    struct Watcher {
        std::string seen;
    };
    for (const unsigned threads : {1, 7}) {
        World world(with_workers(threads));
        octree_params params;
        params.cell_size = 4;
        CellSpace<Drift> space(world, params, Schema());
        space.spawn(1, Point());
        Events events(world);
        events.define<Watcher>("watcher", [&](Watcher& self, Event& event) -> Next {
            const int64_t now = event.now().iteration;
            CHECK(space.position(1)[0] == static_cast<double>(now));
            self.seen += std::to_string(now) + " ";
            if (now == 10 && event.now().sub_iteration == 0) return event.after(0, 1);
            return now % 10 == 0 ? event.after(10) : asleep();
        });
        const Agent<Watcher> regular = events.allocate<Watcher>(at(0));
        const Agent<Watcher> woken = events.allocate<Watcher>(asleep());
        Agent<Watcher> born;
        space.after_tick([&] {
            if (world.revision().iteration != 20) return;
            events.reschedule(woken, at(23));
            born = events.allocate<Watcher>(world.revision());
            events.free(regular);
        });
        events.run_until(20);
        CHECK(events[regular].seen == "0 10 10 " && space.get_tick() == 1);
        events.run_until(35);
        CHECK(events[woken].seen == "23 " && events[born].seen == "20 30 ");
        CHECK(space.get_tick() == 4 && events.statistics().agents == 2);
    }
}

struct Echo {
    using Message = int;

    Next receive(int delay, Agent<>, Event& event) {
        heard += std::to_string(event.now().iteration) + " ";
        event.post_at(event.agent<Echo>(), event.after(delay), 2 * delay);
        return event.pending();
    }
    std::string heard;
};

void a_hook_sees_each_delayed_message_coming() {
    World world(with_workers(2));
    Events events(world);
    events.define<Echo>("echo", [](Echo&, Event&) { return asleep(); });
    const Agent<Echo> echo = events.allocate<Echo>(asleep());
    CHECK(events.next_revision().iteration == WG_SLEEP);
    CHECK(is_refused("a message to agent", [&] { events.post_at(echo, asleep(), 1); }));
    events.post_at(echo, at(5), 1);

    std::string announced;
    events.before_revision(
        [&](wg_revision now) { announced += std::to_string(now.iteration) + " "; });
    events.run_until(13);
    CHECK(announced == "5 6 8 12 " && events[echo].heard == announced);
    CHECK(events.next_revision().iteration == 20);
    events.before_revision(nullptr);
    events.step();
    CHECK(announced == "5 6 8 12 ");

    events.before_revision([](wg_revision) { throw Token{7}; });
    try {
        events.step();
        CHECK(false);
    } catch (const Token&) {
        CHECK(events[echo].heard == "5 6 8 12 20 ");
    }
}

struct Chime {
    std::string* heard;
};

struct Ringer {
    using Message = int;

    Next receive(int, Agent<>, Event& event) {
        for (const int iteration : {700, 6, 599}) event.allocate<Chime>(at(iteration), heard);
        return event.pending();
    }
    std::string* heard;
};

void a_child_can_be_due_before_a_cancelled_event_that_a_host_has_looked_past() {
    World world(1);
    Events events(world);
    std::string heard;
    events.define<Ringer>("ringer", [](Ringer&, Event&) { return asleep(); });
    events.define<Chime>("chime", [](Chime& chime, Event& event) {
        *chime.heard += std::to_string(event.now().iteration) + " ";
        return freed();
    });
    const Agent<Ringer> ringer = events.allocate<Ringer>(at(1500), &heard);
    const auto look_ahead = [&](Turn&) {
        wg_revision next;
        CHECK(wg_world_next_events(world.handle(), at(100), &next) == WG_OK);
        events.reschedule(ringer, asleep());
        CHECK(wg_world_next_events(world.handle(), at(2000), &next) == WG_OK);
        world.request_stop();
    };
    world.run([](unsigned) {}, look_ahead);
    events.post_at(ringer, at(5), 0);
    events.run();
    CHECK(heard == "6 599 700 ");
}

void a_host_cannot_pass_what_it_added_after_looking_ahead() {
    for (const bool is_message : {false, true}) {
        World world(1);
        Events events(world);
        events.define<Ringer>("ringer", [](Ringer&, Event&) { return asleep(); });
        events.allocate<Ringer>(at(100), nullptr);
        const Agent<Ringer> passed = events.allocate<Ringer>(asleep(), nullptr);
        const auto look_ahead = [&](Turn& turn) {
            CHECK(wg_world_next_events(world.handle(), at(1000), &turn.next) == WG_OK);
            if (is_message) {
                events.post_at(passed, at(50), 0);
            } else {
                events.reschedule(passed, at(50));
            }
        };
        const auto run_events = [&](Turn& turn) {
            wg_world_run_events(world.handle());
            turn.finished = true;
        };
        const auto step = [](unsigned) {};
        const auto run = [&] { world.run_from(look_ahead, step, run_events); };
        CHECK(throws_error(WG_WRONG_STATE, "is due at (50, 0)", run));
        CHECK(events.statistics().revisions == 0);
    }
}

void a_constructor_that_throws_leaves_later_handles_as_they_were() {
    const auto first_chime = [](bool after_a_failure) {
        World world(1);
        Events events(world);
        events.define<Pinned>("pinned", [](Pinned&, Event&) { return asleep(); });
        events.define<Chime>("chime", [](Chime&, Event&) { return asleep(); });
        if (after_a_failure) {
            CHECK(token_from([&] { events.allocate<Pinned>(at(0), "bad", boxed(0)); }) == 100);
        }
        return events.allocate<Chime>(asleep(), nullptr).id;
    };
    CHECK(first_chime(true) == first_chime(false));
}

std::atomic<int> sparks{0};

struct Spark {
    static constexpr bool parallel_lifecycle = true;

    explicit Spark(std::string its_history) : history(std::move(its_history)) {
        if (history == "12345...") throw Token{300};
        ++sparks;
    }
    Spark(const Spark&) = delete;
    ~Spark() { --sparks; }

    std::string history;
};

// Each spark gives way to a successor in every revision, and in the third a constructor throws.
void constructors_on_all_workers_give_the_same_agents_and_leak_nothing() {
    const int count = 20000;
    std::vector<std::pair<wg_agent, std::string>> first_result;
    for (const unsigned workers : {1U, 5U}) {
        World world(with_workers(workers));
        {
            Events events(world);
            events.define<Spark>("spark", [](Spark& spark, Event& event) {
                event.allocate<Spark>(event.after(1), spark.history + ".");
                return freed();
            });
            for (int number = 0; number < count; ++number) {
                events.allocate<Spark>(at(0), std::to_string(number));
            }
            events.run_until(2);
            std::vector<std::pair<wg_agent, std::string>> result;
            for (const Agent<Spark> agent : events.list<Spark>()) {
                result.emplace_back(agent.id, events[agent].history);
            }
            if (first_result.empty()) first_result = result;
            CHECK(sparks == count && result == first_result);
            CHECK(token_from([&] { events.run(); }) == 300);
            CHECK(events.statistics().agents == static_cast<uint64_t>(sparks));
        }
        CHECK(sparks == 0);
    }
}

}  // namespace

HARNESS_MAIN(CASE(objects_are_aligned_and_never_move), CASE(callbacks_can_be_swapped_and_batched),
             CASE(random_streams_differ_and_repeat),
             CASE(another_thread_gets_an_error_and_no_stream),
             CASE(an_answer_that_equals_the_pending_time_counts),
             CASE(an_exception_comes_back_and_nothing_leaks), CASE(a_constructor_may_throw),
             CASE(events_and_cells_share_one_clock), CASE(a_hook_sees_each_delayed_message_coming),
             CASE(a_child_can_be_due_before_a_cancelled_event_that_a_host_has_looked_past),
             CASE(a_host_cannot_pass_what_it_added_after_looking_ahead),
             CASE(a_constructor_that_throws_leaves_later_handles_as_they_were),
             CASE(constructors_on_all_workers_give_the_same_agents_and_leak_nothing))
