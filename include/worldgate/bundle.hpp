// Neighbours in bundles, for vectorised kernels in which each lane goes through a list of its own.
#ifndef WORLDGATE_BUNDLE_HPP
#define WORLDGATE_BUNDLE_HPP

#include "block.hpp"

namespace worldgate {
namespace detail {

// What the C interface has for a bundle of floats or of doubles.
template <class Real>
struct Precision {
    static_assert(std::is_same<Real, double>::value, "a bundle has floats or doubles");
    using Whole = wg_bundle_f64;
    static constexpr size_t kLanes = WG_LANES_F64;
    static wg_status read(const wg_cell& cell, size_t first, Whole& whole) noexcept {
        return wg_cell_bundle_f64(&cell, first, &whole);
    }
};

template <>
struct Precision<float> {
    using Whole = wg_bundle_f32;
    static constexpr size_t kLanes = WG_LANES_F32;
    static wg_status read(const wg_cell& cell, size_t first, Whole& whole) noexcept {
        return wg_cell_bundle_f32(&cell, first, &whole);
    }
};

}  // namespace detail

// The entities of a bundle, and for each of them one ghost that may be its neighbour.
template <size_t Width, class Real>
struct BundlePair {
    // The slot of each lane's ghost.
    const uint32_t* slots;
    // The offset along x from each entity to its ghost.
    Lanes<Width, Real> dx;
    // The offset along y.
    Lanes<Width, Real> dy;
    // The offset along z, which is 0 in 2D.
    Lanes<Width, Real> dz;
    // The square of each entity's distance to its ghost.
    Lanes<Width, Real> squared_distance;
    // The greatest squared distance that a neighbour can have.
    Lanes<Width, Real> limit;
    // True in the lanes whose ghost is a neighbour.
    Mask<Width, Real> is_neighbour;

    // Gives `value` in the lanes of neighbours, and 0 in the rest even if it is not finite there.
    WG_IN_KERNEL Lanes<Width, Real> if_neighbour(const Lanes<Width, Real>& value) const noexcept {
        Lanes<Width, Real> kept = value;
        detail::Wide<Width, Real>::zero_if_above(squared_distance.vector, limit.vector,
                                                 kept.vector);
        return kept;
    }

    // Reads these ghosts' values from a column that Cell::ghost_column has given.
    template <class T>
    WG_IN_KERNEL Lanes<Width, Real> load(const T* ghost_column) const noexcept {
        Lanes<Width, Real> values;
        for (size_t lane = 0; lane < Width; ++lane) {
            values.set(lane, static_cast<Real>(ghost_column[slots[lane]]));
        }
        return values;
    }
};

// As many entities as the SIMD level has lanes of this type. It comes from Cell::for_each_bundle.
template <size_t Width, class Real>
class Bundle {
    using Whole = typename detail::Precision<Real>::Whole;

public:
    // \private Only a Cell makes one.
    Bundle(const Whole& whole, size_t first_of_whole, size_t lane) noexcept
        : first(first_of_whole + lane),
          count(whole.count - lane < Width ? whole.count - lane : Width),
          whole_(whole),
          lane_(lane) {}

    // The row of the entity in the first lane. The other rows follow it.
    const size_t first;
    // The number of entities, which is at most `Width`.
    const size_t count;

    // Gives 0 in every lane, as to begin a sum.
    WG_IN_KERNEL Lanes<Width, Real> zero() const noexcept { return {}; }

    // Reads these entities' values from one of the cell's columns. Spare lanes repeat the last.
    template <class T>
    WG_IN_KERNEL Lanes<Width, Real> load(const T* column) const noexcept {
        return detail::load_lanes<Width, Real>(column + first, count);
    }

    // Writes these entities' values to one of the cell's columns of floats or doubles.
    template <class T>
    WG_IN_KERNEL void store(T* column, const Lanes<Width, Real>& values) const noexcept {
        static_assert(std::is_floating_point<T>::value, "lanes are stored as floats or doubles");
        detail::store_lanes(column + first, count, values);
    }

    // Calls kernel(const BundlePair&) for each entry. A lane meets its neighbours in the order that
    // plain lists have. The kernel also computes lanes that are not neighbours, so nothing traps.
    template <class Kernel>
    WG_IN_KERNEL void for_each_pair(Kernel&& kernel) const {
        const detail::TrapsOff traps_off;
        const Lanes<Width, Real> limit = whole_.limit;
        const auto* const all_pairs = whole_.pairs;
        const uint32_t* const slots = whole_.slots;
        for (size_t entry = 0, entries = whole_.entries; entry < entries; ++entry) {
            const auto& pairs = all_pairs[entry];
            const Lanes<Width, Real> squared = lanes(pairs.squared_distance);
            kernel(BundlePair<Width, Real>{
                slots + entry * detail::Precision<Real>::kLanes + lane_, lanes(pairs.offset[0]),
                lanes(pairs.offset[1]), lanes(pairs.offset[2]), squared, limit, squared <= limit});
        }
    }

private:
    WG_IN_KERNEL Lanes<Width, Real> lanes(const Real* of_whole) const noexcept {
        return detail::load_lanes<Width, Real>(of_whole + lane_);
    }

    const Whole& whole_;
    size_t lane_;
};

namespace detail {

template <class Real, class Body>
struct BundleKernel {
    Body& body;
    const wg_cell& cell;

    // The SIMD level has this many lanes of doubles.
    template <size_t Doubles>
    void run() const {
        constexpr size_t width = Doubles == 1 ? 1 : Doubles * sizeof(double) / sizeof(Real);
        typename Precision<Real>::Whole whole;
        for (size_t first = 0; first < cell.count; first += Precision<Real>::kLanes) {
            throw_on_error(Precision<Real>::read(cell, first, whole));
            for (size_t lane = 0; lane < whole.count; lane += width) {
                const Bundle<width, Real> bundle(whole, first, lane);
                body(bundle);
            }
        }
    }
};

}  // namespace detail
}  // namespace worldgate

#endif
