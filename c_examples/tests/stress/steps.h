// A scenario with every callback of a World.
#ifndef STEPS_H
#define STEPS_H

#include "host.h"

inline Site init_site{"init", Reach::run}, begin_site{"begin", Reach::run},
    step_site{"step", Reach::run}, locked_site{"step that holds a lock", Reach::run},
    serial_site{"serial", Reach::run}, loop_site{"loop body", Reach::run},
    phase_site{"phase before a barrier", Reach::run};

struct Steps {
    static constexpr int64_t end = 3;
    static constexpr size_t items = 6;

    Host& host;
    wg_lock lock = 0;
    uint64_t sections = 0;
    std::atomic<uint64_t> visited{0};
    int64_t iteration = 0;

    static Steps& of(void* user) { return *static_cast<Steps*>(user); }

    static wg_status init(void* user, uint32_t) { return of(user).host.status_at(init_site); }

    static wg_status body(void* user, uint32_t, size_t first, size_t last) {
        for (size_t item = first; item < last; ++item) {
            work_for(3e-6);
            of(user).visited += item + 1;
            if (const wg_status status = of(user).host.status_at(loop_site)) return status;
        }
        return WG_OK;
    }

    static wg_status phase(void* user, uint32_t) {
        Host& host = of(user).host;
        if (const wg_status status = host.status_at(phase_site)) return status;
        return wg_world_barrier(host.world);
    }

    static wg_status begin(void* user, wg_turn* turn) {
        turn->finished = of(user).iteration == end;
        return of(user).host.status_at(begin_site);
    }

    // A failure inside the section leaves the lock held, so the other workers must give up.
    static wg_status step(void* user, uint32_t worker) {
        Steps& self = of(user);
        if (const wg_status status = self.host.status_at(step_site)) return status;
        if (const wg_status status = wg_lock_acquire_inline(&self.lock)) return status;
        ++self.sections;
        if (const wg_status status = self.host.status_at(locked_site)) return status;
        wg_lock_release_inline(&self.lock);
        return worker == 1 ? wg_world_parallel_for(self.host.world, 1, body, user) : WG_OK;
    }

    static wg_status serial(void* user, wg_turn* turn) {
        Steps& self = of(user);
        EXPECT(turn->next.iteration == ++self.iteration);
        if (const wg_status status = self.host.status_at(serial_site)) return status;
        if (const wg_status status = wg_world_for_each_worker(self.host.world, phase, user)) {
            return status;
        }
        return wg_world_parallel_for(self.host.world, items, body, user);
    }
};

inline Answer run_steps(const Setting& setting) {
    Host host(setting);
    Steps steps{host};
    const wg_run run = {sizeof run, &steps, Steps::step, Steps::serial, Steps::end, Steps::begin};
    const bool done =
        host.world && host.ok(wg_world_init_workers(host.world, Steps::init, &steps)) &&
        host.ok(wg_world_parallel_for(host.world, Steps::items, Steps::body, &steps), true) &&
        host.ok(wg_world_for_each_worker(host.world, Steps::phase, &steps), true) &&
        host.ok(wg_world_step(host.world, &run, nullptr)) &&
        host.resume([&](wg_outcome* outcome) { return wg_world_run(host.world, &run, outcome); });
    if (!done) return {};
    EXPECT(steps.sections == Steps::end * setting.threads);
    return steps.visited.load();
}

// The workers stay in their step until the log has named one as stuck.
inline Answer run_stuck(const Setting& setting) {
    Host host(setting, 0.001);
    const wg_worker_fn step = [](void* user, uint32_t worker) {
        Host& host = *static_cast<Host*>(user);
        AWAIT(host.lines > 0);
        return host.status_at(step_site);
    };
    const wg_run run = {sizeof run, &host, step, nullptr, 1, nullptr};
    if (!host.world || !host.ok(wg_world_run(host.world, &run, nullptr))) return {};
    return 1;
}

#endif
