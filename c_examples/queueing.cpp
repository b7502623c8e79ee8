// A network of three M/M/1 queues, checked against Jackson's theorem.
//
//     queueing [THREADS]
//
// Jobs arrive at the desk, go on to the workshop and then to inspection, which sends a quarter of
// them back to the workshop. Independent copies of the network give a confidence interval.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>
#include <worldgate.hpp>

namespace {

using worldgate::Agent;
using worldgate::Event;
using worldgate::Next;

constexpr int64_t minute = 10000;  // In iterations.
constexpr int64_t warm_up = 500 * minute, measured = 2000 * minute;
constexpr int copies = 100;
constexpr double student_t = 3.39;  // For 99.9% and 99 degrees of freedom.
constexpr double arrival_rate = 1, rework = 0.25;

struct Plan {
    const char* name;
    double service_rate, visits;
};
constexpr Plan plans[] = {
    {"desk", 2.0, 1}, {"workshop", 1.8, 1 / (1 - rework)}, {"inspection", 4.0, 1 / (1 - rework)}};

Next after_exponential(Event& event, double rate) {
    const double minutes = -std::log(1 - event.random().uniform()) / rate;
    return event.after(std::max<int64_t>(1, std::llround(minutes * minute)));
}

struct Job {};

// One server and its queue. Its event is the end of a service.
struct Station {
    using Message = Job;

    Next receive(Job, Agent<>, Event& event) {
        count_until(event.now().iteration);
        return ++jobs == 1 ? after_exponential(event, service_rate) : event.pending();
    }

    Next finish(Event& event) {
        count_until(event.now().iteration);
        if (event.random().uniform() < onward_share) event.post(onward, Job{});
        return --jobs > 0 ? after_exponential(event, service_rate) : worldgate::asleep();
    }

    void count_until(int64_t now) {
        if (now > counted_until) job_time += jobs * (now - std::exchange(counted_until, now));
    }

    double service_rate, onward_share = 1;
    Agent<Station> onward = {};
    int64_t jobs = 0, job_time = 0, counted_until = warm_up;
};

struct Source {
    Agent<Station> desk;
};

// Prints one row. True if theory lies within the interval.
bool report(const Plan& plan, const std::vector<double>& mean_jobs) {
    double mean = 0, squares = 0;
    for (const double jobs : mean_jobs) mean += jobs / copies;
    for (const double jobs : mean_jobs) squares += (jobs - mean) * (jobs - mean);
    const double margin = student_t * std::sqrt(squares / (copies - 1) / copies);
    const double load = arrival_rate * plan.visits / plan.service_rate, theory = load / (1 - load);
    std::printf("%-10s  %.3f  %.3f +- %.3f  %.3f\n", plan.name, load, mean, margin, theory);
    return std::abs(mean - theory) <= margin;
}

}  // namespace

int main(int argc, char** argv) try {
    worldgate::World world(argc > 1 ? worldgate::Config(std::stoi(argv[1])) : worldgate::Config());
    worldgate::Events events(world, 1);
    events.define<Station>("station", [](Station& it, Event& event) { return it.finish(event); });
    events.define<Source>("source", [](Source& source, Event& event) {
        event.post(source.desk, Job{});
        return after_exponential(event, arrival_rate);
    });

    std::vector<Agent<Station>> stations[3];
    for (int copy = 0; copy < copies; ++copy) {
        const auto add = [&](int plan) {
            return stations[plan].emplace_back(
                events.allocate<Station>(worldgate::asleep(), plans[plan].service_rate));
        };
        const Agent<Station> desk = add(0), workshop = add(1), inspection = add(2);
        events[desk].onward = workshop;
        events[workshop].onward = inspection;
        events[inspection].onward = workshop;
        events[inspection].onward_share = rework;
        events.allocate<Source>(worldgate::at(0), desk);
    }
    events.run_until(warm_up + measured);

    std::printf("station     load   mean jobs       theory\n");
    bool agrees = true;
    for (int plan = 0; plan < 3; ++plan) {
        std::vector<double> mean_jobs;
        for (const Agent<Station> station : stations[plan]) {
            events[station].count_until(warm_up + measured);
            mean_jobs.push_back(static_cast<double>(events[station].job_time) / measured);
        }
        agrees &= report(plans[plan], mean_jobs);
    }
    return agrees ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "queueing: %s\n", error.what());
    return 2;
}
