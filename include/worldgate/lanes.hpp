// Numbers with one lane for each entity of a block or a bundle. Every lane is worked out on its
// own, exactly as a double or a float would be, so results do not depend on the width.
#ifndef WORLDGATE_LANES_HPP
#define WORLDGATE_LANES_HPP

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

// \cond
#if defined(__GNUC__)
#define WG_IN_KERNEL __attribute__((always_inline))
#else
#define WG_IN_KERNEL
#endif
// \endcond

namespace worldgate {
namespace detail {

// The compiler's own vector types. Where it has none, the width is 1.
template <size_t Width, class Real>
struct Native {
    using Truth = typename std::conditional<sizeof(Real) == 8, int64_t, int32_t>::type;
#if defined(__GNUC__)
    typedef Real Reals __attribute__((vector_size(sizeof(Real) * Width), may_alias));
    typedef Truth Truths __attribute__((vector_size(sizeof(Real) * Width), may_alias));
    typedef uint32_t Halves __attribute__((vector_size(sizeof(Real) * Width), may_alias));
#else
    typedef Real Reals;
    typedef Truth Truths;
    typedef uint32_t Halves;
#endif
};

// These are compiled for their own width's instructions. GCC would otherwise take them apart
// into single lanes, before they are inlined into a kernel.
template <size_t Width, class Real = double>
struct Wide;
// NOLINTBEGIN(bugprone-macro-parentheses): attributes cannot stand in them.
#define WORLDGATE_COMPARE(name, op, attributes)                                            \
    attributes static void name(const Reals& a, const Reals& b, Truths& truths) noexcept { \
        truths = WORLDGATE_TRUTHS(a op b);                                                 \
    }
// `other_slot` compares with slots that stand in both halves of each lane, in pieces of type
// `Unit`. A slot then goes from memory to all lanes with no arithmetic.
#define WORLDGATE_WIDE(width, Real, attributes, Unit, root, fused)                                \
    template <>                                                                                   \
    struct Wide<width, Real> : Native<width, Real> {                                              \
        attributes static void fill(Real value, Reals& reals) noexcept {                          \
            reals = value - Reals{};                                                              \
        }                                                                                         \
        attributes static void square_root(Reals& reals) noexcept { root; }                       \
        attributes static void add_product(const Reals& a, const Reals& b, Reals& sum) noexcept { \
            fused;                                                                                \
        }                                                                                         \
        attributes static void zero_if_above(const Reals& a, const Reals& b,                      \
                                             Reals& reals) noexcept {                             \
            reals = a <= b ? reals : Reals{};                                                     \
        }                                                                                         \
        attributes static void other_slot(uint32_t slot, const Truths& own,                       \
                                          Truths& truths) noexcept {                              \
            truths = WORLDGATE_TRUTHS((Unit)(slot - Halves{}) != (Unit)own);                      \
        }                                                                                         \
        WORLDGATE_COMPARE(less, <, attributes)                                                    \
        WORLDGATE_COMPARE(at_most, <=, attributes)                                                \
        WORLDGATE_COMPARE(equal, ==, attributes)                                                  \
    };
#if defined(__GNUC__)
#define WORLDGATE_TRUTHS(comparison) (Truths)(comparison)
#define WORLDGATE_BASELINE(width, Real)                                            \
    WORLDGATE_WIDE(width, Real, WG_IN_KERNEL, Halves,                              \
                   for (int i = 0; i < width; ++i) reals[i] = std::sqrt(reals[i]), \
                   for (int i = 0; i < width; ++i) sum[i] = std::fma(a[i], b[i], sum[i]))
WORLDGATE_BASELINE(2, double)
WORLDGATE_BASELINE(4, float)
#else
#define WORLDGATE_TRUTHS(comparison) -Truths(comparison)
#define WORLDGATE_BASELINE(Real) \
    WORLDGATE_WIDE(1, Real, , Halves, reals = std::sqrt(reals), sum = std::fma(a, b, sum))
WORLDGATE_BASELINE(double)
WORLDGATE_BASELINE(float)
#endif
#if defined(__GNUC__) && defined(__x86_64__)
// \cond
#define WG_AVX2 target("avx2")
#define WG_AVX512 target("avx512f,avx512dq,avx512vl")
// \endcond
// Compilers do not vectorise std::sqrt, as it may set errno. Every processor at these levels has a
// fused multiply-add, but a compiler that knew so could fuse other operations too.
#define WORLDGATE_X86(width, Real, level, Unit, suffix, place)           \
    WORLDGATE_WIDE(width, Real, __attribute__((level)), Unit,            \
                   __asm__("vsqrt" suffix " %0, %0"                      \
                           : "+" place(reals)),                          \
                   __asm__("vfmadd231" suffix " {%2, %1, %0|%0, %1, %2}" \
                           : "+" place(sum)                              \
                           : place(a), place(b)))
WORLDGATE_X86(4, double, WG_AVX2, Halves, "pd", "x")
WORLDGATE_X86(8, float, WG_AVX2, Halves, "ps", "x")
WORLDGATE_X86(8, double, WG_AVX512, Truths, "pd", "v")
WORLDGATE_X86(16, float, WG_AVX512, Truths, "ps", "v")
#undef WORLDGATE_X86
#endif
#undef WORLDGATE_BASELINE
#undef WORLDGATE_TRUTHS
#undef WORLDGATE_WIDE
#undef WORLDGATE_COMPARE
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace detail

// The result of comparing Lanes, which is true or false in each lane.
template <size_t Width, class Real = double>
struct Mask {
    // \private It is the compiler's own type.
    using Vector = typename detail::Native<Width, Real>::Truths;

