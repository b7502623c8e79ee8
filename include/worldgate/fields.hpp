// The typed fields of a cell space's entities, and the addresses of messages.
#ifndef WORLDGATE_FIELDS_HPP
#define WORLDGATE_FIELDS_HPP

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "describe.hpp"
#include "error.hpp"

namespace worldgate {

// A position. In 2D the last coordinate is ignored, and reads as 0.
using Point = std::array<double, 3>;

// Elements that somebody else owns, or that it shares with them.
template <class T>
class Span {
public:
    Span(T* data, size_t size) noexcept : data_(data), size_(size) {}
    // It keeps the values alive.
    template <class Values>
    explicit Span(const std::shared_ptr<Values>& values) noexcept
        : data_(values->data()), size_(values->size()), owner_(values) {}

    T* begin() const noexcept { return data_; }
    T* end() const noexcept { return data_ + size_; }
    T* data() const noexcept { return data_; }
    size_t size() const noexcept { return size_; }
    bool empty() const noexcept { return size_ == 0; }
    T& operator[](size_t index) const noexcept { return data_[index]; }

private:
    T* data_;
    size_t size_;
    std::shared_ptr<const void> owner_;
};

// Values for one field, on their way to one entity or to several.
struct FieldValues {
    size_t field, mark;
    const void* data;
    size_t count;
};

// Names one column. It comes from a Schema.
template <class T>
struct Field {
    size_t index;
    size_t mark;  // Tells it from another Schema's field at the same index.

    // As in spawn(id, position, {speed(2.0)}). The value must outlive the result.
    FieldValues operator()(const T& value) const noexcept { return {index, mark, &value, 1}; }
    FieldValues operator()(const std::vector<T>& values) const noexcept {
        return {index, mark, values.data(), values.size()};
    }
};

namespace detail {

template <class T>
constexpr wg_scalar scalar_of() {
    return std::is_same<T, float>::value    ? WG_F32
           : std::is_same<T, double>::value ? WG_F64
           : !std::is_integral<T>::value    ? WG_U8
           : sizeof(T) == 2                 ? (std::is_signed<T>::value ? WG_I16 : WG_U16)
           : sizeof(T) == 4                 ? (std::is_signed<T>::value ? WG_I32 : WG_U32)
           : sizeof(T) == 8                 ? (std::is_signed<T>::value ? WG_I64 : WG_U64)
                                            : (std::is_signed<T>::value ? WG_I8 : WG_U8);
}

// Declares a field's type, where its scalar alone would not.
template <class T>
std::string field_name_ending() {
    const std::string text = Description<T>::text();
    // The library takes one byte for a number, and several for a struct.
    if (text.empty() && sizeof(T) == 1) return " " + unknown_type("its members are not declared");
    const bool is_number =
        std::is_arithmetic<T>::value && sizeof(T) <= 8 && text != "bool" && text != "char";
    return is_number ? "" : name_ending<T>();
}

// The mark of each field of a space.
using Marks = std::vector<size_t>;

inline size_t checked_field(size_t field, size_t mark, const Marks& marks) {
    if (field >= marks.size() || marks[field] != mark) {
        throw Error(WG_INVALID_ARGUMENT, "the field is of another space");
    }
    return field;
}

// One pointer for each field, as the C interface takes them.
inline std::vector<const void*> field_pointers(std::initializer_list<FieldValues> values,
                                               const Marks& marks, size_t entities) {
    std::vector<const void*> pointers(marks.size());
    for (const FieldValues& given : values) {
        if (given.count != entities) {
            throw Error(WG_INVALID_ARGUMENT, "a field needs one value for each entity");
        }
        pointers[checked_field(given.field, given.mark, marks)] = given.data;
    }
    return pointers;
}

}  // namespace detail

// The plain data that every entity has, beside its id and position.
class Schema {
public:
    // A field that only its entity reads.
    template <class T>
    Field<T> add(const std::string& name) {
        return declare<T>(name, false);
    }

    // A field that neighbours may read. Only these are copied to ghosts.
    template <class T>
    Field<T> add_shared(const std::string& name) {
        return declare<T>(name, true);
    }

    // For the C interface. The names point into this object.
    std::vector<wg_field> fields() const {
        std::vector<wg_field> fields = fields_;
        for (size_t index = 0; index < fields.size(); ++index) {
            fields[index].name = names_[index].c_str();
        }
        return fields;
    }

    const detail::Marks& marks() const noexcept { return marks_; }

private:
    template <class T>
    Field<T> declare(const std::string& name, bool shared) {
        static_assert(std::is_trivially_copyable<T>::value, "a field must be plain data");
        static_assert(alignof(T) <= 64, "columns are aligned to 64 bytes");
        constexpr wg_scalar scalar = detail::scalar_of<T>();
        names_.push_back(name + detail::field_name_ending<T>());
        fields_.push_back({nullptr, scalar, scalar <= WG_I8 ? uint32_t{sizeof(T)} : 1, shared});
        marks_.push_back(std::hash<std::string>()(name) ^ (sizeof(T) << 8 | scalar));
        return {fields_.size() - 1, marks_.back()};
    }

    std::vector<std::string> names_;
    std::vector<wg_field> fields_;
    detail::Marks marks_;
};

// The entity with this id, wherever it is.
inline wg_address to_entity(uint64_t id) noexcept { return {WG_TO_ENTITY, id, {}, {}, 0}; }

// Everything at most `radius` from `centre`.
inline wg_address to_ball(const Point& centre, double radius) noexcept {
    return {WG_TO_BALL, 0, {centre[0], centre[1], centre[2]}, {}, radius};
}

// Everything from `low` up to but not including `high`.
inline wg_address to_box(const Point& low, const Point& high) noexcept {
    return {WG_TO_BOX, 0, {low[0], low[1], low[2]}, {high[0], high[1], high[2]}, 0};
}

}  // namespace worldgate

#endif
