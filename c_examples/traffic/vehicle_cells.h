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
    worldgate::Field<double> vx = schema.add<double>("vx"), vy = schema.add<double>("vy");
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
        double *x = cell.position(0), *y = cell.position(1);
        double *vx = cell.column(map_.vx), *vy = cell.column(map_.vy);
        int* leaves = cell.column(map_.leaves);
        const int now = polaris::iteration();
        const auto seconds = static_cast<double>(cell.iterations());
        for (size_t row = 0, rows = cell.size(); row < rows; ++row) {
            x[row] += vx[row] * seconds;
            y[row] += vy[row] * seconds;
            if (leaves[row] >= now) continue;
            const Place& place = map_.engine.place(static_cast<VehicleId>(cell.ids()[row]));
            if (place.link == kNoLink) {
                cell.remove(row);
                continue;
            }
            const auto known = links_.find(place.link);  // A stray's link is not in this area.
            const Segment link = known != links_.end() ? known->second : map_.segment(place.link);
            leaves[row] = place.leaves;
            vx[row] = (link.to[0] - link.from[0]) / (place.leaves - place.entered);
            vy[row] = (link.to[1] - link.from[1]) / (place.leaves - place.entered);
            x[row] = link.from[0] + vx[row] * (now - place.entered);
            y[row] = link.from[1] + vy[row] * (now - place.entered);
        }
    }

    double estimate_load(const worldgate::CellInfo&, size_t vehicles) const {
        return static_cast<double>(vehicles);
    }

private:
    const RoadMap& map_;
    std::unordered_map<LinkIndex, Segment> links_;
};

class VehicleCells {
public:
    VehicleCells(const Network& network, polaris::Simulation_Engine& engine, double init_ms)
        : map_{network, engine, init_ms},
          space_(polaris::_world->workers(), params_for(network), map_.schema, std::cref(map_)) {
        engine.track_places();
        engine.observe([this](VehicleId first, VehicleId end) { depart(first, end); });
    }

    wg_cell_stats finish() {
        space_.shut_down();
        return space_.stats();
    }

private:
    // A largest cell is as wide as the network, in whatever unit its coordinates are.
    static worldgate::octree_params params_for(const Network& network) {
        worldgate::octree_params params;
        params.dimensions = 2;
        params.max_depth = 8;
        // A vehicle is little work, so a cell should hold many.
        params.split_at = 8000;
        params.merge_at = 2000;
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
