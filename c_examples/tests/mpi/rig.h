// A small model on MPI ranks, whose result depends on every neighbour.
#ifndef RIG_H
#define RIG_H

#include <worldgate_mpi.h>

#include <functional>
#include <mutex>
#include <string>
#include <worldgate.hpp>

#include "../harness/throws.h"

constexpr uint64_t kWalkers = 400;

struct Walkers {
    std::function<void(worldgate::Cell&)> hook;

    void cell_tick(worldgate::Cell& cell) const {
        if (hook) hook(cell);
        for (size_t row = 0; row < cell.size(); ++row) {
            double pull = 0.3;
            for (const uint32_t slot : cell.neighbours(row)) {
                pull =
                    pull / 2 + (cell.ghost_position(1)[slot] - cell.ghost_position(0)[slot]) / 99;
            }
            cell.position(0)[row] += pull;
        }
    }
};
using Space = worldgate::CellSpace<Walkers>;

inline worldgate::octree_params params_on(const wg_transport* transport) {
    worldgate::octree_params params;
    params.dimensions = 2;
    params.radius = 1.5;
    params.period[0] = params.period[1] = 20;
    params.split_at = 30;
    params.merge_at = 5;
    params.transport = transport;
    return params;
}

inline void fill(Space& space) {
    for (uint64_t id = 0; id < kWalkers && space.rank() == 0; ++id) {
        worldgate::Random random(0, id, 0);
        space.spawn(id, {{20 * random.uniform(), 20 * random.uniform(), 0}});
    }
}

inline uint64_t hash_in_one_process(uint64_t ticks) {
    worldgate::World world(worldgate::Config(1));
    Space space(world, params_on(nullptr), {});
    fill(space);
    space.run(ticks);
    return space.state_hash();
}

inline wg_transport transport_with(const wg_mpi_options& options = wg_mpi_defaults()) {
    wg_transport transport;
    CHECK(!wg_mpi_transport(MPI_COMM_WORLD, &options, &transport));
    return transport;
}

inline bool holds(const char* text, const char* part) { return text && strstr(text, part); }

// MPI, for as long as this lives.
struct Mpi {
    int rank = 0;

    explicit Mpi(int wanted = MPI_THREAD_FUNNELED) {
        int level = 0;
        MPI_Init_thread(nullptr, nullptr, wanted, &level);
        CHECK(level == wanted);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    }
    ~Mpi() { MPI_Finalize(); }
};

// The lines that a World has logged.
class Log {
public:
    void operator()(int, const char* line) {
        const std::lock_guard<std::mutex> guard(mutex_);
        text_ += line;
    }
    bool has(const char* part) {
        const std::lock_guard<std::mutex> guard(mutex_);
        return holds(text_.c_str(), part);
    }

private:
    std::mutex mutex_;
    std::string text_;
};

#endif
