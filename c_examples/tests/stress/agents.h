// A scenario with every callback of an event engine, beside a space and through a checkpoint.
#ifndef AGENTS_H
#define AGENTS_H

#include <mutex>
#include <set>

#include "cells.h"

inline Site event_site{"event", Reach::run}, batch_site{"batch", Reach::run},
    receive_site{"receive", Reach::run}, birth_site{"construct in a revision", Reach::run},
    allocate_site{"construct between runs", Reach::call}, end_site{"destroy", Reach::background},
    save_site{"save", Reach::call}, restore_site{"load", Reach::call};

// In every iteration each sender makes a courier, which takes a number to another sender. That
// gets it twice: at once, and two iterations later.
class Agents {
public:
    wg_events* events = nullptr;

    explicit Agents(Host& host) : host_(host) {
        EXPECT_OK(wg_events_create(host.world, 7, &events));
        const wg_event_fn callbacks[] = {send};
        wg_agent_type type = {};
        type.size = sizeof type;
        type.data_size = sizeof(Data);
        type.user = this;
        type.construct = construct;
        type.destroy = destroy;
        type.save = save;
        type.load = load;
        wg_agent_type senders = type, couriers = type;
        senders.name = "sender";
        senders.callbacks = callbacks;
        senders.receive = receive;
        senders.message_size = sizeof(uint64_t);
        senders.message_type = "uint64_t";
        couriers.name = "courier";
        couriers.batch = deliver;
        uint32_t number = 0;
        EXPECT_OK(wg_events_define(events, &senders, &number));
        EXPECT_OK(wg_events_define(events, &couriers, &number));
    }
    Agents(const Agents&) = delete;

    ~Agents() {
        sum();
        EXPECT_OK(wg_events_destroy(events));
        EXPECT(alive_.empty() && arguments_ == 0);
    }

    bool populate() {
        Data data = {};
        for (int count = 0; count < 4; ++count) {
            const wg_birth birth = {sender, 0, {0, 0}, &data, sizeof data};
            wg_agent made = 0;
            const bool done = insist([&] {
                ++arguments_;
                return wg_events_allocate(events, &birth, &made);
            });
            if (!done) return false;
            data.peer = made;
        }
        return true;
    }

    bool run_until(int64_t end) {
        running_ = true;
        const bool done =
            host_.resume([&](wg_outcome* outcome) { return wg_events_run(events, end, outcome); });
        running_ = false;
        return done;
    }

    // Repeats a call that a callback has refused, which must have changed nothing.
    template <class Call>
    bool insist(Call call) {
        const auto refusals = [] {
            return count_struck([](const Strike& one) { return one.site->reach == Reach::call; });
        };
        for (;;) {
            const int before = refusals();
            const uint64_t sum_before = sum();
            const wg_status status = call();
            if (refusals() == before) return host_.ok(status);
            EXPECT(status == WG_FAILED && sum() == sum_before);
        }
    }

    // Also checks that the engine has exactly the agents that were made and not destroyed.
    uint64_t sum() const {
        uint64_t sum = 0;
        size_t listed = 0;
        for (const uint32_t type : {sender, courier}) {
            size_t count = 0;
            EXPECT_OK(wg_events_list(events, type, nullptr, 0, &count));
            listed += count;
        }
        EXPECT(listed == alive_.size());
        for (const wg_agent agent : alive_) {
            wg_agent_info info;
            EXPECT_OK(wg_events_info(events, agent, &info));
            EXPECT(static_cast<Data*>(info.data)->self == agent);
            sum += static_cast<Data*>(info.data)->value + 1;
        }
        return sum;
    }

private:
    enum Type : uint32_t { sender, courier };
    struct Data {
        wg_agent self, peer;
        uint64_t value;
    };

    static Agents& of(void* user) { return *static_cast<Agents*>(user); }

    wg_status make(Site& site, void* place, wg_agent agent, const void* from) {
        if (const wg_status status = host_.status_at(site)) return status;
        memcpy(place, from, sizeof(Data));
        static_cast<Data*>(place)->self = agent;
        const std::lock_guard<std::mutex> held(mutex_);
        EXPECT(alive_.insert(agent).second);
        return WG_OK;
    }

