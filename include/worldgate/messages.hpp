// The addresses and the contents of a cell space's messages.
#ifndef WORLDGATE_MESSAGES_HPP
#define WORLDGATE_MESSAGES_HPP

#include <cstring>
#include <string>
#include <type_traits>

#include "describe.hpp"
#include "fields.hpp"

namespace worldgate {
namespace detail {

// The space whose messages this thread has asked for last.
inline const wg_space*& space_being_read() {
    static thread_local const wg_space* space;
    return space;
}

template <class T>
void tell_of_message(const wg_space* space, bool is_read) {
    const std::string type = describe_message<T>();
    const wg_status status = wg_space_note_message(space, type.c_str(), sizeof(T), is_read);
    // A copy of a message may be read after its space has gone.
    if (status != WG_INVALID_ARGUMENT) throw_on_error(status);
}

// Lets a space know that it carries messages of type T, for its checkpoints. No handle is ever used
// again, so each thread need tell a space only once.
template <class T, bool IsRead>
inline void note_message(const wg_space* space) {
    static_assert(std::is_trivially_copyable<T>::value, "a message must be plain data");
    static thread_local const wg_space* told;
    if (space == told) return;
    tell_of_message<T>(space, IsRead);
    told = space;
}

}  // namespace detail

// Gives the address of the entity with this id, wherever that is.
inline wg_address to_entity(uint64_t id) noexcept { return {WG_TO_ENTITY, id, {}, {}, 0}; }

// Gives the address of everything at most `radius` from `centre`.
inline wg_address to_ball(const Point& centre, double radius) noexcept {
    return {WG_TO_BALL, 0, {centre[0], centre[1], centre[2]}, {}, radius};
}

// Gives the address of everything from `low` up to but not including `high`.
inline wg_address to_box(const Point& low, const Point& high) noexcept {
    return {WG_TO_BOX, 0, {low[0], low[1], low[2]}, {high[0], high[1], high[2]}, 0};
}

// Gives the content of a message. T must be the type that was sent.
template <class T>
T content_of(const wg_message& message) {
    if (message.size != sizeof(T)) throw Error(WG_INVALID_ARGUMENT, "the message is another type");
    detail::note_message<T, true>(detail::space_being_read());
    T content;
    std::memcpy(&content, message.data, sizeof content);
    return content;
}

}  // namespace worldgate

#endif
