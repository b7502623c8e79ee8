// The layers of a cell space's grid, and the tiles of a grid pass. See docs/grids.md.
#ifndef WORLDGATE_GRID_HPP
#define WORLDGATE_GRID_HPP

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "block.hpp"
#include "handles.hpp"

namespace worldgate {

// Names one layer, whatever its type.
using AnyLayer = detail::Handle<detail::LayerTag>;

// Names a layer of the grid, which holds one T for each site. It comes from a Schema.
template <class T>
struct Layer : AnyLayer {
    using AnyLayer::AnyLayer;
};

// What a layer holds beyond a wall.
struct Beyond {
    // Gives every site beyond a wall this value.
    static Beyond value(double value) noexcept { return {0, value}; }
    // Gives each site beyond a wall the value of the nearest one, so that nothing diffuses through.
    static Beyond nearest() noexcept { return {WG_LAYER_NEAREST_BEYOND, 0}; }

    // \private They are those of a wg_layer.
    uint32_t flags;
    // \private It is that of a wg_layer.
    double constant;
};

// A layer's values in a box of sites. A site is known by its numbers in the whole grid.
template <class T>
class Sites {
public:
    // Wraps a view of the C interface.
    explicit Sites(const wg_layer_view& view) noexcept : view_(view) {}

    // Gives the number of the first site along an axis.
    int64_t low(size_t axis) const noexcept { return view_.low[axis]; }
    // Gives the number after that of the last site along an axis.
    int64_t high(size_t axis) const noexcept {
        return view_.low[axis] + static_cast<int64_t>(view_.size[axis]);
    }

    // Gives the value of a site, which must be in the box. That is not checked.
    T& operator()(int64_t x, int64_t y, int64_t z = 0) const noexcept {
        return data()[x - low(0) + (y - low(1)) * stride(1) + (z - low(2)) * stride(2)];
    }

    // Gives the address of the lowest site's value.
    T* data() const noexcept { return static_cast<T*>(view_.values); }
    // Tells how many elements apart the sites along an axis are. Along x that is 1.
    int64_t stride(size_t axis) const noexcept { return static_cast<int64_t>(view_.strides[axis]); }

    // Calls body(x, y, z) for each site, with x running fastest.
    template <class Body>
    void for_each_site(Body&& body) const {
        const int64_t first = low(0), end = high(0);
        for (int64_t z = low(2); z < high(2); ++z) {
            for (int64_t y = low(1); y < high(1); ++y) {
                for (int64_t x = first; x < end; ++x) body(x, y, z);
            }
        }
    }

private:
    wg_layer_view view_;
};

// Some sites that a grid pass updates. How the grid is cut into tiles differs from run to run, so a
// site's new value must not depend on that.
class Tile {
public:
    // \private Only a CellSpace makes one.
    Tile(const wg_tile& tile, const detail::SchemaNames& names) noexcept
        : tile_(tile), names_(names) {}

    // Gives the number of this tick, counting from 0.
    uint64_t tick() const noexcept { return tile_.tick; }
    // Gives the pass that is running.
    Pass pass() const noexcept { return {names_.passes, tile_.pass}; }
    // Tells how many turns the pass's innermost group has had before this one.
    uint64_t turn() const noexcept { return tile_.turn; }
    // Gives the number of sites.
    size_t size() const noexcept { return tile_.size[0] * tile_.size[1] * tile_.size[2]; }

    // Gives a layer as it was before this pass. It can be read beyond the tile, by the grid's
    // reach.
    template <class T>
    Sites<const T> old_values(Layer<T> layer) const {
        const void* values = tile_.old_values[layer.checked_index(names_.layers)];
        return Sites<const T>(view_of(const_cast<void*>(values)));
    }

    // Gives a layer that the pass writes. It begins with the old values.
    template <class T>
    Sites<T> new_values(Layer<T> layer) const {
        void* values = tile_.new_values[layer.checked_index(names_.layers)];
        if (!values) {
            throw Error(WG_INVALID_ARGUMENT, names_.passes.label(tile_.pass) + " does not write " +
                                                 names_.layers.label(layer.index()));
        }
        return Sites<T>(view_of(values));
    }

    // Calls body(x, y, z) for each site, with x running fastest. It is compiled for each SIMD
    // level.
    template <class Body>
    void for_each_site(Body&& body) const {
        const Sites<char> sites(view_of(nullptr));
        auto loop = [&] { sites.for_each_site(body); };
        detail::run_vectorised(tile_.simd, detail::PlainKernel<decltype(loop)>{loop});
    }

    // Gives `draws` columns of uniform numbers, each in the order of for_each_site(). They depend
    // on the seed, the site and the run of the pass, so asking again gives the same numbers.
    std::vector<double> random_columns(size_t draws) const {
        if (draws > SIZE_MAX / size()) throw Error(WG_INVALID_ARGUMENT, "too many draws");
        std::vector<double> values(draws * size());
        detail::throw_on_error(wg_tile_random_columns(&tile_, draws, values.data()));
        return values;
    }

    // Adds a value to one of the space's totals.
    void add_to_total(size_t number, double value) const { add_to_total(number, &value, 1); }
    // Adds `count` values to one of the space's totals.
    void add_to_total(size_t number, const double* values, size_t count) const {
        detail::throw_on_error(wg_tile_add_to_total(&tile_, number, values, count));
    }

    // Gives what the passes of this tick have added to a total so far, each in its latest run.
    wg_total total(size_t number) const { return read_total(wg_tile_total, number); }
    // Gives all that the tick before has added to a total.
    wg_total last_total(size_t number) const { return read_total(wg_tile_last_total, number); }

    // Gives the tile for the C interface.
    const wg_tile& view() const noexcept { return tile_; }

private:
    wg_layer_view view_of(void* values) const noexcept {
        const wg_tile& tile = tile_;
        return {values,
                {tile.low[0], tile.low[1], tile.low[2]},
                {tile.size[0], tile.size[1], tile.size[2]},
                {tile.strides[0], tile.strides[1], tile.strides[2]}};
    }

    wg_total read_total(decltype(&wg_tile_total) function, size_t number) const {
        wg_total total;
        detail::throw_on_error(function(&tile_, number, &total));
        return total;
    }

    const wg_tile& tile_;
    const detail::SchemaNames& names_;
};

}  // namespace worldgate

#endif