    // Makes a mask that is false in every lane, unless it is given the compiler's own vector.
    WG_IN_KERNEL explicit Mask(const Vector& lanes = Vector{}) noexcept : vector(lanes) {}
    // \private It is written out for the same reason as that of Lanes.
    WG_IN_KERNEL Mask(const Mask& other) noexcept : vector(other.vector) {}
    // Copies every lane.
    Mask& operator=(const Mask&) = default;

    // Gives true in the lanes where both are true.
    friend WG_IN_KERNEL Mask operator&(const Mask& a, const Mask& b) noexcept {
        return Mask(a.vector & b.vector);
    }

    // Gives true in the lanes where either is true.
    friend WG_IN_KERNEL Mask operator|(const Mask& a, const Mask& b) noexcept {
        return Mask(a.vector | b.vector);
    }

    // Gives the opposite in each lane.
    WG_IN_KERNEL Mask operator!() const noexcept { return Mask(~vector); }

    // \private All bits of a lane are set if it is true.
    Vector vector;
};

// One number for each entity of a Block or a Bundle. Arithmetic and comparisons work on each lane,
// and take a plain number in place of either side.
template <size_t Width, class Real = double>
struct Lanes {
    // \cond
    using Vector = typename detail::Native<Width, Real>::Reals;
    struct Raw {};
    // \endcond

    // Puts the same value in every lane.
    WG_IN_KERNEL Lanes(Real value = 0) noexcept { detail::Wide<Width, Real>::fill(value, vector); }
    // \private It wraps the compiler's own vector.
    WG_IN_KERNEL Lanes(Raw, const Vector& lanes) noexcept : vector(lanes) {}
    // \private Written out, so that the type is passed in memory, which is the same at every SIMD
    // level.
    WG_IN_KERNEL Lanes(const Lanes& other) noexcept : vector(other.vector) {}
    // Copies every lane.
    Lanes& operator=(const Lanes&) = default;

    // Gives the number in one lane.
    WG_IN_KERNEL Real operator[](size_t lane) const noexcept {
        return reinterpret_cast<const Real*>(&vector)[lane];
    }

    // Applies `function(Real)` to each lane. It is not vectorised.
    template <class Function>
    WG_IN_KERNEL Lanes map(Function function) const {
        Lanes result;
        for (size_t lane = 0; lane < Width; ++lane) result.set(lane, function((*this)[lane]));
        return result;
    }

    // Sets the number in one lane.
    WG_IN_KERNEL void set(size_t lane, Real value) noexcept {
        reinterpret_cast<Real*>(&vector)[lane] = value;
    }

#define WORLDGATE_ARITHMETIC(op)                                                     \
    friend WG_IN_KERNEL Lanes operator op(const Lanes& a, const Lanes& b) noexcept { \
        return Lanes(Raw{}, a.vector op b.vector);                                   \
    }                                                                                \
    /* Does the same arithmetic in place. */                                         \
    WG_IN_KERNEL Lanes& operator op##=(const Lanes& other) noexcept {                \
        return *this = *this op other;                                               \
    }
#define WORLDGATE_COMPARISON(op, name, left, right)                                              \
    friend WG_IN_KERNEL Mask<Width, Real> operator op(const Lanes& a, const Lanes& b) noexcept { \
        Mask<Width, Real> mask;                                                                  \
        detail::Wide<Width, Real>::name((left).vector, (right).vector, mask.vector);             \
        return mask;                                                                             \
    }

