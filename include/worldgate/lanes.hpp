// Numbers with one lane for each entity of a block. Every lane is worked out on its own, exactly as
// a double would be, so results do not depend on the width.
#ifndef WORLDGATE_LANES_HPP
#define WORLDGATE_LANES_HPP

#include <cmath>
#include <cstddef>
#include <cstdint>

#if defined(__GNUC__)
#define WG_IN_KERNEL __attribute__((always_inline))
#else
#define WG_IN_KERNEL
#endif

namespace worldgate {
namespace detail {

// The compiler's own vector types. Where it has none, the width is 1.
template <size_t Width>
struct Native {
#if defined(__GNUC__)
    typedef double Reals __attribute__((vector_size(8 * Width), may_alias));
    typedef int64_t Truths __attribute__((vector_size(8 * Width), may_alias));
    typedef uint32_t Halves __attribute__((vector_size(8 * Width), may_alias));
#else
    typedef double Reals;
    typedef int64_t Truths;
    typedef uint32_t Halves;
#endif
};

// These are compiled for their own width's instructions. GCC would otherwise take them apart
// into single lanes, before they are inlined into a kernel.
template <size_t Width>
struct Wide;
// NOLINTBEGIN(bugprone-macro-parentheses): attributes cannot stand in them.
#define WORLDGATE_COMPARE(name, op, attributes)                                            \
    attributes static void name(const Reals& a, const Reals& b, Truths& truths) noexcept { \
        truths = WORLDGATE_TRUTHS(a op b);                                                 \
    }
// `other_slot` compares with slots that stand in both halves of each lane, in pieces of type
// `Unit`. A slot then goes from memory to all lanes with no arithmetic.
#define WORLDGATE_WIDE(width, attributes, Unit, root)                        \
    template <>                                                              \
    struct Wide<width> : Native<width> {                                     \
        attributes static void fill(double value, Reals& reals) noexcept {   \
            reals = value - Reals{};                                         \
        }                                                                    \
        attributes static void square_root(Reals& reals) noexcept { root; }  \
        attributes static void other_slot(uint32_t slot, const Truths& own,  \
                                          Truths& truths) noexcept {         \
            truths = WORLDGATE_TRUTHS((Unit)(slot - Halves{}) != (Unit)own); \
        }                                                                    \
        WORLDGATE_COMPARE(less, <, attributes)                               \
        WORLDGATE_COMPARE(at_most, <=, attributes)                           \
        WORLDGATE_COMPARE(equal, ==, attributes)                             \
    };
#if defined(__GNUC__)
#define WORLDGATE_TRUTHS(comparison) (Truths)(comparison)
WORLDGATE_WIDE(2, WG_IN_KERNEL, Halves, (reals = Reals{std::sqrt(reals[0]), std::sqrt(reals[1])}))
#else
#define WORLDGATE_TRUTHS(comparison) -Truths(comparison)
WORLDGATE_WIDE(1, , Halves, reals = std::sqrt(reals))
#endif
#if defined(__GNUC__) && defined(__x86_64__)
#define WG_AVX2 target("avx2")
#define WG_AVX512 target("avx512f,avx512dq,avx512vl")
// Compilers do not vectorise std::sqrt, as it may set errno.
WORLDGATE_WIDE(4, __attribute__((WG_AVX2)), Halves, __asm__("vsqrtpd %0, %0" : "+x"(reals)))
WORLDGATE_WIDE(8, __attribute__((WG_AVX512)), Truths, __asm__("vsqrtpd %0, %0" : "+v"(reals)))
#endif
#undef WORLDGATE_TRUTHS
#undef WORLDGATE_WIDE
#undef WORLDGATE_COMPARE
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace detail

// The result of comparing Lanes.
template <size_t Width>
struct Mask {
    using Vector = typename detail::Native<Width>::Truths;

    WG_IN_KERNEL explicit Mask(const Vector& lanes = Vector{}) noexcept : vector(lanes) {}
    // As for Lanes.
    WG_IN_KERNEL Mask(const Mask& other) noexcept : vector(other.vector) {}
    Mask& operator=(const Mask&) = default;

