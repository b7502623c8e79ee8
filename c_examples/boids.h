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

class Flock {
public:
    explicit Flock(const Model& model) : model_(model) {}

    void cell_tick(worldgate::Cell& cell) {
        x_ = cell.position(0);
        y_ = cell.position(1);
        vx_ = cell.column(model_.vx);
        vy_ = cell.column(model_.vy);
        model_.plain_lists ? with_lists(cell) : with_blocks(cell);
        cell.add_to_total(0, vx_, cell.size());
        cell.add_to_total(1, vy_, cell.size());
    }

private:
    // The simple way.
    void with_lists(worldgate::Cell& cell) const {
        const double *x = cell.ghost_position(0), *y = cell.ghost_position(1);
        const double *vx = cell.ghost_column(model_.vx), *vy = cell.ghost_column(model_.vy);
        for (size_t row = 0; row < cell.size(); ++row) {
            const auto neighbours = cell.neighbours(row);
            double urge_x = 0, urge_y = 0;
            for (const uint32_t slot : neighbours) {
                const double dx = x[slot] - x_[row], dy = y[slot] - y_[row];
                const double pull = attraction(dx * dx + dy * dy);
                urge_x += pull * dx + kAlignment * vx[slot];
                urge_y += pull * dy + kAlignment * vy[slot];
            }
            steer(cell, row, urge_x, urge_y, static_cast<double>(neighbours.size()));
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
            for (size_t lane = 0; lane < block.count; ++lane) {
                steer(cell, block.first + lane, urge_x[lane], urge_y[lane], count[lane]);
            }
        });
    }

    void steer(worldgate::Cell& cell, size_t row, double urge_x, double urge_y,
               double count) const {
        worldgate::Random random = cell.random(row);
        const double share = count > 0 ? 1 / count : 0;
        const double vx = vx_[row] + urge_x * share + kNoise * (random.uniform() - 0.5);
        const double vy = vy_[row] + urge_y * share + kNoise * (random.uniform() - 0.5);
        const double speed = std::sqrt(vx * vx + vy * vy), scale = speed > 0 ? kSpeed / speed : 0;
        x_[row] += vx_[row] = vx * scale;
        y_[row] += vy_[row] = vy * scale;
    }

    const Model& model_;
    double *x_ = nullptr, *y_ = nullptr, *vx_ = nullptr, *vy_ = nullptr;
};

// The side of a torus on which this many boids have kNeighbours each, on average.
inline double side_for(size_t count) {
    return kRadius * std::sqrt(M_PI * static_cast<double>(count) / kNeighbours);
}

inline worldgate::octree_params params_for(size_t count) {
    worldgate::octree_params params;
    params.dimensions = 2;
    params.radius = kRadius;
    params.period[0] = params.period[1] = side_for(count);
    return params;
}

// Scatters boids at rest.
template <class State>
void fill(worldgate::CellSpace<State>& space, size_t count) {
    std::vector<uint64_t> ids(count);
    std::vector<worldgate::Point> positions(count);
    for (size_t id = 0; id < count; ++id) {
        worldgate::Random random(1, id, 0);
        ids[id] = id;
        positions[id] = {random.uniform() * side_for(count), random.uniform() * side_for(count), 0};
    }
    space.spawn_all(ids, positions);
}

}  // namespace boids
