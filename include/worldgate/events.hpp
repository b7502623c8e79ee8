// The event engine, with agents that are C++ objects.
#ifndef WORLDGATE_EVENTS_HPP
#define WORLDGATE_EVENTS_HPP

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "describe.hpp"
#include "event.hpp"
#include "saved.hpp"
#include "world.hpp"

namespace worldgate {

namespace detail {

// Calls one of several callbacks by its number, in a way that the compiler can inline.
template <class First, class... Rest>
struct Choice {
    explicit Choice(First one, Rest... others)
        : first(std::move(one)), rest(std::move(others)...) {}
    template <class T>
    Next operator()(T& agent, Event& event, unsigned number) {
        return number == 0 ? first(agent, event, 0) : rest(agent, event, number - 1);
    }
    Choice<First> first;
    Choice<Rest...> rest;
};

template <class Only>
struct Choice<Only> {
    explicit Choice(Only one) : only(std::move(one)) {}
    template <class T>
    Next operator()(T& agent, Event& event, unsigned) {
        return only(agent, event);
    }
    Only only;
};

template <class Callbacks>
struct OneByOne {
    template <class T>
    void operator()(Batch<T>& batch) {
        for (size_t at = 0, count = batch.size(); at < count; ++at) {
            Event event = batch.event(at);
            batch.next(at) = callbacks(batch[at], event, event.callback());
        }
    }
    Callbacks callbacks;
};

// The C callbacks of a type.
template <class T, class Body>
struct Behaviour {
    const AgentTypes& types;
    Body body;

    static Behaviour& of(void* user) { return *static_cast<Behaviour*>(user); }
    static wg_status run(void* user, wg_batch* raw) {
        Batch<T> batch(of(user).types, *raw);
        return guarded(of(user).types.world, [&] { of(user).body(batch); });
    }
    static wg_status receive(void* user, wg_batch* batch, wg_event* raw, void* data, wg_agent from,
                             const void* message) {
        Event event(of(user).types, *batch, *raw, batch->now);
        return guarded(of(user).types.world, [&] {
            const auto& typed = *static_cast<const typename T::Message*>(message);
            event.answer(raw->next, static_cast<T*>(data)->receive(typed, Agent<>(from), event));
        });
    }
    static wg_status construct(void* user, void* data, wg_agent, const void* recipe) {
        return (*static_cast<const Make*>(recipe))(of(user).types.world, recipe, data);
    }
    static void destroy(void* user, void* data) {
        guarded(of(user).types.world, [&] { static_cast<T*>(data)->~T(); });
    }

    // Gives the description of the messages.
    template <class U, class Message = typename U::Message>
    static std::string take_messages(wg_agent_type& type, int) {
        static_assert(is_plain<Message>(), "a Message is copied as bytes, and aligned to 16");
        type.receive = receive;
        type.message_size = sizeof(Message);
        return describe_message<Message>();
    }
    template <class U>
    static std::string take_messages(wg_agent_type&, long) {
        return std::string();
    }
};

// The flag for a type that has declared `static constexpr bool parallel_lifecycle = true`.
template <class T>
constexpr auto lifecycle_flag(int) -> decltype(uint32_t(T::parallel_lifecycle)) {
    return T::parallel_lifecycle ? WG_TYPE_PARALLEL_LIFECYCLE : 0;
}
template <class T>
constexpr uint32_t lifecycle_flag(long) {
    return 0;
}

}  // namespace detail

// An event engine, which runs each agent's callback at the revision that the agent has asked for.
// When a callback throws, the run rethrows the original object.
class Events {
public:
    // Makes an engine on a World's workers and clock. The seed is that of the agents' random
    // streams.
    explicit Events(World& world, uint64_t seed = 0)
        : types_(new detail::AgentTypes{world.handle(), {}}) {
        detail::throw_on_error(wg_events_create(world.handle(), seed, &events_));
    }
    Events(const Events&) = delete;
    Events& operator=(const Events&) = delete;
    // Destroys the agents, in order.
    ~Events() {
        // It is refused while callbacks run, as when one has called exit(). They need the types.
        if (wg_events_destroy(events_) != WG_OK) static_cast<void>(types_.release());
    }

