// A long run on a machine that it overloads itself. See docs/testing.md.
#include <sys/prctl.h>
#include <sys/wait.h>

#include <cmath>

#include "../checkpoint/folder.h"
#include "scenarios.h"

// Processes that spin, as many as there are cores, until this one ends.
class Overload {
public:
    explicit Overload(uint32_t count) {
        const pid_t parent = getpid();
        while (spinners_.size() < count) {
            const pid_t child = fork();
            EXPECT(child >= 0);
            if (child == 0) {
                prctl(PR_SET_PDEATHSIG, SIGKILL);
                while (getppid() == parent) work_for(0.1);
                _Exit(0);
            }
            spinners_.push_back(child);
        }
    }
    Overload(const Overload&) = delete;

    ~Overload() {
        for (const pid_t child : spinners_) {
            kill(child, SIGKILL);
            waitpid(child, nullptr, 0);
        }
    }

private:
    std::vector<pid_t> spinners_;
};

// Fails if the heap keeps growing once `progress` has passed a tenth.
class HeapWatch {
public:
    void look(double progress) {
        if (progress <= 0.1 || early_peak_ == 0) early_peak_ = std::max(early_peak_, +heap_bytes);
        EXPECT(heap_bytes <= 2 * early_peak_ + (1 << 20));
    }

private:
    long early_peak_ = 0;
};

// In each step every worker passes a number on to the next, which only lock-step keeps exact.
struct Relay {
    struct alignas(128) Slot {
        int64_t held[2];
    };

    wg_world* world;
    int64_t end;
    double deadline;
    std::vector<Slot> slots;
    HeapWatch heap = {};
    int64_t iteration = 0, sections = 0;
    wg_lock lock = 0;
    std::atomic<size_t> items{0};

    static wg_status step(void* user, uint32_t worker) {
        Relay& self = *static_cast<Relay*>(user);
        const size_t from = (worker ? worker : self.slots.size()) - 1;
        const int64_t number = self.slots[from].held[self.iteration % 2];
        EXPECT(number == self.iteration);
        self.slots[worker].held[(self.iteration + 1) % 2] = number + 1;
        if (self.iteration % 16 != 0) return WG_OK;
        EXPECT_OK(wg_lock_acquire_inline(&self.lock));
        ++self.sections;
        wg_lock_release_inline(&self.lock);
        return WG_OK;
    }

    static wg_status body(void* user, uint32_t, size_t first, size_t last) {
        work_for(1e-6 * static_cast<double>(last - first));
        static_cast<Relay*>(user)->items += last - first;
        return WG_OK;
    }

    static wg_status serial(void* user, wg_turn* turn) {
        Relay& self = *static_cast<Relay*>(user);
        EXPECT(turn->next.iteration == ++self.iteration);
        if (self.iteration % 16 != 0) return WG_OK;
        if (seconds_on(CLOCK_MONOTONIC) > self.deadline) {
            self.end = self.iteration;
            turn->finished = 1;
        }
        if (self.iteration % 1024 != 0) return WG_OK;
        note_progress();
        self.heap.look(static_cast<double>(self.iteration) / 1e5);
        EXPECT_OK(wg_world_parallel_for(self.world, 16, body, user));
        EXPECT(self.items.exchange(0) == 16);
        return self.iteration % 8192 ? WG_OK : wg_world_request_stop(self.world);
    }
};

// Gives the number of steps, which is less than `most` if they take longer than `seconds`.
static int64_t take_steps(uint32_t threads, int64_t most, double seconds) {
    wg_world_config config;
    EXPECT_OK(wg_world_config_init(&config, sizeof config));
    config.threads = threads;
    const double deadline = seconds_on(CLOCK_MONOTONIC) + seconds;
    Relay relay{nullptr, most, deadline, std::vector<Relay::Slot>(threads)};
    EXPECT_OK(wg_world_create(&config, &relay.world));
    const wg_run run = {sizeof run, &relay, Relay::step, Relay::serial, most, nullptr};
    while (relay.iteration < relay.end) {
        wg_outcome outcome = WG_FINISHED;
        EXPECT_OK(wg_world_run(relay.world, &run, &outcome));
        EXPECT(outcome == WG_STOPPED ? relay.iteration % 8192 == 0 : relay.iteration == relay.end);
    }
    EXPECT(relay.iteration == relay.end && relay.sections == (relay.end + 15) / 16 * threads);
    EXPECT_OK(wg_world_destroy(relay.world));
    printf("%" PRId64, relay.iteration);
    return relay.iteration;
}

