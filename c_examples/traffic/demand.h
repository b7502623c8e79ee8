// Turns flows into single trips, and says when each departs.
#pragma once

#include <algorithm>
#include <climits>
#include <cmath>
#include <numeric>

#include "network.h"

namespace traffic {

// Departures rise evenly for an hour and fall for an hour, so that at the peak they match a
// table of hourly flows.
constexpr int kRushSeconds = 7200;

struct Trip {
    NodeIndex origin;
    std::uint32_t goal;  // an index into Demand::goals
};

struct Demand {
    std::vector<NodeIndex> goals;  // the nodes at which trips end
    std::vector<Trip> trips;       // by vehicle, which is the order of departure

    Demand() = default;

    explicit Demand(const Network& network) {
        double total = 0;
        for (const Flow& flow : network.flows) total += flow.trips;
        trips.resize(std::llround(total));
        const std::size_t count = trips.size();

        // Strides of the golden ratio spread each flow evenly over the rush hour.
        auto stride = static_cast<std::size_t>(static_cast<double>(count) * 0.6180339887498949);
        while (std::gcd(stride, count) != 1) ++stride;

        std::vector<std::uint32_t> goal_at(network.nodes.size(), UINT32_MAX);
        std::size_t made = 0, vehicle = 0;
        double so_far = 0;
        for (const Flow& flow : network.flows) {
            // Rounding the running sum carries each fraction over, so no trip is lost.
            so_far += flow.trips;
            for (const std::size_t end = std::llround(so_far); made < end; ++made) {
                std::uint32_t& goal = goal_at[flow.destination];
                if (goal == UINT32_MAX) {
                    goal = static_cast<std::uint32_t>(goals.size());
                    goals.push_back(flow.destination);
                }
                trips[vehicle] = {flow.origin, goal};
                vehicle += stride;
                if (vehicle >= count) vehicle -= count;
            }
        }
    }

    // How many vehicles depart before `second`.
    VehicleId departed_before(int second) const {
        constexpr std::uint64_t kWhole = std::uint64_t{kRushSeconds} * kRushSeconds;
        const std::uint64_t gone = std::min(second, kRushSeconds), left = kRushSeconds - gone;
        const std::uint64_t part = gone < left ? 2 * gone * gone : kWhole - 2 * left * left;
        return static_cast<VehicleId>((trips.size() * part + kWhole / 2) / kWhole);
    }

    // The first second after `now` in which a vehicle departs, or INT_MAX.
    int next_departure(int now) const {
        const VehicleId departed = departed_before(now + 1);
        if (departed == trips.size()) return INT_MAX;
        int second = now + 1;
        while (departed_before(second + 1) == departed) ++second;
        return second;
    }
};

}  // namespace traffic
