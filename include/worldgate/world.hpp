// A pool of workers in lock-step.
#ifndef WORLDGATE_WORLD_HPP
#define WORLDGATE_WORLD_HPP

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

#include "callable.hpp"
#include "clauses.hpp"
#include "error.hpp"

namespace worldgate {

// The settings of a World, starting from the defaults.
struct Config : wg_world_config {
    // Sets every member to its default.
    Config() : wg_world_config() { wg_world_config_init(this, sizeof(wg_world_config)); }
    // Sets the number of workers, and every other member to its default.
    explicit Config(unsigned thread_count) : Config() { threads = thread_count; }

    // Calls sink(level, line) for each log line, from any thread, so it must outlive the World.
    // If it throws, the line goes to standard error.
    template <class Sink>
    void log_to(Sink& sink) {
        log_user = const_cast<void*>(static_cast<const void*>(&sink));
        log = [](void* user, int32_t level, const char* line) {
            try {
                (*static_cast<Sink*>(user))(level, line);
            } catch (...) {
                std::fprintf(stderr, "worldgate: %s\n", line);
            }
        };
    }
};

// What a serial phase decides: the next revision, and whether the run has finished.
using Turn = wg_turn;

// Why a run has returned.
enum class Outcome {
    // The run has reached its end.
    finished = WG_FINISHED,
    // A stop was requested. The World can run again.
    stopped = WG_STOPPED,
    // One step is done, and the run has not reached its end.
    stepped = WG_STEPPED,
};

namespace detail {

inline size_t checked_count(size_t count) {
    if (count > size_t{PTRDIFF_MAX}) throw Error(WG_INVALID_ARGUMENT, "a loop's count is negative");
    return count;
}

// Lets the library call a lambda that lives on the caller's stack.
template <class Body>
struct Callback {
    const wg_world* world;
    Body& body;

    template <class... Arguments>
    static wg_status call(void* user, Arguments... arguments) {
        Callback& self = *static_cast<Callback*>(user);
        return guarded(self.world, [&] { self.body(arguments...); });
    }
};

// The same for a worker's lambda, as a wg_closure. `Held` is the lambda or a reference to it.
template <class Held>
struct Closure {
    const wg_world* world;
    Held body;

    static wg_status call(void* user, uint32_t worker) {
        Closure& self = *static_cast<Closure*>(user);
        return guarded(self.world, [&] { self.body(worker); });
    }
    wg_closure pack() const {
        wg_closure closure = {call, {}};
        std::memcpy(static_cast<void*>(closure.data), static_cast<const void*>(this), sizeof *this);
        return closure;
    }
};

// A small temporary that its call does not change travels to the workers as a copy.
template <class Body, bool IsTemporary = std::is_class<Body>::value>
struct ClosureOf {
    using Type = Closure<Body&>;
};
template <class Body>
struct ClosureOf<Body, true> {
    static constexpr bool is_copied = std::is_trivially_copyable<Body>::value &&
                                      sizeof(Body) <= 2 * sizeof(void*) &&
                                      alignof(Body) <= alignof(void*) && HasConstCall<Body>::value;
    using Type = Closure<typename std::conditional<is_copied, const Body, Body&>::type>;
};

template <class Serial>
struct IsSerialPhase : std::true_type {
    static_assert(Callable<Serial, Turn&>::value, "a serial phase must take (worldgate::Turn&)");
    static_assert(!TakesCopy<Serial, Turn>::value,
                  "a serial phase must take its Turn by reference, or it could not end the run");
};

template <class Begin, class Step, class Serial>
struct Run {
    static_assert(Callable<Step, uint32_t&>::value, "a step must take (unsigned worker)");
    static_assert(IsSerialPhase<Begin>::value && IsSerialPhase<Serial>::value, "");

    const wg_world* world;
    Begin& on_begin;
    Step& on_step;
    Serial& on_serial;

