// Records, which passes and events emit for a recording. See docs/results.md.
#ifndef WORLDGATE_RECORDS_HPP
#define WORLDGATE_RECORDS_HPP

#include <cstdint>
#include <string>
#include <type_traits>

#include "describe.hpp"

namespace worldgate {

// A type of record, each of which is one T. It comes from a Schema or from Events.
template <class T>
struct Records {
    // The type of one record.
    using Record = T;
    // Its number, which counts from 0 in the order of declaration.
    uint32_t index;
};

namespace detail {

// The name of a type of record, as the C interface takes it.
template <class T>
std::string record_name(const std::string& name) {
    static_assert(std::is_trivially_copyable<T>::value, "a record must be plain data");
    return name + name_ending<T>();
}

}  // namespace detail
}  // namespace worldgate

#endif
