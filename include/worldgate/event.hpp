// What the callback of an agent works with.
#ifndef WORLDGATE_EVENT_HPP
#define WORLDGATE_EVENT_HPP

#include <cstdint>
#include <memory>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "agent.hpp"
#include "random.hpp"
#include "records.hpp"

namespace worldgate {

namespace detail {

template <class T, class Body>
struct Behaviour;

// The types of one engine, which owns their callbacks.
struct AgentTypes {
    struct Entry {
        const void* key;
        const std::type_info* type;
        uint32_t number;
        std::shared_ptr<void> callbacks;
    };
    const wg_world* world;
    std::vector<Entry> entries;

    template <class T>
    static const void* key() {
        static char key;
        return &key;
    }
    // Null without RTTI.
    template <class T>
    static const std::type_info* type() {
#ifdef __cpp_rtti
        return &typeid(T);
#else
        return nullptr;
#endif
    }
    template <class T>
    const Entry* find() const {
        for (const Entry& entry : entries) {
            if (entry.key == key<T>()) return &entry;
        }
        return nullptr;
    }
    template <class T>
    uint32_t number() const {
        if (const Entry* entry = find<T>()) return entry->number;
        // Each shared library with hidden visibility has keys of its own.
        for (const Entry& entry : entries) {
            if (entry.type && type<T>() && *entry.type == *type<T>()) return entry.number;
        }
        throw Error(WG_INVALID_ARGUMENT, "the agent's type is not defined");
    }
};

}  // namespace detail

// The time of a receiver's pending event. As an answer, it leaves that event as it is.
class Pending {
public:
    // \private Only an Event makes one.
    Pending(Next time, bool& is_answer) noexcept
        : iteration(time.iteration), sub_iteration(time.sub_iteration), is_answer_(&is_answer) {}

    // Makes it an answer.
    operator Next() const noexcept {
        *is_answer_ = true;
        return at(iteration, sub_iteration);
    }

    // The iteration of the pending event.
    int64_t iteration;
    // The sub-iteration of the pending event.
    int64_t sub_iteration;

private:
    bool* is_answer_;
};

// What a callback can see and do. Its requests take effect at the end of the revision.
class Event {
public:
    // \private Only the engine makes one.
    Event(const detail::AgentTypes& types, wg_batch& batch, const wg_event& event,
          wg_revision now) noexcept
        : types_(types), batch_(batch), event_(event), now_(now), random_(wg_random()) {}

    // Gives the handle of the agent whose callback this is.
    template <class T = void>
    Agent<T> agent() const noexcept {
        return Agent<T>(event_.agent);
    }

    // Gives the revision that is running.
    wg_revision now() const noexcept { return now_; }
    // Gives the number of the worker that runs the callback. It can differ from run to run.
    unsigned worker() const noexcept { return batch_.worker; }
    // Gives the number of the agent's callback, counting from 0.
    unsigned callback() const noexcept { return event_.callback; }

    // Gives a revision in the iteration that is this many ahead.
    Next after(int64_t iterations, int64_t sub_iteration = 0) const noexcept {
        const int64_t limit = INT64_MAX / 2;  // Is refused, where an overflow might not be.
        return at(now_.iteration + (iterations < limit ? iterations : limit), sub_iteration);
    }

    // Gives the pending event of a message's receiver. During an event there is none.
    Pending pending() const noexcept { return Pending(event_.next, keeps_pending_); }

    // Gives a stream that depends only on the seed, the agent, the revision and which callback this
    // is.
    Random& random() {
        if (has_random_) return random_;
        const wg_random stream = wg_batch_random(&batch_, event_.agent);
        if (!stream.state[0] && !stream.state[1]) detail::throw_on_error(WG_INVALID_ARGUMENT);
        random_ = Random(stream);
        has_random_ = true;
        return random_;
    }

    // Emits a record. It goes to the engine's recording, if that has one.
    template <class T>
    void emit(Records<T> type, const typename Records<T>::Record& record) {
        detail::throw_on_error(
            wg_batch_emit(&batch_, type.index, 1, &event_.agent, &record, sizeof record));
    }

    // Finds any agent, or gives null if that is not alive. Its own callback may be running.
    template <class T>
    T* find(Agent<T> agent) const noexcept {
        return static_cast<T*>(wg_batch_find(&batch_, agent.id));
    }

