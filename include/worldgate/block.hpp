// Neighbours in blocks, for vectorised kernels with one entity in each lane.
#ifndef WORLDGATE_BLOCK_HPP
#define WORLDGATE_BLOCK_HPP

#include <cstring>

#include "error.hpp"
#include "lanes.hpp"

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace worldgate {
namespace detail {

// Turns floating-point traps off while it lives. <cfenv> would take as long as a whole block.
class TrapsOff {
public:
    WG_IN_KERNEL TrapsOff() noexcept : hosts_(control()) {
        if (without_traps(hosts_) != hosts_) set_control(without_traps(hosts_));
    }
    WG_IN_KERNEL ~TrapsOff() {
        if (without_traps(hosts_) != hosts_) set_control(hosts_);
    }
    TrapsOff(const TrapsOff&) = delete;
    TrapsOff& operator=(const TrapsOff&) = delete;

private:
#if defined(__x86_64__) || defined(_M_X64)
    static uint32_t control() noexcept { return _mm_getcsr(); }
    static void set_control(uint32_t value) noexcept { _mm_setcsr(value); }
    static uint32_t without_traps(uint32_t value) noexcept { return value | _MM_MASK_MASK; }
#else
    static uint32_t control() noexcept {
        uint64_t value;
        __asm__ volatile("mrs %0, fpcr" : "=r"(value));
        return static_cast<uint32_t>(value);
    }
    static void set_control(uint64_t value) noexcept {
        __asm__ volatile("msr fpcr, %0" : : "r"(value) : "memory");
    }
    static uint32_t without_traps(uint32_t value) noexcept { return value & ~0x9f00U; }
#endif

    const uint32_t hosts_;
};

}  // namespace detail

// The entities of a block, and one ghost that may be a neighbour of some of them.
template <size_t Width>
struct Pair {
    // The ghost's slot.
    uint32_t slot;
    // The offset along x from each entity to the ghost.
    Lanes<Width> dx;
    // The offset along y.
    Lanes<Width> dy;
    // The offset along z, which is 0 in 2D.
    Lanes<Width> dz;
    // The square of each entity's distance to the ghost.
    Lanes<Width> squared_distance;
    // True in the lanes of the entities whose neighbour the ghost is.
    Mask<Width> is_neighbour;

    // Gives `value` in the lanes of neighbours, and 0 in the rest even if it is not finite there.
    WG_IN_KERNEL Lanes<Width> if_neighbour(const Lanes<Width>& value) const noexcept {
        return where(is_neighbour, value, Lanes<Width>());
    }
};

// As many entities as the SIMD level has lanes. It comes from Cell::for_each_block.
template <size_t Width>
class Block {
public:
    // \private Only a Cell makes one.
    Block(const wg_cell& cell, const wg_block& whole, size_t lane) noexcept
        : first(whole.first + lane),
          count(whole.count - lane < Width ? whole.count - lane : Width),
          cell_(cell),
          whole_(whole),
          lane_(lane) {}

    // The row of the entity in the first lane. The other rows follow it.
    const size_t first;
    // The number of entities, which is at most `Width`.
    const size_t count;

    // Gives 0 in every lane, as to begin a sum.
    WG_IN_KERNEL Lanes<Width> zero() const noexcept { return {}; }

    // Reads these entities' values from one of the cell's columns. Spare lanes repeat the last.
    template <class T>
    WG_IN_KERNEL Lanes<Width> load(const T* column) const noexcept {
        return lanes(column + first, count);
    }

    // Writes these entities' values to one of the cell's columns.
    WG_IN_KERNEL void store(double* column, const Lanes<Width>& values) const noexcept {
        detail::store_lanes(column + first, count, values);
    }

    // Calls kernel(const Pair&) for each candidate, in the order that plain lists have. The kernel
    // also computes lanes that are not neighbours, such as an entity with itself, so nothing traps.
    template <class Kernel>
    WG_IN_KERNEL void for_each_pair(Kernel&& kernel) const {
        const detail::TrapsOff traps_off;
        if (cell_.dimensions == 3) {
            pairs<true>(kernel);
        } else {
            pairs<false>(kernel);
        }
    }

private:
    template <class T>
    WG_IN_KERNEL static Lanes<Width> lanes(const T* values, size_t used = Width) noexcept {
        return detail::load_lanes<Width, double>(values, used);
    }

    // Each lane's slot, in both of its halves.
    WG_IN_KERNEL Mask<Width> own_slots() const noexcept {
        uint32_t halves[2 * Width];
        for (size_t lane = 0; lane < Width; ++lane) {
            halves[2 * lane] = halves[2 * lane + 1] = whole_.slots[lane_ + lane];
        }
        Mask<Width> own;
        std::memcpy(&own.vector, halves, sizeof halves);
        return own;
    }

    template <bool has_z, class Kernel>
    WG_IN_KERNEL void pairs(Kernel& kernel) const {
        const Lanes<Width> x = lanes(whole_.position[0] + lane_),
                           y = lanes(whole_.position[1] + lane_);
        const Lanes<Width> z = lanes(whole_.position[2] + lane_);
        const Mask<Width> own = own_slots();
        const Lanes<Width> limit = cell_.radius * cell_.radius;
        const double* const ghost_x = cell_.ghost_position[0];
        const double* const ghost_y = cell_.ghost_position[1];
        const double* const ghost_z = cell_.ghost_position[2];
        const uint32_t* const end = whole_.candidates.slots + whole_.candidates.count;
        for (const uint32_t* next = whole_.candidates.slots; next != end; ++next) {
            const uint32_t slot = *next;
            const Lanes<Width> dx = ghost_x[slot] - x, dy = ghost_y[slot] - y;
            const Lanes<Width> dz = has_z ? ghost_z[slot] - z : Lanes<Width>();
            const Lanes<Width> squared = has_z ? dx * dx + dy * dy + dz * dz : dx * dx + dy * dy;
            Mask<Width> other;
            detail::Wide<Width>::other_slot(slot, own.vector, other.vector);
            kernel(Pair<Width>{slot, dx, dy, dz, squared, (squared <= limit) & other});
        }
    }

    const wg_cell& cell_;
    const wg_block& whole_;
    size_t lane_;
};

namespace detail {

// The user's kernel is inlined into one function for each SIMD level.
// NOLINTBEGIN(bugprone-macro-parentheses): attributes cannot stand in them.
#define WORLDGATE_KERNEL(name, width, attributes) \
    template <class Body>                         \
    attributes void name(const Body& body) {      \
        body.template run<(width)>();             \
    }
#if defined(__GNUC__)
WORLDGATE_KERNEL(run_baseline, 2, __attribute__((flatten)))
#else
WORLDGATE_KERNEL(run_baseline, 1, )
#endif
#if defined(__GNUC__) && defined(__x86_64__)
WORLDGATE_KERNEL(run_avx2, 4, __attribute__((flatten, WG_AVX2)))
WORLDGATE_KERNEL(run_avx512, 8, __attribute__((flatten, WG_AVX512)))
#endif
#undef WORLDGATE_KERNEL
// NOLINTEND(bugprone-macro-parentheses)

template <class Body>
void run_vectorised(uint32_t simd, const Body& body) {
#if defined(__GNUC__) && defined(__x86_64__)
    if (simd == WG_SIMD_AVX512) return run_avx512(body);
    if (simd == WG_SIMD_AVX2) return run_avx2(body);
#endif
    static_cast<void>(simd);
    run_baseline(body);
}

template <class Body>
struct PlainKernel {
    Body& body;

    template <size_t>
    void run() const {
        body();
    }
};

template <class Body>
struct BlockKernel {
    Body& body;
    const wg_cell& cell;

    template <size_t Width>
    void run() const {
        size_t count = 0;
        throw_on_error(wg_cell_block_count(&cell, &count));
        wg_block whole;
        for (size_t index = 0; index < count; ++index) {
            throw_on_error(wg_cell_block(&cell, index, &whole));
            for (size_t lane = 0; lane < whole.count; lane += Width) {
                const Block<Width> block(cell, whole, lane);
                body(block);
            }
        }
    }
};

}  // namespace detail
}  // namespace worldgate

#endif
