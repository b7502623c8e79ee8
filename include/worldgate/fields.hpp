// The typed fields of a cell space's entities.
#ifndef WORLDGATE_FIELDS_HPP
#define WORLDGATE_FIELDS_HPP

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "describe.hpp"
#include "error.hpp"
#include "handles.hpp"

namespace worldgate {

// A position. In 2D the last coordinate is ignored, and reads as 0.
using Point = std::array<double, 3>;

// A view of elements that lie side by side. Somebody else owns them, or shares them with it.
template <class T>
class Span {
public:
    // Makes a view of `size` elements, which must outlive it.
    Span(T* data, size_t size) noexcept : data_(data), size_(size) {}
    // Makes a view of a whole container, and keeps that alive.
    template <class Values>
    explicit Span(const std::shared_ptr<Values>& values) noexcept
        : data_(values->data()), size_(values->size()), owner_(values) {}

    // Gives the start of the elements, for a loop or an algorithm.
    T* begin() const noexcept { return data_; }
    // Gives the place after the last element.
    T* end() const noexcept { return data_ + size_; }
    // Gives the address of the first element.
    T* data() const noexcept { return data_; }
    // Gives the number of elements.
    size_t size() const noexcept { return size_; }
    // Tells whether it has no elements.
    bool empty() const noexcept { return size_ == 0; }
    // Gives one element. The index is not checked.
    T& operator[](size_t index) const noexcept { return data_[index]; }

private:
    T* data_;
    size_t size_;
    std::shared_ptr<const void> owner_;
};

// Values for one field, on their way to one entity or to several. They come from calling a Field.
struct FieldValues {
    // \cond
    size_t field, mark;
    const void* data;
    size_t count;
    bool* are_stored;  // For objects: set when a call has taken them over. Otherwise null.
    // \endcond
};

namespace detail {

// A std::vector<bool> holds bits, where the C interface has bytes. Other vectors are not copied.
template <class T>
using Unpacked = typename std::conditional<std::is_same<T, bool>::value, uint8_t, T>::type;

template <class T>
const std::vector<T>& unpack(const std::vector<T>& values) noexcept {
    return values;
}
inline std::vector<uint8_t> unpack(const std::vector<bool>& values) {
    return std::vector<uint8_t>(values.begin(), values.end());
}

template <class T>
std::vector<T> repack(std::vector<Unpacked<T>> values) {
    return values;
}
template <>
inline std::vector<bool> repack<bool>(std::vector<uint8_t> values) {
    return std::vector<bool>(values.begin(), values.end());
}

// Stands for FieldValues, and keeps the bytes of a std::vector<bool> for as long.
template <class T>
struct VectorValues {
    size_t field, mark;
    decltype(unpack(std::declval<const std::vector<T>&>())) values;

    operator FieldValues() const noexcept {
        return {field, mark, values.data(), values.size(), nullptr};
    }
};

}  // namespace detail

// Names one column, which holds a T for each entity or link. It comes from a Schema.
template <class T>
struct Field {
    // Its number, which counts from 0 in the order of declaration.
    size_t index;
    // \private It tells the field from another Schema's at the same index.
    size_t mark;

    // Pairs the field with a value for one entity, as in `spawn(id, position, {speed(2.0)})`. The
    // value must outlive the result.
    FieldValues operator()(const T& value) const noexcept {
        return {index, mark, &value, 1, nullptr};
    }

    // Pairs the field with a value for each of many entities, as in `set_all(ids,
    // {speed(speeds)})`. The vector must outlive the result.
    detail::VectorValues<T> operator()(const std::vector<T>& values) const {
        return {index, mark, detail::unpack(values)};
    }

    // Pairs the field with the values of any array, one for each of `count` entities. The array
    // must outlive the result.
    FieldValues operator()(const T* values, size_t count) const noexcept {
        return {index, mark, values, count, nullptr};
    }
};

// A field of any type, as in the list of a kind's fields.
struct AnyField {
    // Converts a field of one type.
    template <class T>
    AnyField(Field<T> field) noexcept : index(field.index), mark(field.mark) {}

    // Its number, which counts from 0 in the order of declaration.
    size_t index;
    // \private It is that of the Field.
    size_t mark;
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

// The declarations of an entity's fields, or of a link's.
class FieldList {
public:
    // Gives what a handle must match, beside the name.
    template <class T>
    size_t add(const std::string& name, bool shared) {
        static_assert(std::is_trivially_copyable<T>::value, "a field must be plain data");
        static_assert(alignof(T) <= 64, "columns are aligned to 64 bytes");
        constexpr wg_scalar scalar = scalar_of<T>();
        typed_names_.push_back(name + field_name_ending<T>());
        fields_.push_back({nullptr, scalar, scalar <= WG_I8 ? uint32_t{sizeof(T)} : 1, shared});
        return sizeof(T) << 8 | scalar;
    }
    void add_object(const std::string& name) {
        typed_names_.push_back(name);
        fields_.push_back({nullptr, WG_OBJECT, 1, 0});
    }

    size_t size() const noexcept { return fields_.size(); }

    // For the C interface. The names point into this object.
    std::vector<wg_field> raw() const {
        std::vector<wg_field> fields = fields_;
        for (size_t index = 0; index < fields.size(); ++index) {
            fields[index].name = typed_names_[index].c_str();
        }
        return fields;
    }

private:
    std::vector<std::string> typed_names_;  // Each field's name, and then its type.
    std::vector<wg_field> fields_;
};

// A number that is too large for 32 bits stays too large for the library, which refuses it.
inline uint32_t saturated(size_t number) noexcept {
    return number < UINT32_MAX ? static_cast<uint32_t>(number) : UINT32_MAX;
}

inline void require_one_each(size_t given, size_t entities, const char* what) {
    if (given == entities) return;
    throw Error(WG_INVALID_ARGUMENT, std::string(what) + " for each entity, but there are " +
                                         std::to_string(given) + " for " +
                                         std::to_string(entities));
}

// The coordinates of one entity after another, as the C interface takes them.
inline std::vector<double> packed(const std::vector<Point>& points, size_t dimensions,
                                  size_t entities) {
    require_one_each(points.size(), entities, "there must be one position");
    std::vector<double> coordinates;
    coordinates.reserve(entities * dimensions);
    for (const Point& point : points) {
        coordinates.insert(coordinates.end(), point.data(), point.data() + dimensions);
    }
    return coordinates;
}

// One pointer for each field, as the C interface takes them.
inline std::vector<const void*> field_pointers(std::initializer_list<FieldValues> values,
                                               const NameList& fields, size_t entities) {
    std::vector<const void*> pointers(fields.size());
    for (const FieldValues& given : values) {
        require_one_each(given.count, entities, "a field needs one value");
        const void*& pointer = pointers[fields.checked(given.field, given.mark)];
        if (given.are_stored && (*given.are_stored || pointer)) {
            throw Error(WG_INVALID_ARGUMENT, fields.label(given.field) + " is given objects twice");
        }
        pointer = given.data;
    }
    return pointers;
}

// It must follow each call that has succeeded with those pointers, since the objects among the
// values are then the library's.
inline void mark_stored(std::initializer_list<FieldValues> values) noexcept {
    for (const FieldValues& given : values) {
        if (given.are_stored) *given.are_stored = true;
    }
}

}  // namespace detail

}  // namespace worldgate

#endif
