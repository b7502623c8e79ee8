// calendars AGENTS HORIZON ITERATIONS keep|churn|phold wheel|radix
// Yardsticks: the fastest plain ways to run events. They have no types, handles, cancelling or
// threads.
#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "workload.h"

namespace {

using bench::Body;
using bench::Kind;
using bench::Workload;
using std::uint32_t;
using std::uint64_t;

// How many events before its turn a body is fetched from memory.
constexpr std::size_t look_ahead = 16;

// The value must not be 0.
unsigned bit_width(uint64_t value) { return 64 - __builtin_clzll(value); }

struct Entry {
    uint64_t time;
    uint32_t agent;
};

class Model {
public:
    explicit Model(const Workload& load) : load_(load), spare_(load.agents) {
        bodies_.reserve(load.agents + 1);
        for (uint64_t number = 0; number <= load.agents; ++number) {
            bodies_.push_back(Workload::body(number));
        }
    }

    Entry first_event(uint32_t agent) {
        return {uint64_t(bodies_[agent].act(load_.horizon)), agent};
    }

    // Runs an event, and gives the one that follows from it.
    Entry run(uint32_t agent, uint64_t now) {
        Body& body = bodies_[agent];
        const uint64_t time = now + body.act(load_.horizon);
        if (load_.kind == Kind::phold) return {time, uint32_t(body.below(load_.agents))};
        if (load_.kind == Kind::keep) return {time, agent};
        // The successor takes the place that was vacated last.
        bodies_[spare_] = Body(body.state, body.events);
        return {time, std::exchange(spare_, agent)};
    }

    void prefetch(uint32_t agent) const { __builtin_prefetch(&bodies_[agent], 1); }

    template <class Visit>
    void each(Visit visit) const {
        for (uint32_t agent = 0; agent < bodies_.size(); ++agent) {
            if (agent != spare_) visit(bodies_[agent]);
        }
    }

private:
    const Workload load_;
    std::vector<Body> bodies_;
    uint32_t spare_;
};

// Runs the events of one time, and files those that follow.
template <class Calendar, class AgentAt>
void run_due(Calendar& calendar, Model& model, uint64_t now, std::size_t count, AgentAt agent_at) {
    for (std::size_t at = 0; at < std::min(count, look_ahead); ++at) model.prefetch(agent_at(at));
    for (std::size_t at = 0; at < count; ++at) {
        if (at + look_ahead < count) model.prefetch(agent_at(at + look_ahead));
        calendar.push(model.run(agent_at(at), now));
    }
}

// One bucket for each time, so it needs a known and modest horizon. Ties run in order of agent.
class Wheel {
public:
    explicit Wheel(const Workload& load)
        : buckets_(uint64_t(1) << bit_width(load.horizon)), agent_bits_(bit_width(load.agents)) {}

    void push(Entry entry) { bucket_of(entry.time).push_back(entry.agent); }

    void run_until(uint64_t end, Model& model) {
        for (; now_ < end; ++now_) {
            std::vector<uint32_t>& due = bucket_of(now_);
            sort(due);
            run_due(*this, model, now_, due.size(), [&](std::size_t at) { return due[at]; });
            due.clear();
        }
    }

private:
    static constexpr unsigned digit_bits = 7, digits = 1 << digit_bits;

    std::vector<uint32_t>& bucket_of(uint64_t time) {
        return buckets_[time & (buckets_.size() - 1)];
    }

    void sort(std::vector<uint32_t>& due) {
        if (std::is_sorted(due.begin(), due.end())) return;
        if (due.size() < digits) return std::sort(due.begin(), due.end());
        scratch_.resize(due.size());
        for (unsigned shift = 0; shift < agent_bits_; shift += digit_bits) {
            std::array<uint32_t, digits + 1> starts = {};
            for (const uint32_t agent : due) ++starts[(agent >> shift) % digits + 1];
            for (unsigned digit = 0; digit < digits; ++digit) starts[digit + 1] += starts[digit];
            for (const uint32_t agent : due) scratch_[starts[(agent >> shift) % digits]++] = agent;
            due.swap(scratch_);
        }
    }

    std::vector<std::vector<uint32_t>> buckets_;
    std::vector<uint32_t> scratch_;
    unsigned agent_bits_;
    uint64_t now_ = 0;
};

// A radix heap with digits of 8 bits. It takes any 64-bit time, and runs ties in no set order.
class RadixHeap {
public:
    explicit RadixHeap(const Workload&) {}

    void push(Entry entry) {
        const unsigned level = (bit_width((entry.time ^ now_) | 1) - 1) / digit_bits;
        const unsigned bucket = level * digits + (entry.time >> digit_bits * level) % digits;
        buckets_[bucket].push_back(entry);
        in_use_[bucket / 64] |= uint64_t(1) << bucket % 64;
    }

    // The heap is never empty, since each event leads to another.
    void run_until(uint64_t end, Model& model) {
        for (;;) {
            unsigned word = 0;
            while (in_use_[word] == 0) ++word;
            const unsigned number = word * 64 + __builtin_ctzll(in_use_[word]);
            std::vector<Entry>& bucket = buckets_[number];
            const bool is_mixed = number >= digits && bucket.size() > 1;
            uint64_t earliest = bucket[0].time;
            if (is_mixed) {
                for (const Entry& entry : bucket) earliest = std::min(earliest, entry.time);
            }
            if (earliest >= end) return;
            now_ = earliest;
            in_use_[word] &= in_use_[word] - 1;
            due_.clear();
            due_.swap(bucket);
            if (is_mixed) {
                refile(model);
            } else {
                run_due(*this, model, now_, due_.size(),
                        [&](std::size_t at) { return due_[at].agent; });
            }
        }
    }

private:
    static constexpr std::size_t digit_bits = 8, digits = 1 << digit_bits, levels = 64 / digit_bits;

    void refile(const Model& model) {
        const bool are_few = due_.size() <= 64;
        for (const Entry& entry : due_) {
            if (are_few) model.prefetch(entry.agent);
            push(entry);
        }
    }

    std::array<std::vector<Entry>, levels * digits> buckets_;
    std::array<uint64_t, levels* digits / 64> in_use_ = {};
    std::vector<Entry> due_;
    uint64_t now_ = 0;
};

template <class Calendar>
void run(const Workload& load) {
    Model model(load);
    const auto calendar = std::make_unique<Calendar>(load);
    for (uint32_t agent = 0; agent < load.agents; ++agent) calendar->push(model.first_event(agent));
    load.measure([&](uint64_t end) { calendar->run_until(end, model); },
                 [&](auto visit) { model.each(visit); });
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 6) return 2;
    const Workload load(argv);
    std::string(argv[5]) == "wheel" ? run<Wheel>(load) : run<RadixHeap>(load);
}
