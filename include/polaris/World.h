// The POLARIS World, which turns the host's own Simulation_Engine. See docs/polaris.md.
#ifndef WORLDGATE_POLARIS_WORLD_H
#define WORLDGATE_POLARIS_WORLD_H

#include <atomic>
#include <climits>
#include <functional>
#include <memory>
#include <vector>

#include "../worldgate/world.hpp"
#include "Simulation_Configuration.h"
#include "Threads.h"
#include "World_Pointer.h"

// From the host.
#include "Simulation_Engine.h"

// It needs what the host's headers declare.
#include "Memory_Log.h"

namespace polaris {

// One worker. To supply its own, a host derives from it and calls World::simulation_threads.
class SimulationThread {
public:
    // Makes the worker with this id.
    explicit SimulationThread(int id) : _id(id) {}
    // Runs in World::Terminate, after the workers have been joined.
    virtual ~SimulationThread() = default;

    // Runs once on the worker's thread, before any step.
    virtual void do_init() {}
    // Runs once in every step.
    virtual void do_work() { _engine->Step(_next_revision); }

    // Gives the worker's id, from 0 to N-1.
    int id() const { return _id; }

protected:
    // This worker's own revision, which lasts the run.
    Revision _next_revision = Revision(INT_MAX, 0);

private:
    friend class World;
    int _id;
    Simulation_Engine* _engine = nullptr;
};

#define WORLDGATE_PROPERTY(type, name)                 \
    type name() const { return _##name; }              \
    /* Sets what the getter of the same name gives. */ \
    void name(type value) { _##name = value; }

// The workers and the clock of a POLARIS host, which turn its Simulation_Engine.
class World {
public:
    // Makes a World that has no workers until Initialize().
    World() = default;
    World(const World&) = delete;
    World& operator=(const World&) = delete;

    // Gives the settings that POLARIS does not have. Change them before Initialize().
    worldgate::Config& worldgate_config() { return _config; }

    // Makes each worker a `Thread(id, arguments...)`. Call it before Initialize().
    template <class Thread, class... Arguments>
    void simulation_threads(Arguments... arguments) {
        _make_thread = [=](int id) -> SimulationThread* { return new Thread(id, arguments...); };
    }

    // Checks the configuration, makes and initialises the engine, and runs each worker's
    // SimulationThread::do_init. The revision is then (0, 0).
    void Initialize(const Simulation_Configuration& cfg) {
        if (_simulation_engine) refuse("Initialize was called twice without Terminate");
        cfg.Check_Configuration();
        _num_iterations = cfg._num_iterations;
        _num_sim_threads = cfg._num_sim_threads;
        _num_antares_threads = _num_sim_threads + 1;
        _preallocation_bytes = cfg._preallocation_bytes;
        _execution_segments_per_thread = cfg._execution_segments_per_thread;
        _execution_objects_per_block = cfg._execution_objects_per_block;
        _max_execution_objects_per_block = cfg._max_execution_objects_per_block;
        _max_free_blocks = cfg._max_free_blocks;
        _num_free_blocks_buffer = cfg._num_free_blocks_buffer;
        _revision = Revision(0, 0);
        _started = _is_update_due = false;
        __thread_id = cfg._num_sim_threads;

        _config.threads = _num_sim_threads;
        _config.flags |= WG_WORLD_OWN_DRIVER;
        Runtime* const runtime = new Runtime(_config);
        delete _runtime;
        _runtime = runtime;
        try {
            build_engine_and_threads(cfg._num_sim_threads);
        } catch (...) {
            raise();  // A half-made engine must never run.
            _runtime->workers.throw_unreported_failure();
        }
        _runtime->workers.init_workers([this](unsigned worker) {
            _runtime->threads[worker]->_engine = _simulation_engine;
            _runtime->threads[worker]->do_init();
        });
    }

    // Runs to the end. If anything threw, this rethrows it after every worker has stopped.
    // After a stop, another call goes on from there.
    void Start_Turning() {
        if (!_simulation_engine) refuse("Start_Turning needs Initialize first");
        if (_turning.exchange(true)) refuse("Start_Turning was called during the run");
        struct Turning {
            std::atomic<bool>& flag;
            ~Turning() { flag = false; }
        } turning{_turning};
        const auto* const threads = _runtime->threads.data();
        const bool* const is_step_due = &_runtime->is_step_due;
        const auto step = [threads, is_step_due](unsigned worker) {
            if (*is_step_due) threads[worker]->do_work();
        };
        _runtime->workers.run_from([this](worldgate::Turn& turn) { before_steps(turn); }, step,
                                   [this](worldgate::Turn& turn) { after_step(turn); });
    }

    // Shuts down attached cell spaces, joins the workers and deletes the engine. If a callback
    // has failed since the run, its exception is rethrown at the end.
    void Terminate() {
        if (!_runtime) return;
        _runtime->workers.close();
        delete_engine();
        _runtime->workers.throw_unreported_failure();
    }

    // Joins the workers and deletes the engine, unless Terminate() has done so.
    ~World() {
        // When exit() destroys a World in mid-run, the workers must find everything as it was.
        if (!_runtime || wg_world_close(_runtime->workers.handle()) != WG_OK) return;
        delete_engine();
        delete _runtime;
    }

    // Gives false from the moment that the run ends, fails or is asked to stop.
    bool is_running() const { return Is_Running() && _runtime->workers.is_running(); }
    // Gives true during a run, until every worker has stopped.
    bool Is_Running() const { return _turning.load(std::memory_order_relaxed); }

    // Ends the run with an error, and returns. In a catch block it keeps that exception.
    void raise() { workers().fail("raise() was called"); }
    // Ends the run before its next step. Safe in a signal handler.
    void request_stop() const noexcept {
        if (_runtime) _runtime->workers.request_stop();
    }

    // Lists every failure, with its worker and revision.
    std::vector<worldgate::Failure> failures() { return workers().failures(); }

    // Gives the World underneath, on which a cell space or an event engine can be made, and the
    // engine's `Update` can run a loop.
    worldgate::World& workers() {
        if (!_runtime) refuse("the World needs Initialize first");
        return _runtime->workers;
    }

    // Gives the host's engine, which is null before Initialize() and after Terminate().
    Simulation_Engine* simulation_engine() const { return _simulation_engine; }

    // Gives the clock's iteration.
    int iteration() const { return _revision._iteration; }
    // Sets the clock's iteration.
    void iteration(int value) { _revision._iteration = value; }
    // Gives the clock's sub-iteration.
    int sub_iteration() const { return _revision._sub_iteration; }
    // Sets the clock's sub-iteration.
    void sub_iteration(int value) { _revision._sub_iteration = value; }
    // Gives the clock.
    WORLDGATE_PROPERTY(const Revision&, revision)
    // Gives the iteration at which the run ends. Any worker may change it during a step.
    WORLDGATE_PROPERTY(unsigned int, num_iterations)
    // Gives the number of workers.
    WORLDGATE_PROPERTY(unsigned int, num_sim_threads)
    // Gives the number of workers, and one more for the controller.
    WORLDGATE_PROPERTY(unsigned int, num_antares_threads)
    // Gives Simulation_Configuration::_execution_segments_per_thread.
    WORLDGATE_PROPERTY(unsigned int, execution_segments_per_thread)
    // Gives Simulation_Configuration::_execution_objects_per_block.
    WORLDGATE_PROPERTY(unsigned int, execution_objects_per_block)
    // Gives Simulation_Configuration::_max_execution_objects_per_block.
    WORLDGATE_PROPERTY(unsigned int, max_execution_objects_per_block)
    // Gives Simulation_Configuration::_max_free_blocks.
    WORLDGATE_PROPERTY(unsigned int, max_free_blocks)
    // Gives Simulation_Configuration::_num_free_blocks_buffer.
    WORLDGATE_PROPERTY(unsigned int, num_free_blocks_buffer)
    // Gives Simulation_Configuration::_preallocation_bytes.
    WORLDGATE_PROPERTY(long long, preallocation_bytes)

private:
    friend Simulation_Engine;

    struct Runtime {
        explicit Runtime(const worldgate::Config& config) : workers(config) {
            wg_world_engines_word(workers.handle(), &engines_word);
        }
        bool has_event_engines() const { return WG_LOAD_RELAXED(uint32_t, engines_word) != 0; }

        worldgate::World workers;
        std::vector<std::unique_ptr<SimulationThread>> threads;
        const uint32_t* engines_word = nullptr;
        // False at a revision that has only events.
        bool is_step_due = true;
    };

    [[noreturn]] static void refuse(const char* why) {
        throw worldgate::Error(WG_WRONG_STATE, why);
    }

    void build_engine_and_threads(int count) {
        memory_log::size_counters(_num_sim_threads);
        _simulation_engine = new Simulation_Engine();
        _simulation_engine->Initialize();
        _runtime->threads.resize(count);
        for (int id = 0; id < count; ++id) {
            _runtime->threads[id].reset(_make_thread ? _make_thread(id) : new SimulationThread(id));
        }
    }

    // An Update with no Step before it would skip the events that are due, so only the first
    // call of Start_Turning begins with one.
    void before_steps(worldgate::Turn& turn) {
        const bool is_first = !_started;
        _started = true;
        if (is_first) {
            memory_log::write_heading();
            go_to_events_or_update();
        }
        // The engine's first step runs wherever its clock begins.
        turn.finished = at_end() && !(is_first && _runtime->is_step_due);
        turn.next = clock();
    }

    void after_step(worldgate::Turn& turn) {
        if (_runtime->has_event_engines()) {
            run_events_and_move_clock();
        } else {
            update();
        }
        turn.finished = at_end();
        turn.next = clock();
        if (!turn.finished) memory_log::note(_revision);
    }

    // The clock visits the revisions of both the host's engine and the event engines. Step and
    // Update are called only for the host's.
    void run_events_and_move_clock() {
        worldgate::detail::throw_on_error(wg_world_run_events(_runtime->workers.handle()));
        _is_update_due = _is_update_due || _runtime->is_step_due;
        if (_is_update_due) {
            go_to_events_or_update();
        } else {
            go_to_events_or_step(_next_step);
        }
    }

    void go_to_events_or_update() {
        _is_update_due =
            _runtime->has_event_engines() && goes_to_events_before_update(*_simulation_engine, 0);
        if (!_is_update_due) update();
    }

    void update() {
        const wg_revision last = clock();
        _simulation_engine->Update();
        if (!_runtime->has_event_engines()) return;
        // The search can run agents' destructors, which must not see a later time.
        const wg_revision step = clock();
        set_clock(last, _runtime->is_step_due);
        go_to_events_or_step(step);
    }

    // POLARIS's own engine says where its Update will go. That is then put off until the events
    // before it have run, since they may give its agents an earlier time.
    template <class Engine>
    auto goes_to_events_before_update(Engine& engine, int)
        -> decltype(void(engine.ex_next_revision()), true) {
        const Revision& planned = engine.ex_next_revision();
        return goes_to_events_before({planned._iteration, planned._sub_iteration});
    }
    template <class Engine>
    bool goes_to_events_before_update(Engine&, long) {
        return false;
    }

    void go_to_events_or_step(wg_revision step) {
        _next_step = step;
        if (!goes_to_events_before(step)) set_clock(step, true);
    }

    bool goes_to_events_before(wg_revision end) {
        wg_revision next;
        worldgate::detail::throw_on_error(
            wg_world_next_events(_runtime->workers.handle(), end, &next));
        if (next.iteration == end.iteration && next.sub_iteration == end.sub_iteration)
            return false;
        set_clock(next, false);
        return true;
    }

    wg_revision clock() const { return {iteration(), sub_iteration()}; }

    void set_clock(wg_revision revision, bool is_step_due) {
        iteration(static_cast<int>(revision.iteration));
        sub_iteration(static_cast<int>(revision.sub_iteration));
        // Every worker reads the flag, so writing it without need would cost each a cache miss.
        if (_runtime->is_step_due != is_step_due) _runtime->is_step_due = is_step_due;
    }

    // The clock cannot pass INT_MAX, so any later end is there.
    bool at_end() const {
        const unsigned int end = num_iterations();
        return iteration() >= (end > INT_MAX ? INT_MAX : static_cast<int>(end));
    }

    // As in POLARIS, the engine's destructor can still reach the engine through _world.
    void delete_engine() {
        _runtime->threads.clear();
        delete _simulation_engine;
        _simulation_engine = nullptr;
    }

    Revision _revision = Revision(0, 0);
    std::atomic<unsigned int> _num_iterations{0};  // Any worker may change it during a step.
    unsigned int _num_sim_threads = 0;
    unsigned int _num_antares_threads = 0;
    unsigned int _execution_segments_per_thread = 0;
    unsigned int _execution_objects_per_block = 0;
    unsigned int _max_execution_objects_per_block = 0;
    unsigned int _max_free_blocks = 0;
    unsigned int _num_free_blocks_buffer = 0;
    long long _preallocation_bytes = 0;
    std::atomic<bool> _turning{false};
    bool _started = false;
    // Beside event engines: an Update has been put off, or else the last one chose this revision.
    bool _is_update_due = false;
    wg_revision _next_step = {0, 0};

    worldgate::Config _config;
    std::function<SimulationThread*(int)> _make_thread;
    // Owned, but by plain pointers, because the destructor may have to leave them alone.
    Runtime* _runtime = nullptr;
    Simulation_Engine* _simulation_engine = nullptr;
};

#undef WORLDGATE_PROPERTY

// The host has already declared these as static.
#define WORLDGATE_GETTER(type, name)                           \
    /* Gives what the World's getter of the same name does. */ \
    static inline type name() { return _world->name(); }
WORLDGATE_GETTER(int, iteration)
WORLDGATE_GETTER(int, sub_iteration)
WORLDGATE_GETTER(const Revision&, revision)
WORLDGATE_GETTER(unsigned int, num_iterations)
WORLDGATE_GETTER(unsigned int, num_sim_threads)
WORLDGATE_GETTER(unsigned int, num_antares_threads)
WORLDGATE_GETTER(unsigned int, execution_segments_per_thread)
WORLDGATE_GETTER(unsigned int, execution_objects_per_block)
WORLDGATE_GETTER(unsigned int, max_execution_objects_per_block)
WORLDGATE_GETTER(unsigned int, max_free_blocks)
WORLDGATE_GETTER(unsigned int, num_free_blocks_buffer)
WORLDGATE_GETTER(long long, preallocation_bytes)
#undef WORLDGATE_GETTER

// Gives the number of workers, and one more for the controller.
static inline unsigned int num_threads() { return _world->num_sim_threads() + 1; }
// Gives true during a run, until every worker has stopped.
static inline bool _world_is_running() { return _world->Is_Running(); }

}  // namespace polaris

#endif
