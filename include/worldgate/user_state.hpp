// Turns the user's class into the callbacks of a cell space.
//
// The class needs `void cell_tick(Cell&)`, and may have any of:
//
//     void initialise_cell(const CellInfo&);
//     void activate_cell(const CellInfo&);
//     double estimate_load(const CellInfo&, size_t entities);
//     void deinitialise_cell(const CellInfo&);
//
// They are found by name, so one with the wrong parameters does not compile. The class must not be
// final.
#ifndef WORLDGATE_USER_STATE_HPP
#define WORLDGATE_USER_STATE_HPP

#include <functional>
#include <type_traits>

#include "cell.hpp"

namespace worldgate {
namespace detail {

// Beside these, a name of the user's is ambiguous, even if it is private or overloaded.
struct OptionalNames {
    int initialise_cell, activate_cell, estimate_load, deinitialise_cell;
};
template <class State>
struct BesideNames : State, OptionalNames {};

// Defines try_NAME(state, 0, ...), which does nothing unless State has a member NAME.
#define WORLDGATE_OPTIONAL(name, call)                                        \
    template <class State, class = decltype(&BesideNames<State>::name)>       \
    void try_##name(State&, int, const CellInfo&, double*) {}                 \
    template <class State>                                                    \
    void try_##name(State& state, long, const CellInfo& info, double* load) { \
        static_cast<void>(load);                                              \
        call;                                                                 \
    }
WORLDGATE_OPTIONAL(initialise_cell, state.initialise_cell(info))
WORLDGATE_OPTIONAL(activate_cell, state.activate_cell(info))
WORLDGATE_OPTIONAL(estimate_load, *load = state.estimate_load(info, static_cast<size_t>(*load)))
WORLDGATE_OPTIONAL(deinitialise_cell, state.deinitialise_cell(info))
#undef WORLDGATE_OPTIONAL

// What the callbacks' `user` points to.
struct Model {
    const wg_world* world = nullptr;
    Marks marks;
    std::function<void*()> create;
    std::function<void()> after_tick;

    template <class Body>
    static wg_status run(void* user, Body&& body) {
        return guarded(static_cast<Model*>(user)->world, body);
    }

    template <class State>
    wg_cell_callbacks callbacks() {
        using Info = const wg_cell_info*;
        wg_cell_callbacks table = {};
        table.size = sizeof table;
        table.user = this;
        table.create_state = [](void* user, void** state) {
            return run(user, [&] { *state = static_cast<Model*>(user)->create(); });
        };
        table.destroy_state = [](void* user, void* state) {
            run(user, [&] { delete static_cast<State*>(state); });
        };
        table.initialise_cell = [](void* user, void* state, Info info) {
            return run(user, [&] {
                try_initialise_cell(*static_cast<State*>(state), 0, CellInfo(*info), nullptr);
            });
        };
        table.activate_cell = [](void* user, void* state, Info info) {
            return run(user, [&] {
                try_activate_cell(*static_cast<State*>(state), 0, CellInfo(*info), nullptr);
            });
        };
        table.cell_tick = [](void* user, void* state, const wg_cell* view) {
            Cell cell(*view, static_cast<Model*>(user)->marks);
            return run(user, [&] { static_cast<State*>(state)->cell_tick(cell); });
        };
        table.estimate_load = [](void* user, void* state, Info info, double* load) {
            return run(user, [&] {
                try_estimate_load(*static_cast<State*>(state), 0, CellInfo(*info), load);
            });
        };
        table.deinitialise_cell = [](void* user, void* state, Info info) {
            return run(user, [&] {
                try_deinitialise_cell(*static_cast<State*>(state), 0, CellInfo(*info), nullptr);
            });
        };
        table.after_tick = [](void* user, wg_space*) {
            const auto& callback = static_cast<Model*>(user)->after_tick;
            return callback ? run(user, callback) : WG_OK;
        };
        return table;
    }
};

}  // namespace detail
}  // namespace worldgate

#endif
