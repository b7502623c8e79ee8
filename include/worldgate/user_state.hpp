// Turns the user's class into the callbacks of a cell space.
//
// The class needs `void cell_tick(Cell&)`, unless every pass names a function of its own. It may
// have any of:
//
//     void initialise_cell(const CellInfo&);
//     void activate_cell(const CellInfo&);
//     double estimate_load(const CellInfo&, size_t entities);
//     void deinitialise_cell(const CellInfo&);
//
// They are found by name. One that is private, has the wrong parameters or has a likely
// misspelling does not compile. The class must not be final.
#ifndef WORLDGATE_USER_STATE_HPP
#define WORLDGATE_USER_STATE_HPP

#include <functional>
#include <memory>
#include <type_traits>
#include <vector>

#include "cell.hpp"
#include "schema.hpp"

namespace worldgate {

// The optional callbacks of a cell's state. A state may derive from this, and then `override`
// catches every misspelling.
struct UserState {
    // Runs on a background thread when the cell worker ends.
    virtual ~UserState() = default;
    // Loads what the state needs for an area. It runs on a background thread, and so may be slow.
    // The area may be one that nobody ever enters.
    virtual void initialise_cell(const CellInfo&) {}
    // Runs on the driving thread when the cell takes over its first entities. No step is running,
    // so it may touch the host's own state.
    virtual void activate_cell(const CellInfo&) {}
    // Gives the cell's load after a tick, which must be finite and not negative. The default is the
    // number of its entities.
    virtual double estimate_load(const CellInfo&, size_t entities) {
        return static_cast<double>(entities);
    }

