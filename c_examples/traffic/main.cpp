// A traffic simulator written as a POLARIS host is. docs/traffic.md describes it.
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <memory>
#include <string>

#include "World.h"
#include "grid_city.h"
#include "options.h"
#ifndef TRAFFIC_NO_CELLS
#include "vehicle_cells.h"
#endif

namespace {

using namespace polaris;
using namespace traffic;
using Clock = std::chrono::steady_clock;

double milliseconds(Clock::duration time) {
    return std::chrono::duration<double, std::milli>(time).count();
}

// Watches the iterations go by, and prints a progress line once a second.
struct Progress {
    Clock::time_point last_tick, last_line = Clock::now();
    Clock::duration longest_tick{};
    std::uint64_t ticks = 0, ticks_with_traffic = 0;
    VehicleId peak_vehicles = 0;

    void tick(const Simulation_Engine& engine) {
        const Clock::time_point now = Clock::now();
        // Start-up lasts until the first vehicles have their routes and their cells.
        if (peak_vehicles > 0 && ticks_with_traffic++ > 0)
            longest_tick = std::max(longest_tick, now - last_tick);
        last_tick = now;
        ++ticks;

        const Totals& totals = engine.totals();
        const VehicleId driving = totals.departed - totals.arrived;
        peak_vehicles = std::max(peak_vehicles, driving);
        if (now - last_line < std::chrono::seconds(1) && totals.arrived < engine.trips()) return;
        last_line = now;
        std::fprintf(stderr, "%d:%02d:%02d  %u on the road, %u of %zu arrived\n",
                     iteration() / 3600, iteration() / 60 % 60, iteration() % 60, driving,
                     totals.arrived, engine.trips());
    }
};

void print_result(const Totals& totals) {
    const double mean = static_cast<double>(totals.travel_seconds) / std::max(totals.arrived, 1U);
    std::printf("trips completed: %u\nmean travel time: %.3f s\nchecksum: %016" PRIx64 "\n",
                totals.arrived, mean, totals.checksum);
    if (std::fflush(stdout) != 0 || std::ferror(stdout)) {
        throw std::runtime_error(std::string("cannot write the result: ") + std::strerror(errno));
    }
}

// Runs the World to its end, and gives the counters of the cells as key=value pairs.
std::string turn([[maybe_unused]] const Network& network, [[maybe_unused]] const Options& options) {
#ifndef TRAFFIC_NO_CELLS
    if (options.cells) {
        VehicleCells cells(network, *_world->simulation_engine(), options.init_ms);
        _world->Start_Turning();
        const wg_cell_stats stats = cells.finish();
        const auto pair = [](const char* key, uint64_t value) {
            return key + std::to_string(value);
        };
        return pair("splits=", stats.splits) + pair(" merges=", stats.merges) +
               pair(" new_areas=", stats.new_areas) + pair(" initialised=", stats.initialised) +
               pair(" deinitialised=", stats.deinitialised) +
               pair(" peak_cells=", stats.peak_cells);
    }
#endif
    _world->Start_Turning();
    return "splits=0 merges=0 new_areas=0 initialised=0 deinitialised=0 peak_cells=0";
}

void run(const Options& options) {
    const Clock::time_point start = Clock::now();
    const Network network = options.files.net.empty() ? grid_city() : read_tntp(options.files);

    Simulation_Configuration config;
    config.Multi_Threaded_Setup(INT_MAX, options.threads);  // the engine ends the run
    const auto world = std::make_unique<World>();
    _world = world.get();
    _world->Initialize(config);

    Simulation_Engine& engine = *_world->simulation_engine();
    engine.load(network);
    Progress progress;
    engine.observe([&](VehicleId, VehicleId) { progress.tick(engine); });

    const Clock::time_point loaded = Clock::now();
    const std::string cell_counters = turn(network, options);
    const Clock::time_point finished = Clock::now();

    print_result(engine.totals());
    std::fprintf(stderr,
                 "ticks=%" PRIu64
                 " %s longest_tick_ms=%.3f peak_vehicles=%u threads=%d load_ms=%.1f run_ms=%.1f\n",
                 progress.ticks, cell_counters.c_str(), milliseconds(progress.longest_tick),
                 progress.peak_vehicles, options.threads, milliseconds(loaded - start),
                 milliseconds(finished - loaded));
    _world->Terminate();
}

}  // namespace

int main(int argc, char** argv) {
    try {
        const Options options = parse_options(argc, argv);
        if (options.help) {
            std::fputs(kUsage, stdout);
        } else {
            run(options);
        }
        return 0;
    } catch (const UsageError& error) {
        std::fprintf(stderr, "traffic: %s (see --help)\n", error.what());
        return 2;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "traffic: %s\n", error.what());
        return 1;
    }
}
