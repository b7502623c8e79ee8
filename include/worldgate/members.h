// Declares the members of a struct that a checkpoint stores as its bytes. A file that was saved
// before they were changed is then refused. See docs/checkpoints.md.
#ifndef WORLDGATE_MEMBERS_H
#define WORLDGATE_MEMBERS_H

#ifdef __cplusplus
namespace worldgate {
namespace detail {
struct Members;
}
}  // namespace worldgate

// `text` is made by the caller, since passing the declarations on would expand the macros in them.
#define WORLDGATE_MEMBERS_ARE(text)             \
    friend struct ::worldgate::detail::Members; \
    static const char* wg_members() { return "{" text "}"; }

// Declares all members of the struct that it stands in. Their types must be built in, or arrays of
// those. WG_DESCRIBE in describe.hpp takes any type.
#define WG_MEMBERS(...) __VA_ARGS__ WORLDGATE_MEMBERS_ARE(#__VA_ARGS__)
#else
#define WORLDGATE_MEMBERS_ARE(text)
#endif

// Defines the struct and type `tag` with these members, and `tag_name()`, which gives the name to
// use for a type of agent, a field or a message.
#define WG_STRUCT(tag, ...)                             \
    typedef struct tag tag;                             \
    struct tag {                                        \
        __VA_ARGS__ WORLDGATE_MEMBERS_ARE(#__VA_ARGS__) \
    };                                                  \
    static inline const char* tag##_name(void) { return #tag " {" #__VA_ARGS__ "}"; }

#endif
