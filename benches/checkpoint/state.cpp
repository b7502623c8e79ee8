// Times one save or one restore.
// usage: state entities|anchored|agents COUNT write|read PATH
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <string>
#include <worldgate.hpp>

#include "../meter.h"

namespace {

struct Job {
    std::size_t count;
    bool writes;
    std::string path;
};

// `fill` makes the state that is written, and `hash` must be the same after it is read.
void measure(const Job& job, const worldgate::Simulation& simulation,
             const std::function<void()>& fill, const std::function<std::uint64_t()>& hash) {
    std::string user;
    if (job.writes) {
        fill();
        user = std::to_string(hash());
        // A virtual machine may have to fetch the page cache's memory from its host first.
        simulation.save(job.path, user);
        std::remove(job.path.c_str());
    }
    const auto start = bench::Clock::now();
    if (job.writes) {
        simulation.save(job.path, user);
    } else {
        user = simulation.restore(job.path);
    }
    const double time = bench::nanoseconds(bench::Clock::now() - start) / 1e6;
    if (!job.writes && user != std::to_string(hash())) throw std::runtime_error("another state");
    std::printf("value=%f\n", time);
}

struct Still {
    void cell_tick(worldgate::Cell&) {}
};

// Entities on a lattice, with a velocity. With a skin each also has its anchor.
void entities(const Job& job, double skin) {
    worldgate::octree_params params;
    params.radius = 1;
    params.skin = skin;
    params.cell_size = 16;
    params.split_at = 8192;
    worldgate::Schema schema;
    for (const char* name : {"vx", "vy", "vz"}) schema.add<double>(name);
    worldgate::World world;
    worldgate::CellSpace<Still> space(world, params, schema);
    const auto fill = [&] {
        const auto side = static_cast<std::uint64_t>(std::cbrt(static_cast<double>(job.count))) + 1;
        std::vector<std::uint64_t> ids(job.count);
        std::iota(ids.begin(), ids.end(), 0);
        std::vector<worldgate::Point> points;
        points.reserve(job.count);
        for (const std::uint64_t id : ids) {
            const std::uint64_t x = id % side, y = id / side % side, z = id / side / side;
            points.push_back({double(x), double(y), double(z)});
        }
        space.spawn_all(ids, points);
        space.run(1);
    };
    measure(job, worldgate::Simulation(space), fill, [&] { return space.state_hash(); });
}

struct Walker {
    WG_MEMBERS(std::array<std::uint64_t, 8> words;)
};

void agents(const Job& job) {
    worldgate::World world;
    worldgate::Events events(world);
    events.define<Walker>("walker",
                          [](Walker&, worldgate::Event& event) { return event.after(1); });
    const auto fill = [&] {
        for (std::uint64_t number = 0; number < job.count; ++number) {
            events.allocate<Walker>(worldgate::at(std::int64_t(number % 1000)), Walker{{number}});
        }
    };
    const auto hash = [&] {
        std::uint64_t sum = 0;
        for (const auto agent : events.list<Walker>()) sum += events[agent].words[0] * agent.id;
        return sum;
    };
    measure(job, worldgate::Simulation(events), fill, hash);
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 5) return 2;
    const std::string model = argv[1];
    const Job job = {std::stoul(argv[2]), std::string(argv[3]) == "write", argv[4]};
    if (model == "agents") {
        agents(job);
    } else {
        entities(job, model == "anchored" ? 0.3 : 0);
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
