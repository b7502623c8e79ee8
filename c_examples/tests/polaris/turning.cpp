// World.h and SimulationThread.h in a run that goes well.
#include <string>

#include "host.h"

using namespace polaris;
using Configuration = Simulation_Configuration;

static void a_configuration_is_unset_until_its_setup() {
    const struct {
        int Configuration::*member;
        const char* name;
        int set_up;
    } fields[] = {
        {&Configuration::_num_sim_threads, "_num_sim_threads", 1},
        {&Configuration::_num_iterations, "_num_iterations", 7},
        {&Configuration::_preallocation_bytes, "_preallocation_bytes", 0},
        {&Configuration::_execution_segments_per_thread, "_execution_segments_per_thread", 20},
        {&Configuration::_execution_objects_per_block, "_execution_objects_per_block", 100},
        {&Configuration::_max_execution_objects_per_block, "_max_execution_objects_per", 1000},
        {&Configuration::_max_free_blocks, "_max_free_blocks", 10},
        {&Configuration::_num_free_blocks_buffer, "_num_free_blocks_buffer", 5}};
    for (const auto& field : fields) {
        Configuration cfg;
        CHECK(cfg.*field.member == -1);
        cfg.Single_Threaded_Setup(7);
        cfg.Check_Configuration();
        CHECK(cfg.*field.member == field.set_up);
        cfg.*field.member = -1;
        CHECK(throws_error(WG_INVALID_ARGUMENT, field.name, [&] { cfg.Check_Configuration(); }));
    }
    CHECK(throws_error(WG_INVALID_ARGUMENT, "_num_sim_threads is 0", [] { initialize(5, 0); }));
    CHECK(throws_error(WG_INVALID_ARGUMENT, "4096", [] { initialize(5, INT_MAX); }));
    run(5, 2);
}