    friend WG_IN_KERNEL Mask operator&(const Mask& a, const Mask& b) noexcept {
        return Mask(a.vector & b.vector);
    }
    friend WG_IN_KERNEL Mask operator|(const Mask& a, const Mask& b) noexcept {
        return Mask(a.vector | b.vector);
    }
    WG_IN_KERNEL Mask operator!() const noexcept { return Mask(~vector); }

    Vector vector;
};

template <size_t Width>
struct Lanes {
    using Vector = typename detail::Native<Width>::Reals;
    struct Raw {};

    // The same value in every lane.
    WG_IN_KERNEL Lanes(double value = 0) noexcept { detail::Wide<Width>::fill(value, vector); }
    WG_IN_KERNEL Lanes(Raw, const Vector& lanes) noexcept : vector(lanes) {}
    // Written out, so that the type is passed in memory, which is the same at every SIMD level.
    WG_IN_KERNEL Lanes(const Lanes& other) noexcept : vector(other.vector) {}
    Lanes& operator=(const Lanes&) = default;

    WG_IN_KERNEL double operator[](size_t lane) const noexcept {
        return reinterpret_cast<const double*>(&vector)[lane];
    }

    // function(double) of each lane. It is not vectorised.
    template <class Function>
    WG_IN_KERNEL Lanes map(Function function) const {
        Lanes result;
        for (size_t lane = 0; lane < Width; ++lane) result.set(lane, function((*this)[lane]));
        return result;
    }

    WG_IN_KERNEL void set(size_t lane, double value) noexcept {
        reinterpret_cast<double*>(&vector)[lane] = value;
    }

#define WORLDGATE_ARITHMETIC(op)                                                     \
    friend WG_IN_KERNEL Lanes operator op(const Lanes& a, const Lanes& b) noexcept { \
        return Lanes(Raw{}, a.vector op b.vector);                                   \
    }                                                                                \
    WG_IN_KERNEL Lanes& operator op##=(const Lanes& other) noexcept {                \
        return *this = *this op other;                                               \
    }
#define WORLDGATE_COMPARISON(op, name, left, right)                                        \
    friend WG_IN_KERNEL Mask<Width> operator op(const Lanes& a, const Lanes& b) noexcept { \
        Mask<Width> mask;                                                                  \
        detail::Wide<Width>::name((left).vector, (right).vector, mask.vector);             \
        return mask;                                                                       \
    }
    WORLDGATE_ARITHMETIC(+)
    WORLDGATE_ARITHMETIC(-)
    WORLDGATE_ARITHMETIC(*)
    WORLDGATE_ARITHMETIC(/)
    WORLDGATE_COMPARISON(<, less, a, b)
    WORLDGATE_COMPARISON(>, less, b, a)
    WORLDGATE_COMPARISON(<=, at_most, a, b)
    WORLDGATE_COMPARISON(>=, at_most, b, a)
    WORLDGATE_COMPARISON(==, equal, a, b)
#undef WORLDGATE_ARITHMETIC
#undef WORLDGATE_COMPARISON

    friend WG_IN_KERNEL Mask<Width> operator!=(const Lanes& a, const Lanes& b) noexcept {
        return !(a == b);
    }
    WG_IN_KERNEL Lanes operator-() const noexcept { return Lanes(Raw{}, -vector); }

    friend WG_IN_KERNEL Lanes sqrt(const Lanes& a) noexcept {
        Lanes root = a;
        detail::Wide<Width>::square_root(root.vector);
        return root;
    }

    // `mask ? a : b` in each lane.
    friend WG_IN_KERNEL Lanes where(const Mask<Width>& mask, const Lanes& a,
                                    const Lanes& b) noexcept {
#if defined(__GNUC__)
        using Bits = typename Mask<Width>::Vector;
        return Lanes(Raw{},
                     (Vector)(((Bits)a.vector & mask.vector) | ((Bits)b.vector & ~mask.vector)));
#else
        return mask.vector ? a : b;
#endif
    }

    Vector vector;
};

// So that one template serves a double and Lanes.
inline double where(bool condition, double a, double b) noexcept { return condition ? a : b; }

}  // namespace worldgate

#endif
