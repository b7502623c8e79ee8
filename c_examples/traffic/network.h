// A road network and the trips made on it, as plain data.
#pragma once

#include <cstdint>
#include <vector>

namespace traffic {

using NodeIndex = std::uint32_t;
using LinkIndex = std::uint32_t;
using VehicleId = std::uint32_t;

constexpr LinkIndex kNoLink = UINT32_MAX;

struct Node {
    std::int64_t id;  // its number in the files
    double x, y;
    bool through;  // whether a route may pass it, rather than only begin or end at it
};

struct Link {
    NodeIndex from, to;
    double seconds;   // free-flow time
    double capacity;  // vehicles an hour
};

struct Flow {
    NodeIndex origin, destination;
    double trips;
};

struct Network {
    std::vector<Node> nodes;
    std::vector<Link> links;
    std::vector<Flow> flows;  // sorted by origin, then destination
};

}  // namespace traffic
