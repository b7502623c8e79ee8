// A World in the C ABI whose callbacks follow the plan of faults, and which checks that each
// failure is reported as promised.
#ifndef STRESS_HOST_H
#define STRESS_HOST_H

#include <optional>

#include "census.h"

// What a scenario has computed, unless a failure ended it.
using Answer = std::optional<uint64_t>;

struct Setting {
    uint32_t threads = 1;
    uint64_t world_flags = 0;
    uint64_t cell_flags = 0;
    uint32_t handover_after_ticks = 0;
    uint32_t init_threads = 1;
    uint32_t max_workers = 1000;
    uint32_t ranks = 1;
    uint32_t max_ranks = 1;
    bool has_passes = false;
    // The run is recorded, and ends with tables and a checkpoint. It needs the passes.
    bool has_results = false;
    // The run goes on from the checkpoint that one with results has left.
    bool resumes = false;

    Setting with_passes() const { return with(&Setting::has_passes); }
    Setting with_results() const { return with_passes().with(&Setting::has_results); }
    Setting resuming() const { return with_passes().with(&Setting::resumes); }

    Setting with(bool Setting::*part) const {
        Setting changed = *this;
        changed.*part = true;
        return changed;
    }

    // Loops may use up to four workers, however few cores the machine has.
    wg_world_config config() const {
        wg_world_config config;
        EXPECT_OK(wg_world_config_init(&config, sizeof config));
        config.threads = threads;
        config.cores = threads < 4 ? threads : 4;
        config.flags = world_flags;
        return config;
    }
};

// Makes a loop slow enough to be shared out.
inline void work_for(double seconds) {
    const double end = seconds_on(CLOCK_MONOTONIC) + seconds;
    while (seconds_on(CLOCK_MONOTONIC) < end) continue;
}

inline bool names_system_fault(const char* message) {
    return has_struck(Reach::system) &&
           (strstr(message, "cannot create thread") || strstr(message, "the transport failed"));
}

inline Site log_site{"log", Reach::background};
// How often a host has been told that the system refused something.
inline std::atomic<int> refusals_heard{0};

class Host {
public:
    wg_world* world = nullptr;  // Null if it could not be created.
    std::atomic<int> lines{0};
    std::atomic<int> errors{0};

    explicit Host(const Setting& setting, double stuck_seconds = 60)
        : alone_(setting.max_ranks == 1) {
        wg_world_config config = setting.config();
        config.grace_seconds = 0.001;
        config.stuck_seconds = stuck_seconds;
        config.log_user = this;
        config.log = [](void* user, int32_t, const char* line) {
            Host& host = *static_cast<Host*>(user);
            refusals_heard += names_system_fault(line);
            // That is where a space that is destroyed puts a failure which no call has returned.
            if (strstr(line, "failed at revision")) EXPECT(++host.errors && ++host.reports_ == 1);
            host.visit(log_site);
            ++host.lines;
        };
        EXPECT(ok(wg_world_create(&config, &world)) == (world != nullptr));
    }
    Host(const Host&) = delete;

    ~Host() {
        if (!world) return;
        EXPECT_OK(wg_world_close(world));
        ok(wg_world_unreported_failure(world));
        EXPECT_OK(wg_world_unreported_failure(world));
        check_failures();
        EXPECT_OK(wg_world_destroy(world));
        for (Strike& strike : strikes) {
            if (strike.victim != this) continue;
            EXPECT(strike.payloads == 0);
            strike.victim = &strikes;  // The next host may have this one's address.
        }
    }

    // What a callback at this site returns.
    wg_status status_at(Site& site) { return carry_out(strike_at(site), true); }
    // The same for a callback that returns nothing.
    void visit(Site& site) { carry_out(strike_at(site), false); }

