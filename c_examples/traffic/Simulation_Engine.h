// The host's engine, which World.h includes: it moves vehicles from link to link.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "Threads.h"
#include "calendar.h"
#include "demand.h"
#include "routes.h"

namespace traffic {

// Where a vehicle that has departed is.
struct Place {
    LinkIndex link = kNoLink;  // kNoLink once it has arrived
    int entered = 0;
    int leaves = 0;  // includes its wait at the end of the link
};

struct Totals {
    VehicleId departed = 0, arrived = 0;
    std::int64_t travel_seconds = 0;  // complete once all have arrived
    std::uint64_t checksum = 0;       // of every vehicle's arrival time, in any order
};

}  // namespace traffic

namespace polaris {

struct Revision {
    Revision(int iteration, int sub_iteration)
        : _iteration(iteration), _sub_iteration(sub_iteration) {}
    int _iteration, _sub_iteration;
};

class Simulation_Engine {
public:
    // Called in the serial phase that ends an iteration, which is still `iteration()`.
    // The vehicles from `first` up to but not including `end` departed in it.
    using Observer = std::function<void(traffic::VehicleId first, traffic::VehicleId end)>;

    // For the World.
    void Initialize();
    void Step(Revision& next);
    void Update();

    // For the host, between the World's Initialize and Start_Turning. `network` outlives the run.
    void load(const traffic::Network& network);
    void observe(Observer observer) { observers_.push_back(std::move(observer)); }
    void track_places() { places_.resize(demand_.trips.size()); }

    // For any thread, while no Step runs. `place` needs `track_places`.
    const traffic::Place& place(traffic::VehicleId vehicle) const { return places_[vehicle]; }
    const traffic::Totals& totals() const { return totals_; }
    std::size_t trips() const { return demand_.trips.size(); }

private:
    enum Sub_Iteration {
        ROUTE,  // in iteration 0 only: find the shortest paths
        MOVE,   // vehicles depart or leave their links, and queue for their next ones
        ADMIT,  // each link lets its queue in, and tells each vehicle when it will leave
    };

    struct Vehicle {
        traffic::VehicleId id;
        std::uint32_t goal;
        traffic::NodeIndex node;  // the next one that it reaches
    };

    // Each has a cache line to itself. During MOVE any worker may join `queue`, under the lock.
    // The rest belongs to the link's worker.
    struct alignas(64) Link_State {
        _lock lock{0};
        std::uint32_t worker = 0;
        std::vector<Vehicle> queue;
        traffic::NodeIndex to = 0;
        int seconds = 0;
        std::int64_t headway = 0;    // microseconds between two vehicles that leave
        std::int64_t next_exit = 0;  // the microsecond from which the exit is free
    };

    // What one worker tells the others and the controller, apart from what only it touches.
    struct Worker {
        alignas(64) traffic::Calendar<Vehicle> on_links;
        std::vector<traffic::LinkIndex> woken;  // its links that have a queue

        alignas(64) _lock lock{0};
        std::vector<traffic::LinkIndex> woken_by_others;

        alignas(64) Revision next{0, ROUTE};
        traffic::Totals totals;
        traffic::LinkIndex jammed = traffic::kNoLink;
    };

    void route();
    void move(Worker& self);
    void advance(Worker& self, const Vehicle& vehicle, int now);
    void admit(Worker& self, traffic::LinkIndex index, int now);
    void check_routes() const;
    void assign_links();
    void end_iteration();
    std::string node_name(traffic::NodeIndex node) const;

    const traffic::Network* network_ = nullptr;
    traffic::Demand demand_;
    traffic::Routes routes_;
    std::vector<std::uint32_t> worker_of_node_;
    std::vector<Link_State> links_;
    std::vector<Worker> workers_;
    std::vector<traffic::Place> places_;

    // Written as the run goes, so kept off the cache lines that every worker reads.
    alignas(64) std::atomic<std::uint32_t> goals_taken_{0};
    traffic::Totals totals_;
    std::int64_t departure_seconds_ = 0;
    std::vector<Observer> observers_;
};

}  // namespace polaris