    // Makes T a type of agent. Each callback is `Next(T&, Event&)`, and an agent begins with the
    // first. A T that names a type `Message` has `Next receive(Message, Agent<> from, Event&)`. For
    // checkpoints, a T has WG_DESCRIBE, or else `std::string save() const` and `static T load(const
    // std::string&)`. With `static constexpr bool parallel_lifecycle = true`, its constructors and
    // its destructor may run on several workers at once.
    template <class T, class... Callbacks>
    void define(const std::string& name, Callbacks... callbacks) {
        using Choice = detail::Choice<Callbacks...>;
        add<T>(name, detail::OneByOne<Choice>{Choice(std::move(callbacks)...)},
               sizeof...(Callbacks), WG_TYPE_DIVISIBLE);
    }

    // Does what define() does, with one function `void(Batch<T>&)` that stands for this many
    // callbacks.
    template <class T, class Callback>
    void define_batch(const std::string& name, Callback callback, unsigned callbacks = 1) {
        add<T>(name, std::move(callback), callbacks, 0);
    }

    // Declares a type of record that callbacks can emit. A struct must declare its members, with
    // WG_DESCRIBE.
    template <class T>
    Records<T> define_records(const std::string& name) {
        const std::string typed_name = detail::record_name<T>(name);
        const wg_record_type type = {typed_name.c_str(), sizeof(T)};
        Records<T> records = {};
        detail::throw_on_error(wg_events_define_record(events_, &type, &records.index));
        return records;
    }

    // Writes the records from now on, beside a path that ends in `.parquet`.
    void record(const std::string& path) {
        detail::throw_on_error(wg_events_record(events_, path.c_str()));
    }
    // Waits until the files are whole. So does the destructor, which can only print an error.
    void end_recording() { detail::throw_on_error(wg_events_end_recording(events_)); }

    // Makes a T at once, whose first event is at `first`. What its constructor throws comes back,
    // and the engine is as it was.
    template <class T, class... Arguments>
    Agent<T> allocate(Next first, Arguments&&... arguments) {
        std::exception_ptr thrown;
        auto body = [&](void* place) {
            try {
                detail::construct<T>(0, place, std::forward<Arguments>(arguments)...);
            } catch (...) {
                thrown = std::current_exception();
            }
            return thrown ? WG_FAILED : WG_OK;
        };
        const detail::Borrowed<decltype(body)> recipe(body);
        const wg_birth birth = {types_->number<T>(), 0, first, &recipe, sizeof recipe};
        Agent<T> agent;
        const wg_status status = wg_events_allocate(events_, &birth, &agent.id);
        if (thrown) std::rethrow_exception(thrown);
        detail::throw_on_error(status);
        return agent;
    }

    // Replaces an agent's pending event.
    void reschedule(Agent<> agent, Next next) {
        detail::throw_on_error(wg_events_reschedule(events_, agent.id, next));
    }

    // Destroys an agent at once.
    void free(Agent<> agent) { reschedule(agent, freed()); }
    // Chooses, by its number, the callback of an agent's events.
    void swap_callback(Agent<> agent, unsigned callback) {
        detail::throw_on_error(wg_events_swap_callback(events_, agent.id, callback));
    }

    // Sends a copy of a message from the host. It arrives in the first revision that has not run.
    template <class T>
    void post(Agent<T> to, const typename T::Message& message) {
        detail::throw_on_error(wg_events_post(events_, to.id, &message, sizeof message));
    }

    // Sends a copy of a message from the host. It arrives at any revision that has not run.
    template <class T>
    void post_at(Agent<T> to, Next arrival, const typename T::Message& message) {
        detail::throw_on_error(
            wg_events_post_at(events_, to.id, arrival, &message, sizeof message));
    }

    // Tells what the engine knows of an agent. It throws WG_NOT_FOUND if that is not alive.
    wg_agent_info info(Agent<> agent) const {
        wg_agent_info info;
        detail::throw_on_error(wg_events_info(events_, agent.id, &info));
        return info;
    }

