// Agents written as in POLARIS, on Worldgate's event engine. At each of many quays, passengers
// arrive and sleep until a ferry has carried them over. The result is the same on any threads.
// usage: ferries [threads]
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <exception>

#include "Core.h"

using namespace polaris;

namespace {

constexpr int quays = 2000;
constexpr int minutes = 24 * 60;
constexpr int crossing_minutes = 12;
constexpr int seats = 10;

// The phases of a minute. All passengers join their queues before any ferry leaves.
enum Sub_Iteration { arriving, queueing, sailing };

std::atomic<long long> trips{0};
std::atomic<long long> trip_minutes{0};

struct Passenger;

struct Ferry : Component<Ferry> {
    static void sail(Ferry* self, Event_Response& response);

    _lock queue_lock{0};
    std::deque<Passenger*> queue;
};

struct Passenger : Component<Passenger> {
    static void join_queue(Passenger* self, Event_Response& response) {
        LOCK(self->ferry->queue_lock);
        self->ferry->queue.push_back(self);
        UNLOCK(self->ferry->queue_lock);
        self->Swap_Event(reinterpret_cast<Event>(&step_ashore));
        response.next = Revision(END, 0);
    }

    static void step_ashore(Passenger* self, Event_Response&) {
        ++trips;
        trip_minutes += iteration() - self->arrival;
        Free(self);
    }

    Ferry* ferry = nullptr;
    int arrival = 0;
};

void Ferry::sail(Ferry* self, Event_Response& response) {
    for (int seat = 0; seat < seats && !self->queue.empty(); ++seat) {
        self->queue.front()->Reschedule<Passenger>(iteration() + crossing_minutes, arriving);
        self->queue.pop_front();
    }
    response.next = Revision(iteration() + 2 * crossing_minutes, sailing);
}

struct Quay : Component<Quay> {
    static void admit(Quay* self, Event_Response& response) {
        Passenger* const passenger = Allocate<Passenger>();
        passenger->ferry = Object_Lookup<Ferry>(self->_pid);
        passenger->arrival = iteration();
        passenger->Load_Event<Passenger>(&Passenger::join_queue, iteration(), queueing);
        response.next = Revision(iteration() + 3 + self->_pid % 20, arriving);
    }
};

}  // namespace

int main(int argc, char** argv) try {
    Simulation_Configuration configuration;
    configuration.Multi_Threaded_Setup(minutes, argc > 1 ? std::atoi(argv[1]) : 2);
    INITIALIZE_SIMULATION(configuration);
    for (int pid = 0; pid < quays; ++pid) {
        Allocate<Ferry>(pid)->Load_Event<Ferry>(&Ferry::sail, pid % crossing_minutes, sailing);
        Allocate<Quay>(pid)->Load_Event<Quay>(&Quay::admit, 0, arriving);
    }
    START();
    TERMINATE_SIMULATION();
    std::printf("%lld trips took %lld minutes\n", trips.load(), trip_minutes.load());
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
