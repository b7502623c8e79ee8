// A stream of random numbers that depends only on a seed, its owner and the time.
#ifndef WORLDGATE_RANDOM_HPP
#define WORLDGATE_RANDOM_HPP

#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include "error.hpp"

namespace worldgate {

// A distribution with its parameters, for Cell::random_columns. Random has a method of the same
// name for each, which gives the same numbers.
class Distribution {
public:
    static Distribution integer(int64_t low, int64_t high) {
        return {WG_DISTRIBUTION_INTEGER, {static_cast<double>(low), static_cast<double>(high)}};
    }
    static Distribution normal(double mean = 0, double deviation = 1) {
        return {WG_DISTRIBUTION_NORMAL, {mean, deviation}};
    }
    static Distribution exponential(double rate = 1) {
        return {WG_DISTRIBUTION_EXPONENTIAL, {rate}};
    }
    static Distribution poisson(double mean) { return {WG_DISTRIBUTION_POISSON, {mean}}; }
    static Distribution choice(std::vector<double> weights) {
        return {WG_DISTRIBUTION_CHOICE, std::move(weights)};
    }

    // It points into this object.
    wg_distribution raw() const noexcept {
        return {kind_, 0, parameters_.size(), parameters_.data()};
    }

private:
    Distribution(uint32_t kind, std::vector<double> parameters)
        : kind_(kind), parameters_(std::move(parameters)) {}

    uint32_t kind_;
    std::vector<double> parameters_;
};

// Its own distributions have the same bits on any machine, and throw an Error for bad parameters.
// It also works with those of <random>, whose results differ between C++ libraries.
class Random {
public:
    using result_type = uint64_t;

    explicit Random(wg_random stream) noexcept : stream_(stream) {}
    Random(uint64_t seed, uint64_t owner, uint64_t time) noexcept
        : stream_(wg_random_stream(seed, owner, time)) {}

    // From 0 up to but not including 1.
    double uniform() noexcept { return wg_random_uniform(&stream_); }

    // From `low` up to but not including `high`, each with the same chance.
    int64_t integer(int64_t low, int64_t high) {
        const double ends[] = {static_cast<double>(low), static_cast<double>(high)};
        return static_cast<int64_t>(draw(WG_DISTRIBUTION_INTEGER, ends, 2));
    }

    double normal(double mean = 0, double deviation = 1) {
        const double parameters[] = {mean, deviation};
        return draw(WG_DISTRIBUTION_NORMAL, parameters, 2);
    }

    // Its mean is 1 / rate. A rate of 0 gives infinity.
    double exponential(double rate = 1) { return draw(WG_DISTRIBUTION_EXPONENTIAL, &rate, 1); }

    int64_t poisson(double mean) {
        return static_cast<int64_t>(draw(WG_DISTRIBUTION_POISSON, &mean, 1));
    }

    // An index into the weights, with a chance in proportion to its weight.
    size_t choice(const double* weights, size_t count) {
        // The conversion to a signed integer is exact, so it cannot trap.
        const auto index = static_cast<int64_t>(draw(WG_DISTRIBUTION_CHOICE, weights, count));
        return static_cast<size_t>(index);
    }
    size_t choice(std::initializer_list<double> weights) {
        return choice(weights.begin(), weights.size());
    }
    size_t choice(const std::vector<double>& weights) {
        return choice(weights.data(), weights.size());
    }

    result_type operator()() noexcept { return wg_random_bits(&stream_); }
    static constexpr result_type(min)() { return 0; }
    static constexpr result_type(max)() { return UINT64_MAX; }

private:
    double draw(uint32_t kind, const double* parameters, size_t count) {
        const wg_distribution distribution = {kind, 0, count, parameters};
        double value = 0;
        detail::throw_on_error(wg_random_draw(&stream_, &distribution, &value));
        return value;
    }

    wg_random stream_;
};

}  // namespace worldgate

#endif
