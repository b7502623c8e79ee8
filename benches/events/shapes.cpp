// shapes worldgate|queue THREADS [SETTING=VALUE]...
// One model with many settings, on the engine and on a heap.
#include <algorithm>
#include <map>
#include <queue>
#include <vector>
#include <worldgate.hpp>

#include "../meter.h"

namespace {

using std::uint64_t;
using worldgate::detail::throw_on_error;

constexpr int sub_bits = 18;

struct Shape {
    uint64_t agents = 100000, types = 1, bytes = 64;
    uint64_t horizon = 1000;  // The next event is 1 to this many periods ahead,
    uint64_t period = 1;      // of this many iterations,
    uint64_t subs = 1;        // and in one of this many sub-iterations.
    uint64_t message = 0;     // Bytes that each event posts to some agent.
    uint64_t work = 0;        // Further rounds of arithmetic in an event.
    uint64_t events = 2000000;

    std::int64_t end() const {
        return std::int64_t(2 +
                            events * (horizon + 1) / 2 / std::max<uint64_t>(agents, 1) * period);
    }
};

// The start of an agent's data.
struct Body {
    uint64_t state, events, received;

    uint64_t below(uint64_t bound) {
        state = state * 6364136223846793005 + 1442695040888963407;
        return (state >> 32) * bound >> 32;
    }
    wg_revision act(const Shape& shape, std::int64_t iteration) {
        ++events;
        if (shape.work > 0) state = bench::churn(state, shape.work);
        iteration += std::int64_t((1 + below(shape.horizon)) * shape.period);
        return {iteration, shape.subs > 1 ? std::int64_t(below(shape.subs)) : 0};
    }
};

Body first_body(uint64_t number) { return {bench::churn(number + 1, 2), 0, 0}; }

struct Message {
    uint64_t words[128];
};

template <class RunUntil, class BodyOf>
void measure(const Shape& shape, RunUntil run_until, BodyOf body_of) {
    uint64_t events = 0, check = 0;
    run_until(2);
    for (uint64_t at = 0; at < shape.agents; ++at) events -= body_of(at).events;
    const auto start = bench::Clock::now();
    run_until(shape.end());
    const double time = bench::nanoseconds(bench::Clock::now() - start);
    for (uint64_t at = 0; at < shape.agents; ++at) {
        events += body_of(at).events;
        check += body_of(at).state + body_of(at).received;
    }
    std::printf("value=%f check=%" PRIx64 "\n", time / double(events), check);
}

struct Model {
    Shape shape;
    std::vector<wg_agent> agents;
};

wg_status on_event(void* user, wg_batch* batch, wg_event* event, void* data) {
    const auto& [shape, agents] = *static_cast<Model*>(user);
    Body& body = *static_cast<Body*>(data);
    event->next = body.act(shape, batch->now.iteration);
    if (shape.message == 0) return WG_OK;
    Message message;
    message.words[0] = body.state;
    const wg_agent to = agents[body.below(shape.agents)];
    return wg_batch_post(batch, event->agent, to, &message, shape.message);
}

wg_status on_message(void*, wg_batch*, wg_event*, void* data, wg_agent, const void* message) {
    static_cast<Body*>(data)->received += *static_cast<const uint64_t*>(message);
    return WG_OK;
}

void run_worldgate(const Shape& shape, unsigned threads) {
    Model model = {shape, std::vector<wg_agent>(shape.agents)};
    worldgate::World world(threads);
    worldgate::Events events(world);
    const wg_event_fn callback = on_event;
    for (std::uint32_t number = 0; number < shape.types; ++number) {
        const std::string name = std::to_string(number);
        wg_agent_type type{};
        type.size = sizeof type;
        type.name = name.c_str();
        type.data_size = shape.bytes;
        type.user = &model;
        type.callbacks = &callback;
        type.receive = on_message;
        type.message_size = shape.message;
        throw_on_error(wg_events_define(events.handle(), &type, &number));
    }
    for (uint64_t at = 0; at < shape.agents; ++at) {
        Body body = first_body(at);
        const wg_revision first = body.act(shape, 0);
        const wg_birth birth = {std::uint32_t(at % shape.types), 0, first, &body, sizeof body};
        throw_on_error(wg_events_allocate(events.handle(), &birth, &model.agents[at]));
    }
    const auto body_of = [&](uint64_t at) -> Body& {
        return *static_cast<Body*>(events.info(worldgate::Agent<>(model.agents[at])).data);
    };
    measure(
        shape, [&](std::int64_t end) { events.run_until(end); }, body_of);
}

// It has no types, and its messages wait in a list until the clock moves.
void run_queue(const Shape& shape) {
    struct Entry {
        uint64_t time, agent;
        bool operator<(const Entry& other) const { return time > other.time; }
    };
    const uint64_t stride = shape.bytes / 8, words = shape.message / 8;
    std::vector<uint64_t> data(shape.agents * stride), mail;
    std::priority_queue<Entry> queue;
    const auto body_of = [&](uint64_t at) -> Body& {
        return reinterpret_cast<Body&>(data[at * stride]);
    };
    const auto act = [&](uint64_t at, uint64_t time) {
        const wg_revision next = body_of(at).act(shape, std::int64_t(time >> sub_bits));
        queue.push({uint64_t(next.iteration << sub_bits | next.sub_iteration), at});
    };
    for (uint64_t at = 0; at < shape.agents; ++at) {
        body_of(at) = first_body(at);
        act(at, 0);
    }
    const auto run_until = [&](std::int64_t end) {
        Message message = {};
        for (Entry due = queue.top(); due.time < uint64_t(end) << sub_bits; due = queue.top()) {
            queue.pop();
            act(due.agent, due.time);
            if (words == 0) continue;
            message.words[0] = body_of(due.agent).state;
            mail.push_back(body_of(due.agent).below(shape.agents));
            mail.insert(mail.end(), message.words, message.words + words);
            if (queue.top().time == due.time) continue;
            for (std::size_t at = 0; at < mail.size(); at += 1 + words) {
                body_of(mail[at]).received += mail[at + 1];
            }
            mail.clear();
        }
    };
    measure(shape, run_until, body_of);
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc < 3) return 2;
    Shape shape;
    const std::map<std::string, uint64_t*> settings = {
        {"agents", &shape.agents},   {"types", &shape.types},   {"bytes", &shape.bytes},
        {"horizon", &shape.horizon}, {"period", &shape.period}, {"subs", &shape.subs},
        {"message", &shape.message}, {"work", &shape.work},     {"events", &shape.events}};
    for (const std::string& word : std::vector<std::string>(argv + 3, argv + argc)) {
        const std::size_t equals = word.find('=');
        *settings.at(word.substr(0, equals)) = std::stoull(word.substr(equals + 1));
    }
    if (std::string(argv[1]) == "queue") {
        run_queue(shape);
    } else {
        run_worldgate(shape, std::stoul(argv[2]));
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