    static Run& of(void* user) { return *static_cast<Run*>(user); }
    static wg_status begin(void* user, wg_turn* turn) {
        return guarded(of(user).world, [&] { of(user).on_begin(*turn); });
    }
    static wg_status step(void* user, uint32_t worker) {
        return guarded(of(user).world, [&] { of(user).on_step(worker); });
    }
    static wg_status serial(void* user, wg_turn* turn) {
        return guarded(of(user).world, [&] { of(user).on_serial(*turn); });
    }
};

}  // namespace detail

// A fixed set of workers and a clock. When a callback throws, every worker stops at the gate and
// the call that ran the callback rethrows the original object. The World has then failed, unless
// that call was a loop or for_each_worker() between runs.
class World {
public:
    // Starts the workers. By default there is one for each core that the process may use.
    explicit World(const wg_world_config& config = Config()) {
        detail::throw_on_error(wg_world_create(&config, &world_));
        wg_world_running_word(world_, &running_);
        wg_world_threads(world_, &threads_);
    }

    // Starts this many workers, of which the caller is one.
    explicit World(unsigned threads) : World(Config(threads)) {}
    World(const World&) = delete;
    World& operator=(const World&) = delete;
    // Closes the World, and so joins its workers.
    ~World() { wg_world_destroy(world_); }

    // Calls init(worker) once on every worker's own thread.
    template <class Init>
    void init_workers(Init&& init) {
        static_assert(detail::Callable<Init, uint32_t&>::value, "init must take (unsigned worker)");
        detail::Callback<Init> callback{world_, init};
        finish(wg_world_init_workers(world_, callback.template call<uint32_t>, &callback));
    }

    // Repeats step(worker) on every worker and serial(Turn&) on one, until that ends the run.
    template <class Step, class Serial>
    Outcome run(Step&& step, Serial&& serial) {
        return run_from([](Turn&) {}, step, serial);
    }

    // Does what run() does, after one serial phase that can set the first revision.
    template <class Begin, class Step, class Serial>
    Outcome run_from(Begin&& begin, Step&& step, Serial&& serial) {
        using Run = detail::Run<Begin, Step, Serial>;
        Run callbacks{world_, begin, step, serial};
        const wg_run run = {sizeof run, &callbacks, Run::step, Run::serial, 0, Run::begin};
        wg_outcome outcome = WG_FINISHED;
        finish(wg_world_run(world_, &run, &outcome));
        return static_cast<Outcome>(outcome);
    }

    // Runs this many steps, one iteration each.
    template <class Step>
    Outcome run_for(int64_t iterations, Step&& step) {
        if (iterations < 0) {
            throw Error(WG_INVALID_ARGUMENT,
                        "the count of iterations is negative: " + std::to_string(iterations));
        }
        return run_from([&](Turn& turn) { turn.finished = iterations == 0; }, step,
                        [&](Turn& turn) { turn.finished = --iterations == 0; });
    }

    // Runs one step and its serial phase. They run even if a stop has been requested, and it then
    // gives Outcome::stopped.
    template <class Step, class Serial>
    Outcome step(Step&& step, Serial&& serial) {
        static_assert(detail::IsSerialPhase<Serial>::value, "");
        const auto decide = [&serial](Turn* turn) { serial(*turn); };
        detail::Callback<decltype(decide)> callback{world_, decide};
        return take_step(closure_of<Step>(step), callback.template call<Turn*>, &callback);
    }

    // Runs one step, and moves the clock to the next iteration.
    template <class Step>
    Outcome step(Step&& step) {
        return take_step(closure_of<Step>(step), nullptr, nullptr);
    }

    // Calls body(worker) once on every worker, all at the same time. The clock stays, and no cell
    // space ticks. Call it between runs or in the serial phase.
    template <class Body>
    void for_each_worker(Body&& body) {
        const wg_closure closure = closure_of<Body>(body);
        finish(wg_world_for_each_worker_closure(world_, &closure));
    }

    // Waits until every worker has called it, in a step or in for_each_worker(). After a failure it
    // throws an Error, which the callback should let pass.
    void barrier() const { detail::throw_on_error(wg_world_barrier(world_)); }

    // Calls body(index) for every index below count. Items must not wait for each other.
    template <class Body>
    void parallel_for(size_t count, Body&& body) {
        static_assert(detail::Callable<Body, size_t&>::value,
                      "a loop's body must take (size_t index); for a worker's own data, pass a "
                      "PerWorker after the body");
        parallel_for_ranges(count, [&body](unsigned, size_t begin, size_t end) {
            for (size_t index = begin; index < end; ++index) body(index);
        });
    }

