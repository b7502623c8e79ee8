// The values by which a model names its fields, kinds and passes, and how they are checked.
#ifndef WORLDGATE_HANDLES_HPP
#define WORLDGATE_HANDLES_HPP

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "error.hpp"

namespace worldgate {
namespace detail {

// The names of a schema's fields, of its kinds or of its passes. Each has a mark, which tells its
// handle from that of another schema at the same index.
class NameList {
public:
    // `what` is the word for one entry, such as "field" or "kind".
    explicit NameList(const char* what) : what_(what) {}

    // Gives the new index. `traits` is whatever else must match, beside the name.
    size_t add(const std::string& name, size_t traits = 0) {
        entries_.push_back({name, std::hash<std::string>()(name) ^ traits});
        return entries_.size() - 1;
    }

    size_t size() const noexcept { return entries_.size(); }
    const std::string& name(size_t index) const noexcept { return entries_[index].name; }
    size_t mark(size_t index) const noexcept { return entries_[index].mark; }

    // As in: kind "wolf".
    std::string label(size_t index) const { return what_ + (" \"" + name(index) + '"'); }

    // Gives the index of a handle, if that is one of these.
    size_t checked(size_t index, size_t mark) const {
        if (index >= entries_.size() || entries_[index].mark != mark) refuse();
        return index;
    }

private:
    struct Entry {
        std::string name;
        size_t mark;
    };

    [[noreturn]] void refuse() const {
        throw Error(WG_INVALID_ARGUMENT, std::string("the ") + what_ + " is of another space");
    }

    const char* what_;
    std::vector<Entry> entries_;
};

// All that a schema has named.
struct SchemaNames {
    NameList fields{"field"}, kinds{"kind"}, passes{"pass"}, layers{"layer"};
    NameList link_types{"link type"};
    std::vector<NameList> link_fields;  // One list for each link type.
};

// One entry of a NameList. One that is made without arguments belongs to no schema.
template <class Tag>
class Handle {
public:
    Handle() noexcept = default;
    Handle(const NameList& list, size_t index) noexcept
        : index_(static_cast<uint32_t>(index)), mark_(list.mark(index)) {}

    // Its number, which counts from 0 in the order of declaration.
    uint32_t index() const noexcept { return index_; }
    uint32_t checked_index(const NameList& list) const {
        return static_cast<uint32_t>(list.checked(index_, mark_));
    }

    bool operator==(const Handle& other) const noexcept {
        return index_ == other.index_ && mark_ == other.mark_;
    }
    bool operator!=(const Handle& other) const noexcept { return !(*this == other); }

private:
    uint32_t index_ = UINT32_MAX;
    size_t mark_ = 0;
};

struct KindTag;
struct PassTag;
struct LayerTag;
struct LinkTypeTag;

}  // namespace detail

// Names the entities that have the same fields and the same passes. It comes from a Schema. Two can
// be compared with `==` and `!=`, and `index()` gives the number of one in the order of
// declaration.
using Kind = detail::Handle<detail::KindTag>;

// Names one part of a tick. It comes from a Schema, and has the same members as a Kind.
using Pass = detail::Handle<detail::PassTag>;

// Names the links that have the same fields. It comes from a Schema, and has the same members as a
// Kind.
using LinkType = detail::Handle<detail::LinkTypeTag>;

}  // namespace worldgate

#endif
