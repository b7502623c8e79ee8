// Statistics, spans, the timeline and the replay. See docs/observing.md.
#ifndef WORLDGATE_TRACE_HPP
#define WORLDGATE_TRACE_HPP

#include <string>
#include <vector>

#include "world.hpp"

namespace worldgate {

// Names the rest of a scope in the timeline and the report. The name must last as long.
class TraceSpan {
public:
    // Begins a span in one of a World's callbacks.
    explicit TraceSpan(const char* name) noexcept : TraceSpan(nullptr, name) {}
    // Begins a span on any thread.
    TraceSpan(const World& world, const char* name) noexcept : TraceSpan(world.handle(), name) {}
    TraceSpan(const TraceSpan&) = delete;
    TraceSpan& operator=(const TraceSpan&) = delete;

    // Ends the span.
    ~TraceSpan() {
        if (start_ != 0) wg_span_end(world_, name_, start_);
    }

private:
    TraceSpan(const wg_world* world, const char* name) noexcept : world_(world), name_(name) {
        wg_span_begin(world, &start_);
    }

    const wg_world* world_;
    const char* name_;
    uint64_t start_ = 0;
};

// Makes a World record from now on, and reads what it has recorded. The World must outlive it.
class Observer {
public:
    // Starts to record statistics. `detail` can add WG_OBSERVE_TIMELINE and WG_OBSERVE_REPLAY.
    explicit Observer(World& world, uint32_t detail = 0) : world_(world.handle()) {
        detail::throw_on_error(wg_world_observe(world.handle(), detail));
    }

    // Tells where the time has gone so far.
    wg_run_stats stats() const {
        wg_run_stats stats;
        detail::throw_on_error(wg_world_stats(world_, &stats, sizeof stats));
        return stats;
    }

    // Tells where one worker's time has gone so far.
    wg_worker_stats worker_stats(unsigned worker) const {
        wg_worker_stats stats;
        detail::throw_on_error(wg_world_worker_stats(world_, worker, &stats, sizeof stats));
        return stats;
    }

    // Lists up to eight of the slowest steps, slowest first.
    std::vector<wg_slow_step> slowest_steps() const {
        wg_slow_step steps[8];
        size_t count = 0;
        detail::throw_on_error(wg_world_slowest_steps(world_, steps, 8, &count));
        return std::vector<wg_slow_step>(steps, steps + count);
    }

    // Gives one screen of text that says what has limited the runs.
    std::string report() const {
        const char* text = "";
        detail::throw_on_error(wg_world_report(world_, &text));
        return text;
    }

    // Writes the timeline so far, as Chrome trace JSON. It needs WG_OBSERVE_TIMELINE.
    void write_timeline(const std::string& path) const {
        detail::throw_on_error(wg_world_write_timeline(world_, path.c_str()));
    }

    // Writes the replay so far, as one HTML page. It needs WG_OBSERVE_REPLAY.
    void write_replay(const std::string& path) const {
        detail::throw_on_error(wg_world_write_replay(world_, path.c_str()));
    }

private:
    const wg_world* world_;
};

}  // namespace worldgate

#endif
