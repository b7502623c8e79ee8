// systemc AGENTS HORIZON ITERATIONS keep|churn
#define SC_INCLUDE_DYNAMIC_PROCESSES
#include <systemc>
#include <vector>

#include "workload.h"

using bench::Body;

// Each agent is a method process, the cheapest kind. Under churn its successor keeps the process.
int sc_main(int argc, char** argv) {
    if (argc != 5) return 2;
    const bench::Workload load(argv);
    const auto ticks = [](std::int64_t count) { return sc_core::sc_time::from_value(count); };
    std::vector<Body> bodies;
    bodies.reserve(load.agents);
    sc_core::sc_spawn_options options;
    options.spawn_method();
    for (std::uint64_t number = 0; number < load.agents; ++number) {
        Body& body = bodies.emplace_back(bench::Workload::body(number));
        const auto event = [&load, &body, ticks] {
            sc_core::next_trigger(ticks(body.act(load.horizon)));
            if (load.kind == bench::Kind::churn) body = Body(body.state, body.events);
        };
        sc_core::sc_spawn(event, std::to_string(number).c_str(), &options);
    }
    load.measure([&](std::int64_t end) { sc_start(ticks(end) - sc_core::sc_time_stamp()); },
                 [&](auto visit) { std::for_each(bodies.begin(), bodies.end(), visit); });
    std::fflush(stdout);
    std::_Exit(0);  // Taking a million processes apart is slow, and is not what is measured.
}