    // Gives up an area, on a background thread. The state may then be given another.
    virtual void deinitialise_cell(const CellInfo&) {}
};

namespace detail {

// Each is a spelling that is refused, and what was meant.
#define WORLDGATE_MISSPELLINGS(X)              \
    X(initialize_cell, "initialise_cell")      \
    X(initialise_cells, "initialise_cell")     \
    X(initialize_cells, "initialise_cell")     \
    X(init_cell, "initialise_cell")            \
    X(cell_init, "initialise_cell")            \
    X(cell_initialise, "initialise_cell")      \
    X(cell_initialize, "initialise_cell")      \
    X(initialiseCell, "initialise_cell")       \
    X(initializeCell, "initialise_cell")       \
    X(InitialiseCell, "initialise_cell")       \
    X(InitializeCell, "initialise_cell")       \
    X(activate_cells, "activate_cell")         \
    X(cell_activate, "activate_cell")          \
    X(activateCell, "activate_cell")           \
    X(ActivateCell, "activate_cell")           \
    X(estimated_load, "estimate_load")         \
    X(load_estimate, "estimate_load")          \
    X(estimate_cell_load, "estimate_load")     \
    X(estimateLoad, "estimate_load")           \
    X(EstimateLoad, "estimate_load")           \
    X(deinitialize_cell, "deinitialise_cell")  \
    X(deinitialise_cells, "deinitialise_cell") \
    X(deinitialize_cells, "deinitialise_cell") \
    X(deinit_cell, "deinitialise_cell")        \
    X(cell_deinit, "deinitialise_cell")        \
    X(deactivate_cell, "deinitialise_cell")    \
    X(uninitialise_cell, "deinitialise_cell")  \
    X(uninitialize_cell, "deinitialise_cell")  \
    X(deinitialiseCell, "deinitialise_cell")   \
    X(deinitializeCell, "deinitialise_cell")   \
    X(DeinitialiseCell, "deinitialise_cell")   \
    X(DeinitializeCell, "deinitialise_cell")   \
    X(create_state, "a constructor")           \
    X(destroy_state, "a destructor")           \
    X(after_tick, "CellSpace::after_tick")

// Beside these, a name of the user's is ambiguous, even if it is private or overloaded.
struct Names {
    int cell_tick, initialise_cell, activate_cell, estimate_load, deinitialise_cell;
#define WORLDGATE_NAME(name, meant) int name;
    WORLDGATE_MISSPELLINGS(WORLDGATE_NAME)
#undef WORLDGATE_NAME
};
template <class State>
struct BesideNames : State, Names {};

// Defines has_NAME<State>(0), whose type says whether State has a member NAME.
#define WORLDGATE_HAS(name, ...)                                        \
    template <class State, class = decltype(&BesideNames<State>::name)> \
    std::false_type has_##name(int);                                    \
    template <class State>                                              \
    std::true_type has_##name(long);
WORLDGATE_MISSPELLINGS(WORLDGATE_HAS)

template <class State>
void refuse_misspellings() {
#define WORLDGATE_REFUSE(name, meant)                     \
    static_assert(!decltype(has_##name<State>(0))::value, \
                  "a member named " #name " is never called: use " meant);
    WORLDGATE_MISSPELLINGS(WORLDGATE_REFUSE)
#undef WORLDGATE_REFUSE
}

// Defines try_NAME(state, 0, ...), which does nothing unless State has a member NAME.
#define WORLDGATE_OPTIONAL(name, result, parameters, call)                                         \
    WORLDGATE_HAS(name, )                                                                          \
    template <class State>                                                                         \
    auto try_##name(State& state, int, const CellInfo& info, double* load)->decltype(void(call)) { \
        static_cast<void>(load);                                                                   \
        call;                                                                                      \
    }                                                                                              \
    template <class State>                                                                         \
    void try_##name(State&, long, const CellInfo&, double*) {                                      \
        static_assert(!decltype(has_##name<State>(0))::value,                                      \
                      "a state must declare it in public, as " #result " " #name #parameters);     \
    }
WORLDGATE_OPTIONAL(initialise_cell, void, (const CellInfo&), state.initialise_cell(info))
WORLDGATE_OPTIONAL(activate_cell, void, (const CellInfo&), state.activate_cell(info))
WORLDGATE_OPTIONAL(estimate_load, double, (const CellInfo&, size_t),
                   *load = state.estimate_load(info, static_cast<size_t>(*load)))
WORLDGATE_OPTIONAL(deinitialise_cell, void, (const CellInfo&), state.deinitialise_cell(info))
#undef WORLDGATE_OPTIONAL
WORLDGATE_HAS(cell_tick, )
#undef WORLDGATE_HAS
#undef WORLDGATE_MISSPELLINGS

// Whether a state learns anything of its area. One that only inherits UserState's callbacks does
// not, and so no tick waits for its new areas.
template <class State>
auto only_inherits(int) -> std::integral_constant<
    bool,
    std::is_same<decltype(&State::initialise_cell), decltype(&UserState::initialise_cell)>::value &&
        std::is_same<decltype(&State::activate_cell), decltype(&UserState::activate_cell)>::value>;
template <class State>
std::false_type only_inherits(long);
template <class State>
constexpr bool has_area_state() {
    return (decltype(has_initialise_cell<State>(0))::value ||
            decltype(has_activate_cell<State>(0))::value) &&
           !decltype(only_inherits<State>(0))::value;
}

template <class State>
void try_cell_tick(State& state, Cell& cell, std::true_type) {
    state.cell_tick(cell);
}
template <class State>
void try_cell_tick(State&, Cell&, std::false_type) {}

// Uses a constructor if there is one, and else fills the first members of an aggregate.
template <class State, class... Arguments>
auto new_state(int, const Arguments&... arguments) ->
    typename std::enable_if<std::is_constructible<State, const Arguments&...>::value,
                            State*>::type {
    return new State(arguments...);
}
// The members that are left over are the state's scratch space, and begin empty.
#if defined(__GNUC__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#endif
template <class State, class... Arguments>
State* new_state(long, const Arguments&... arguments) {
    return new State{arguments...};
}
#if defined(__GNUC__)
#pragma GCC diagnostic pop
#endif

// What the callbacks' `state` points to.
template <class State>
struct StateOfWorker {
    // A std::unique_ptr would end the process if the state's destructor threw.
    // NOLINTNEXTLINE(bugprone-exception-escape): the callback that deletes this catches it.
    ~StateOfWorker() noexcept(false) { delete state.release(); }

    std::unique_ptr<State> state;
    std::vector<void*> owners;  // For each pass, the part of the state that has its function.

    static State& of(void* worker) noexcept { return *static_cast<StateOfWorker*>(worker)->state; }
};

// What the callbacks' `user` points to.
struct Model {
    const wg_world* world = nullptr;
    SchemaNames names;
    std::vector<PassMethod> methods;
    std::function<void*()> create;
    // A call shares it, since the callback may replace itself.
    std::shared_ptr<std::function<void()>> after_tick;

    template <class Body>
    static wg_status run(void* user, Body&& body) {
        return guarded(static_cast<Model*>(user)->world, body);
    }

    // Gives StateOfWorker::owners, or throws if the State cannot run some pass.
    template <class State>
    std::vector<void*> owners_in(State* state) const {
        std::vector<void*> owners(methods.size());
        for (size_t pass = 0; pass < methods.size(); ++pass) {
            if (methods[pass].tile_function()) continue;
            if (!methods[pass] && !decltype(has_cell_tick<State>(0))::value) {
                throw Error(WG_INVALID_ARGUMENT,
                            "the State has no cell_tick, and the schema names no other function "
                            "for " +
                                names.passes.label(pass));
            }
            if (methods[pass] && !methods[pass].find_owner(state, owners[pass])) {
                throw Error(WG_INVALID_ARGUMENT,
                            names.passes.label(pass) +
                                " names a member function of a class that is neither the State "
                                "nor a public base of it");
            }
        }
        return owners;
    }

    template <class State>
    void* create_worker() const {
        std::unique_ptr<StateOfWorker<State>> worker(new StateOfWorker<State>);
        worker->state.reset(static_cast<State*>(create()));
        worker->owners = owners_in(worker->state.get());
        return worker.release();
    }

    template <class State>
    void run_pass(const StateOfWorker<State>& worker, const wg_cell& view) const {
        Cell cell(view, names);
        if (const PassMethod& method = methods[view.pass]) {
            method(worker.owners[view.pass], cell);
        } else {
            try_cell_tick(*worker.state, cell, decltype(has_cell_tick<State>(0))());
        }
    }

    static wg_status tile_tick(void* user, const wg_tile* view) {
        const Model& model = *static_cast<Model*>(user);
        return run(user,
                   [&] { model.methods[view->pass].tile_function()(Tile(*view, model.names)); });
    }

    template <class State>
    wg_cell_callbacks callbacks() {
        refuse_misspellings<State>();
        owners_in<State>(nullptr);
        using Worker = StateOfWorker<State>;
        using Info = const wg_cell_info*;
        wg_cell_callbacks table = {};
        table.size = sizeof table;
        table.user = this;
        table.create_state = [](void* user, void** state) {
            return run(user, [&] { *state = static_cast<Model*>(user)->create_worker<State>(); });
        };
        table.destroy_state = [](void* user, void* state) {
            run(user, [&] { delete static_cast<Worker*>(state); });
        };
        table.initialise_cell = [](void* user, void* state, Info info) {
            return run(
                user, [&] { try_initialise_cell(Worker::of(state), 0, CellInfo(*info), nullptr); });
        };
        table.activate_cell = [](void* user, void* state, Info info) {
            return run(user,
                       [&] { try_activate_cell(Worker::of(state), 0, CellInfo(*info), nullptr); });
        };
        table.cell_tick = [](void* user, void* state, const wg_cell* view) {
            return run(user, [&] {
                static_cast<Model*>(user)->run_pass(*static_cast<Worker*>(state), *view);
            });
        };
        table.estimate_load = [](void* user, void* state, Info info, double* load) {
            return run(user,
                       [&] { try_estimate_load(Worker::of(state), 0, CellInfo(*info), load); });
        };
        table.deinitialise_cell = [](void* user, void* state, Info info) {
            return run(user, [&] {
                try_deinitialise_cell(Worker::of(state), 0, CellInfo(*info), nullptr);
            });
        };
        table.after_tick = [](void* user, wg_space*) {
            const auto callback = static_cast<Model*>(user)->after_tick;
            return callback ? run(user, *callback) : WG_OK;
        };
        if (!has_area_state<State>()) table.initialise_cell = table.activate_cell = nullptr;
        return table;
    }
};

}  // namespace detail
}  // namespace worldgate

#endif
