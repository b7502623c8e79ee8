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

int64_t fly(worldgate::World& world, bool plain_lists) {
    boids::Model model;
    model.plain_lists = plain_lists;
    worldgate::CellSpace<boids::Flock> space(world, boids::params_for(size), model.schema,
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
    if (name == "boids-lists") std::printf("check=%" PRId64 "\n", fly(world, true));
    if (name == "boids-blocks") std::printf("check=%" PRId64 "\n", fly(world, false));
    if (name == "events") std::printf("check=%" PRId64 "\n", dense_events(world));
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
