// Times the ticks of a square convoy that drives through areas which are slow to initialise.
#include <cmath>
#include <thread>

#include "command_line.h"

namespace {

constexpr const char* kUsage =
    "usage: convoy [options]\n"
    "  --vehicles N    how many there are\n"
    "  --ticks N       how long they drive, at 100 ticks for each area\n"
    "  --north S       their speed to the north, beside 1 to the east\n"
    "  --jitter S      each also moves at random, by up to this\n"
    "  --init-ms MS    initialise_cell sleeps this long\n"
    "  --tick-ms MS    the pace of the ticks. Without it, the mean tick is printed\n"
    "  --flags A,B     as in WORLDGATE_FLAGS\n";

struct Route {
    double north, jitter, init_ms;
};

class Road {
public:
    explicit Road(const Route& route) : route_(route) {}

    void initialise_cell(const worldgate::CellInfo&) const {
        std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(route_.init_ms));
    }

    void cell_tick(worldgate::Cell& cell) const {
        const std::vector<double> chance = cell.random_columns(2);
        double* const x = cell.position(0);
        double* const y = cell.position(1);
        const size_t rows = cell.size();
        for (size_t row = 0; row < rows; ++row) {
            x[row] += 1 + route_.jitter * (2 * chance[row] - 1);
            y[row] += route_.north + route_.jitter * (2 * chance[rows + row] - 1);
        }
    }

private:
    Route route_;
};

void measure(example::CommandLine& line) {
    const auto vehicles = line.number<uint64_t>("--vehicles", 900);
    const auto ticks = line.number<uint64_t>("--ticks", 300);
    const Route route{line.number("--north", 0.0), line.number("--jitter", 0.0),
                      line.number("--init-ms", 0.0)};
    worldgate::Config config;
    worldgate::octree_params params;
    params.dimensions = 2;
    params.cell_size = 100;
    params.tick_seconds = line.number("--tick-ms", 0.0) / 1000;
    if (wg_flags_parse(line.text("--flags").c_str(), &params.flags) != WG_OK) {
        throw example::UsageError(wg_last_error());
    }
    bool plain_lists = false;
    line.finish(config, params, plain_lists);
    worldgate::World world(config);

    worldgate::CellSpace<Road> space(world, params, worldgate::Schema(), route);
    const auto side = static_cast<uint64_t>(std::ceil(std::sqrt(vehicles)));
    for (uint64_t id = 0; id < vehicles; ++id) {
        const uint64_t column = id % side, row = id / side;
        space.spawn(id, {{5.0 + static_cast<double>(column), 5.0 + static_cast<double>(row), 0}});
    }
    space.run(ticks);
    const wg_cell_stats stats = space.stats();
    const double seconds = params.tick_seconds > 0
                               ? stats.longest_tick_seconds
                               : stats.total_tick_seconds / static_cast<double>(ticks);
    std::printf("value=%f check=%" PRIx64 " paused_ticks=%" PRIu64 " new_areas=%" PRIu64
                " look_aheads=%" PRIu64 "\n",
                seconds * 1000, space.state_hash(), stats.paused_ticks, stats.new_areas,
                stats.look_aheads);
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, kUsage, measure); }