#define CHECK_PROPERTY(name, type, initial)                            \
    static_assert(std::is_same<decltype(name()), type>::value, #name); \
    CHECK(name() == (initial) && _world->name() == (initial));         \
    _world->name(77);                                                  \
    CHECK(name() == 77)

static void every_property_has_a_getter_a_setter_and_a_free_function() {
    initialize(9, 3);
    CHECK(num_threads() == 4);
    CHECK_PROPERTY(iteration, int, 0);
    CHECK_PROPERTY(sub_iteration, int, 0);
    CHECK_PROPERTY(num_iterations, unsigned int, 9);
    CHECK_PROPERTY(num_antares_threads, unsigned int, 4);
    CHECK_PROPERTY(num_sim_threads, unsigned int, 3);
    CHECK_PROPERTY(execution_segments_per_thread, unsigned int, 20);
    CHECK_PROPERTY(execution_objects_per_block, unsigned int, 100);
    CHECK_PROPERTY(max_execution_objects_per_block, unsigned int, 1000);
    CHECK_PROPERTY(max_free_blocks, unsigned int, 10);
    CHECK_PROPERTY(num_free_blocks_buffer, unsigned int, 5);
    CHECK_PROPERTY(preallocation_bytes, long long, 0);
    _world->revision(Revision(4, 2));
    CHECK(revision()._iteration == 4 && sub_iteration() == 2 && &revision() == &_world->revision());
}

static _lock history_lock{0};
static std::string history;

static void note(char event) {
    const ScopedLock held(history_lock);
    history += event;
}

// A worker of the host's own.
class Noting_Thread : public SimulationThread {
public:
    Noting_Thread(int id, char letter) : SimulationThread(id), _letter(letter) {}

    void do_init() override {
        CHECK(id() == thread_id() && !_world->is_running() && !_world_is_running());
        _task = own_task();
        note(_letter);
    }

    void do_work() override {
        CHECK(id() == thread_id() && own_task() == _task);
        SimulationThread::do_work();
    }

private:
    char _letter;
    long _task = 0;
};

static void the_calls_come_in_order() {
    const auto controller = [](char event, bool running) {
        return [=] {
            CHECK(thread_id() == 3 && _world->simulation_engine());
            CHECK(_world->is_running() == running && _world->Is_Running() == running);
            note(event);
        };
    };
    script.initialize = controller('E', false);
    script.update = controller('U', true);
    script.destroy = controller('D', false);
    script.step = [](Revision&) { note('s'); };
    create_world();
    _world->simulation_threads<Noting_Thread>('i');
    initialize(2, 3);
    CHECK(history == "Eiii" && thread_id() == 3);
    start_turning();
    CHECK(thread_id() == 3 && !_world->is_running() && !_world_is_running());
    _world->Terminate();
    CHECK(history == "EiiiUsssUsssUD" && !_world->simulation_engine());
    finish();
    CHECK(history == "EiiiUsssUsssUD");
}

static void each_worker_steps_once_with_a_lasting_revision_of_its_own() {
    for (const int threads : {1, 2, 9, 3}) {
        const long caller = own_task();
        std::vector<int> steps(threads);
        script.step = [&](Revision& next) {
            const int done = steps.at(thread_id())++;
            CHECK(own_task() != caller);
            CHECK(next._iteration == (done ? done : INT_MAX));
            CHECK(next._sub_iteration == (done ? thread_id() : 0));
            next = Revision(done + 1, thread_id());
        };
        script.update = [&] {
            for (const int done : steps) CHECK(done == iteration());
        };
        run(300, threads);
        CHECK(steps.back() == 300);
    }
}

static void the_engine_owns_the_clock() {
    script.step = [](Revision&) {
        history += std::to_string(iteration()) + "." + std::to_string(sub_iteration()) + " ";
        _world->simulation_engine()->due =
            sub_iteration() == 0 ? Revision(iteration(), 3) : Revision(iteration() + 50, 0);
    };
    run(100, 1);
    CHECK(history == "0.0 0.3 50.0 50.3 ");
}

static void there_is_a_step_even_if_the_clock_begins_past_the_end() {
    script.step = [](Revision&) { note('s'); };
    initialize(5, 2);
    _world->simulation_engine()->due = Revision(INT_MAX - 2, 0);
    start_turning();
    CHECK(history == "ss");
}

static void the_host_can_move_the_end() {
    script.step = [](Revision&) {
        if (thread_id() == 1 && iteration() == 4) _world->num_iterations(100);
        if (thread_id() == 0 && iteration() == 20) _world->num_iterations(0);
    };
    initialize(5, 2);
    start_turning();
    CHECK(iteration() == 21);
}

static void an_end_beyond_the_clocks_range_is_its_last_iteration() {
    script.update = [] {
        if (iteration() == 9) _world->simulation_engine()->due = Revision(INT_MAX, 0);
    };
    initialize(5, 2);
    _world->num_iterations(UINT_MAX);
    start_turning();
    CHECK(iteration() == INT_MAX);
    finish();
}

static void a_stopped_run_goes_on_where_it_was() {
    script.step = [](Revision&) {
        if (thread_id() == 0) note(static_cast<char>('0' + iteration()));
        if (iteration() % 3 != 2) return;
        if (thread_id() == 0) _world->request_stop();
        AWAIT(!_world->is_running());
        CHECK(_world->Is_Running() && _world_is_running());
    };
    initialize(6, 3);
    start_turning();
    CHECK(history == "012");
    start_turning();
    start_turning();
    CHECK(history == "012345" && iteration() == 6);
}

static void terminate_joins_the_workers() {
    static int ended;
    struct Witness {
        ~Witness() { BUMP(ended); }
    };
    script.step = [](Revision&) { static thread_local const Witness witness; };
    script.destroy = [] { CHECK(ended == 4); };
    run(3, 4);
    AWAIT(task_count() == 1);
}

static void update_can_share_out_a_loop() {
    std::vector<int> visits(5000);
    script.update = [&] {
        _world->workers().parallel_for(visits.size(), [&](size_t index) {
            CHECK(thread_id() < 3);
            ++visits[index];
        });
        CHECK(thread_id() == 3);
    };
    run(10, 3);
    for (const int count : visits) CHECK(count == 11);
}

static void calls_out_of_order_are_refused() {
    create_world();
    CHECK(throws_error(WG_WRONG_STATE, "Initialize first", start_turning));
    _world->Terminate();
    script.step = [](Revision&) {
        CHECK(throws_error(WG_WRONG_STATE, "during the run", start_turning));
        CHECK(throws_error(WG_WRONG_STATE, "inside", [] { _world->Terminate(); }));
        note(_world->is_running() ? 's' : '?');
    };
    initialize(2, 2);
    CHECK(throws_error(WG_WRONG_STATE, "twice", [] { initialize(2, 2); }));
    start_turning();
    _world->Terminate();
    run(1, 1);
    CHECK(history == "sssss");
}

HARNESS_MAIN(CASE(a_configuration_is_unset_until_its_setup),
             CASE(every_property_has_a_getter_a_setter_and_a_free_function),
             CASE(the_calls_come_in_order),
             CASE(each_worker_steps_once_with_a_lasting_revision_of_its_own),
             CASE(the_engine_owns_the_clock),
             CASE(there_is_a_step_even_if_the_clock_begins_past_the_end),
             CASE(the_host_can_move_the_end),
             CASE(an_end_beyond_the_clocks_range_is_its_last_iteration),
             CASE(a_stopped_run_goes_on_where_it_was), CASE(terminate_joins_the_workers),
             CASE(update_can_share_out_a_loop), CASE(calls_out_of_order_are_refused))
