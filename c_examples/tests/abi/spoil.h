// Arguments that go bad one at a time. A call is written once, with its good arguments wrapped in
// these functions, and is then repeated until each of them has given each of its bad values.
#ifndef SPOIL_H
#define SPOIL_H

#include <type_traits>

#include "places.h"

struct Expected {
    wg_status status;
    const char* cause;
};

// How many bad values this attempt has yet to pass over, and what the chosen one must give.
inline int to_pass_over;
inline Expected expected;

template <class Handle>
inline Handle* destroyed;

template <class T, class Bad>
T either(T good, Bad bad, const char* cause, wg_status status = WG_INVALID_ARGUMENT) {
    if (to_pass_over-- != 0) return good;
    expected = {status, cause};
    return (T)bad;
}

// A pointer that may be null.
template <class T>
T* aligned(T* good) {
    return either(good, (const char*)good + 1, "misaligned");
}

// A pointer to data or to a function.
template <class T>
T* needed(T* good) {
    if constexpr (std::is_object_v<T>) {
        if (alignof(T) > 1) good = aligned(good);
    }
    return either(good, nullptr, "is null");
}

// A place for a result.
template <class T>
T* result() {
    static T places[4];
    return needed(places);
}

// A struct that begins with its size.
template <class T>
const T* sized(const T& good) {
    static struct {
        T known;
        uint64_t unknown;
    } newer;
    newer = {good, 1};
    size_t& size = newer.known.size;
    size = either(either(size, 0, "size is 0"), SIZE_MAX, "size is 18446744073709551615");
    size = either(size, sizeof newer, "this version of the library");
    return &newer.known;
}

// The size of a struct that the library fills.
template <class T>
size_t size_of() {
    return either(either(sizeof(T), 0, "size is 0"), SIZE_MAX, "size is 18446744073709551615");
}

// A count or an index that cannot be as large as its type allows. The error must quote it.
template <class T>
T bounded(T good) {
    return either(good, ~T(0), sizeof(T) == 4 ? "4294967295" : "18446744073709551615");
}

template <class Handle>
Handle* handle_or_null(Handle* good) {
    void* other = std::is_same_v<Handle, wg_world> ? (void*)space : (void*)world;
    good = either(good, destroyed<Handle>, "destroyed");
    good = either(good, other, "another kind");
    return either(good, &expected, "never a handle");
}

template <class Handle>
Handle* handle(Handle* good) {
    return either(handle_or_null(good), nullptr, "is null");
}

// The cell or the batch of the running callback.
template <class View>
View* lent(View* good) {
    static std::remove_const_t<View> other;
    return either(either(good, &other, "has returned"), nullptr, "is null");
}

#endif
