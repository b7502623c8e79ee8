// Cell spaces over worldgate_mpi.h. Each case runs under mpirun.
#include <thread>

#include "../harness/pasture.h"
#include "host.h"
#include "rig.h"

using worldgate::Cell;
using worldgate::Config;

static char* program;

static void a_callback_fails_on_one_rank() {
    const Mpi mpi;
    worldgate::World world(Config(2));
    const wg_transport transport = transport_with();
    const Walkers failing = {[&](Cell& cell) {
        if (mpi.rank == 1 && cell.tick() == 5) throw std::domain_error("no road here");
    }};
    Space space(world, params_on(&transport), {}, failing);
    fill(space);
    try {
        space.run(10);
        CHECK(false);
    } catch (const std::domain_error&) {
        CHECK(mpi.rank == 1);
    } catch (const worldgate::Error& error) {
        CHECK(mpi.rank != 1 && holds(error.what(), "rank 1") &&
              holds(error.what(), "no road here"));
    }
    uint64_t left = space.size();
    MPI_Allreduce(MPI_IN_PLACE, &left, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    CHECK(left == kWalkers);
}

static void kinds_and_passes_give_the_hash_of_one_process() {
    const Mpi mpi;
    const Pasture model;
    worldgate::World world(Config(1)), other_world(Config(1));
    PastureSpace alone(other_world, model);
    alone.fill(model);
    alone.run(6);

    const wg_transport transport = transport_with();
    worldgate::octree_params params = Pasture::params();
    params.transport = &transport;
    params.flags = WG_DISABLE_ASYNC_CELLS;
    PastureSpace space(world, model, params);
    space.once([&] { space.fill(model); });
    space.run(6);
    CHECK(space.size() > 0 && space.state_hash() == alone.state_hash());
    space.gather();
    space.once([&] { CHECK(space.ids(model.sheep) == alone.ids(model.sheep)); });
}

static void one_rank_is_refused_its_space() {
    const Mpi mpi;
    worldgate::World world(Config(1));
    for (const bool in_conversion : {false, true}) {
        const wg_transport transport = transport_with();
        worldgate::octree_params params = params_on(&transport);
        if (mpi.rank == 1 && in_conversion) params.simd = 99;
        if (mpi.rank == 1 && !in_conversion) params.radius = -1;
        const char* cause = in_conversion ? "simd" : "radius";
        CHECK(throws_error(WG_INVALID_ARGUMENT, cause, [&] { Space(world, params, {}); }));
    }

    // This mistake is found by the header, before it has called the library.
    worldgate::Schema schema;
    if (mpi.rank == 1) schema.add_layer<double>("heat");
    static bool is_released;
    wg_transport transport = transport_with();
    transport.release = [](void* user) {
        is_released = true;
        wg_mpi_release(user);
    };
    CHECK(throws_error(WG_INVALID_ARGUMENT, mpi.rank == 1 ? "set_grid" : "rank 1",
                       [&] { Space(world, params_on(&transport), schema); }));
    CHECK(is_released);
}

static void a_null_pointer_on_one_rank_leaves_no_other_waiting() {
    const Mpi mpi;
    const bool is_careless = mpi.rank == 1;
    worldgate::World world(Config(1));
    wg_transport transport = transport_with();
    const worldgate::octree_params params = params_on(&transport);
    wg_cell_callbacks callbacks = {};
    callbacks.size = sizeof callbacks;
    callbacks.cell_tick = [](void*, void*, const wg_cell*) -> wg_status { return WG_OK; };
    wg_space* made = nullptr;
    wg_status status = wg_space_create(world.handle(), &params, nullptr, 0, &callbacks,
                                       is_careless ? nullptr : &made);
    CHECK(status == WG_INVALID_ARGUMENT && holds(wg_last_error(), "space is null"));

    transport = transport_with();
    Space space(world, params, {});
    fill(space);
    uint64_t hash = 0;
    status = wg_space_state_hash(space.handle(), is_careless ? nullptr : &hash);
    CHECK(is_careless ? status == WG_INVALID_ARGUMENT : hash == hash_in_one_process(0));
    space.run(3);
    CHECK(space.state_hash() == hash_in_one_process(3));
}

// Rank 1 stays in a tick until rank 0 has named it.
static void a_slow_rank_is_named_and_waited_for() {
    const Mpi mpi;
    bool released = false;
    auto log = [&](int, const char* line) {
        if (holds(line, "rank 0 has waited over 50ms for rank 1 at revision (4, 0)") && !released) {
            released = true;
            MPI_Send(nullptr, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        }
    };
    Config config(1);
    config.stuck_seconds = 0.05;
    config.log_to(log);
    worldgate::World world(config);
    const wg_transport transport = transport_with();
    const Walkers slow = {[&](Cell& cell) {
        if (mpi.rank == 1 && cell.tick() == 3 && !released) {
            released = true;
            MPI_Recv(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }};
    Space space(world, params_on(&transport), {}, slow);
    fill(space);
    space.run(10);
    CHECK(released == (mpi.rank < 2) && space.state_hash() == hash_in_one_process(10));
}

static void a_long_exchange_goes_in_pieces() {
    const Mpi mpi;
    worldgate::World world(Config(1));
    wg_mpi_options options = wg_mpi_defaults();
    options.piece_bytes = 61;
    wg_transport transport = transport_with(options);
    static size_t longest;
    transport.send = [](void* user, uint32_t to, uint32_t tag, const void* data, size_t size,
                        uint64_t* request) {
        longest = std::max(longest, size);
        return wg_mpi_send(user, to, tag, data, size, request);
    };
    Space space(world, params_on(&transport), {});
    fill(space);
    space.run(10);
    space.gather();
    CHECK(space.size() == (mpi.rank == 0 ? kWalkers : 0));
    CHECK(longest == 61 && space.state_hash() == hash_in_one_process(10));
}

static void standby_ranks_sleep() {
    const Mpi mpi;
    worldgate::World world(Config(2));
    const wg_transport transport = transport_with();
    worldgate::octree_params params = params_on(&transport);
    params.split_at = 2 * kWalkers;
    Space space(world, params, {}, Walkers{[](Cell&) { usleep(250000); }});
    fill(space);
    space.run(1);
    const double began = seconds_on(CLOCK_MONOTONIC), used = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    space.run(3);
    CHECK(space.size() == (mpi.rank == 0 ? kWalkers : 0));
    const double busy = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - used;
    CHECK(mpi.rank == 0 || busy < 0.1 * (seconds_on(CLOCK_MONOTONIC) - began));
}

static void turn_a_drop_in_world() {
    polaris::initialize(11, 2);
    const wg_transport transport = transport_with();
    Space space(polaris::_world->workers(), params_on(&transport), {});
    fill(space);
    polaris::start_turning();
    CHECK(space.size() < kWalkers && space.state_hash() == hash_in_one_process(10));
}

static void a_drop_in_world_drives_the_ranks() {
    const Mpi mpi(MPI_THREAD_SERIALIZED);
    turn_a_drop_in_world();
    polaris::finish();
}

static void a_drop_in_world_needs_more_than_funneled() {
    const Mpi mpi;
    try {
        turn_a_drop_in_world();
        CHECK(false);
    } catch (const worldgate::Error& error) {
        CHECK(holds(error.what(), "MPI_THREAD_SERIALIZED"));
    }
    polaris::finish();
}

static void refuse_rank_1_alone(bool is_wrong) {
    const auto cause = [&](const char* own) { return is_wrong ? own : "another rank"; };
    wg_transport transport;
    CHECK(holds(wg_mpi_transport(MPI_COMM_WORLD, nullptr, is_wrong ? nullptr : &transport),
                cause("transport is null")));
    wg_mpi_options options = wg_mpi_defaults();
    if (is_wrong) options.piece_bytes = 0;
    CHECK(holds(wg_mpi_transport(MPI_COMM_WORLD, &options, &transport), cause("piece_bytes")));
    char* command[] = {program, nullptr};
    options = wg_mpi_defaults();
    options.command = command;
    if (is_wrong) options.max_ranks = 9;
    CHECK(holds(wg_mpi_transport(MPI_COMM_WORLD, &options, &transport), "on all ranks or on none"));
    Config config;
    CHECK(holds(wg_mpi_share_cores(MPI_COMM_WORLD, is_wrong ? nullptr : &config), cause("config")));
}

static void misuse_is_an_error_and_the_host_keeps_its_communicator() {
    wg_transport transport;
    CHECK(holds(wg_mpi_transport(MPI_COMM_WORLD, nullptr, &transport), "not initialized"));
    std::unique_ptr<const Mpi> mpi(new Mpi);
    CHECK(holds(wg_mpi_transport(MPI_COMM_NULL, nullptr, &transport), "MPI_COMM_NULL"));
    wg_mpi_options options = wg_mpi_defaults();
    options.max_ranks = 9;
    CHECK(holds(wg_mpi_transport(MPI_COMM_WORLD, &options, &transport), "command"));
    options.piece_bytes = size_t{1} << 31;
    CHECK(holds(wg_mpi_transport(MPI_COMM_WORLD, &options, &transport), "piece_bytes"));
    refuse_rank_1_alone(mpi->rank == 1);

    Config config(1);
    config.threads = config.cores = 7;
    CHECK(!wg_mpi_share_cores(MPI_COMM_WORLD, &config) && config.threads == 2 && config.cores == 2);
    worldgate::World world(config);
    transport = transport_with();
    transport.probe = nullptr;
    CHECK(throws_error(WG_INVALID_ARGUMENT, "wg_transport.probe is null",
                       [&] { Space(world, params_on(&transport), {}); }));
    transport = transport_with();
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
    CHECK(handler == MPI_ERRORS_ARE_FATAL);

    int word = 42;
    MPI_Request sent;
    MPI_Isend(&word, 1, MPI_INT, (mpi->rank + 1) % 3, 0, MPI_COMM_WORLD, &sent);
    Space space(world, params_on(&transport), {});
    fill(space);
    space.run(3);
    int heard = 0;
    MPI_Recv(&heard, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&sent, MPI_STATUS_IGNORE);
    CHECK(heard == word);

    mpi.reset();
    CHECK(wg_space_run(space.handle(), 1, nullptr) != WG_OK && holds(wg_last_error(), "finalized"));
    CHECK(holds(wg_mpi_transport(MPI_COMM_WORLD, nullptr, &transport), "finalized"));
}

// A run that is short of workers from its first tick, and may grow to 4 ranks.
struct Growing {
    Log log;
    std::string name;
    char* command[3];
    wg_transport transport;
    std::unique_ptr<worldgate::World> world;
    std::unique_ptr<Space> space;

    explicit Growing(const char* case_name, const char* executable = program)
        : name(case_name), command{const_cast<char*>(executable), &name[0], nullptr} {
        Config config(1);
        config.stuck_seconds = 0.05;
        config.log_to(log);
        world.reset(new worldgate::World(config));
        wg_mpi_options options = wg_mpi_defaults();
        options.max_ranks = 4;
        options.command = command;
        transport = transport_with(options);
        worldgate::octree_params params = params_on(&transport);
        params.max_workers = 24;
        params.tick_seconds = 0.01;
        space.reset(new Space(*world, params, {}));
        fill(*space);
    }

    void finish_with(uint64_t ranks) {
        CHECK(space->stats().ranks == ranks);
        CHECK(space->state_hash() == hash_in_one_process(space->get_tick()));
        space->shut_down();
    }
};

static void a_run_grows() {
    const Mpi mpi(MPI_THREAD_MULTIPLE);
    Growing run(__func__);
    // Until every rank has cells. All ranks know the same cells, and so stop together.
    do run.space->run(1);
    while (run.space->stats().ranks < 4 || run.space->stats().live <= 18);
    CHECK(run.transport.is_recruit == (run.space->rank() > 0));
    run.finish_with(4);
}

// The new process starts MPI only when the run has called it slow, and has made its last tick.
static void a_slow_recruit_is_named_and_sent_home() {
    const bool is_recruit = access("begun", F_OK) == 0;
    if (is_recruit) AWAIT(access("over", F_OK) == 0);
    const Mpi mpi(MPI_THREAD_MULTIPLE);
    const char* name = __func__;
    if (is_recruit) {
        CHECK(throws_error(WG_NOT_NEEDED, "ended", [&] { Growing late(name); }));
        puts("sent home");
        return;
    }
    fclose(fopen("begun", "w"));
    Growing run(name);
    while (!run.log.has("is slow; the run goes on with 1")) run.space->run(1);
    fclose(fopen("over", "w"));
    run.finish_with(1);
}

// The new process never starts MPI. A stop request spares the shutdown its minute of waiting.
static void a_spawn_never_returns() {
    if (access("begun", F_OK) == 0) AWAIT(false);
    const Mpi mpi(MPI_THREAD_MULTIPLE);
    fclose(fopen("begun", "w"));
    Growing run(__func__);
    while (!run.log.has("is slow")) run.space->run(1);
    std::thread stopper([&] {
        AWAIT(run.log.has("shutdown waits"));
        run.world->request_stop();
    });
    CHECK(throws_error(WG_OUT_OF_RESOURCES, "have not started", [&] { run.space->shut_down(); }));
    stopper.join();
    puts("the results");
}

static void goes_on_alone(int level, const char* executable, const char* cause) {
    const Mpi mpi(level);
    Growing run("--list", executable);
    while (!run.log.has("failed")) run.space->run(1);
    CHECK(run.log.has(cause));
    run.space->run(3);
    run.finish_with(1);
}

static void growth_needs_thread_multiple() {
    goes_on_alone(MPI_THREAD_FUNNELED, program, "MPI_THREAD_MULTIPLE");
}
static void growth_needs_its_program() {
    goes_on_alone(MPI_THREAD_MULTIPLE, "./absent", "cannot open ./absent");
}
static void growth_needs_slots() { goes_on_alone(MPI_THREAD_MULTIPLE, program, "UNIVERSE_SIZE"); }
static void a_spawn_fails() { goes_on_alone(MPI_THREAD_MULTIPLE, "absent", "MPI_Comm_spawn"); }

int main(int argc, char** argv) {
    static const harness_case cases[] = {
        CASE(a_callback_fails_on_one_rank),
        CASE(kinds_and_passes_give_the_hash_of_one_process),
        CASE(one_rank_is_refused_its_space),
        CASE(a_null_pointer_on_one_rank_leaves_no_other_waiting),
        CASE(a_slow_rank_is_named_and_waited_for),
        CASE(a_long_exchange_goes_in_pieces),
        CASE(standby_ranks_sleep),
        CASE(a_drop_in_world_drives_the_ranks),
        CASE(a_drop_in_world_needs_more_than_funneled),
        CASE(misuse_is_an_error_and_the_host_keeps_its_communicator),
        CASE(a_run_grows),
        CASE(a_slow_recruit_is_named_and_sent_home),
        CASE(a_spawn_never_returns),
        CASE(growth_needs_thread_multiple),
        CASE(growth_needs_its_program),
        CASE(growth_needs_slots),
        CASE(a_spawn_fails),
    };
    program = argv[0];
    return harness_main(argc, argv, cases, sizeof cases / sizeof *cases);
}
