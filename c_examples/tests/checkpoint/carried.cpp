// A run of entities and agents whose checkpoint is carried to another system. `carried save FILE`
// saves it halfway, and `carried resume FILE` goes on from there. Both print the state at the end.
#include <cinttypes>
#include <cstdio>
#include <string>
#include <worldgate.hpp>

namespace {

constexpr int64_t kHalfway = 20, kEnd = 40;

struct RandomWalk {
    void cell_tick(worldgate::Cell& cell) {
        for (size_t row = 0; row < cell.size(); ++row) {
            worldgate::Random random = cell.random(row);
            for (int axis = 0; axis < 3; ++axis) {
                cell.position(axis)[row] = cell.position(axis)[row] * 1.01 + random.uniform();
            }
        }
    }
};

// `int64_t` is `long` on Linux, and `long long` on Windows.
struct Account {
    WG_MEMBERS(double balance = 1; int64_t visits = 0;)
};

worldgate::Next visit(Account& account, worldgate::Event& event) {
    account.balance = account.balance * 1.01 + event.random().uniform();
    return event.after(1 + ++account.visits % 3);
}

void run(bool resumes, const char* path) {
    worldgate::octree_params params;
    params.cell_size = 16;
    worldgate::World world(resumes ? 3 : 2);
    worldgate::CellSpace<RandomWalk> space(world, params, worldgate::Schema());
    worldgate::Events events(world);
    events.define<Account>(
        "account", [](Account& account, worldgate::Event& event) { return visit(account, event); });
    const worldgate::Simulation simulation(space, events);
    if (resumes) {
        simulation.restore(path);
    } else {
        for (uint64_t id = 0; id < 2000; ++id) {
            space.spawn(id, {static_cast<double>(id) / 70, 0, 0});
            events.allocate<Account>(worldgate::at(0));
        }
        events.run_until(kHalfway);
        simulation.save(path);
    }
    events.run_until(kEnd);

    std::printf("entities %016" PRIx64 "\n", space.state_hash());
    for (const auto account : events.list<Account>()) {
        std::printf("%.17g %" PRId64 "\n", events[account].balance, events[account].visits);
    }
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 3) return 2;
    run(std::string(argv[1]) == "resume", argv[2]);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
