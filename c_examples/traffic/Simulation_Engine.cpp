#include "World.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <tuple>

#include "regions.h"

namespace polaris {

using namespace traffic;

namespace {

constexpr std::int64_t kMicros = 1'000'000;
constexpr int kLastSecond = 2'000'000'000;

std::uint64_t hash(VehicleId vehicle, int second) {
    std::uint64_t bits = (std::uint64_t{vehicle} << 32 | second) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
    return bits ^ bits >> 32;
}

bool earlier(const Revision& a, const Revision& b) {
    return std::tie(a._iteration, a._sub_iteration) < std::tie(b._iteration, b._sub_iteration);
}

}  // namespace

void Simulation_Engine::Initialize() { workers_ = std::vector<Worker>(num_sim_threads()); }

void Simulation_Engine::load(const Network& network) {
    network_ = &network;
    demand_ = Demand(network);
    routes_ = Routes(network, demand_.goals.size());
    links_ = std::vector<Link_State>(network.links.size());
    for (std::size_t index = 0; index < links_.size(); ++index) {
        const Link& link = network.links[index];
        links_[index].to = link.to;
        links_[index].seconds = std::max(1, static_cast<int>(std::lround(link.seconds)));
        links_[index].headway = std::llround(std::ceil(3600 * kMicros / link.capacity));
    }
}

// Runs on every worker. `next` is the revision at which this one next has work.
void Simulation_Engine::Step(Revision& next) {
    Worker& self = workers_[__thread_id];
    const int now = iteration();
    if (sub_iteration() == ROUTE) {
        route();
        next = Revision(now, MOVE);
    } else if (sub_iteration() == MOVE) {
        move(self);
        next = Revision(now, ADMIT);
    } else {
        // Nobody joins a queue in this sub-iteration, so it needs no locks.
        for (auto* woken : {&self.woken, &self.woken_by_others}) {
            for (const LinkIndex link : *woken) admit(self, link, now);
            woken->clear();
        }
        next = Revision(std::min(demand_.next_departure(now), self.on_links.next()), MOVE);
    }
    self.next = next;
}

void Simulation_Engine::route() {
    for (std::uint32_t goal; (goal = goals_taken_++) < demand_.goals.size();) {
        routes_.plan(goal, demand_.goals[goal]);
    }
}

void Simulation_Engine::move(Worker& self) {
    const int now = iteration();
    const auto worker = static_cast<std::uint32_t>(__thread_id);
    std::vector<Vehicle> moving = self.on_links.take(now);
    const VehicleId end = demand_.departed_before(now + 1);
    for (VehicleId id = demand_.departed_before(now); id < end; ++id) {
        const Trip& trip = demand_.trips[id];
        if (worker_of_node_[trip.origin] == worker) moving.push_back({id, trip.goal, trip.origin});
    }
    for (const Vehicle& vehicle : moving) advance(self, vehicle, now);
}

// A vehicle is at a node: it arrives, or queues for its next link.
void Simulation_Engine::advance(Worker& self, const Vehicle& vehicle, int now) {
    const LinkIndex index = routes_.next(vehicle.goal, vehicle.node);
    if (index == kNoLink) {
        ++self.totals.arrived;
        self.totals.travel_seconds += now;
        self.totals.checksum += hash(vehicle.id, now);
        if (!places_.empty()) places_[vehicle.id] = {kNoLink, now, now};
        return;
    }

    Link_State& link = links_[index];
    LOCK(link.lock);
    const bool first = link.queue.empty();
    link.queue.push_back(vehicle);
    UNLOCK(link.lock);
    if (!first) return;

    Worker& owner = workers_[link.worker];
    if (&owner == &self) {
        self.woken.push_back(index);
    } else {
        const ScopedLock guard(owner.lock);
        owner.woken_by_others.push_back(index);
    }
}

// A link has room for any number of vehicles and limits only how fast they leave, so there is
// no gridlock, and a vehicle's exit is known as it enters.
void Simulation_Engine::admit(Worker& self, LinkIndex index, int now) {
    Link_State& link = links_[index];
    // The order in which workers took the lock must not show in the result.
    if (link.queue.size() > 1) {
        std::sort(link.queue.begin(), link.queue.end(),
                  [](const Vehicle& a, const Vehicle& b) { return a.id < b.id; });
    }
    link.next_exit = std::max(link.next_exit, (std::int64_t{now} + link.seconds) * kMicros);
    for (const Vehicle& vehicle : link.queue) {
        if (link.next_exit > kLastSecond * kMicros) {
            self.jammed = index;
            break;
        }
        const auto leaves = static_cast<int>(link.next_exit / kMicros);
        link.next_exit += link.headway;
        self.on_links.add(leaves, {vehicle.id, vehicle.goal, link.to});
        if (!places_.empty()) places_[vehicle.id] = {index, now, leaves};
    }
    link.queue.clear();
}

// Runs alone between steps, and moves the clock to the earliest revision that has work.
void Simulation_Engine::Update() {
    Revision next(INT_MAX, MOVE);
    for (const Worker& worker : workers_) next = std::min(next, worker.next, earlier);

    if (sub_iteration() == ROUTE && next._sub_iteration == MOVE) {
        check_routes();
        assign_links();
    } else if (sub_iteration() == ADMIT) {
        end_iteration();
        if (totals_.arrived == trips()) {
            next = Revision(iteration() + 1, MOVE);
            _world->num_iterations(next._iteration);
        }
    }
    _world->_revision = next;
}

void Simulation_Engine::check_routes() const {
    for (const Trip& trip : demand_.trips) {
        const NodeIndex target = demand_.goals[trip.goal];
        if (routes_.next(trip.goal, trip.origin) != kNoLink || trip.origin == target) continue;
        throw std::runtime_error("there are trips from " + node_name(trip.origin) + " to " +
                                 node_name(target) + ", but no path leads there");
    }
}

void Simulation_Engine::assign_links() {
    worker_of_node_ = regions(*network_, demand_, routes_, workers_.size());
    for (std::size_t index = 0; index < links_.size(); ++index) {
        links_[index].worker = worker_of_node_[network_->links[index].from];
    }
}

void Simulation_Engine::end_iteration() {
    const VehicleId first = totals_.departed, end = demand_.departed_before(iteration() + 1);
    departure_seconds_ += std::int64_t{end - first} * iteration();
    totals_ = {end, 0, -departure_seconds_, 0};
    for (const Worker& worker : workers_) {
        if (worker.jammed != kNoLink) {
            const Link& link = network_->links[worker.jammed];
            throw std::runtime_error("the link from " + node_name(link.from) + " to " +
                                     node_name(link.to) +
                                     " cannot carry its traffic within the limit of " +
                                     std::to_string(kLastSecond) + " simulated seconds");
        }
        totals_.arrived += worker.totals.arrived;
        totals_.travel_seconds += worker.totals.travel_seconds;
        totals_.checksum += worker.totals.checksum;
    }
    for (const Observer& observer : observers_) observer(first, end);
}

std::string Simulation_Engine::node_name(NodeIndex node) const {
    return "node " + std::to_string(network_->nodes[node].id);
}

}  // namespace polaris
