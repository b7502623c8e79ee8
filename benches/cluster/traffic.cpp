// What ranks send in a tick of boids. It prints bytes and messages, for rank 0 and for the busiest
// of the others.
#include "boids.h"
#include "command_line.h"

namespace {

constexpr uint64_t kWarm = 18, kTicks = 24;

// Boids of which one in a hundred also writes to one that is chosen by chance.
struct Correspondents : boids::Flock {
    uint64_t addressees;

    Correspondents(const boids::Model& model, uint64_t count) : Flock(model), addressees(count) {}

    void cell_tick(worldgate::Cell& cell) {
        Flock::cell_tick(cell);
        for (size_t row = 0; addressees > 0 && row < cell.size(); ++row) {
            const uint64_t id = cell.ids()[row];
            if (id % 100 != 0) continue;
            const uint64_t to = worldgate::Random(2, id, cell.tick())() % addressees;
            cell.send(row, worldgate::to_entity(to), id);
        }
    }
};

void measure(example::CommandLine& line) {
    const size_t count = line.number<size_t>("--each", 50000) * line.ranks.count;
    const bool mail = line.number("--mail", 0) != 0;
    boids::Model model;
    worldgate::Config config;
    worldgate::octree_params params = boids::params_for(count);
    line.finish(config, params, model.plain_lists);
    worldgate::World world(config);
    worldgate::CellSpace<Correspondents> space(world, params, model.schema, std::cref(model),
                                               mail ? count : 0);
    boids::fill(space, count, line.ranks.rank, line.ranks.count);
    space.run(kWarm);
    const wg_cell_stats before = space.stats();
    space.run(kTicks);
    const wg_cell_stats after = space.stats();

    const uint64_t own[2] = {(after.bytes_sent - before.bytes_sent) / kTicks,
                             (after.pieces_sent - before.pieces_sent) / kTicks};
    const uint64_t none[2] = {};
    uint64_t most[2] = {};
    const bool is_first = space.rank() == 0;
    MPI_Reduce(is_first ? none : own, most, 2, MPI_UINT64_T, MPI_MAX, 0, MPI_COMM_WORLD);
    if (!is_first) return;
    std::printf("cells=%" PRIu64 " bytes-first=%" PRIu64 " messages-first=%" PRIu64
                " bytes-other=%" PRIu64 " messages-other=%" PRIu64 "\n",
                after.live, own[0], own[1], most[0], most[1]);
}

}  // namespace

int main(int argc, char** argv) {
    return example::run(argc, argv, "usage: traffic [--each BOIDS] [--mail 1]\n", measure);
}