    static wg_status construct(void* user, void* place, wg_agent agent, const void* argument) {
        EXPECT(--of(user).arguments_ >= 0);
        if (!place) return WG_OK;
        return of(user).make(of(user).running_ ? birth_site : allocate_site, place, agent,
                             argument);
    }

    static void destroy(void* user, void* data) {
        of(user).host_.visit(end_site);
        const std::lock_guard<std::mutex> held(of(user).mutex_);
        EXPECT(of(user).alive_.erase(static_cast<Data*>(data)->self) == 1);
    }

    static wg_status send(void* user, wg_batch* batch, wg_event* event, void* place) {
        Data& data = *static_cast<Data*>(place);
        work_for(3e-6);
        data.value += wg_batch_random(batch, event->agent).state[0];
        event->next = {batch->now.iteration + 1, 0};
        const Data letter = {0, data.peer ? data.peer : data.self, data.value};
        const wg_birth birth = {courier, 0, event->next, &letter, sizeof letter};
        ++of(user).arguments_;
        EXPECT_OK(wg_batch_allocate(batch, &birth, nullptr));
        return of(user).host_.status_at(event_site);
    }

    static wg_status deliver(void* user, wg_batch* batch) {
        for (wg_event* event = batch->events; event != batch->events + batch->count; ++event) {
            const Data& data = static_cast<Data*>(batch->data)[event->index];
            const wg_revision later = {batch->now.iteration + 2, 0};
            const size_t size = sizeof data.value;
            EXPECT_OK(wg_batch_post(batch, data.self, data.peer, &data.value, size));
            EXPECT_OK(wg_batch_post_at(batch, data.self, data.peer, later, &data.value, size));
            event->next.iteration = WG_FREE;
        }
        return of(user).host_.status_at(batch_site);
    }

    static wg_status receive(void* user, wg_batch*, wg_event*, void* place, wg_agent,
                             const void* message) {
        uint64_t& value = static_cast<Data*>(place)->value;
        value = value * 31 + *static_cast<const uint64_t*>(message);
        return of(user).host_.status_at(receive_site);
    }

    static wg_status save(void* user, const void* data, void* bytes, size_t room, size_t* size) {
        *size = sizeof(Data);
        if (*size <= room) memcpy(bytes, data, *size);
        return of(user).host_.status_at(save_site);
    }

    static wg_status load(void* user, void* place, wg_agent agent, const void* bytes, size_t) {
        return of(user).make(restore_site, place, agent, bytes);
    }

    Host& host_;
    bool running_ = false;
    std::atomic<int> arguments_{0};  // Births that `construct` has not yet been given.
    std::mutex mutex_;
    std::set<wg_agent> alive_;
};

// Runs to the iteration `end`, from the start or from the file "run", and may save that file.
inline Answer run_agents_until(const Setting& setting, int64_t end, bool restores, bool saves) {
    Host host(setting);
    if (!host.world) return {};
    Lattice lattice(2);
    Agents agents(host);
    Cells cells(host, lattice, Lattice::params(setting));
    if (!host.ok(cells.created)) return {};
    if (restores) {
        const auto restore = [&] {
            return wg_checkpoint_restore("run", cells.space, agents.events, nullptr, nullptr);
        };
        if (!agents.insist(restore)) return {};
        lattice.set_age(cells.stats().ticks);
    } else {
        lattice.populate(cells.space);
        if (!agents.populate()) return {};
    }
    const auto save = [&] { return wg_checkpoint_save("run", cells.space, agents.events, "", 0); };
    const bool done = agents.run_until(end) && (!saves || agents.insist(save));
    lattice.check_whole(cells.space);
    return done ? Answer(agents.sum()) : Answer();
}

inline Answer run_agents(const Setting& setting) {
    return run_agents_until(setting, 5, false, false);
}

inline Answer run_agents_through_a_checkpoint(const Setting& setting) {
    return run_agents_until(setting, 3, false, true) ? run_agents_until(setting, 5, true, false)
                                                     : Answer();
}

#endif
