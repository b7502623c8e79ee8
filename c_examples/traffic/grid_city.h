// The city that runs when no files are given: a square of streets with a busy centre.
#pragma once

#include "network.h"

namespace traffic {

inline Network grid_city() {
    constexpr NodeIndex kSide = 41, kAvenueEvery = 4, kZoneEvery = 2;
    constexpr double kBlockMetres = 300, kTrips = 150000, kCentre = (kSide - 1) * kBlockMetres / 2;

    Network city;
    const auto add_road = [&](NodeIndex a, NodeIndex b, bool avenue) {
        // Blocks differ a little, or most trips would break their ties onto the same roads.
        const double seconds = (avenue ? 24 : 30) + (a * 7 + b * 3) % 11 / 4.0;
        const double capacity = avenue ? 5400 : 1800;
        city.links.push_back({a, b, seconds, capacity});
        city.links.push_back({b, a, seconds, capacity});
    };
    std::vector<NodeIndex> zones;
    for (NodeIndex row = 0; row < kSide; ++row) {
        for (NodeIndex column = 0; column < kSide; ++column) {
            const NodeIndex node = row * kSide + column;
            city.nodes.push_back({node + 1, column * kBlockMetres, row * kBlockMetres, true});
            if (column > 0) add_road(node - 1, node, row % kAvenueEvery == 0);
            if (row > 0) add_road(node - kSide, node, column % kAvenueEvery == 0);
            if (row % kZoneEvery == 1 && column % kZoneEvery == 1) zones.push_back(node);
        }
    }

    // People live everywhere, and most work within a few kilometres of the centre.
    std::vector<Flow> jobs;
    double total = 0;
    for (const NodeIndex zone : zones) {
        const double dx = (city.nodes[zone].x - kCentre) / 2000;
        const double dy = (city.nodes[zone].y - kCentre) / 2000;
        jobs.push_back({zone, zone, 1 / (1 + dx * dx + dy * dy)});
        total += jobs.back().trips;
    }
    const double scale = kTrips / total / static_cast<double>(zones.size());
    for (const NodeIndex home : zones) {
        for (const Flow& job : jobs)
            city.flows.push_back({home, job.destination, job.trips * scale});
    }
    return city;
}

}  // namespace traffic
