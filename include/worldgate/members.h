// Makes the members of a struct a part of its name in a checkpoint. A file that was saved before
// they were changed or reordered is then refused. See docs/checkpoints.md.
#ifndef WORLDGATE_MEMBERS_H
#define WORLDGATE_MEMBERS_H

// Defines the struct and type `tag` with these members, and `tag_name()`, which gives the name to
// use for a type of agent or a field.
#define WG_STRUCT(tag, ...) \
    typedef struct tag tag; \
    struct tag {            \
        __VA_ARGS__         \
    };                      \
    static inline const char* tag##_name(void) { return #tag " {" #__VA_ARGS__ "}"; }

#ifdef __cplusplus
#include <string>

// Declares these members, in a struct that is an agent, a Message or a field.
#define WG_MEMBERS(...)                         \
    __VA_ARGS__                                 \
    friend struct ::worldgate::detail::Members; \
    static const char* wg_members() { return " {" #__VA_ARGS__ "}"; }

namespace worldgate {
namespace detail {

// A friend, since a private WG_MEMBERS would otherwise pass for none.
struct Members {
    template <class T>
    static auto of(int) -> decltype(std::string(T::wg_members())) {
        return T::wg_members();
    }
    template <class T>
    static std::string of(long) {
        return std::string();
    }
};

// What follows the name of a T. It is empty without WG_MEMBERS.
template <class T>
std::string members_of() {
    return Members::of<T>(0);
}

}  // namespace detail
}  // namespace worldgate
#endif

#endif
