// Scenarios in which the callbacks of worldgate.hpp and of the POLARIS drop-in throw.
#ifndef EXCEPTIONS_H
#define EXCEPTIONS_H

#include <worldgate.hpp>

#include "../polaris/host.h"
#include "scenarios.h"

inline Site engine_site{"Simulation_Engine::Initialize", Reach::run},
    worker_site{"SimulationThread's constructor", Reach::run};

struct Thrown {
    const Strike* strike;
};
struct ThrownError : Thrown, std::runtime_error {
    explicit ThrownError(const Strike* strike) : Thrown{strike}, std::runtime_error("injected") {}
};

// The World of the running scenario.
inline worldgate::World* thrower_world = nullptr;

inline void maybe_throw(Site& site) {
    Strike* const strike = strike_at(site);
    if (!strike) return;
    if (site.reach == Reach::call || &site == &log_site) throw Thrown{strike};
    if (strike->manner == Manner::stop) return thrower_world->request_stop();
    strike->victim = thrower_world;
    if (strike->manner == Manner::status) throw Thrown{strike};
    if (strike->manner == Manner::payload) throw ThrownError(strike);
    try {
        throw Thrown{strike};
    } catch (...) {
        thrower_world->fail("kept");
    }
}

// Runs the parts of a scenario, and checks that the original object comes out of one of them.
class Catcher {
public:
    template <class Part>
    bool ok(Part part) {
        try {
            part();
            return true;
        } catch (const Thrown& thrown) {
            EXPECT(thrown.strike->victim && ++caught_ == 1);
        } catch (const worldgate::Error& error) {
            wg_set_last_error(error.what());
            EXPECT(error.status() == WG_OUT_OF_RESOURCES && names_system_fault(error.what()));
            ++refusals_heard;
        }
        return false;
    }

    // After the World has closed.
    void check(const worldgate::World& world) {
        ok([&] { world.throw_unreported_failure(); });
        std::set<const Strike*> kept;
        for (const worldgate::Failure& failure : world.failures()) {
            try {
                std::rethrow_exception(failure.exception);
            } catch (const Thrown& thrown) {
                EXPECT(kept.insert(thrown.strike).second);
            } catch (const worldgate::Error& error) {
                EXPECT(names_system_fault(error.what()));
            }
        }
        const size_t thrown = count_struck([](const Strike& one) { return one.victim.load(); });
        const size_t optional = count_struck([](const Strike& one) {
            return one.victim.load() && one.site->reach == Reach::if_needed;
        });
        EXPECT(kept.size() <= thrown && kept.size() + optional >= thrown);
        EXPECT(caught_ == !kept.empty());
    }

private:
    int caught_ = 0;
};

// A base that counts the objects which were made and not destroyed.
struct Counted {
    static inline std::atomic<int> alive{0};
    Counted() { ++alive; }
    Counted(const Counted&) : Counted() {}
    ~Counted() { EXPECT(--alive >= 0); }
};

struct Ground : Counted {
    Ground() { maybe_throw(create_site); }
    // NOLINTNEXTLINE(bugprone-exception-escape): that is the fault.
    ~Ground() noexcept(false) { maybe_throw(retire_site); }
    void initialise_cell(const worldgate::CellInfo&) { maybe_throw(initialise_site); }
    void activate_cell(const worldgate::CellInfo&) { maybe_throw(activate_site); }
    void deinitialise_cell(const worldgate::CellInfo&) { maybe_throw(deinitialise_site); }
    void cell_tick(worldgate::Cell& cell) {
        maybe_throw(tick_site);
        for (size_t row = 0; row < cell.size(); ++row) cell.position(0)[row] += 3;
    }
    double estimate_load(const worldgate::CellInfo&, size_t entities) {
        maybe_throw(load_site);
        return static_cast<double>(entities);
    }
};

struct Grounds : worldgate::CellSpace<Ground> {
    Grounds(worldgate::World& world, const Setting& setting)
        : CellSpace(world, Lattice::params(setting), worldgate::Schema()) {
        after_tick([] { maybe_throw(after_site); });
    }
    void populate() {
        for (uint64_t id = 0; id < count; ++id) spawn(id, {{0, static_cast<double>(id) / 4, 0}});
    }
    static constexpr size_t count = 20;
};

// Each event replaces the agent with a child.
struct Heir : Counted {
    using Message = int;
    explicit Heir(Site* site) { maybe_throw(*site); }
    worldgate::Next receive(int, worldgate::Agent<>, worldgate::Event& event) {
        maybe_throw(receive_site);
        return event.pending();
    }
    std::string save() const {
        maybe_throw(save_site);
        return "heir";
    }
    static Heir load(const std::string&) { return Heir(&restore_site); }
};

