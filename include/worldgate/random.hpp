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
    // Gives integers from `low` up to but not including `high`, each with the same chance.
    static Distribution integer(int64_t low, int64_t high) {
        return {WG_DISTRIBUTION_INTEGER, {static_cast<double>(low), static_cast<double>(high)}};
    }

    // Gives normal numbers. The deviation may be 0.
    static Distribution normal(double mean = 0, double deviation = 1) {
        return {WG_DISTRIBUTION_NORMAL, {mean, deviation}};
    }

    // Gives waiting times whose mean is 1 / rate.
    static Distribution exponential(double rate = 1) {
        return {WG_DISTRIBUTION_EXPONENTIAL, {rate}};
    }

    // Gives counts that have this mean.
    static Distribution poisson(double mean) { return {WG_DISTRIBUTION_POISSON, {mean}}; }
    // Gives indices into the weights, each with a chance in proportion to its weight.
    static Distribution choice(std::vector<double> weights) {
        return {WG_DISTRIBUTION_CHOICE, std::move(weights)};
    }

    // Gives the distribution for the C interface. The result points into this object.
    wg_distribution raw() const noexcept {
        return {kind_, 0, parameters_.size(), parameters_.data()};
    }

private:
    Distribution(uint32_t kind, std::vector<double> parameters)
        : kind_(kind), parameters_(std::move(parameters)) {}

    uint32_t kind_;
    std::vector<double> parameters_;
};

// A stream of random numbers. Its own distributions have the same bits on any machine, and throw an
// Error for bad parameters. It also works with those of `<random>`, whose results differ between
// C++ libraries.
class Random {
public:
    // The type of the raw bits, as `<random>` asks for it.
    using result_type = uint64_t;

    // Goes on from a stream of the C interface.
    explicit Random(wg_random stream) noexcept : stream_(stream) {}
    // Makes the stream that depends only on these three numbers, as for a host's own draws.
    Random(uint64_t seed, uint64_t owner, uint64_t time) noexcept
        : stream_(wg_random_stream(seed, owner, time)) {}

    // Draws a number from 0 up to but not including 1.
    double uniform() noexcept { return wg_random_uniform(&stream_); }

    // Draws an integer from `low` up to but not including `high`, each with the same chance.
    int64_t integer(int64_t low, int64_t high) {
        const double ends[] = {static_cast<double>(low), static_cast<double>(high)};
        return static_cast<int64_t>(draw(WG_DISTRIBUTION_INTEGER, ends, 2));
    }

    // Draws a normal number. The deviation may be 0.
    double normal(double mean = 0, double deviation = 1) {
        const double parameters[] = {mean, deviation};
        return draw(WG_DISTRIBUTION_NORMAL, parameters, 2);
    }

    // Draws a waiting time whose mean is 1 / rate. A rate of 0 gives infinity.
    double exponential(double rate = 1) { return draw(WG_DISTRIBUTION_EXPONENTIAL, &rate, 1); }

    // Draws a count that has this mean, which may be 0.
    int64_t poisson(double mean) {
        return static_cast<int64_t>(draw(WG_DISTRIBUTION_POISSON, &mean, 1));
    }

    // Draws an index into an array of weights, with a chance in proportion to its weight.
    size_t choice(const double* weights, size_t count) {
        // The conversion to a signed integer is exact, so it cannot trap.
        const auto index = static_cast<int64_t>(draw(WG_DISTRIBUTION_CHOICE, weights, count));
        return static_cast<size_t>(index);
    }

    // Draws an index into a list of weights, as in `choice({1, 2, 1})`.
    size_t choice(std::initializer_list<double> weights) {
        return choice(weights.begin(), weights.size());
    }

    // Draws an index into a vector of weights.
    size_t choice(const std::vector<double>& weights) {
        return choice(weights.data(), weights.size());
    }

    // Draws 64 raw bits.
    result_type operator()() noexcept { return wg_random_bits(&stream_); }
    // Gives the least value of the raw bits.
    static constexpr result_type(min)() { return 0; }
    // Gives the greatest value of the raw bits.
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