    // Gives an agent, to read or to change. It throws if that is not alive, or is not a T.
    template <class T>
    T& operator[](Agent<T> agent) const {
        const wg_agent_info found = info(agent);
        if (found.agent_type == types_->number<T>()) return *static_cast<T*>(found.data);
        throw Error(WG_INVALID_ARGUMENT, "agent " + std::to_string(agent.id) + " has another type");
    }

    // Lists the agents of a type, in order.
    template <class T>
    std::vector<Agent<T>> list() const {
        size_t count = 0;
        detail::throw_on_error(wg_events_list(events_, types_->number<T>(), nullptr, 0, &count));
        std::vector<wg_agent> ids(count);
        detail::throw_on_error(
            wg_events_list(events_, types_->number<T>(), ids.data(), ids.size(), &count));
        return std::vector<Agent<T>>(ids.begin(), ids.end());
    }

    // Gives the engine's counters.
    wg_events_counts statistics() const {
        wg_events_counts counts;
        detail::throw_on_error(wg_events_statistics(events_, &counts, sizeof counts));
        return counts;
    }

    // Gives the revision that would run next, or asleep() if nothing is due.
    wg_revision next_revision() const {
        wg_revision revision;
        detail::throw_on_error(wg_events_next_revision(events_, &revision));
        return revision;
    }

    // Calls hook(revision) once before each revision, with the clock already there. It may call the
    // engine, and schedule and post for that very revision. An empty function sets none.
    void before_revision(std::function<void(wg_revision)> hook) {
        const wg_revision_fn call = hook ? call_hook : nullptr;
        detail::throw_on_error(wg_events_before_revision(events_, call, this));
        hook_ = std::move(hook);
    }

    // Runs until nothing is due. The clock stays at the last revision.
    Outcome run() { return run_until(WG_SLEEP); }

    // Runs everything before this iteration, and moves the clock on to its start.
    Outcome run_until(int64_t iteration) {
        wg_outcome outcome = WG_FINISHED;
        detail::rethrow_on_error(types_->world, wg_events_run(events_, iteration, &outcome));
        return static_cast<Outcome>(outcome);
    }

    // Runs the next revision at which anything is due, or gives Outcome::finished.
    Outcome step() {
        wg_outcome outcome = WG_FINISHED;
        detail::rethrow_on_error(types_->world, wg_events_step(events_, &outcome));
        return static_cast<Outcome>(outcome);
    }

    // Gives the handle for the C interface. This object still owns it.
    wg_events* handle() const noexcept { return events_; }

private:
    static wg_status call_hook(void* user, wg_revision revision) {
        const Events& self = *static_cast<Events*>(user);
        return detail::guarded(self.types_->world, [&] { self.hook_(revision); });
    }

    template <class T, class Body>
    void add(const std::string& name, Body body, uint32_t callbacks, uint32_t flags) {
        if (types_->find<T>()) throw Error(WG_INVALID_ARGUMENT, name + " is already defined");
        using Behaviour = detail::Behaviour<T, Body>;
        const auto behaviour = std::make_shared<Behaviour>(Behaviour{*types_, std::move(body)});
        wg_agent_type type = wg_agent_type();
        type.size = sizeof type;
        // NOLINTNEXTLINE(bugprone-sizeof-expression): an agent may be a pointer.
        type.data_size = sizeof(T);
        type.data_align = alignof(T);
        type.user = behaviour.get();
        type.callback_count = callbacks;
        type.flags = flags | detail::lifecycle_flag<T>(0);
        type.batch = Behaviour::run;
        type.construct = Behaviour::construct;
        if (!std::is_trivially_destructible<T>::value) type.destroy = Behaviour::destroy;
        const std::string full_name = name + detail::name_ending<T>();
        const std::string message_type = Behaviour::template take_messages<T>(type, 0);
        type.name = full_name.c_str();
        type.message_type = message_type.c_str();
        detail::choose_storage<T>(type, detail::IsSaved<T>());
        uint32_t number = 0;
        detail::throw_on_error(wg_events_define(events_, &type, &number));
        types_->entries.push_back(
            {detail::AgentTypes::key<T>(), detail::AgentTypes::type<T>(), number, behaviour});
    }

    std::unique_ptr<detail::AgentTypes> types_;
    std::function<void(wg_revision)> hook_;
    wg_events* events_ = nullptr;
};

}  // namespace worldgate

#endif
