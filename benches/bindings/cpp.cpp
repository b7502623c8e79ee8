// The cases of bench_bindings.py in C++.
#include <cstdlib>
#include <mutex>
#include <string>

#include "../../c_examples/boids.h"
#include "../meter.h"

namespace {

size_t size;
int64_t repeats;

// Calls `advance` with the iteration to reach: once to warm up, and once on the clock.
template <class Advance>
void measure(const Advance& advance) {
    advance(repeats);
    const auto start = bench::Clock::now();
    advance(2 * repeats);
    std::printf("value=%.9f ", 1e-9 * bench::nanoseconds(bench::Clock::now() - start));
}

int64_t step(worldgate::World& world) {
    measure([&](int64_t end) {
        world.run([](unsigned) {},
                  [end](worldgate::Turn& turn) { turn.finished = turn.next.iteration == end; });
    });
    return world.revision().iteration;
}

int64_t lock() {
    struct Counter {
        worldgate::Lock lock;
        int32_t count = 0;
    };
    std::vector<Counter> counters(size);
    measure([&](int64_t) {
        for (int64_t repeat = repeats; repeat > 0; --repeat) {
            for (Counter& counter : counters) {
                const std::lock_guard<worldgate::Lock> held(counter.lock);
                ++counter.count;
            }
        }
    });
    int64_t total = 0;
    for (const Counter& counter : counters) total += counter.count;
    return total;
}

// The example steers each boid as soon as it has its list. This steers in a pass of its own, which
// vectorises, as the C and Fortran models do.
struct Lists {
    explicit Lists(const boids::Model& model) : model(model) {}

    void cell_tick(worldgate::Cell& cell) const {
        const size_t count = cell.size();
        const double *x = cell.ghost_position(0), *y = cell.ghost_position(1);
        const double *vx = cell.ghost_column(model.vx), *vy = cell.ghost_column(model.vy);
        double *own_x = cell.position(0), *own_y = cell.position(1);
        double *own_vx = cell.column(model.vx), *own_vy = cell.column(model.vy);
        std::vector<double> sums(3 * count);
        for (size_t row = 0; row < count; ++row) {
            const auto neighbours = cell.neighbours(row);
            double urge_x = 0, urge_y = 0;
            for (const uint32_t slot : neighbours) {
                const double dx = x[slot] - own_x[row], dy = y[slot] - own_y[row];
                const double pull = boids::attraction(dx * dx + dy * dy);
                urge_x += pull * dx + boids::kAlignment * vx[slot];
                urge_y += pull * dy + boids::kAlignment * vy[slot];
            }
            sums[row] = urge_x;
            sums[count + row] = urge_y;
            sums[2 * count + row] = static_cast<double>(neighbours.size());
        }
        const std::vector<double> chance = cell.random_columns(2);
#ifndef __clang__
#pragma GCC ivdep
#endif
        for (size_t row = 0; row < count; ++row) {
            boids::steer(own_vx[row], own_vy[row], sums[row], sums[count + row],
                         sums[2 * count + row], chance[row], chance[count + row]);
            own_x[row] += own_vx[row];
            own_y[row] += own_vy[row];
        }
        cell.add_to_total(0, own_vx, count);
        cell.add_to_total(1, own_vy, count);
    }

    const boids::Model& model;
};

template <class State>
int64_t fly(worldgate::World& world) {
    const boids::Model model;
    worldgate::CellSpace<State> space(world, boids::params_for(size), model.schema,
                                      std::cref(model));
    boids::fill(space, size);
    measure([&](int64_t) { space.run(repeats); });
    return static_cast<int64_t>(space.state_hash());
}

int64_t dense_events(worldgate::World& world) {
    struct Sum {
        int64_t value = 0;
    };
    worldgate::Events events(world, 0);
    events.define<Sum>("sum", [](Sum& sum, worldgate::Event& event) {
        sum.value += event.now().iteration;
        return event.after(1);
    });
    for (size_t index = 0; index < size; ++index) events.allocate<Sum>(worldgate::at(0));
    measure([&](int64_t end) { events.run_until(end); });
    int64_t total = 0;
    for (const auto agent : events.list<Sum>()) total += events[agent].value;
    return total;
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 5) return 2;
    worldgate::Config config;
    config.threads = std::stoi(argv[2]);
    size = std::stoul(argv[3]);
    repeats = std::stol(argv[4]);
    worldgate::World world(config);

    const std::string name = argv[1];
    if (name == "step") std::printf("check=%" PRId64 "\n", step(world));
    if (name == "lock") std::printf("check=%" PRId64 "\n", lock());
    if (name == "boids-lists") std::printf("check=%" PRId64 "\n", fly<Lists>(world));
    if (name == "boids-blocks") std::printf("check=%" PRId64 "\n", fly<boids::Flock>(world));
    if (name == "events") std::printf("check=%" PRId64 "\n", dense_events(world));
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
