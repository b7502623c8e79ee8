// Handles of agents, their answers, and how an agent is made after the callback that asked for it.
#ifndef WORLDGATE_AGENT_HPP
#define WORLDGATE_AGENT_HPP

#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include "error.hpp"

namespace worldgate {

// The handle of an agent of type T. `Agent<>` is the handle of an agent of any type.
template <class T = void>
struct Agent {
    // Makes a handle that stands for no agent.
    Agent() = default;
    // Wraps a handle of the C interface.
    explicit Agent(wg_agent handle) noexcept : id(handle) {}
    // Converts a handle of one type into an `Agent<>`.
    template <class U, class = typename std::enable_if<std::is_void<T>::value, U>::type>
    Agent(Agent<U> typed) noexcept : id(typed.id) {}

    // Tells whether it stands for an agent, which need not be alive any more.
    explicit operator bool() const noexcept { return id != 0; }
    // Tells whether both stand for the same agent.
    friend bool operator==(Agent one, Agent other) noexcept { return one.id == other.id; }
    // Tells whether they stand for different agents.
    friend bool operator!=(Agent one, Agent other) noexcept { return one.id != other.id; }
    // Orders handles by their ids, as for the keys of a map.
    friend bool operator<(Agent one, Agent other) noexcept { return one.id < other.id; }

    // The handle of the C interface, which is 0 for no agent.
    wg_agent id = 0;
};

// What comes next for an agent: the revision of its next event, asleep() or freed().
using Next = wg_revision;

// Gives the revision with this iteration and sub-iteration.
constexpr Next at(int64_t iteration, int64_t sub_iteration = 0) {
    return {iteration, sub_iteration};
}

// Gives the answer that leaves an agent alive with no event pending.
constexpr Next asleep() { return at(WG_SLEEP); }
// Gives the answer that destroys an agent.
constexpr Next freed() { return at(WG_FREE); }

namespace detail {

// Whether the library's copy of a value's bytes is as good as the value.
template <class T>
constexpr bool is_plain() {
    return std::is_trivially_copyable<T>::value && alignof(T) <= 16;
}

// Uses a constructor if there is one, and else fills an aggregate.
template <class T, class... Arguments>
auto construct(int, void* place, Arguments&&... arguments) ->
    typename std::enable_if<std::is_constructible<T, Arguments...>::value>::type {
    ::new (place) T(std::forward<Arguments>(arguments)...);
}
template <class T, class... Arguments>
void construct(long, void* place, Arguments&&... arguments) {
    ::new (place) T{std::forward<Arguments>(arguments)...};
}

// A constructor's arguments. Unlike a tuple, it is trivially copyable if they are.
template <class... Values>
struct Pack {
    explicit Pack(int) {}
    template <class T, class... Before>
    void build(void* place, Before&&... before) {
        construct<T>(0, place, std::forward<Before>(before)...);
    }
};

template <class Head, class... Tail>
struct Pack<Head, Tail...> : Pack<Tail...> {
    template <class First, class... Rest>
    Pack(int, First&& first, Rest&&... rest)
        : Pack<Tail...>(0, std::forward<Rest>(rest)...), head(std::forward<First>(first)) {}
    template <class T, class... Before>
    void build(void* place, Before&&... before) {
        Pack<Tail...>::template build<T>(place, std::forward<Before>(before)..., std::move(head));
    }
    Head head;
};

// Every recipe begins with one of these. With a null place it only releases the arguments.
using Make = wg_status (*)(const wg_world* world, const void* recipe, void* place);

template <class T, class Arguments, bool = is_plain<Arguments>()>
struct Recipe {
    template <class... Values>
    static Recipe of(Values&&... values) {
        return {follow, Arguments(0, std::forward<Values>(values)...)};
    }
    static wg_status follow(const wg_world* world, const void* recipe, void* place) {
        Arguments copy = static_cast<const Recipe*>(recipe)->arguments;
        return place ? guarded(world, [&] { copy.template build<T>(place); }) : WG_OK;
    }
    Make make;
    Arguments arguments;
};

template <class T, class Arguments>
struct Recipe<T, Arguments, false> {
    template <class... Values>
    static Recipe of(Values&&... values) {
        return {follow, new Arguments(0, std::forward<Values>(values)...)};
    }
    static wg_status follow(const wg_world* world, const void* recipe, void* place) {
        const std::unique_ptr<Arguments> owned(static_cast<const Recipe*>(recipe)->arguments);
        return place ? guarded(world, [&] { owned->template build<T>(place); }) : WG_OK;
    }
    Make make;
    Arguments* arguments;
};

// A recipe that is followed before the call returns.
template <class Body>
struct Borrowed {
    explicit Borrowed(Body& callable) : make(follow), body(&callable) {}
    static wg_status follow(const wg_world*, const void* recipe, void* place) {
        return (*static_cast<const Borrowed*>(recipe)->body)(place);
    }
    Make make;
    Body* body;
};

}  // namespace detail
}  // namespace worldgate

#endif
