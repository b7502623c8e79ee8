// What a callback is told of its cell.
#ifndef WORLDGATE_CELL_INFO_HPP
#define WORLDGATE_CELL_INFO_HPP

#include "fields.hpp"

namespace worldgate {

// The area of a cell, which is from low() up to but not including high().
class CellInfo {
public:
    // Wraps an area of the C interface, such as one from CellSpace::cells.
    explicit CellInfo(const wg_cell_info& info) noexcept : info_(info) {}

    // Gives the lowest corner.
    Point low() const noexcept { return {{info_.min[0], info_.min[1], info_.min[2]}}; }
    // Gives the highest corner.
    Point high() const noexcept { return {{info_.max[0], info_.max[1], info_.max[2]}}; }
    // Tells how often a largest cell was halved to make this one.
    unsigned depth() const noexcept { return static_cast<unsigned>(info_.depth); }

    // Tells how far outside this area its entities can be during a tick. That is half the skin.
    double margin() const {
        double margin = 0;
        detail::throw_on_error(wg_space_margin(info_.space, &margin));
        return margin;
    }

    // Tells whether a point lies in the area.
    bool contains(const Point& point) const noexcept {
        const auto inside = [&](size_t axis) {
            return info_.min[axis] <= point[axis] && point[axis] < info_.max[axis];
        };
        return inside(0) && inside(1) && (info_.min[2] == info_.max[2] || inside(2));
    }

    // Gives the tick at which the change began that made this cell. It is fixed.
    uint64_t requested_tick() const noexcept { return info_.requested_tick; }

    // Gives the live tick, which can advance during `initialise_cell`.
    uint64_t get_tick() const {
        uint64_t tick = 0;
        detail::throw_on_error(wg_space_get_tick(info_.space, &tick));
        return tick;
    }

private:
    wg_cell_info info_;
};

}  // namespace worldgate

#endif
