// The function that a pass calls. A Schema holds it before the class of the State is known.
#ifndef WORLDGATE_PASS_METHOD_HPP
#define WORLDGATE_PASS_METHOD_HPP

#include <functional>
#include <utility>

#include "callable.hpp"

namespace worldgate {

class Cell;
class Tile;

// What a grid pass calls.
using TileFunction = std::function<void(const Tile&)>;

namespace detail {

// A plain function, or a member function of some class, its owner, which is the State or one of its
// bases.
class PassMethod {
public:
    // No function: the pass calls cell_tick.
    PassMethod() = default;

    template <class Owner, class Function>
    static PassMethod of_cells(Function Owner::*member) {
        PassMethod method;
        method.call_ = [member](void* owner, Cell& cell) {
            (static_cast<Owner*>(owner)->*member)(cell);
        };
        method.owner_tag_ = tag_of<Owner>();
        method.catch_owner_ = catch_as<Owner>;
        return method;
    }

    template <class Function>
    static PassMethod of_cells(Function function) {
        static_assert(Callable<const Function, Cell&>::value,
                      "a pass must take (worldgate::Cell&), and cannot be mutable, since several "
                      "threads call it at once");
        PassMethod method;
        method.call_ = [function](void*, Cell& cell) { function(cell); };
        return method;
    }

    // A grid pass has no State, and calls a plain function.
    explicit PassMethod(TileFunction update) : update_(std::move(update)) {}
    const TileFunction& tile_function() const noexcept { return update_; }

    explicit operator bool() const noexcept { return static_cast<bool>(call_); }

    // Sets `owner` to the part of `state` that has the function, or else gives false. With a null
    // `state` it only tells whether there is such a part.
    template <class State>
    bool find_owner(State* state, void*& owner) const {
        owner = state;
        return !owner_tag_ || owner_tag_ == tag_of<State>() || catch_owner_(throw_as<State>, owner);
    }

    void operator()(void* owner, Cell& cell) const { call_(owner, cell); }

private:
    template <class Class>
    static const void* tag_of() noexcept {
        static char tag;
        return &tag;
    }

    // No code knows both classes. A handler is the one place where C++ then converts a pointer to
    // that of a base.
    // NOLINTBEGIN(misc-throw-by-value-catch-by-reference)
    template <class State>
    static void throw_as(void* state) {
        throw static_cast<State*>(state);
    }
    template <class Owner>
    static bool catch_as(void (*throw_state)(void*), void*& object) {
        try {
            throw_state(object);
        } catch (Owner* owner) {
            object = owner;
            return true;
        } catch (...) {
        }
        return false;
    }
    // NOLINTEND(misc-throw-by-value-catch-by-reference)

    std::function<void(void*, Cell&)> call_;
    TileFunction update_;
    const void* owner_tag_ = nullptr;
    bool (*catch_owner_)(void (*)(void*), void*&) = nullptr;
};

}  // namespace detail
}  // namespace worldgate

#endif
