// A stream of random numbers that depends only on a seed, its owner and the time.
#ifndef WORLDGATE_RANDOM_HPP
#define WORLDGATE_RANDOM_HPP

#include <cstdint>

#include "../worldgate.h"

namespace worldgate {

// It also works with the distributions of <random>, whose results differ between C++ libraries.
class Random {
public:
    using result_type = uint64_t;

    explicit Random(wg_random stream) noexcept : stream_(stream) {}
    Random(uint64_t seed, uint64_t owner, uint64_t time) noexcept
        : stream_(wg_random_stream(seed, owner, time)) {}

    // From 0 up to but not including 1.
    double uniform() noexcept { return wg_random_uniform(&stream_); }

    result_type operator()() noexcept { return wg_random_bits(&stream_); }
    static constexpr result_type(min)() { return 0; }
    static constexpr result_type(max)() { return UINT64_MAX; }

private:
    wg_random stream_;
};

}  // namespace worldgate

#endif
