// Fields that hold objects of the host's own classes. See docs/objects.md.
#ifndef WORLDGATE_OBJECTS_HPP
#define WORLDGATE_OBJECTS_HPP

#include <memory>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "fields.hpp"
#include "saved.hpp"

namespace worldgate {

// Objects for one field, on their way to one entity or to several. It destroys them, unless a call
// has stored them.
template <class T>
class NewObjects {
public:
    // \private Only an ObjectField makes one.
    NewObjects(Field<T*> field, std::unique_ptr<T>* objects, size_t count) : field_(field) {
        addresses_.reserve(count);
        for (size_t index = 0; index < count; ++index) {
            addresses_.push_back(objects[index].release());
        }
    }

    // Takes over the objects of another.
    NewObjects(NewObjects&&) noexcept = default;
    // Destroys the objects, unless a call has stored them.
    ~NewObjects() {
        if (are_stored_) return;
        for (void* address : addresses_) delete static_cast<T*>(address);
    }

    // Lets it stand among the values of a call that spawns or sets.
    operator FieldValues() const noexcept {
        return {field_.index, field_.mark, addresses_.data(), addresses_.size(), &are_stored_};
    }

private:
    Field<T*> field_;
    std::vector<void*> addresses_;
    mutable bool are_stored_ = false;
};

// Names a field that holds one T for each entity, or none. It comes from a Schema.
template <class T>
class ObjectField {
    template <class Given, class Object = typename std::decay<Given>::type>
    using IfIsT = typename std::enable_if<std::is_convertible<Object*, T*>::value, Object>::type;

public:
    // Makes one that belongs to no schema.
    ObjectField() noexcept = default;
    // \private Only a Schema makes one.
    explicit ObjectField(Field<T*> addresses) noexcept : addresses_(addresses) {}

    // Pairs the field with an object for one entity, as in `spawn(id, position,
    // {car(std::move(pointer))})`. A null pointer stands for no object.
    NewObjects<T> operator()(std::unique_ptr<T> object) const { return {addresses_, &object, 1}; }
    // Pairs the field with an object for each of many entities.
    NewObjects<T> operator()(std::vector<std::unique_ptr<T>> objects) const {
        return {addresses_, objects.data(), objects.size()};
    }

    // Pairs the field with a new object, into which it moves or copies the given one, as in
    // `{car(Car("red"))}`.
    template <class Given, class Object = IfIsT<Given>>
    NewObjects<T> operator()(Given&& object) const {
        return (*this)(std::unique_ptr<T>(new Object(std::forward<Given>(object))));
    }

    // Lets it stand in the list of a kind's fields.
    operator AnyField() const noexcept { return addresses_; }

    // \private A Cell and a CellSpace read the field as one of pointers.
    Field<T*> addresses() const noexcept { return addresses_; }

private:
    Field<T*> addresses_ = {SIZE_MAX, 0};
};

namespace detail {

// The callbacks of a wg_object_field. Their `user` is the World.
template <class T>
class ObjectCode {
    static_assert(std::is_nothrow_destructible<T>::value, "an object's destructor must not throw");

public:
    static wg_object_field without_copy() {
        wg_object_field code = {};
        code.destroy = [](void*, void* object) { delete static_cast<T*>(object); };
        add_saving(code, IsSaved<T>());
        return code;
    }

    static wg_object_field with_copy() {
        wg_object_field code = without_copy();
        code.copy = [](void* world, const void* object, void** copy) {
            return run(world, [&] {
                *copy = new T(exactly_t(object, "its copy constructor would lose a part of it"));
            });
        };
        return code;
    }

private:
    template <class Body>
    static wg_status run(void* world, Body&& body) noexcept {
        return Catcher::run(static_cast<const wg_world*>(world), body);
    }

    static void add_saving(wg_object_field&, std::false_type) {}
    static void add_saving(wg_object_field& code, std::true_type) {
        using LoadsPointer =
            std::is_convertible<decltype(T::load(std::string())), std::unique_ptr<T>>;
        code.save = [](void* world, const void* object, void* bytes, size_t room, size_t* size) {
            return run(world, [&] {
                save_into(LoadsPointer::value
                              ? *static_cast<const T*>(object)
                              : exactly_t(object, "load must return a std::unique_ptr"),
                          bytes, room, size);
            });
        };
        code.load = [](void* world, const void* bytes, size_t size, void** object) {
            return run(world, [&] { *object = load(saved_bytes(bytes, size), LoadsPointer()); });
        };
    }

    static T* load(const std::string& bytes, std::false_type) { return new T(T::load(bytes)); }
    static T* load(const std::string& bytes, std::true_type) {
        return std::unique_ptr<T>(T::load(bytes)).release();
    }

    // Refuses an object of a derived class, which would silently become a plain T.
    static const T& exactly_t(const void* address, const char* consequence) {
        const T& object = *static_cast<const T*>(address);
        if (is_derived(object)) {
            throw Error(
                WG_INVALID_ARGUMENT,
                std::string("an object's class derives from that of its field, so ") + consequence);
        }
        return object;
    }

#if defined(__cpp_rtti) || defined(__GXX_RTTI) || defined(_CPPRTTI)
    static bool is_derived(const T& object) { return typeid(object) != typeid(T); }
#else
    static bool is_derived(const T&) { return false; }
#endif
};

}  // namespace detail
}  // namespace worldgate

#endif
