// A transport between two threads, whose own memory is never refused.
#ifndef TWO_RANKS_H
#define TWO_RANKS_H

#include <deque>
#include <mutex>
#include <utility>
#include <vector>

#include "fixture.h"

inline bool spares_new_threads = false;
// While it is set, this thread's allocations are neither counted nor refused.
inline thread_local bool is_spared = spares_new_threads;

class TwoRanks {
public:
    wg_transport transport(uint32_t rank) {
        ports_[rank] = {this, rank};
        wg_transport table = {};
        table.size = sizeof table;
        table.user = &ports_[rank];
        table.rank = rank;
        table.ranks = table.max_ranks = 2;
        table.piece_bytes = 1 << 15;
        table.send = send;
        table.probe = probe;
        table.receive = receive;
        table.test = test;
        return table;
    }

private:
    struct Port {
        TwoRanks* both;
        uint32_t rank;
    };
    using Inbox = std::deque<std::pair<uint32_t, std::vector<char>>>;

    // Calls body(own inbox, other rank's inbox).
    template <class Body>
    static wg_transport_error with_inboxes(void* user, Body body) {
        const Port& port = *static_cast<Port*>(user);
        const std::lock_guard<std::mutex> held(port.both->mutex_);
        const bool was_spared = std::exchange(is_spared, true);
        body(port.both->inboxes_[port.rank], port.both->inboxes_[1 - port.rank]);
        is_spared = was_spared;
        return nullptr;
    }

    static wg_transport_error send(void* user, uint32_t, uint32_t tag, const void* data,
                                   size_t size, uint64_t*) {
        const char* bytes = static_cast<const char*>(data);
        return with_inboxes(user, [&](Inbox&, Inbox& theirs) {
            theirs.emplace_back(tag, std::vector<char>(bytes, bytes + size));
        });
    }

    static wg_transport_error probe(void* user, uint32_t* found, uint32_t* from, uint32_t* tag,
                                    size_t* size) {
        *from = 1 - static_cast<Port*>(user)->rank;
        return with_inboxes(user, [&](Inbox& own, Inbox&) {
            *found = !own.empty();
            if (!*found) return;
            *tag = own.front().first;
            *size = own.front().second.size();
        });
    }

    static wg_transport_error receive(void* user, uint32_t, uint32_t, void* data, size_t size,
                                      uint64_t*) {
        return with_inboxes(user, [&](Inbox& own, Inbox&) {
            if (size > 0) memcpy(data, own.front().second.data(), size);
            own.pop_front();
        });
    }

    static wg_transport_error test(void*, uint64_t*, uint32_t* done) {
        *done = 1;
        return nullptr;
    }

    std::mutex mutex_;
    Port ports_[2] = {};
    Inbox inboxes_[2];
};

#endif
