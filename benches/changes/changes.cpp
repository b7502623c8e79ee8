// Times changes of cells, and the making of small spaces, with callbacks that do nothing.
#include <thread>

#include "../meter.h"
#include "command_line.h"

namespace {

constexpr const char* kUsage =
    "usage: changes [options]\n"
    "  --hoppers N     entities that jump to a new area in every tick\n"
    "  --residents N   entities that stay, each in a cell of its own\n"
    "  --spaces 1      make a space, tick it once and destroy it\n"
    "  --spaces 2      for comparison, start a thread and join it\n";
constexpr uint64_t kFirstHopper = uint64_t{1} << 32;

struct Hop {
    void cell_tick(worldgate::Cell& cell) const {
        for (size_t row = 0; row < cell.size(); ++row) {
            if (cell.ids()[row] >= kFirstHopper) cell.position(1)[row] += 1;
        }
    }
};

void measure(example::CommandLine& line) {
    const auto hoppers = line.number<uint64_t>("--hoppers", 0);
    const auto residents = line.number<uint64_t>("--residents", 0);
    const int spaces = line.number("--spaces", 0);
    worldgate::Config config;
    worldgate::octree_params params;
    params.dimensions = 2;
    params.cell_size = 1;
    params.flags = WG_DISABLE_ASYNC_CELLS;
    bool plain_lists = false;
    line.finish(config, params, plain_lists);
    worldgate::World world(config);

    const auto with_space = [&](const auto& use) {
        worldgate::CellSpace<Hop> space(world, params, worldgate::Schema());
        for (uint64_t n = 0; n < hoppers + residents; ++n) {
            space.spawn(n < hoppers ? kFirstHopper + n : n, {{static_cast<double>(n), 0, 0}});
        }
        use(space);
    };
    bench::Meter meter([] { return 0; }, std::chrono::milliseconds(200));
    if (spaces == 2) {
        do std::thread([] {}).join();
        while (meter.more());
    } else if (spaces == 1) {
        do with_space([](auto& space) { space.run(1); });
        while (meter.more());
    } else {
        with_space([&](auto& space) {
            // Until as many cells are released in a tick as are made.
            space.run(12);
            do space.run(1);
            while (meter.more());
        });
    }
    meter.print();
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, kUsage, measure); }