inline void define_heirs(worldgate::Events& events) {
    events.define<Heir>("heir", [](Heir&, worldgate::Event& event) {
        event.allocate<Heir>(event.after(1), &birth_site);
        maybe_throw(event_site);
        return worldgate::freed();
    });
}

// Repeats a call whose callback threw without failing the World.
template <class Call>
void insist(Call call) {
    for (;;) {
        try {
            return call();
        } catch (const Thrown& thrown) {
            if (thrown.strike->site->reach != Reach::call) throw;
        }
    }
}

inline uint64_t use_a_world(worldgate::World& world) {
    std::atomic<uint64_t> items{0};
    const auto body = [&](size_t) {
        maybe_throw(loop_site);
        ++items;
    };
    const auto begin = [&](worldgate::Turn& turn) {
        maybe_throw(begin_site);
        turn.finished = turn.next.iteration == 2;
    };
    const auto step = [&](unsigned) {
        maybe_throw(step_site);
        world.parallel_for(1, body);
    };
    const auto serial = [&](worldgate::Turn& turn) {
        maybe_throw(serial_site);
        world.parallel_for(2, body);
        turn.finished = turn.next.iteration == 2;
    };
    world.init_workers([](unsigned) { maybe_throw(init_site); });
    while (world.run_from(begin, step, serial) == worldgate::Outcome::stopped) continue;
    return items;
}

inline uint64_t use_events(worldgate::World& world) {
    worldgate::Events events(world), restored(world);
    define_heirs(events);
    define_heirs(restored);
    for (int count = 0; count < 2; ++count) {
        insist([&] { events.post(events.allocate<Heir>(worldgate::at(3), &allocate_site), 1); });
    }
    while (events.run_until(5) == worldgate::Outcome::stopped) continue;
    insist([&] { worldgate::Simulation(events).save("run"); });
    insist([&] { worldgate::Simulation(restored).restore("run"); });
    EXPECT(Counted::alive == 4);
    return events.statistics().events;
}

inline Answer run_cpp(const Setting& setting) {
    Catcher catcher;
    std::optional<worldgate::World> world;
    if (!catcher.ok([&] { thrower_world = &world.emplace(setting.config()); })) return {};
    std::optional<Grounds> space;
    uint64_t answer = 0;
    const bool done = catcher.ok([&] {
        answer = use_a_world(*world);
        answer += use_events(*world);
        space.emplace(*world, setting).populate();
        while (space->run(4 - space->get_tick()) == worldgate::Outcome::stopped) continue;
        answer += space->state_hash();
    });
    world->close();
    EXPECT(Counted::alive == 0 && (!space || space->size() == Grounds::count));
    catcher.check(*world);
    return done ? Answer(answer) : Answer();
}

// The workers stay in their step until the log, which may throw, has named one as stuck.
inline Answer run_cpp_stuck(const Setting& setting) {
    std::atomic<bool> logged{false};
    const auto log = [&](int, const char*) {
        logged = true;
        maybe_throw(log_site);
    };
    worldgate::Config config(setting.threads);
    config.stuck_seconds = 0.001;
    config.log_to(log);
    worldgate::World(config).run_for(1, [&](unsigned) { AWAIT(logged); });
    return 1;
}

struct ThrowingThread : polaris::SimulationThread, Counted {
    explicit ThrowingThread(int id) : SimulationThread(id) { maybe_throw(worker_site); }
    void do_init() override { maybe_throw(init_site); }
};

inline Answer run_polaris(const Setting& setting) {
    using namespace polaris;
    World world;
    _world = &world;
    // A waiter that gave up would be parked for good.
    world.worldgate_config().grace_seconds = 1000;
    world.simulation_threads<ThrowingThread>();
    _lock lock{0};
    uint64_t steps = 0;
    int engines = 0;
    script.initialize = [&] {
        ++engines;
        thrower_world = &world.workers();
        maybe_throw(engine_site);
    };
    script.step = [&](Revision&) {
        const ScopedLock held(lock);
        maybe_throw(step_site);
        ++steps;
    };
    script.update = [] { maybe_throw(serial_site); };
    script.destroy = [&] { --engines; };

    Catcher catcher;
    std::optional<Grounds> space;
    const bool done = catcher.ok([&] {
        initialize(4, static_cast<int>(setting.threads));
        space.emplace(world.workers(), setting).populate();
        do world.Start_Turning();
        while (iteration() < 4);
    });
    const bool has_workers = engines > 0;
    catcher.ok([&] { world.Terminate(); });
    EXPECT(engines == 0 && Counted::alive == 0 && (!space || space->size() == Grounds::count));
    if (has_workers) catcher.check(world.workers());
    script = Script();
    _world = nullptr;
    return done ? Answer(steps) : Answer();
}

#endif
