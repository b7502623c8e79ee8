// Boids on a torus: each steers toward its neighbours, matches their heading, and keeps its
// distance.
#pragma once

#include <cmath>
#include <vector>
#include <worldgate.hpp>

namespace boids {

constexpr double kRadius = 10, kSpeed = 0.7, kNeighbours = 15;
constexpr double kCohesion = 0.01, kAlignment = 0.5, kSeparation = 2, kNoise = 0.3;

struct Model {
    worldgate::Schema schema;
    worldgate::Field<double> vx = schema.add_shared<double>("vx");
    worldgate::Field<double> vy = schema.add_shared<double>("vy");
    bool plain_lists = false;
};

// How strongly a neighbour draws a boid toward itself. It is negative for one that is too close.
template <class Real>
Real attraction(const Real& squared_distance) {
    return kCohesion - kSeparation / (squared_distance + 1);
}

// Turns a velocity by the neighbours' mean urge and by chance, and keeps its speed.
template <class Real>
void steer(Real& vx, Real& vy, const Real& urge_x, const Real& urge_y, const Real& neighbours,
           const Real& chance_x, const Real& chance_y) {
    using std::sqrt, worldgate::where;
    const Real share = 1 / where(neighbours > 0, neighbours, 1);
    vx += urge_x * share + kNoise * (chance_x - 0.5);
    vy += urge_y * share + kNoise * (chance_y - 0.5);
    const Real speed = sqrt(vx * vx + vy * vy), scale = kSpeed / where(speed > 0, speed, 1);
    vx *= scale;
    vy *= scale;
}

class Flock {
public:
    explicit Flock(const Model& model) : model_(model) {}

    void cell_tick(worldgate::Cell& cell) {
        x_ = cell.position(0);
        y_ = cell.position(1);
        vx_ = cell.column(model_.vx);
        vy_ = cell.column(model_.vy);
        const std::vector<double> chance = cell.random_columns(2);
        chance_x_ = chance.data();
        chance_y_ = chance.data() + cell.size();
        model_.plain_lists ? with_lists(cell) : with_blocks(cell);
        cell.add_to_total(0, vx_, cell.size());
        cell.add_to_total(1, vy_, cell.size());
    }

private:
    // The simple way.
    void with_lists(worldgate::Cell& cell) const {
        const double *x = cell.ghost_position(0), *y = cell.ghost_position(1);
        const double *vx = cell.ghost_column(model_.vx), *vy = cell.ghost_column(model_.vy);
        double *own_x = x_, *own_y = y_, *own_vx = vx_, *own_vy = vy_;
        const size_t rows = cell.size();
        std::vector<double> urges(3 * rows);
        for (size_t row = 0; row < rows; ++row) {
            const auto neighbours = cell.neighbours(row);
            double urge_x = 0, urge_y = 0;
            for (const uint32_t slot : neighbours) {
                const double dx = x[slot] - own_x[row], dy = y[slot] - own_y[row];
                const double pull = attraction(dx * dx + dy * dy);
                urge_x += pull * dx + kAlignment * vx[slot];
                urge_y += pull * dy + kAlignment * vy[slot];
            }
            urges[row] = urge_x;
            urges[rows + row] = urge_y;
            urges[2 * rows + row] = static_cast<double>(neighbours.size());
        }
        // In a pass of its own, which a compiler can vectorise.
        const double *chance_x = chance_x_, *chance_y = chance_y_;
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC ivdep
#endif
        for (size_t row = 0; row < rows; ++row) {
            steer(own_vx[row], own_vy[row], urges[row], urges[rows + row], urges[2 * rows + row],
                  chance_x[row], chance_y[row]);
            own_x[row] += own_vx[row];
            own_y[row] += own_vy[row];
        }
    }

    // The fast way, which gives the same bits.
    void with_blocks(worldgate::Cell& cell) const {
        const double *vx = cell.ghost_column(model_.vx), *vy = cell.ghost_column(model_.vy);
        cell.for_each_block([&](const auto& block) {
            auto urge_x = block.zero(), urge_y = urge_x, count = urge_x;
            block.for_each_pair([&](const auto& pair) {
                const auto pull = attraction(pair.squared_distance);
                urge_x += pair.if_neighbour(pull * pair.dx + kAlignment * vx[pair.slot]);
                urge_y += pair.if_neighbour(pull * pair.dy + kAlignment * vy[pair.slot]);
                count += pair.if_neighbour(1);
            });
            auto own_vx = block.load(vx_), own_vy = block.load(vy_);
            steer(own_vx, own_vy, urge_x, urge_y, count, block.load(chance_x_),
                  block.load(chance_y_));
            block.store(vx_, own_vx);
            block.store(vy_, own_vy);
            block.store(x_, block.load(x_) + own_vx);
            block.store(y_, block.load(y_) + own_vy);
        });
    }

    const Model& model_;
    double *x_ = nullptr, *y_ = nullptr, *vx_ = nullptr, *vy_ = nullptr;
    const double *chance_x_ = nullptr, *chance_y_ = nullptr;
};

// The side of a torus on which this many boids have kNeighbours each, on average.
inline double side_for(size_t count) {
    const double pi = 3.14159265358979323846;
    return kRadius * std::sqrt(pi * static_cast<double>(count) / kNeighbours);
}

inline worldgate::octree_params params_for(size_t count) {
    worldgate::octree_params params;
    params.dimensions = 2;
    params.radius = kRadius;
    params.skin = 3;  // Lists then serve for three ticks.
    params.period[0] = params.period[1] = side_for(count);
    return params;
}

// Scatters boids at rest: all of them, or one of several equal parts.
template <class State>
void fill(worldgate::CellSpace<State>& space, size_t count, size_t part = 0, size_t parts = 1) {
    const double side = side_for(count);
    std::vector<uint64_t> ids;
    std::vector<worldgate::Point> positions;
    for (size_t id = count * part / parts; id < count * (part + 1) / parts; ++id) {
        worldgate::Random random(1, id, 0);
        ids.push_back(id);
        positions.push_back({random.uniform() * side, random.uniform() * side, 0});
    }
    space.spawn_all(ids, positions);
}

}  // namespace boids
