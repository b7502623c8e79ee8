// Turns a C++ type into the text from which the library knows it. See docs/checkpoints.md.
#ifndef WORLDGATE_DESCRIBE_HPP
#define WORLDGATE_DESCRIBE_HPP

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <string>
#include <type_traits>
#include <vector>

#include "agent.hpp"
#include "members.h"

// Names all members of the struct that it stands in, those of its bases too. Their types are found
// by the compiler, and one that is a struct must be described in its turn.
#define WG_DESCRIBE(...)                                                               \
    friend struct ::worldgate::detail::Members;                                        \
    std::string wg_describe() const {                                                  \
        return ::worldgate::detail::describe_record(*this, #__VA_ARGS__, __VA_ARGS__); \
    }

// Describes a type from outside, in the global namespace, by its members or as another type.
// Examples are `WG_DESCRIBE_AS(Vector, double x, y;)` and `WG_DESCRIBE_AS(std::complex<float>,
// float[2])`.
#define WG_DESCRIBE_AS(type, ...)                                  \
    template <>                                                    \
    struct worldgate::Description<type> {                          \
        static std::string text() { return "{" #__VA_ARGS__ "}"; } \
    };

namespace worldgate {

// \cond
// Its text() describes a T, and is empty if nothing does.
template <class T, class = void>
struct Description;
// \endcond

namespace detail {

// Stands for a type that cannot be described. The library gives the reason if it is ever saved.
inline std::string unknown_type(const std::string& reason) { return "{?\"" + reason + "\"}"; }

// Describes a T that is a part of something else. The library checks the size.
template <class T>
std::string describe_part(const std::string& name) {
    const std::string text = Description<typename std::remove_cv<T>::type>::text();
    if (text.empty()) return unknown_type("the type of " + name + " is not described");
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer, which is refused later.
    return "{" + text + "}(" + std::to_string(sizeof(T)) + ")";
}

// Describes a T that is the whole of a message.
template <class T>
std::string describe_message() {
    const std::string text = Description<T>::text();
    return text.empty() ? unknown_type("its members are not declared") : text;
}

// What follows the name of a field or of a type of agent.
template <class T>
std::string name_ending() {
    const std::string text = Description<T>::text();
    if (text.empty()) return "";
    return text.front() == '{' && text.back() != ']' ? " " + text : " {" + text + "}";
}

template <class T>
std::string describe_array(size_t length) {
    const std::string text = Description<typename std::remove_cv<T>::type>::text();
    return text.empty() ? text : describe_part<T>("") + "[" + std::to_string(length) + "]";
}

struct MemberLayout {
    uintptr_t offset;
    size_t size, alignment;
    std::string (*describe)(const std::string& name);
};

// Whether there is more room between the members, or after them, than their alignment explains.
inline bool leaves_out_a_member(std::vector<MemberLayout> members, size_t size, size_t alignment) {
    std::sort(members.begin(), members.end(),
              [](const MemberLayout& a, const MemberLayout& b) { return a.offset < b.offset; });
    // If no member has the struct's alignment, then any of them may have been given it by alignas.
    const bool is_over_aligned =
        std::all_of(members.begin(), members.end(),
                    [&](const MemberLayout& it) { return it.alignment < alignment; });
    size_t end = 0;
    for (const MemberLayout& member : members) {
        if (member.offset >= end + (is_over_aligned ? alignment : member.alignment)) return true;
        end = (std::max<size_t>)(end, member.offset + member.size);
    }
    return size >= end + alignment;
}

// `names` are those of the members, with commas between them.
inline std::string describe_layout(const std::vector<MemberLayout>& members, std::string names,
                                   size_t size, size_t alignment) {
    names.erase(std::remove(names.begin(), names.end(), ' '), names.end());
    std::string text;
    size_t start = 0;
    for (const MemberLayout& member : members) {
        const std::string name = names.substr(start, names.find(',', start) - start);
        start += name.size() + 1;
        // A reference to a bit field or to a packed member is one to a copy.
        if (member.offset >= size) return unknown_type(name + " has no address in its struct");
        text += member.describe(name) + " \"" + name + "\" @" + std::to_string(member.offset) + ";";
    }
    if (leaves_out_a_member(members, size, alignment)) {
        return unknown_type("WG_DESCRIBE(" + names + ") leaves out a member");
    }
    return "{" + text + "}(" + std::to_string(size) + ")";
}

template <class T>
uintptr_t address_of(const T& value) {
    return reinterpret_cast<uintptr_t>(std::addressof(value));
}

template <class T, class... Types>
std::string describe_record(const T& record, const char* names, const Types&... members) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a member may be a pointer.
    return describe_layout({MemberLayout{address_of(members) - address_of(record), sizeof(Types),
                                         alignof(Types), describe_part<Types>}...},
                           names, sizeof(T), alignof(T));
}

// A friend, since a private WG_DESCRIBE or WG_MEMBERS would otherwise pass for none.
struct Members {
    template <class T, class = typename std::enable_if<std::is_trivially_copyable<T>::value>::type>
    static auto of(int) -> decltype(std::declval<const T&>().wg_describe()) {
        // Zeroed bytes serve as a T, which may have no default constructor.
        size_t room = sizeof(T) + alignof(T);
        const std::unique_ptr<void, void (*)(void*)> memory(std::calloc(room, 1), std::free);
        void* place = memory.get();
        if (!place) throw std::bad_alloc();
        return static_cast<const T*>(std::align(alignof(T), sizeof(T), place, room))->wg_describe();
    }
    template <class T>
    static auto of(long) -> decltype(std::string(T::wg_members())) {
        return T::wg_members();
    }
    template <class T>
    static std::string of(...) {
        return std::is_empty<T>::value ? "{}(" + std::to_string(sizeof(T)) + ")" : "";
    }
};

}  // namespace detail

// \cond
template <class T, class>
struct Description {
    static std::string text() { return detail::Members::of<T>(0); }
};

template <class T>
struct Description<T, typename std::enable_if<std::is_arithmetic<T>::value>::type> {
    static std::string text() {
        if (std::is_same<T, bool>::value) return "bool";
        if (std::is_same<T, char>::value) return "char";
        if (std::is_same<T, long double>::value) return "long double";
        const char* kind = std::is_floating_point<T>::value ? "f"
                           : std::is_signed<T>::value       ? "i"
                                                            : "u";
        // With a plain `+`, GCC 12 gives a false warning about overlapping memory.
        return std::string(kind).append(std::to_string(8 * sizeof(T)));
    }
};

template <class T>
struct Description<T, typename std::enable_if<std::is_enum<T>::value>::type>
    : Description<typename std::underlying_type<T>::type> {};

template <class T, size_t Length>
struct Description<T[Length]> {
    static std::string text() { return detail::describe_array<T>(Length); }
};

template <class T, size_t Length>
struct Description<std::array<T, Length>> {
    static std::string text() { return detail::describe_array<T>(Length); }
};

template <class T>
struct Description<T*> {
    static std::string text() {
        return detail::unknown_type("it holds a pointer, which another run cannot use");
    }
};

template <class T>
struct Description<Agent<T>> {
    static std::string text() { return "agent"; }
};

template <>
struct Description<wg_revision> {
    static std::string text() { return "wg_revision"; }
};
// \endcond

}  // namespace worldgate

#endif
