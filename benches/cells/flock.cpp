// Times the boids of c_examples/boids.h, and counts their neighbours in one more tick.
#include <numeric>
#include <thread>

#include "../meter.h"
#include "boids.h"
#include "command_line.h"

namespace {

constexpr const char* kUsage =
    "usage: flock [options]\n"
    "  --boids N       default 100000\n"
    "  --warm N        ticks before the timing begins\n"
    "  --ticks N       ticks that are timed\n"
    "  --init-ms N     from then on, initialise_cell takes this long and one cell must split\n"
    "  --blocking 1    ticks wait for initialise_cell\n";
constexpr size_t kNeighbourTotal = 2;

struct Plan {
    uint64_t warm, ticks;
    std::chrono::milliseconds init;
};

class Watched : public boids::Flock {
public:
    Watched(const boids::Model& model, const Plan& plan) : Flock(model), plan_(plan) {}

    void initialise_cell(const worldgate::CellInfo& info) const {
        if (info.requested_tick() >= plan_.warm) std::this_thread::sleep_for(plan_.init);
    }

    void cell_tick(worldgate::Cell& cell) {
        tick_ = cell.tick();
        for (size_t row = 0; tick_ == plan_.warm + plan_.ticks && row < cell.size(); ++row) {
            cell.add_to_total(kNeighbourTotal, static_cast<double>(cell.neighbours(row).size()));
        }
        Flock::cell_tick(cell);
    }

    double estimate_load(const worldgate::CellInfo& info, size_t boids) {
        const bool chosen = plan_.init.count() > 0 && info.contains({}) &&
                            info.requested_tick() < plan_.warm && tick_ >= plan_.warm;
        return chosen ? 5000 : static_cast<double>(boids);
    }

private:
    const Plan& plan_;
    uint64_t tick_ = 0;
};

void fly(example::CommandLine& line) {
    const auto count = line.number<size_t>("--boids", 100000);
    const Plan plan{line.number<uint64_t>("--warm", 0), line.number<uint64_t>("--ticks", 50),
                    std::chrono::milliseconds(line.number("--init-ms", 0))};
    boids::Model model;
    worldgate::Config config;
    worldgate::octree_params params = boids::params_for(count);
    if (line.number("--blocking", 0)) params.flags = WG_DISABLE_ASYNC_CELLS;
    line.finish(config, params, model.plain_lists);

    worldgate::World world(config);
    worldgate::CellSpace<Watched> space(world, params, model.schema, std::cref(model), plan);
    boids::fill(space, count);
    space.run(plan.warm);
    const uint64_t splits = space.stats().splits;
    std::vector<double> times;
    const auto awaited = [&] { return plan.init.count() > 0 && space.stats().splits == splits; };
    while (times.size() < plan.ticks || awaited()) {
        const auto start = bench::Clock::now();
        space.run(1);
        times.push_back(bench::nanoseconds(bench::Clock::now() - start));
    }
    space.run(1);

    std::sort(times.begin(), times.end());
    const double mean = std::reduce(times.begin(), times.end()) / static_cast<double>(times.size());
    std::printf("value=%f usual_ms=%f longest_ms=%f cells=%" PRIu64 " neighbours=%f\n",
                mean / static_cast<double>(count), times[times.size() / 2] / 1e6,
                times.back() / 1e6, space.stats().live,
                space.total(kNeighbourTotal).sum / static_cast<double>(count));
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, kUsage, fly); }