static void change_cells(Setting setting, int64_t changes) {
    constexpr uint32_t rows_of_cells = 8;
    setting.max_workers *= rows_of_cells;
    Host host(setting);
    Lattice lattice(uint64_t{8} * rows_of_cells);
    Cells cells(host, lattice, Lattice::params(setting), setting.has_passes);
    EXPECT_OK(cells.created);
    lattice.populate(cells.space);
    if (setting.has_passes) later_passes::populate(cells.space);
    HeapWatch heap;
    wg_cell_stats stats = {};
    for (int64_t made = 0; made < changes;) {
        EXPECT(cells.run_until(stats.ticks + 7));
        lattice.check_whole(cells.space);
        stats = cells.stats();
        const auto now = static_cast<int64_t>(stats.splits + stats.merges + stats.new_areas);
        if (std::exchange(made, now) != now) note_progress();
        heap.look(static_cast<double>(made) / static_cast<double>(changes));
    }
    EXPECT(cells.shut_down());
    printf("%" PRIu64 " splits, %" PRIu64 " merges and %" PRIu64 " new areas in %" PRIu64 " ticks",
           stats.splits, stats.merges, stats.new_areas, stats.ticks);
}

// Every other World meets a fault, which may be a stop.
static void make_worlds(const Scenario& scenario, const Setting& setting, int64_t worlds) {
    wg_random random = wg_random_stream(seed, setting.threads, setting.cell_flags);
    Trials trials(scenario, setting);
    for (int64_t world = 0; world < worlds; ++world) {
        trials.run(world % 2 ? Fault() : trials.any_fault(random), {});
    }
    printf("%" PRId64, worlds);
}

// Runs one part on a thread of its own, after which the process must hold no more than before.
template <class Part>
static void run_part(const char* what, uint32_t threads, Part part) {
    NOW_DOING("%s on %u thread%s", what, threads, threads == 1 ? "" : "s");
    printf("%s: ", doing);
    fflush(stdout);
    const int tasks = task_count(), files = open_files();
    const long bytes = heap_bytes;
    const double start = seconds_on(CLOCK_MONOTONIC);
    own_thread(part).join();
    printf(" (%.1f s)\n", seconds_on(CLOCK_MONOTONIC) - start);
    EXPECT(unjoined_threads == 0 && open_files() == files && heap_bytes <= bytes + (64 << 10));
    // The kernel lists a thread for a moment after it has been joined.
    AWAIT(task_count() <= tasks);
}

int main(int argc, char** argv) {
    char* rest = nullptr;
    const double scale = argc > 1 ? strtod(argv[1], &rest) : 1;
    if (argc > 2 || (rest && *rest) || std::isnan(scale) || scale <= 0 || scale > 1e6) {
        fprintf(stderr, "usage: soak [SCALE]\nSCALE is above 0 and up to 1e6; 1 is 10^8 steps.\n");
        return 2;
    }
    const auto scaled = [&](double count) { return static_cast<int64_t>(ceil(count * scale)); };
    wg_world_config defaults;
    EXPECT_OK(wg_world_config_init(&defaults, sizeof defaults));
    const Overload overload(defaults.cores);
    printf("seed %" PRIu64 ", beside %u spinning processes\n", seed, defaults.cores);

    // Several threads take as many steps as fit in their time, and leave some for the rest.
    int64_t left = scaled(1e8);
    for (const uint32_t threads : {64, 8, 2}) {
        const int64_t most = threads == 2 ? left / 10 * 9 : left / 2;
        run_part("steps", threads, [&] { left -= take_steps(threads, most, 120 * scale); });
    }
    run_part("steps", 1, [&] { take_steps(1, left, INFINITY); });

    const auto settings = static_cast<double>(cell_settings.size());
    for (const Setting& setting : cell_settings) {
        run_part("cell changes", setting.threads,
                 [&] { change_cells(setting, scaled(1e5 / settings)); });
    }
    run_part("cell changes with passes", 3,
             [&] { change_cells(Setting{3}.with_passes(), scaled(1e4)); });
    const auto worlds = [&](double count, const char* what, const Scenario& scenario,
                            const Setting& setting) {
        run_part(what, setting.threads, [&] { make_worlds(scenario, setting, scaled(count)); });
    };
    for (const Setting& setting : cell_settings) {
        worlds(3000 / settings, "worlds with a space", cells_scenario, setting);
    }
    for (const uint32_t threads : {1, 3}) {
        worlds(1500, "worlds with events and a space", agents_scenario, {threads});
    }
    for (const uint32_t threads : {1, 2, 3, 8}) {
        worlds(1000, "worlds with steps and loops", steps_scenario, {threads});
    }
    enter_folder();
    worlds(300, "worlds with results", cells_scenario, Setting{2}.with_results());
    // Beside the spinning processes, even one run on ranks takes too long for a tiny soak.
    if (scale >= 0.01) {
        worlds(50, "growing jobs with results", growth_scenario, growing_job.with_results());
        worlds(50, "ranks with results", transport_scenario, three_ranks.with_results());
        worlds(50, "resumed ranks", transport_scenario, two_ranks.resuming());
    }
    std::filesystem::remove_all(results::recording_folder);
    puts("nothing hung, leaked or was lost");
}
