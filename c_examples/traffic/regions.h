// Shares the map out among the workers. Only speed depends on it.
#pragma once

#include <numeric>

#include "demand.h"
#include "routes.h"

namespace traffic {

// The worker of each node: bands of the map with about equal traffic, so that a vehicle
// seldom changes worker.
inline std::vector<std::uint32_t> regions(const Network& network, const Demand& demand,
                                          const Routes& routes, std::size_t workers) {
    constexpr std::size_t kSampledTrips = 4000;
    std::vector<std::size_t> visits(network.nodes.size());
    const std::size_t every = demand.trips.size() / kSampledTrips + 1;
    for (std::size_t vehicle = 0; vehicle < demand.trips.size(); vehicle += every) {
        auto [node, goal] = demand.trips[vehicle];
        for (LinkIndex link; (link = routes.next(goal, node)) != kNoLink;) {
            ++visits[node];
            node = network.links[link].to;
        }
    }
    const std::size_t total = std::accumulate(visits.begin(), visits.end(), std::size_t{1});

    std::vector<NodeIndex> northwards(network.nodes.size());
    std::iota(northwards.begin(), northwards.end(), 0);
    std::sort(northwards.begin(), northwards.end(),
              [&](NodeIndex a, NodeIndex b) { return network.nodes[a].y < network.nodes[b].y; });
    std::vector<std::uint32_t> worker_of(network.nodes.size());
    std::size_t so_far = 0;
    for (const NodeIndex node : northwards) {
        worker_of[node] = static_cast<std::uint32_t>(so_far * workers / total);
        so_far += visits[node];
    }
    return worker_of;
}

}  // namespace traffic