    // Makes a T from copies of the arguments, in the place where it stays.
    template <class T, class... Arguments>
    void allocate(Next first, Arguments&&... arguments) {
        request<T>(nullptr, first, std::forward<Arguments>(arguments)...);
    }

    // Does what allocate() does, and then sets `handle`, which must be a member of the calling
    // agent.
    template <class T, class... Arguments>
    void allocate_into(Agent<T>& handle, Next first, Arguments&&... arguments) {
        request<T>(&handle.id, first, std::forward<Arguments>(arguments)...);
    }

    // Replaces an agent's pending event. Of several times for one agent the earliest wins, and
    // freeing beats them all.
    void reschedule(Agent<> agent, Next next) {
        detail::throw_on_error(wg_batch_reschedule(&batch_, agent.id, next));
    }

    // Destroys an agent.
    void free(Agent<> agent) { reschedule(agent, freed()); }
    // Chooses, by its number, the callback of an agent's later events.
    void swap_callback(Agent<> agent, unsigned callback) {
        detail::throw_on_error(wg_batch_swap_callback(&batch_, agent.id, callback));
    }

    // Sends a copy of a message, which arrives in the next sub-iteration.
    template <class T>
    void post(Agent<T> to, const typename T::Message& message) {
        detail::throw_on_error(
            wg_batch_post(&batch_, event_.agent, to.id, &message, sizeof message));
    }

    // Sends a copy of a message, which arrives at any later revision, such as `after(5)`.
    template <class T>
    void post_at(Agent<T> to, Next arrival, const typename T::Message& message) {
        detail::throw_on_error(
            wg_batch_post_at(&batch_, event_.agent, to.id, arrival, &message, sizeof message));
    }

private:
    template <class T, class Body>
    friend struct detail::Behaviour;

    // Passes on the answer to a message. The library cannot see one that equals the pending time.
    void answer(Next& place, Next next) {
        const bool is_unseen = !keeps_pending_ && next.iteration != WG_SLEEP &&
                               next.iteration == place.iteration &&
                               next.sub_iteration == place.sub_iteration;
        if (is_unseen) detail::throw_on_error(wg_batch_answer(&batch_, next));
        place = next;
    }

    template <class T, class... Arguments>
    void request(wg_agent* handle, Next first, Arguments&&... arguments) {
        const uint32_t type = types_.number<T>();
        using Pack = detail::Pack<typename std::decay<Arguments>::type...>;
        auto recipe = detail::Recipe<T, Pack>::of(std::forward<Arguments>(arguments)...);
        const wg_birth birth = {type, 0, first, &recipe, sizeof recipe};
        const wg_status status = wg_batch_allocate(&batch_, &birth, handle);
        if (status != WG_OK) recipe.make(nullptr, &recipe, nullptr);
        detail::throw_on_error(status);
    }

    const detail::AgentTypes& types_;
    wg_batch& batch_;
    const wg_event& event_;
    wg_revision now_;
    Random random_;
    bool has_random_ = false;
    mutable bool keeps_pending_ = false;
};

// Some agents of one type that are due together. A callback of Events::define_batch gets it.
template <class T>
class Batch {
public:
    // \private Only the engine makes one.
    Batch(const detail::AgentTypes& types, wg_batch& batch) noexcept
        : types_(types), batch_(batch), copy_(batch) {}

    // Gives the number of agents.
    size_t size() const noexcept { return copy_.count; }
    // Gives the revision that is running.
    wg_revision now() const noexcept { return copy_.now; }
    // Gives one of the agents.
    T& operator[](size_t at) const noexcept {
        return static_cast<T*>(copy_.data)[copy_.events[at].index];
    }

    // Gives the place for one agent's answer, which comes preset to asleep().
    Next& next(size_t at) const noexcept { return copy_.events[at].next; }
    // Gives what one agent can see and do.
    Event event(size_t at) const noexcept { return Event(types_, batch_, copy_.events[at], now()); }

private:
    const detail::AgentTypes& types_;
    wg_batch& batch_;
    wg_batch copy_;  // The compiler can see that no write to an agent changes it.
};

}  // namespace worldgate

#endif
