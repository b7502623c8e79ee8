// What an entity reads of the grid, and writes to it.
#ifndef WORLDGATE_SITE_HPP
#define WORLDGATE_SITE_HPP

#include <vector>

#include "fields.hpp"
#include "grid.hpp"

namespace worldgate {

// The sites around one, without that one itself.
struct Neighbourhood {
    // Gives the sites at most `reach` away along every axis.
    static Neighbourhood square(size_t reach = 1) noexcept { return {true, reach}; }
    // Gives the sites that `reach` steps along the axes can come to.
    static Neighbourhood cross(size_t reach = 1) noexcept { return {false, reach}; }

    // True for a square, and false for a cross.
    bool is_square;
    // How many sites it reaches from the middle.
    size_t reach;
};

// The site that holds a point, as one entity uses it. It comes from Cell::site. Reads give the grid
// as it was before this pass, and deposits apply when the pass ends.
class Site {
public:
    // \private Only a Cell makes one. Without a point, it is wherever the entity is.
    Site(const wg_cell& cell, const detail::SchemaNames& names, size_t row,
         const Point* point) noexcept
        : cell_(cell),
          names_(names),
          row_(detail::saturated(row)),
          has_point_(point != nullptr),
          point_(point ? *point : Point()) {}

    // Gives the site's value in a layer.
    double read(AnyLayer layer) const { return read_one(layer, WG_READ_SITE, 0); }
    // Gives a layer's value at the point, linear along each axis between the centres of the nearest
    // sites.
    double interpolate(AnyLayer layer) const { return read_one(layer, WG_READ_INTERPOLATED, 0); }
    // Gives the sum of a layer's values around the site.
    double sum_around(AnyLayer layer, Neighbourhood around) const {
        const uint32_t way = around.is_square ? WG_READ_SQUARE_SUM : WG_READ_CROSS_SUM;
        return read_one(layer, way, around.reach);
    }

    // Lists a layer's values around the site, with x running fastest.
    std::vector<double> read_around(AnyLayer layer, Neighbourhood around) const {
        const uint32_t way = around.is_square ? WG_READ_SQUARE : WG_READ_CROSS;
        const wg_places none = {};
        size_t count = 0;
        detail::throw_on_error(
            wg_cell_read_grid(&cell_, index_of(layer), way, around.reach, &none, nullptr, &count));
        std::vector<double> values(count);
        read_into(layer, way, around.reach, values.data());
        return values;
    }

    // Gives its number among all sites, with x running fastest. That suits as the key of a claim.
    uint64_t number() const {
        const wg_places place = places();
        uint64_t number = 0;
        detail::throw_on_error(wg_cell_site_numbers(&cell_, &place, &number));
        return number;
    }

    // Gives the slots of the ghosts that are at the site. The list is valid until the next such
    // call.
    Span<const uint32_t> occupants() const {
        const wg_places place = places();
        wg_slots found;
        detail::throw_on_error(wg_cell_occupants(&cell_, &place, &found));
        return {found.slots, found.count};
    }

    // Sets the site's value. Among several entities that set it, the lowest id wins. The deposits
    // at one site apply in the order set(), add(), keep_least(), keep_greatest().
    void set(AnyLayer layer, double value) const { deposit(layer, WG_DEPOSIT_SET, value); }
    // Adds to the site's value.
    void add(AnyLayer layer, double value) const { deposit(layer, WG_DEPOSIT_ADD, value); }
    // Lowers the site's value to this one, if it is greater.
    void keep_least(AnyLayer layer, double value) const { deposit(layer, WG_DEPOSIT_MIN, value); }
    // Raises the site's value to this one, if it is less.
    void keep_greatest(AnyLayer layer, double value) const {
        deposit(layer, WG_DEPOSIT_MAX, value);
    }

private:
    wg_places places() const noexcept { return {1, &row_, has_point_ ? point_.data() : nullptr}; }
    uint32_t index_of(AnyLayer layer) const { return layer.checked_index(names_.layers); }

    void read_into(AnyLayer layer, uint32_t way, size_t reach, double* values) const {
        const wg_places place = places();
        detail::throw_on_error(
            wg_cell_read_grid(&cell_, index_of(layer), way, reach, &place, values, nullptr));
    }

    double read_one(AnyLayer layer, uint32_t way, size_t reach) const {
        double value = 0;
        read_into(layer, way, reach, &value);
        return value;
    }

    void deposit(AnyLayer layer, uint32_t way, double value) const {
        const wg_places place = places();
        detail::throw_on_error(wg_cell_deposit(&cell_, index_of(layer), way, &place, &value));
    }

    const wg_cell& cell_;
    const detail::SchemaNames& names_;
    uint32_t row_;
    bool has_point_;
    Point point_;
};

}  // namespace worldgate

#endif