    // Checks the status of any call that can return a failure. The World may outlive that of a loop
    // between runs, and another call would then make it forget the failure.
    bool ok(wg_status status, bool may_outlive = false) {
        if (status == WG_OK) {
            EXPECT(errors > 0 || count_struck([&](const Strike& strike) {
                                     return strike.victim == this &&
                                            strike.site->reach == Reach::run;
                                 }) == 0);
            return true;
        }
        ++errors;
        if (names_system_fault(wg_last_error())) {
            EXPECT(status == WG_OUT_OF_RESOURCES);
            ++refusals_heard;
        } else if (alone_) {
            EXPECT(status == WG_FAILED && own_failures() > 0 && ++reports_ == 1);
            EXPECT(is_kept(wg_last_error()));
            EXPECT(may_outlive ||
                   wg_world_parallel_for(world, 1, never_runs, nullptr) == WG_WRONG_STATE);
        }
        return false;
    }

    // Repeats run(wg_outcome*) for as long as it is stopped.
    template <class Run>
    bool resume(Run run) {
        wg_outcome outcome = WG_STOPPED;
        for (size_t runs = 0; outcome == WG_STOPPED; ++runs) {
            EXPECT(runs <= strikes.size());
            if (!ok(run(&outcome))) return false;
        }
        return true;
    }

private:
    static wg_status never_runs(void*, uint32_t, size_t, size_t) {
        EXPECT(!"a failed World runs a loop");
        return WG_OK;
    }

    wg_status carry_out(Strike* strike, bool can_return) {
        if (!strike) return WG_OK;
        if (strike->site->reach == Reach::call) return WG_FAILED;
        if (strike->manner == Manner::stop) {
            EXPECT_OK(wg_world_request_stop(world));
            return WG_OK;
        }
        strike->victim = this;
        if (strike->manner == Manner::status && can_return) return WG_FAILED;
        ++strike->payloads;
        const wg_payload payload = {WG_PAYLOAD_USER, strike,
                                    [](void* object) { --static_cast<Strike*>(object)->payloads; }};
        EXPECT_OK(wg_world_fail(world, strike->site->name, &payload));
        return strike->manner == Manner::quiet ? WG_OK : WG_FAILED;
    }

    int own_failures() const {
        return count_struck([&](const Strike& strike) { return strike.victim == this; });
    }

    template <class Predicate>
    int count_kept(Predicate holds) const {
        size_t failures = 0;
        EXPECT_OK(wg_world_failure_count(world, &failures));
        int count = 0;
        for (size_t index = 0; index < failures; ++index) {
            wg_failure failure;
            EXPECT_OK(wg_world_failure(world, index, &failure));
            count += holds(failure);
        }
        return count;
    }

    // A background failure may arrive meanwhile, and move the others along.
    bool is_kept(const char* message) const {
        const auto same = [&](const wg_failure& kept) { return !!strstr(message, kept.message); };
        return count_kept(same) > 0 || count_kept(same) > 0;
    }

    // Each failure is kept once, with its own message and payload.
    void check_failures() const {
        const int own = count_kept([&](const wg_failure& kept) {
            return !names_system_fault(kept.message) && (alone_ || !strstr(kept.message, "rank "));
        });
        // A bare status after the thread's own wg_world_fail may only pass that failure on.
        const bool may_pass_on =
            strikes[0].manner == Manner::quiet && strikes[1].manner == Manner::status;
        const int optional = count_struck([&](const Strike& strike) {
            return strike.victim == this && strike.site->reach == Reach::if_needed;
        });
        const int missing = own_failures() - own;
        EXPECT((missing >= 0 && missing <= optional) || (may_pass_on && own == 1));
        EXPECT(own == 0 || errors > 0);
        for (const Strike& strike : strikes) {
            if (strike.victim != this) continue;
            EXPECT(strike.payloads == 1 || strike.manner == Manner::status ||
                   (missing > 0 && strike.site->reach == Reach::if_needed));
            EXPECT(strike.payloads == count_kept([&](const wg_failure& kept) {
                       return kept.payload.object == &strike &&
                              kept.payload.kind == WG_PAYLOAD_USER &&
                              strstr(kept.message, strike.site->name);
                   }));
        }
    }

    bool alone_;
    int reports_ = 0;
};

#endif