    // Calls body(index, values...), with one reference for each clause of clauses.hpp. If the
    // body throws, no target changes.
    template <class Body, class... Clauses>
    void parallel_for(size_t count, Body&& body, Clauses&&... clauses) {
        static_assert(detail::Callable<Body, size_t&, detail::ValueOf<Clauses>&...>::value,
                      "a loop's body must take (size_t index), and then a reference of the right "
                      "type for each clause, in their order");
        static_assert(detail::TakesReferences<Body&(size_t&), detail::ValueOf<Clauses>...>::value,
                      "a loop's body must take each clause as T& or auto&, or its work is lost");
        const size_t length = detail::part_length(detail::checked_count(count));
        const size_t parts = count / length + (count % length != 0);
        detail::InTurn{0, (clauses.prepare(threads_, parts), 0)...};
        parallel_for_ranges(parts, [&](unsigned worker, size_t first, size_t last) {
            for (size_t part = first; part < last; ++part) {
                const size_t begin = part * length, end = begin + (std::min)(length, count - begin);
                detail::run_part(body, begin, end, clauses.open(worker, part)...);
            }
        });
        detail::InTurn{0, (clauses.finish(), 0)...};
    }

    // Calls body(worker, begin, end) on ranges that cover the indices once.
    template <class Body>
    void parallel_for_ranges(size_t count, Body&& body) {
        static_assert(detail::Callable<Body, uint32_t&, size_t&, size_t&>::value,
                      "the body must take (unsigned worker, size_t begin, size_t end)");
        detail::Callback<Body> callback{world_, body};
        const wg_range_fn call = callback.template call<uint32_t, size_t, size_t>;
        finish(wg_world_parallel_for(world_, detail::checked_count(count), call, &callback));
    }

    // Ends the current run, or else the next, before its next step. Safe in a signal handler.
    void request_stop() const noexcept { wg_world_request_stop(world_); }

    // Ends the run with an error, and returns. In a catch block it keeps that exception.
    void fail(const std::string& message) const {
        if (std::current_exception()) {
            detail::keep_current_exception(world_);
        } else {
            wg_world_fail(world_, message.c_str(), nullptr);
        }
    }

    // Shuts down the cell spaces and joins the workers. The failures can still be read.
    void close() { detail::throw_on_error(wg_world_close(world_)); }

    // Throws the first failure if no call has yet, as when it came after the last run.
    void throw_unreported_failure() const { finish(wg_world_unreported_failure(world_)); }

    // Gives true during a run, until the moment that it fails or is asked to stop.
    bool is_running() const noexcept { return WG_LOAD_RELAXED(uint32_t, running_) == 1; }
    // Gives the number of workers, the caller included.
    unsigned threads() const noexcept { return threads_; }
    // Gives the handle for the C interface. This object still owns it.
    wg_world* handle() const noexcept { return world_; }

    // Reads the clock.
    wg_revision revision() const {
        wg_revision revision;
        detail::throw_on_error(wg_world_revision(world_, &revision));
        return revision;
    }

    // Lists every failure. Those of workers come first, from the lowest worker on.
    std::vector<Failure> failures() const { return detail::failures_of(world_); }

private:
    void finish(wg_status status) const {
        if (status != WG_OK) detail::rethrow_on_error(world_, status);
    }

    template <class Step>
    wg_closure closure_of(Step& step) const {
        static_assert(detail::Callable<Step, uint32_t&>::value,
                      "a step must take (unsigned worker)");
        return typename detail::ClosureOf<Step>::Type{world_, step}.pack();
    }

    Outcome take_step(const wg_closure& step, wg_serial_fn serial, void* user) {
        wg_outcome outcome = WG_FINISHED;
        finish(wg_world_step_closure(world_, &step, serial, user, &outcome));
        return static_cast<Outcome>(outcome);
    }

    wg_world* world_ = nullptr;
    const uint32_t* running_ = nullptr;
    uint32_t threads_ = 0;
};

}  // namespace worldgate

#endif
