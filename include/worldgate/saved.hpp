// How an agent that is a C++ object goes into a checkpoint.
#ifndef WORLDGATE_SAVED_HPP
#define WORLDGATE_SAVED_HPP

#include <cstring>
#include <exception>
#include <new>
#include <string>
#include <type_traits>
#include <utility>

#include "error.hpp"

namespace worldgate {
namespace detail {

// The callbacks run on the thread that saves or restores, and their failure is not the World's.
inline std::exception_ptr& thrown_in_checkpoint() {
    static thread_local std::exception_ptr thrown;
    return thrown;
}

template <class T>
struct Saved {
    static wg_status save(void*, const void* data, void* bytes, size_t capacity, size_t* size) {
        return keeping_exception([&] {
            const std::string saved = static_cast<const T*>(data)->save();
            *size = saved.size();
            if (*size <= capacity) std::memcpy(bytes, saved.data(), *size);
        });
    }

    static wg_status load(void*, void* data, wg_agent, const void* bytes, size_t size) {
        return keeping_exception(
            [&] { ::new (data) T(T::load(std::string(static_cast<const char*>(bytes), size))); });
    }

    template <class Body>
    static wg_status keeping_exception(Body body) noexcept {
        try {
            body();
            return WG_OK;
        } catch (...) {
            thrown_in_checkpoint() = std::current_exception();
            return WG_FAILED;
        }
    }
};

template <class T, class = decltype(std::string(std::declval<const T&>().save()))>
void choose_storage(wg_agent_type& type, int) {
    type.save = Saved<T>::save;
    type.load = Saved<T>::load;
}

// Whether T has half of the pair, or a save() that is not const.
template <class T>
auto means_to_save(int) -> decltype(void(T(T::load(std::string()))), std::true_type());
template <class T>
auto means_to_save(long)
    -> decltype(void(std::string(std::declval<T&>().save())), std::true_type());
template <class T>
std::false_type means_to_save(...);

template <class T>
void choose_storage(wg_agent_type& type, long) {
    static_assert(!decltype(means_to_save<T>(0))::value,
                  "an agent that saves itself needs a public `std::string save() const`");
    if (!std::is_trivially_copyable<T>::value) type.flags |= WG_TYPE_NOT_PLAIN;
}

}  // namespace detail
}  // namespace worldgate

#endif
