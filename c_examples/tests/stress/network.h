// A transport between threads of this process, each of whose functions is a site of faults.
#ifndef NETWORK_H
#define NETWORK_H

#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "census.h"

inline Site send_site{"send", Reach::system}, probe_site{"probe", Reach::system},
    fetch_site{"transport's receive", Reach::system}, test_site{"test", Reach::system},
    recruit_site{"recruit", Reach::system}, admit_site{"admit", Reach::system};

class Network {
public:
    // One rank's end. A request is done at its second test, and its memory is used until then.
    struct Port {
        Network* network = nullptr;
        uint32_t rank = 0, ranks = 0;
        std::atomic<int> refusals{0};
        bool lost_recruits = false;
        int releases = 0;
    };

    // start(rank, ranks) starts a recruit.
    Network(uint32_t max_ranks, std::function<void(uint32_t, uint32_t)> start)
        : ports_(max_ranks),
          inboxes_(max_ranks),
          recruiters_(max_ranks),
          start_(std::move(start)) {}

    Port& port(uint32_t rank) { return ports_[rank]; }

    wg_transport transport(uint32_t rank, uint32_t ranks, bool is_recruit) {
        ports_[rank].network = this;
        ports_[rank].rank = rank;
        ports_[rank].ranks = ranks;
        const auto max_ranks = static_cast<uint32_t>(ports_.size());
        return {sizeof(wg_transport),
                &ports_[rank],
                rank,
                ranks,
                max_ranks,
                is_recruit,
                512,
                send,
                probe,
                receive,
                test,
                recruit,
                admit,
                release};
    }

    // As MPI_Abort, for a rank that can no longer reach the others: every call fails from now on.
    void abort() { aborted_ = true; }

    bool is_broken() const {
        return aborted_ || has_struck(send_site) || has_struck(probe_site) ||
               has_struck(fetch_site) || has_struck(test_site);
    }

    // The library cannot free the memory of a request that a failed transport never finished.
    void free_abandoned_requests() {
        for (const Request& request : requests_) {
            if (request.tests < 2 && request.size > 0) free(request.memory);
        }
    }

private:
    struct Message {
        uint32_t from, tag;
        std::vector<char> bytes;
    };
    struct Request {
        void* memory;
        size_t size;
        std::vector<char> arriving;
        int tests;
    };

    template <class Body>
    static wg_transport_error call(void* user, Site* site, Body body) {
        Port& port = *static_cast<Port*>(user);
        const std::lock_guard<std::mutex> held(port.network->mutex_);
        EXPECT(port.releases == 0);
        if (port.network->aborted_) return "the job was aborted";
        if (site && strike_at(*site)) {
            ++port.refusals;
            return site->name;
        }
        body(*port.network, port.rank);
        return nullptr;
    }

    static wg_transport_error send(void* user, uint32_t to, uint32_t tag, const void* data,
                                   size_t size, uint64_t* request) {
        return call(user, &send_site, [&](Network& self, uint32_t rank) {
            const char* bytes = static_cast<const char*>(data);
            self.inboxes_.at(to).push_back({rank, tag, {bytes, bytes + size}});
            *request = self.requests_.size();
            self.requests_.push_back({const_cast<void*>(data), size, {}, 0});
        });
    }

    static wg_transport_error probe(void* user, uint32_t* found, uint32_t* from, uint32_t* tag,
                                    size_t* size) {
        return call(user, &probe_site, [&](Network& self, uint32_t rank) {
            *found = !self.inboxes_[rank].empty();
            if (!*found) return;
            const Message& next = self.inboxes_[rank].front();
            *from = next.from;
            *tag = next.tag;
            *size = next.bytes.size();
        });
    }

    static wg_transport_error receive(void* user, uint32_t from, uint32_t tag, void* data,
                                      size_t size, uint64_t* request) {
        return call(user, &fetch_site, [&](Network& self, uint32_t rank) {
            Message& next = self.inboxes_[rank].at(0);
            EXPECT(next.from == from && next.tag == tag && next.bytes.size() == size);
            *request = self.requests_.size();
            self.requests_.push_back({data, size, std::move(next.bytes), 0});
            self.inboxes_[rank].pop_front();
        });
    }

    static wg_transport_error test(void* user, uint64_t* number, uint32_t* done) {
        return call(user, &test_site, [&](Network& self, uint32_t) {
            Request& request = self.requests_.at(*number);
            EXPECT(++request.tests <= 2);
            *done = request.tests == 2;
            if (*done && !request.arriving.empty()) {
                memcpy(request.memory, request.arriving.data(), request.size);
            }
        });
    }

    // It is collective, as MPI_Comm_spawn is: no rank returns until all have called it.
    static wg_transport_error recruit(void* user, uint32_t count) {
        Port& port = *static_cast<Port*>(user);
        std::atomic<uint32_t>& callers = port.network->recruiters_[port.ranks];
        ++callers;
        AWAIT(callers == port.ranks || port.network->aborted_);
        port.ranks += count;
        return call(user, &recruit_site, [&](Network& self, uint32_t rank) {
            if (rank != 0) return;
            for (uint32_t next = port.ranks - count; next < port.ranks; ++next) {
                self.start_(next, port.ranks);
            }
        });
    }

    static wg_transport_error admit(void* user) {
        const wg_transport_error error = call(user, &admit_site, [](Network&, uint32_t) {});
        if (error) static_cast<Port*>(user)->lost_recruits = true;
        return error;
    }

    static void release(void* user) { ++static_cast<Port*>(user)->releases; }

    std::mutex mutex_;
    std::vector<Port> ports_;
    std::vector<std::deque<Message>> inboxes_;
    std::deque<Request> requests_;
    std::vector<std::atomic<uint32_t>> recruiters_;  // By the size of the job that they grow.
    std::function<void(uint32_t, uint32_t)> start_;
    std::atomic<bool> aborted_{false};
};

#endif