    // Adds in each lane.
    WORLDGATE_ARITHMETIC(+)
    // Subtracts in each lane.
    WORLDGATE_ARITHMETIC(-)
    // Multiplies in each lane.
    WORLDGATE_ARITHMETIC(*)
    // Divides in each lane.
    WORLDGATE_ARITHMETIC(/)
    // Gives true in the lanes where `a` is less than `b`.
    WORLDGATE_COMPARISON(<, less, a, b)
    // Gives true in the lanes where `a` is greater than `b`.
    WORLDGATE_COMPARISON(>, less, b, a)
    // Gives true in the lanes where `a` is at most `b`.
    WORLDGATE_COMPARISON(<=, at_most, a, b)
    // Gives true in the lanes where `a` is at least `b`.
    WORLDGATE_COMPARISON(>=, at_most, b, a)
    // Gives true in the lanes where both are equal.
    WORLDGATE_COMPARISON(==, equal, a, b)
#undef WORLDGATE_ARITHMETIC
#undef WORLDGATE_COMPARISON

    // Gives true in the lanes where they are not equal.
    friend WG_IN_KERNEL Mask<Width, Real> operator!=(const Lanes& a, const Lanes& b) noexcept {
        return !(a == b);
    }

    // Changes the sign in each lane.
    WG_IN_KERNEL Lanes operator-() const noexcept { return Lanes(Raw{}, -vector); }

    // Gives the square root in each lane.
    friend WG_IN_KERNEL Lanes sqrt(const Lanes& a) noexcept {
        Lanes root = a;
        detail::Wide<Width, Real>::square_root(root.vector);
        return root;
    }

    // Gives `a * b + c` in each lane, rounded once, at every SIMD level.
    friend WG_IN_KERNEL Lanes fma(const Lanes& a, const Lanes& b, const Lanes& c) noexcept {
        Lanes sum = c;
        detail::Wide<Width, Real>::add_product(a.vector, b.vector, sum.vector);
        return sum;
    }

    // Gives `mask ? a : b` in each lane.
    friend WG_IN_KERNEL Lanes where(const Mask<Width, Real>& mask, const Lanes& a,
                                    const Lanes& b) noexcept {
#if defined(__GNUC__)
        using Bits = typename Mask<Width, Real>::Vector;
        return Lanes(Raw{},
                     (Vector)(((Bits)a.vector & mask.vector) | ((Bits)b.vector & ~mask.vector)));
#else
        return mask.vector ? a : b;
#endif
    }

    // \private It holds the numbers.
    Vector vector;
};

// Gives `condition ? a : b`, so that one template serves a double and Lanes.
inline double where(bool condition, double a, double b) noexcept { return condition ? a : b; }

namespace detail {

// The first `used` of some values. Spare lanes repeat the last.
template <size_t Width, class Real, class T>
WG_IN_KERNEL inline Lanes<Width, Real> load_lanes(const T* values, size_t used = Width) noexcept {
    Lanes<Width, Real> result;
    if (std::is_same<T, Real>::value && used == Width) {
        std::memcpy(&result.vector, values, sizeof result.vector);
        return result;
    }
    for (size_t lane = 0; lane < Width; ++lane) {
        result.set(lane, static_cast<Real>(values[lane < used ? lane : used - 1]));
    }
    return result;
}

template <size_t Width, class Real, class T>
WG_IN_KERNEL inline void store_lanes(T* values, size_t used,
                                     const Lanes<Width, Real>& lanes) noexcept {
    if (std::is_same<T, Real>::value && used == Width) {
        std::memcpy(values, &lanes.vector, sizeof lanes.vector);
    } else {
        for (size_t lane = 0; lane < used; ++lane) values[lane] = static_cast<T>(lanes[lane]);
    }
}

}  // namespace detail
}  // namespace worldgate

#endif
