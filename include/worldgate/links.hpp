// Links between entities. See docs/links.md.
#ifndef WORLDGATE_LINKS_HPP
#define WORLDGATE_LINKS_HPP

#include <algorithm>
#include <memory>
#include <vector>

#include "fields.hpp"
#include "handles.hpp"

namespace worldgate {

// Whose a link is, and whom its partner stands for, when an entity makes or breaks it.
enum class Toward : uint32_t {
    // The link leads from the entity to the partner with that id.
    partner = 0,
    // The link is one-way, and leads from the partner to the entity.
    self = WG_LINK_REVERSED,
    // The partner is the number of an entity that this one spawns in this pass, counting from 0.
    daughter = WG_LINK_DAUGHTERS,
    // The link is one-way, and leads from such a daughter to the entity.
    mother = WG_LINK_DAUGHTERS | WG_LINK_REVERSED,
};

// The numbers of one row's links, for a range-based for loop.
class LinkRange {
public:
    // \cond
    struct Iterator {
        size_t link;
        size_t operator*() const noexcept { return link; }
        void operator++() noexcept { ++link; }
        bool operator!=(Iterator other) const noexcept { return link != other.link; }
    };
    // \endcond

    // Makes the range from `first` up to but not including `last`.
    LinkRange(size_t first, size_t last) noexcept : first_(first), last_(last) {}
    // Gives an iterator over the links' numbers.
    Iterator begin() const noexcept { return {first_}; }
    // Gives the end of that iterator.
    Iterator end() const noexcept { return {last_}; }
    // Gives the number of links.
    size_t size() const noexcept { return last_ - first_; }

private:
    size_t first_, last_;
};

// The way from each link's entity to the nearest image of its partner.
class LinkOffsets {
public:
    // Gives the offsets along an axis, by the links' numbers. The axis must be below the space's
    // dimensions.
    const double* operator[](size_t axis) const noexcept { return &values_[axis * links_]; }
    // Gives the offset of one link. In 2D the last coordinate is 0.
    Point of(size_t link) const noexcept {
        return {(*this)[0][link], (*this)[1][link], dimensions_ == 3 ? (*this)[2][link] : 0};
    }

private:
    friend class Links;
    LinkOffsets(size_t links, size_t dimensions)
        : values_(new double[links * dimensions + 1]), links_(links), dimensions_(dimensions) {}

    std::unique_ptr<double[]> values_;
    size_t links_, dimensions_;
};

// The links of one type that a cell's entities have, as they were when the pass began. They are
// numbered row after row, and those of one row are in order of their partners' ids.
class Links {
    using Values = std::initializer_list<FieldValues>;

public:
    // \private Only a Cell makes one.
    Links(const wg_cell& cell, const detail::SchemaNames& names, LinkType type)
        : cell_(cell), names_(names), type_(type.checked_index(names.link_types)) {
        detail::throw_on_error(wg_cell_links(&cell_, type_, &links_));
    }

    // Gives the number of links of all rows together.
    size_t size() const noexcept { return links_.count; }
    // Gives the numbers of one row's links.
    LinkRange of(size_t row) const noexcept { return {links_.starts[row], links_.starts[row + 1]}; }

    // Gives the row of each link's entity. Where entities have few links, one loop over all links
    // is faster than a loop for each row, whose end the processor cannot foresee.
    std::vector<uint32_t> rows() const {
        std::vector<uint32_t> rows(size() + 1);
        for (uint32_t row = 0; row < cell_.count; ++row) rows[links_.starts[row]] = row;
        rows.pop_back();
        uint32_t last = 0;
        for (uint32_t& row : rows) row = last = (std::max)(row, last);
        return rows;
    }

