// Shortest paths by free-flow time, as one tree for each destination.
#pragma once

#include <functional>
#include <limits>
#include <queue>
#include <stdexcept>
#include <string>

#include "network.h"

namespace traffic {

class Routes {
public:
    static constexpr std::size_t kMaxEntries = 250'000'000;

    Routes() = default;

    Routes(const Network& network, std::size_t goals)
        : network_(&network), nodes_(network.nodes.size()), first_into_(nodes_ + 1) {
        if (goals * nodes_ > kMaxEntries) {
            throw std::runtime_error(std::to_string(goals) + " destinations times " +
                                     std::to_string(nodes_) + " nodes is above the limit of " +
                                     std::to_string(kMaxEntries));
        }
        next_.resize(goals * nodes_, kNoLink);
        for (const Link& link : network.links) ++first_into_[link.to];
        for (std::size_t node = 0; node < nodes_; ++node)
            first_into_[node + 1] += first_into_[node];
        into_.resize(network.links.size());
        for (LinkIndex index = 0; index < network.links.size(); ++index) {
            const Link& link = network.links[index];
            into_[--first_into_[link.to]] = {link.seconds, link.from, index};
        }
    }

    // Dijkstra's algorithm, backwards from `target`. Of equal paths the first found is kept.
    // Different goals may be planned at the same time.
    void plan(std::uint32_t goal, NodeIndex target) {
        using Reached = std::pair<double, NodeIndex>;
        std::priority_queue<Reached, std::vector<Reached>, std::greater<>> frontier;
        std::vector<double> best(nodes_, std::numeric_limits<double>::infinity());
        best[target] = 0;
        frontier.emplace(0, target);
        while (!frontier.empty()) {
            const auto [seconds, node] = frontier.top();
            frontier.pop();
            if (seconds > best[node]) continue;
            for (std::size_t at = first_into_[node]; at < first_into_[node + 1]; ++at) {
                const Edge& edge = into_[at];
                if (seconds + edge.seconds >= best[edge.from]) continue;
                best[edge.from] = seconds + edge.seconds;
                next_[goal * nodes_ + edge.from] = edge.link;
                if (network_->nodes[edge.from].through)
                    frontier.emplace(best[edge.from], edge.from);
            }
        }
    }

    // The link to take at `node`: kNoLink at the goal, and where no path leads to it.
    LinkIndex next(std::uint32_t goal, NodeIndex node) const { return next_[goal * nodes_ + node]; }

private:
    struct Edge {
        double seconds;
        NodeIndex from;
        LinkIndex link;
    };

    const Network* network_ = nullptr;
    std::size_t nodes_ = 0;
    std::vector<std::uint32_t> first_into_;  // where each node's edges begin in into_
    std::vector<Edge> into_;
    std::vector<LinkIndex> next_;
};

}  // namespace traffic
