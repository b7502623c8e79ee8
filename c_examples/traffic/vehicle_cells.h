// The vehicles as entities of a cell space that is attached to the World. It follows the traffic
// and does not change it.
#pragma once

#include <algorithm>
#include <chrono>
#include <thread>
#include <unordered_map>
#include <worldgate.hpp>

#include "World.h"

namespace traffic {

struct Segment {
    worldgate::Point from, to;
};

// What all cells share.
struct RoadMap {
    const Network& network;
    const polaris::Simulation_Engine& engine;
    double init_ms;
    worldgate::Schema schema{};
    worldgate::Field<float> vx = schema.add<float>("vx"), vy = schema.add<float>("vy");
    worldgate::Field<int> leaves = schema.add<int>("leaves");

    Segment segment(LinkIndex index) const {
        const Node& from = network.nodes[network.links[index].from];
        const Node& to = network.nodes[network.links[index].to];
        return {{from.x, from.y, 0}, {to.x, to.y, 0}};
    }
};

// The user_state: the links of one area.
class District {
public:
    explicit District(const RoadMap& map) : map_(map) {}

    // Runs in the background, so it reads only what never changes.
    void initialise_cell(const worldgate::CellInfo& cell) {
        const worldgate::Point low = cell.low(), high = cell.high();
        for (LinkIndex index = 0; index < map_.network.links.size(); ++index) {
            const Segment link = map_.segment(index);
            const auto overlaps = [&](size_t axis) {
                return std::min(link.from[axis], link.to[axis]) < high[axis] &&
                       std::max(link.from[axis], link.to[axis]) >= low[axis];
            };
            if (overlaps(0) && overlaps(1)) links_[index] = link;
        }
        std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(map_.init_ms));
    }

    void deinitialise_cell(const worldgate::CellInfo&) { links_.clear(); }

    // No Step runs during a tick, so the engine can be read without locks.
    void cell_tick(worldgate::Cell& cell) {
        const Columns cars{cell.ids(),           cell.position(0),     cell.position(1),
                           cell.column(map_.vx), cell.column(map_.vy), cell.column(map_.leaves)};
        const int now = polaris::iteration();
        const auto seconds = static_cast<float>(cell.iterations());
        const auto place_of = [&](size_t row) -> const Place& {
            return map_.engine.place(static_cast<VehicleId>(cars.ids[row]));
        };

        due_.clear();
        cell.vectorised([this, &cell, cars, seconds, now] {
            const size_t rows = cell.size();
            size_t row = 0;
            for (; row + kBatch <= rows; row += kBatch) {
                if (drive<kBatch>(cars, row, seconds, now)) note_due(cars, row, row + kBatch, now);
            }
            for (; row < rows; ++row) {
                if (drive<1>(cars, row, seconds, now)) note_due(cars, row, row + 1, now);
            }
        });

        // Few vehicles change links in a tick, and their places are far apart in memory.
        for (const size_t due : due_) __builtin_prefetch(&place_of(due));
        for (const size_t due : due_) {
            const Place& place = place_of(due);
            place.link == kNoLink ? cell.remove(due) : enter(cars, due, place, now);
        }
    }

private:
    static constexpr size_t kBatch = 32;

    struct Columns {
        const uint64_t* ids;
        double* __restrict x, * __restrict y;
        float* __restrict vx, * __restrict vy;
        int* __restrict leaves;
    };

    // Moves vehicles along their links, and says whether any has left its own. A loop of a fixed
    // length with no branch is vectorised even at -O2.
    template <size_t count>
    static bool drive(Columns cars, size_t first, float seconds, int now) {
        int spare = 0;
        for (size_t lane = 0; lane < count; ++lane) {
            const size_t row = first + lane;
            cars.x[row] += cars.vx[row] * seconds;
            cars.y[row] += cars.vy[row] * seconds;
            spare |= cars.leaves[row] - now;
        }
        return spare < 0;
    }

    void note_due(const Columns& cars, size_t begin, size_t end, int now) {
        for (size_t row = begin; row < end; ++row) {
            if (cars.leaves[row] >= now) continue;
            due_.push_back(row);
            __builtin_prefetch(cars.ids + row);
        }
    }

    void enter(const Columns& cars, size_t row, const Place& place, int now) const {
        const auto known = links_.find(place.link);  // A stray's link is not in this area.
        const Segment link = known != links_.end() ? known->second : map_.segment(place.link);
        const double vx = (link.to[0] - link.from[0]) / (place.leaves - place.entered);
        const double vy = (link.to[1] - link.from[1]) / (place.leaves - place.entered);
        cars.x[row] = link.from[0] + vx * (now - place.entered);
        cars.y[row] = link.from[1] + vy * (now - place.entered);
        cars.vx[row] = static_cast<float>(vx);
        cars.vy[row] = static_cast<float>(vy);
        cars.leaves[row] = place.leaves;
    }

    const RoadMap& map_;
    std::unordered_map<LinkIndex, Segment> links_;
    std::vector<size_t> due_;
};

class VehicleCells {
public:
    VehicleCells(const Network& network, polaris::Simulation_Engine& engine, double init_ms)
        : map_{network, engine, init_ms},
          space_(polaris::_world->workers(), params_for(network, engine.trips()), map_.schema,
                 std::cref(map_)) {
        engine.track_places();
        engine.observe([this](VehicleId first, VehicleId end) { depart(first, end); });
    }

    wg_cell_stats finish() {
        space_.shut_down();
        return space_.stats();
    }

private:
    // A largest cell is as wide as the network, in whatever unit its coordinates are.
    static worldgate::octree_params params_for(const Network& network, size_t trips) {
        worldgate::octree_params params;
        params.dimensions = 2;
        params.max_depth = 8;
        // A vehicle whose link is not in its district looks it up, so it need not wait for its own.
        params.flags = WG_ALLOW_STRAYS;
        // Moving a vehicle costs far less than handing it over, so a cell should hold many, as long
        // as they fit in a core's cache.
        params.split_at = std::clamp(static_cast<double>(trips) / 40, 8000.0, 32000.0);
        params.merge_at = params.split_at / 4;
        for (const Node& node : network.nodes) {
            const Node& first = network.nodes[0];
            params.cell_size =
                std::max({params.cell_size, std::abs(node.x - first.x), std::abs(node.y - first.y),
                          std::abs(node.x) * 1e-9, std::abs(node.y) * 1e-9, 1e-9});
        }
        return params;
    }

    // A new vehicle has `leaves` 0, so its first tick puts it on its link.
    void depart(VehicleId first, VehicleId end) {
        std::vector<uint64_t> ids;
        std::vector<worldgate::Point> origins;
        for (VehicleId vehicle = first; vehicle < end; ++vehicle) {
            const LinkIndex link = map_.engine.place(vehicle).link;
            if (link == kNoLink) continue;
            ids.push_back(vehicle);
            origins.push_back(map_.segment(link).from);
        }
        if (!ids.empty()) space_.spawn_all(ids, origins);
    }

    RoadMap map_;
    worldgate::CellSpace<District> space_;
};

}  // namespace traffic
