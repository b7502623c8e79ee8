// What every side of the `step` group runs: work() on each worker, then serial() on one.
#pragma once

#include <ctime>
#include <string>
#include <thread>
#include <vector>

#include "../meter.h"

namespace bench {

class Workload {
public:
    // The arguments are a case and a thread count.
    explicit Workload(char** arguments) : Workload(arguments[1], std::stoi(arguments[2])) {}

    int threads() const { return static_cast<int>(states_.size()); }

    void work(std::size_t worker) {
        std::uint64_t& value = states_[worker].value;
        value = churn(value + worker + 1, rounds_);
    }

    // Whether another step follows.
    bool serial() {
        if (plain_) return meter_.more() || (resting_ && rest());
        if (brief_) return false;
        states_[0].value = churn(states_[0].value, serial_rounds);
        return meter_.more();
    }

    // Whether the side must make its threads once more, for one step.
    bool again() { return brief_ && meter_.more(); }

    void print() const {
        if (resting_) {
            std::printf("value=%f\n", percent_of_core_);
        } else {
            meter_.print();
        }
    }

private:
    Workload(const std::string& name, int threads)
        : meter_([this] { return checksum(); }, name.rfind("hogged", 0) == 0 ? 300ms : 40ms),
          name_(name),
          rounds_(rounds_of(name, threads)),
          states_(threads),
          brief_(name == "short-lived"),
          plain_(!brief_ && name != "hogged"),
          resting_(name == "idle" || name == "slow-serial") {}

    // In `hogged`, the workers share about 30 µs of work, and the serial phase has half as much.
    static constexpr std::uint64_t serial_rounds = 13200;

    static std::uint64_t rounds_of(const std::string& name, int threads) {
        if (name == "hogged") return 2 * serial_rounds / threads;
        return name == "5us" || name == "hogged-5us" ? 4400 : 0;
    }

    struct alignas(128) State {
        std::uint64_t value = 0;
    };

    std::uint64_t checksum() const {
        std::uint64_t sum = 0;
        for (const State& state : states_) sum = churn(sum + state.value, 1);
        return sum;
    }

    // After the quick steps, 200 ms pass in one pause or in four slow serial phases.
    [[gnu::noinline]] bool rest() {
        const int pauses = name_ == "idle" ? 1 : 4;
        if (paused_ == 0) {
            // The kernel books a running thread's time late, so let it catch up.
            std::this_thread::sleep_for(5ms);
            rest_began_ = std::clock();
        }
        std::this_thread::sleep_for(200ms / pauses);
        percent_of_core_ = static_cast<double>(std::clock() - rest_began_) / CLOCKS_PER_SEC * 500;
        return ++paused_ < pauses;
    }

    Meter meter_;
    const std::string name_;
    const std::uint64_t rounds_;
    std::vector<State> states_;
    const bool brief_, plain_, resting_;
    int paused_ = 0;
    std::clock_t rest_began_ = 0;
    double percent_of_core_ = 0;
};

}  // namespace bench
