// A scenario with one space on several ranks, each of which is a thread with a World of its own.
#ifndef STRESS_RANKS_H
#define STRESS_RANKS_H

#include "cells.h"
#include "network.h"

class Job {
public:
    static constexpr uint64_t ticks = 9;

    explicit Job(const Setting& setting)
        : setting_(setting),
          network_(setting.max_ranks,
                   [this](uint32_t rank, uint32_t ranks) { start(rank, ranks); }),
          ranks_(setting.max_ranks) {}

    Answer run() {
        if (setting_.resumes) lattice_.set_age(ticks);
        for (uint32_t rank = 0; rank < setting_.ranks; ++rank) start(rank, setting_.ranks);
        // Rank 0 starts the recruits, so all have been started when it has ended.
        for (Rank& rank : ranks_) {
            if (rank.thread.joinable()) rank.thread.join();
        }
        network_.free_abandoned_requests();

        const bool failed = count_struck([](const Strike& one) { return one.victim.load(); }) > 0;
        std::vector<uint64_t> keys;
        for (const Rank& rank : ranks_) {
            keys.insert(keys.end(), rank.keys.begin(), rank.keys.end());
            EXPECT(!rank.joined || !failed || rank.errors > 0);
            EXPECT(!rank.hash || !ranks_[0].hash || rank.hash == ranks_[0].hash);
        }
        // When the transport breaks, no sender can know whether its last entities arrived. One
        // whose object cannot be loaded has left its sender too.
        const bool may_lose = network_.is_broken() || has_struck(load_tag_site);
        if (ranks_[0].has_entities && !may_lose) lattice_.check_keys(keys);
        // A restore that has failed leaves no entity anywhere.
        EXPECT(ranks_[0].has_entities || keys.empty() || network_.is_broken());
        return ranks_[0].hash ? Answer(*ranks_[0].hash + ranks_[0].results) : Answer();
    }

private:
    struct Rank {
        std::thread thread;
        bool joined = false, has_entities = false;
        uint64_t results = 0;
        int errors = 0;
        Answer hash;
        std::vector<uint64_t> keys;
    };

    void start(uint32_t rank, uint32_t ranks) {
        ranks_[rank].thread = own_thread([=] {
            Host host(setting_);
            if (!host.world) return network_.abort();
            take_part(host, rank, ranks);
            EXPECT(network_.port(rank).releases == 1);
            host.ok(wg_world_unreported_failure(host.world));
            ranks_[rank].errors = host.errors;
        });
    }

    void take_part(Host& host, uint32_t rank, uint32_t ranks) {
        const wg_transport transport = network_.transport(rank, ranks, rank >= setting_.ranks);
        wg_octree_params params = Lattice::params(setting_);
        params.transport = &transport;
        Rank& own = ranks_[rank];
        const std::atomic<int>& refusals = network_.port(rank).refusals;

        Cells cells(host, lattice_, params, setting_.has_passes);
        if (cells.created == WG_NOT_NEEDED) return;
        if (!host.ok(cells.created)) {
            if (refusals > 0) network_.abort();
            return;
        }
        own.joined = true;
        own.has_entities = fill(cells, rank);
        if (own.has_entities) run_to_the_end(host, cells, rank);
        // Others may be left waiting only if this rank's last goodbye cannot reach them.
        const int before = refusals;
        cells.shut_down();
        if (refusals > before || network_.port(rank).lost_recruits) network_.abort();
        lattice_.collect(cells.space, own.keys);
    }

    bool fill(Cells& cells, uint32_t rank) {
        if (setting_.resumes) return cells.restore(results::checkpoint_path);
        if (rank == 0) lattice_.populate(cells.space);
        if (rank == 0 && setting_.has_passes) later_passes::populate(cells.space);
        return true;
    }

    void run_to_the_end(Host& host, Cells& cells, uint32_t rank) {
        // A recruit joins the recording that the others have started.
        const bool starts_recording = setting_.has_results && rank < setting_.ranks;
        if (starts_recording && !results::record(host, cells.space)) return;
        if (!cells.run_until(setting_.resumes ? ticks + 4 : ticks)) return;
        if (setting_.has_results) {
            const Answer taken = results::take(host, cells.space, rank == 0);
            if (!taken) return;
            ranks_[rank].results = *taken;
        }
        uint64_t hash = 0;
        if (host.ok(wg_space_gather(cells.space)) &&
            host.ok(wg_space_state_hash(cells.space, &hash))) {
            ranks_[rank].hash = hash;
        }
    }

    const Setting& setting_;
    Lattice lattice_;
    Network network_;
    std::vector<Rank> ranks_;
};

inline Answer run_ranks(const Setting& setting) { return Job(setting).run(); }

#endif
