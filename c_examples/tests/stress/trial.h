// Runs a scenario under a plan of faults, and checks what must hold for every scenario.
#ifndef TRIAL_H
#define TRIAL_H

#include <cinttypes>
#include <vector>

#include "host.h"

struct Scenario {
    const char* name;
    Answer (*run)(const Setting&);
    std::vector<Site*> sites;
};

inline uint64_t from_environment(const char* name) {
    const char* text = getenv(name);
    char* rest = nullptr;
    const uint64_t number = text ? strtoull(text, &rest, 10) : 1;
    if (!text || (number > 0 && !*rest)) return number;
    fprintf(stderr, "%s must be a positive whole number\n", name);
    _Exit(2);
}

inline const uint64_t seed = from_environment("FAULT_SEED");

// The library's generator gives the same numbers everywhere.
inline long below(wg_random& random, size_t limit) {
    return static_cast<long>(wg_random_bits(&random) % limit);
}

inline Fault fault_at(Site* site, long call, wg_random& random) {
    return {site, call, static_cast<Manner>(below(random, 4)), below(random, 4) == 0};
}

class Trials {
public:
    // Two clean runs: one for whatever the process sets up once, and one to count the calls.
    Trials(const Scenario& scenario, const Setting& setting)
        : scenario_(scenario), setting_(setting) {
        for (int round = 0; round < 2; ++round) {
            for (Site* site : scenario.sites) site->calls = 0;
            run({}, {});
        }
        for (Site* site : scenario.sites) calls_.push_back(site->calls);
    }

    // The calls of a clean run at one of the scenario's sites.
    long calls(size_t site) const { return calls_[site]; }

    // A fault at any call of any site.
    Fault any_fault(wg_random& random) const {
        const long site = below(random, calls_.size());
        const long call = calls_[site] > 0 ? below(random, calls_[site]) : 0;
        return fault_at(scenario_.sites[site], call, random);
    }

    // A table that the process fills once is not a leak, but what grows again is.
    void run(const Fault& first, const Fault& second) {
        describe(first, second);
        if (blocks_left_by(first, second) <= 0) return;
        // The library's list of what to end at exit keeps a block for each recorded space and for
        // the writer, until the next one is added. How many the last run leaves depends on timing.
        const long slack = setting_.has_results ? setting_.max_ranks + 1 : 0;
        long left = 0;
        for (long repeat = 0; repeat < 3 + slack; ++repeat) {
            left += blocks_left_by(first, second);
            EXPECT(left <= slack);
        }
    }

private:
    // A thread of its own takes the thread-local memory with it.
    long blocks_left_by(const Fault& first, const Fault& second) {
        const long blocks = heap_blocks, threads = unjoined_threads;
        own_thread([&] {
            strikes[0].arm(first);
            strikes[1].arm(second);
            refusals_heard = 0;
            check(scenario_.run(setting_));
            for (Strike& strike : strikes) strike.arm({});
            check_that_the_next_world_works();
        }).join();
        EXPECT(unjoined_threads == threads);
        return heap_blocks - blocks;
    }

    void check(const Answer& answer) {
        const int failures = count_struck([](const Strike& one) { return one.victim.load(); });
        EXPECT(answer || failures > 0 || has_struck(Reach::system));
        // Recruits may be refused when the run no longer needs them.
        const bool harmless = answer && setting_.max_ranks > setting_.ranks;
        EXPECT(refusals_heard > 0 || failures > 0 || harmless || !has_struck(Reach::system));
        if (!expected_) expected_ = answer;
        EXPECT(!answer || answer == expected_);
    }

    static void check_that_the_next_world_works() {
        Host host(Setting{2}, 0);
        std::atomic<int> steps{0};
        const wg_worker_fn step = [](void* user, uint32_t) {
            ++*static_cast<std::atomic<int>*>(user);
            return WG_OK;
        };
        const wg_run run = {sizeof run, &steps, step, nullptr, 1, nullptr};
        EXPECT(wg_world_run(host.world, &run, nullptr) == WG_OK && steps == 2);
    }

    void describe(const Fault& first, const Fault& second) const {
        char faults[2][100] = {"no fault", "no other"};
        for (const Fault* fault : {&first, &second}) {
            if (!fault->site) break;
            const char* manner = manner_names[static_cast<int>(fault->manner)];
            if (fault->site->reach == Reach::system) manner = fault->lasting ? "for good" : "once";
            snprintf(faults[fault == &second], sizeof *faults, "call %ld of %s (%s)", fault->call,
                     fault->site->name, manner);
        }
        const Setting& with = setting_;
        NOW_DOING("%s with seed %" PRIu64 ": %s, then %s; threads %u, world flags %" PRIu64
                  ", cell flags %" PRIu64
                  ", handover %u, init_threads %u, max_workers %u, ranks %u to %u%s%s%s\n",
                  scenario_.name, seed, faults[0], faults[1], with.threads, with.world_flags,
                  with.cell_flags, with.handover_after_ticks, with.init_threads, with.max_workers,
                  with.ranks, with.max_ranks, with.has_passes ? ", passes" : "",
                  with.has_results ? ", results" : "", with.resumes ? ", resumed" : "");
    }

    const Scenario& scenario_;
    Setting setting_;
    Answer expected_;
    std::vector<long> calls_;
};

#endif