    // Gives one of the type's fields, with a value for each link. An entity writes only its own
    // copy of those of a two-way link.
    template <class T>
    T* column(Field<T> field) const {
        const size_t index = names_.link_fields[type_].checked(field.index, field.mark);
        void* column = nullptr;
        detail::throw_on_error(
            wg_cell_link_column(&cell_, type_, static_cast<uint32_t>(index), &column));
        return static_cast<T*>(column);
    }

    // Works out the offset from each link's entity to its partner.
    LinkOffsets offsets() const {
        LinkOffsets offsets(size(), cell_.dimensions);
        detail::throw_on_error(wg_cell_link_offsets(&cell_, type_, offsets.values_.get()));
        return offsets;
    }

    // Gives the id of a link's partner.
    uint64_t partner(size_t link) const noexcept { return links_.partner_ids[slot(link)]; }
    // Gives the kind of a link's partner.
    Kind partner_kind(size_t link) const noexcept {
        return {names_.kinds, links_.partner_kinds[slot(link)]};
    }

    // Gives the place of a link's partner in the partners' columns. Slots differ between layouts,
    // so a result must not depend on their numbers.
    uint32_t slot(size_t link) const noexcept { return links_.slots[link]; }
    // Gives the partners' coordinates along an axis, by slot.
    const double* partner_position(size_t axis) const {
        if (axis >= cell_.dimensions || (size() > 0 && !links_.partner_position[axis])) {
            throw Error(WG_INVALID_ARGUMENT, "the space has no such axis");
        }
        return links_.partner_position[axis];
    }

    // Gives the partners' values of a shared field, by slot. A partner whose kind lacks it has 0.
    template <class T>
    const T* partner_column(Field<T> field) const {
        const size_t index = names_.fields.checked(field.index, field.mark);
        const void* column = nullptr;
        detail::throw_on_error(
            wg_cell_partner_column(&cell_, static_cast<uint32_t>(index), &column));
        return static_cast<const T*>(column);
    }

    // Makes a link, which shows from the next pass on. Fields that are not given are 0, and a link
    // that exists gets the new values.
    void link(size_t row, uint64_t partner, Values values = {},
              Toward toward = Toward::partner) const {
        const uint32_t own = detail::saturated(row);
        make(1, &own, &partner, values, toward);
    }

    // Makes one link for each of many rows, or none if it fails.
    void link_all(const std::vector<uint32_t>& rows, const std::vector<uint64_t>& partners,
                  Values values = {}, Toward toward = Toward::partner) const {
        detail::require_one_each(partners.size(), rows.size(), "there must be one partner");
        make(rows.size(), rows.data(), partners.data(), values, toward);
    }

    // Breaks a link, which shows from the next pass on.
    void unlink(size_t row, uint64_t partner, Toward toward = Toward::partner) const {
        const uint32_t own = detail::saturated(row);
        detail::throw_on_error(
            wg_cell_unlink(&cell_, type_, 1, &own, &partner, static_cast<uint32_t>(toward)));
    }

    // Breaks one link for each of many rows, or none if it fails.
    void unlink_all(const std::vector<uint32_t>& rows, const std::vector<uint64_t>& partners,
                    Toward toward = Toward::partner) const {
        detail::require_one_each(partners.size(), rows.size(), "there must be one partner");
        detail::throw_on_error(wg_cell_unlink(&cell_, type_, rows.size(), rows.data(),
                                              partners.data(), static_cast<uint32_t>(toward)));
    }

    // Gives the links for the C interface.
    const wg_links& view() const noexcept { return links_; }

private:
    void make(size_t count, const uint32_t* rows, const uint64_t* partners, Values values,
              Toward toward) const {
        const auto fields = detail::field_pointers(values, names_.link_fields[type_], count);
        detail::throw_on_error(wg_cell_link(&cell_, type_, count, rows, partners,
                                            static_cast<uint32_t>(toward), fields.data()));
    }

    const wg_cell& cell_;
    const detail::SchemaNames& names_;
    uint32_t type_;
    wg_links links_ = {};
};

}  // namespace worldgate

#endif
