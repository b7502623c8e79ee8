// Neighbours in blocks, for kernels that the compiler vectorises with one entity in each lane.
#ifndef WORLDGATE_BLOCK_HPP
#define WORLDGATE_BLOCK_HPP

#include <cstddef>
#include <cstdint>

#include "../worldgate.h"

// A kernel is compiled once for each SIMD level. None of this changes a result: GCC only has to
// be told that it may work out both sides of a `?:`.
#if defined(__clang__)
#define WG_KERNEL __attribute__((flatten))
#define WG_EACH_LANE \
    _Pragma("clang loop vectorize(assume_safety) vectorize_width(8) unroll(disable)")
#elif defined(__GNUC__)
#define WG_KERNEL __attribute__((flatten, optimize("O3", "no-trapping-math", "fp-contract=off")))
#define WG_EACH_LANE _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#else
#define WG_KERNEL
#define WG_EACH_LANE
#endif

namespace worldgate {

constexpr size_t kLanes = WG_LANES;

// One number for each lane.
struct alignas(64) Lanes {
    double of[kLanes] = {};
    double& operator[](size_t lane) noexcept { return of[lane]; }
    double operator[](size_t lane) const noexcept { return of[lane]; }
};

// One entity of a block, and one ghost that may be its neighbour.
struct Pair {
    size_t lane;
    uint32_t slot;
    double dx, dy, dz;  // From the entity to the ghost.
    double squared_distance;
    bool is_neighbour;

    // `value` for a neighbour, and otherwise 0, even if `value` is not finite.
    double if_neighbour(double value) const noexcept { return is_neighbour ? value : 0.0; }
};

class Block : public wg_block {
public:
    explicit Block(const wg_cell& cell) noexcept : wg_block(), cell_(cell) {}

    // Calls kernel(const Pair&) for each lane with each candidate, in candidate order. The kernel
    // must have no branches, and may write only to its own lane of some Lanes.
    template <class Kernel>
    void for_each_pair(Kernel&& kernel) const {
        if (cell_.dimensions == 3) {
            pairs<true>(kernel);
        } else {
            pairs<false>(kernel);
        }
    }

private:
    template <bool has_z, class Kernel>
    void pairs(Kernel& kernel) const {
        Lanes x, y, z, own;
        for (size_t lane = 0; lane < kLanes; ++lane) {
            x[lane] = position[0][lane];
            y[lane] = position[1][lane];
            z[lane] = position[2][lane];
            own[lane] = static_cast<int32_t>(slots[lane]);
        }
        const double limit = cell_.radius * cell_.radius;
        const double* const ghost_x = cell_.ghost_position[0];
        const double* const ghost_y = cell_.ghost_position[1];
        const double* const ghost_z = cell_.ghost_position[2];
        const uint32_t* const end = candidates.slots + candidates.count;
        for (const uint32_t* next = candidates.slots; next != end; ++next) {
            const uint32_t slot = *next;
            const double other = slot, gx = ghost_x[slot], gy = ghost_y[slot];
            const double gz = has_z ? ghost_z[slot] : 0.0;
            WG_EACH_LANE
            for (size_t lane = 0; lane < kLanes; ++lane) {
                const double dx = gx - x[lane], dy = gy - y[lane], dz = has_z ? gz - z[lane] : 0.0;
                const double squared = has_z ? dx * dx + dy * dy + dz * dz : dx * dx + dy * dy;
                const bool within = squared <= limit, another = own[lane] != other;
                kernel(Pair{lane, slot, dx, dy, dz, squared, static_cast<bool>(within & another)});
            }
        }
    }

    const wg_cell& cell_;
};

namespace detail {

template <class Body>
WG_KERNEL void run_baseline(Body& body) {
    body();
}

#if defined(__GNUC__) && defined(__x86_64__)
template <class Body>
WG_KERNEL __attribute__((target("avx2"))) void run_avx2(Body& body) {
    body();
}

template <class Body>
WG_KERNEL __attribute__((target("avx512f,avx512dq,avx512vl,avx512bw"))) void run_avx512(
    Body& body) {
    body();
}
#endif

template <class Body>
void run_vectorised(uint32_t simd, Body&& body) {
#if defined(__GNUC__) && defined(__x86_64__)
    if (simd == WG_SIMD_AVX512) return run_avx512(body);
    if (simd == WG_SIMD_AVX2) return run_avx2(body);
#endif
    static_cast<void>(simd);
    run_baseline(body);
}

}  // namespace detail
}  // namespace worldgate

#endif
