// POLARIS's agents on the event engine.
#define ENABLE_MEMORY_LOGGING

#include <cmath>
#include <fstream>
#include <functional>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <worldgate.hpp>

#include "../checkpoint/folder.h"
#include "../harness/throws.h"
#include "Core.h"

using namespace polaris;

// Every case counts bytes, so that the counters are tried with every kind of caller.
Byte_Counts polaris::_type_counter;
// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is POLARIS's.
std::vector<Component_Manager_Base*>* polaris::__all_components = &all_managers();

namespace {

_lock diary_lock{0};
std::string diary;

void write(const std::string& word) {
    const ScopedLock lock(diary_lock);
    diary += word + "@" + std::to_string(iteration());
    diary += sub_iteration() ? "." + std::to_string(sub_iteration()) + " " : " ";
}

bool diary_is(const std::string& expected) {
    std::fprintf(stderr, "diary: %s\n", diary.c_str());
    return diary == expected;
}

// It notes each event and its end in the diary, and does what its case says.
struct Actor : Component<Actor> {
    using Part = std::function<void(Actor*, Event_Response&)>;

    // NOLINTNEXTLINE(bugprone-exception-escape): a case whose last words throw has failed anyway.
    ~Actor() {
        write("~" + name);
        if (last_words) last_words();
    }
    static void act(Actor* self, Event_Response& response) {
        write(self->name);
        const Part part = self->part;  // It may free the agent.
        if (part) part(self, response);
    }
    static void bow(Actor* self, Event_Response&) { write(self->name + "-bows"); }

    std::string name;
    Part part;
    std::function<void()> last_words;
};

Actor* actor(const char* name, int first, const Actor::Part& part = nullptr, int pid = -1) {
    Actor* const made = Allocate<Actor>(pid);
    made->name = name;
    made->part = part;
    made->Load_Event<Actor>(&Actor::act, first, 0);
    return made;
}

// Every World here writes its log of memory into the working folder.
void enter_folder_for_log() {
    enter_folder();
    CHECK(std::atexit([] { std::remove("memory_logging.csv"); }) == 0);
}

void initialize(int iterations, int threads = 1) {
    static std::once_flag entered;
    std::call_once(entered, enter_folder_for_log);
    Simulation_Configuration configuration;
    configuration.Multi_Threaded_Setup(iterations, threads);
    INITIALIZE_SIMULATION(configuration);
}

void run_to_the_end() {
    START();
    TERMINATE_SIMULATION();
}

// Whether the run fails with an error that names the actor with pid 7, and the cause.
bool fails_for_number_7(const char* cause) {
    std::string message;
    try {
        START();
    } catch (const worldgate::Error& error) {
        message = error.what();
    }
    TERMINATE_SIMULATION();
    std::fprintf(stderr, "caught: %s\n", message.c_str());
    return strstr(message.c_str(), "Actor (pid 7, at ") && strstr(message.c_str(), cause);
}

void events_see_the_clock_and_their_worker() {
    initialize(10, 3);
    Average_Execution_Objects_Hint<Actor>(1);
    actor("a", 0, [](Actor*, Event_Response& response) {
        CHECK(thread_id() < 3 && _world->Is_Running());
        const bool is_first = sub_iteration() == 0;
        response.next = is_first ? Revision(iteration(), 5) : Revision(iteration() + 6, 0);
    });
    actor("once", 3);
    START();
    CHECK(diary_is("a@0 a@0.5 once@3 a@6 a@6.5 "));
    CHECK(iteration() == 12 && thread_id() == 3);
    TERMINATE_SIMULATION();
}

void end_is_after_the_run_however_long_that_is() {
    initialize(1000000);
    actor("a", 1, [](Actor*, Event_Response& response) { response.next = Revision(END, END); });
    actor("b", 2)->Reschedule<Actor>(END, END + 1);
    START();
    CHECK(diary_is("a@1 "));
    _world->num_iterations(2000000);
    run_to_the_end();
    CHECK(diary_is("a@1 a@1000001.1000001 b@1000001.1000002 "));
}

void a_run_without_events_ends() {
    initialize(10, 2);
    actor("late", 10);
    run_to_the_end();
    initialize(10, 2);
    run_to_the_end();
    CHECK(diary_is(""));
}

struct Extra : Component<Extra> {
    static void act(Extra*, Event_Response&) { write("extra"); }
};

void types_run_in_the_order_of_their_first_agents() {
    initialize(10);
    actor("first", 1);
    Allocate<Extra>()->Load_Event<Extra>(&Extra::act, 1, 0);
    // These fill several blocks, which come after the other type's.
    for (int count = 0; count < 10000; ++count) actor("", END);
    actor("last", 1);
    run_to_the_end();
    CHECK(diary_is("first@1 last@1 extra@1 "));
}

// It runs at regular times, and knows which one is next.
struct Punctual : Component<Punctual> {
    static void act(Punctual* self, Event_Response& response) {
        CHECK(revision() == self->planned);
        self->planned = response.next = Revision(iteration() + self->period, 0);
    }
    Revision planned{0, 0};
    int period = 1;
};

// The agents begin as whole rows that are always due. A planner then moves and replaces them, often
// enough for the calendar to be made afresh, and checks that none has missed an event.
void every_agent_runs_at_its_last_time_and_no_other() {
    initialize(60, 2);
    std::vector<Punctual*> agents(3000);
    const auto plan = [](Punctual* agent, int when) {
        agent->planned = Revision(when, 0);
        agent->Load_Event<Punctual>(&Punctual::act, when, 0);
    };
    for (Punctual*& agent : agents) plan(agent = Allocate<Punctual>(), 0);
    std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the case must repeat.
    int rounds = 0;
    actor("planner", END, [&](Actor*, Event_Response& response) {
        for (const Punctual* agent : agents) {
            CHECK(agent->planned._iteration > iteration());
            CHECK(agent->next_revision() == agent->planned);
        }
        for (int change = 0; change < 2000; ++change) {
            Punctual*& agent = agents[random() % agents.size()];
            if (random() % 8 == 0) {
                Free(agent);
                agent = Allocate<Punctual>();
                agent->period = 1 + static_cast<int>(random() % 3);
            }
            plan(agent, iteration() + 1 + static_cast<int>(random() % (change % 2 ? 3 : 100000)));
        }
        ++rounds;
        response.next = Revision(iteration() + 1, INT_MAX);
    })->Reschedule<Actor>(3, INT_MAX);
    run_to_the_end();
    CHECK(rounds == 57);
}

void the_last_request_wins() {
    initialize(100);
    Actor* const sleeper = actor("sleeper", 50);
    Actor* const busy = actor("busy", 1, [](Actor*, Event_Response& response) {
        if (iteration() == 1) response.next = Revision(2, 0);
    });
    actor("first", 1, [=](Actor*, Event_Response&) {
        sleeper->Reschedule<Actor>(5, 0);
        busy->Load_Event<Actor>(&Actor::bow, 9, 0);
    });
    actor("second", 1, [=](Actor*, Event_Response&) {
        sleeper->Reschedule<Actor>(6, 0);
        sleeper->Reschedule<Actor>(7, 0);
    });
    run_to_the_end();
    CHECK(diary_is("busy@1 first@1 second@1 sleeper@7 busy-bows@9 "));
}

void an_answer_replaces_the_time_that_an_event_set_for_itself() {
    initialize(100);
    actor("loads", 1, [](Actor* self, Event_Response& response) {
        self->Load_Event<Actor>(&Actor::bow, 3, 0);
        response.next = Revision(4, 0);
    });
    actor("swaps", 2, [](Actor* self, Event_Response& response) {
        self->Swap_Event(reinterpret_cast<Event>(&Actor::bow));
        response.next = Revision(5, 0);
    });
    run_to_the_end();
    CHECK(diary_is("loads@1 swaps@2 loads-bows@4 swaps-bows@5 "));

    // Another's Load_Event replaces both the answer and the swap, though it came first.
    diary.clear();
    initialize(100);
    Actor* const first = actor("first", 1);
    Actor* const swaps = actor("swaps", 1, [](Actor* self, Event_Response&) {
        self->Swap_Event(reinterpret_cast<Event>(&Actor::bow));
    });
    first->part = [=](Actor*, Event_Response&) { swaps->Load_Event<Actor>(&Actor::act, 3, 0); };
    run_to_the_end();
    CHECK(diary_is("first@1 swaps@1 swaps@3 "));
}

void visiting_holds_all_through_a_revision() {
    initialize(10);
    Actor* const before = actor(
        "before", 1, [](Actor*, Event_Response& response) { response.next = Revision(20, 0); });
    // These put the three in different batches.
    const auto pad = [] {
        for (int count = 0; count < 200; ++count) actor("", 1);
    };
    pad();
    Actor* const asks = actor("asks", 1);
    pad();
    Actor* const after = actor("after", 1);
    Actor* const later = actor("later", 30);
    int asked = 0;
    asks->part = [&](Actor* self, Event_Response&) {
        CHECK(before->Visiting() && self->Visiting() && after->Visiting() && !later->Visiting());
        CHECK(later->next_revision() == Revision(30, 0));
        ++asked;
    };
    CHECK(!asks->Visiting() && asks->next_revision() == Revision(1, 0));
    START();
    CHECK(asked == 1 && before->next_revision() == Revision(20, 0));
    CHECK(after->next_revision() == Revision(INT_MAX, 0));
    TERMINATE_SIMULATION();
}

void free_destroys_at_once_unless_the_agent_is_due() {
    initialize(10);
    Actor* const idle = actor("idle", 5);
    Actor* const frees = actor("frees", 1);
    Actor* const due =
        actor("due", 1, [](Actor*, Event_Response& response) { response.next = Revision(2, 0); });
    frees->part = [=](Actor* self, Event_Response& response) {
        Free(idle);
        Free(due);
        due->Reschedule<Actor>(3, 0);
        Free(self);
        write("returns");
        response.next = Revision(4, 0);
    };
    Free(actor("unused", 1));
    run_to_the_end();
    CHECK(diary_is("~unused@0 frees@1 ~idle@1 ~frees@1 returns@1 due@1 ~due@1 "));
}

void a_lazy_free_waits_for_the_end_of_the_revision() {
    initialize(10);
    Actor* const idle = actor("idle", 5);
    actor("lazy", 1, [=](Actor* self, Event_Response& response) {
        Lazy_Free(idle);
        Lazy_Free(idle);
        Lazy_Free(self);
        write(idle->name + "-lives");
        response.next = FREE;
    });
    actor("answers", 1, [](Actor*, Event_Response& response) { response.next = FREE; });
    Lazy_Free(actor("unused", 0));
    write("set-up");
    run_to_the_end();
    CHECK(diary_is("set-up@0 ~unused@0 lazy@1 idle-lives@1 answers@1 ~idle@1 ~lazy@1 ~answers@1 "));
}

void destructors_free_allocate_and_schedule() {
    initialize(10);
    Actor* const child = actor("child", 8);
    Actor* const heir = actor("heir", 9);
    child->last_words = [] { actor("ghost", iteration() + 1); };
    actor("parent", 1, [](Actor*, Event_Response& response) { response.next = FREE; })->last_words =
        [=] {
            Lazy_Free(child);
            heir->Reschedule<Actor>(3, 0);
        };
    run_to_the_end();
    CHECK(diary_is("parent@1 ~parent@1 ~child@1 ghost@2 heir@3 "));
}

void lookup_finds_an_agent_until_it_is_freed() {
    initialize(10, 2);
    Actor* const first = actor("first", 1, nullptr, 1);
    first->part = [](Actor* self, Event_Response&) {
        Actor* const second = actor("second", 20, nullptr, 2);
        CHECK(Object_Lookup<Actor>(2) == second && second->_pid == 2);
        Free(self);
    };
    CHECK(Object_Lookup<Actor>(1) == first && !Object_Lookup<Actor>(2));
    START();
    CHECK(!Object_Lookup<Actor>(1) && Object_Lookup<Actor>(2)->name == "second");
    Free(Object_Lookup<Actor>(2));
    CHECK(!Object_Lookup<Actor>(2));
    TERMINATE_SIMULATION();
}

struct Mixin {
    virtual ~Mixin() = default;
    char bytes[300000];
};

// It is larger than a chunk, its Execution_Object is not its first base, and it schedules itself.
struct alignas(256) Awkward : Mixin, Component<Awkward> {
    static bool throws;

    Awkward() {
        Load_Event<Awkward>(&act, 2, 0);
        if (throws) throw Token{3};
    }
    static void act(Awkward* self, Event_Response&) {
        write("awkward" + std::to_string(self->number));
        Free(self);
    }
    int number = 0;
};
bool Awkward::throws;

void any_class_can_be_an_agent() {
    initialize(10);
    for (int number = 1; number <= 2; ++number) {
        Awkward* const made = Allocate<Awkward>();
        CHECK(reinterpret_cast<uintptr_t>(made) % 256 == 0);
        made->number = number;
    }
    Awkward* const memory = Allocate<Awkward>(-1, false);
    (new (memory) Awkward())->number = 3;
    Awkward::throws = true;
    CHECK(token_from([] { Allocate<Awkward>(); }) == 3);
    run_to_the_end();
    CHECK(diary_is("awkward1@2 awkward2@2 awkward3@2 "));
}

void agents_outlive_the_simulation() {
    initialize(10);
    Actor* const survivor = actor("survivor", 1);
    run_to_the_end();
    CHECK(survivor->name == "survivor" && diary_is("survivor@1 "));
    CHECK(throws_error(WG_WRONG_STATE, "outside", [=] { survivor->Reschedule<Actor>(2, 0); }));
    initialize(10);
    actor("successor", 2);
    CHECK(throws_error(WG_INVALID_ARGUMENT, "not allocated by this engine",
                       [=] { survivor->Reschedule<Actor>(2, 0); }));
    run_to_the_end();
    CHECK(survivor->name == "survivor" && diary_is("survivor@1 successor@2 "));
}

void a_time_in_the_past_names_the_agent() {
    initialize(10);
    actor(
        "answers", 5, [](Actor*, Event_Response& response) { response.next = revision(); }, 7);
    CHECK(fails_for_number_7("cannot be scheduled for (5, 0) at (5, 0)"));

    initialize(10);
    Actor* const target = actor("target", 9, nullptr, 7);
    actor("asks", 5, [=](Actor*, Event_Response&) { target->Reschedule<Actor>(4, 0); });
    CHECK(fails_for_number_7("cannot be scheduled for (4, 0) at (5, 0)"));

    initialize(10);
    actor(
        "answers", 5, [](Actor*, Event_Response& response) { response.next = Revision(6, -2); }, 7);
    CHECK(fails_for_number_7("a sub-iteration cannot be negative"));
}

void a_double_free_names_the_agent() {
    for (const int when : {1, 9}) {
        initialize(10);
        Actor* const target = actor("target", when, nullptr, 7);
        for (const char* name : {"one", "other"}) {
            actor(name, 1, [=](Actor*, Event_Response&) { Free(target); });
        }
        CHECK(fails_for_number_7("was freed twice"));
    }
    // An exception in this destructor would end the process.
    initialize(10);
    Actor* const target = actor("target", 9, nullptr, 7);
    Actor* const owner = actor("owner", 9);
    owner->last_words = [=] { Free(target); };
    Free(target);
    Free(owner);
    CHECK(fails_for_number_7("was freed twice"));
}

void a_stale_pointer_names_the_agent() {
    initialize(10);
    Actor* const target = actor(
        "target", 1, [](Actor* self, Event_Response&) { Free(self); }, 7);
    actor("asks", 5, [=](Actor*, Event_Response&) {
        actor("newcomer", 6);
        target->Reschedule<Actor>(6, 0);
    });
    CHECK(fails_for_number_7("was used after it was freed"));
}

void a_missing_event_names_the_agent() {
    initialize(10);
    Allocate<Actor>(7)->Reschedule<Actor>(1, 0);
    CHECK(fails_for_number_7("was given no event"));
}

void an_events_exception_comes_back() {
    initialize(10, 2);
    actor("throws", 4, [](Actor*, Event_Response&) { throw Token{4}; });
    actor("later", 5);
    CHECK(token_from([] { START(); }) == 4 && _world->failures().size() == 1);
    TERMINATE_SIMULATION();
    CHECK(diary_is("throws@4 "));
}

void a_stopped_run_goes_on() {
    initialize(10, 2);
    actor("stops", 2, [](Actor*, Event_Response&) { _world->request_stop(); });
    Actor* const moved = actor("moved", 4);
    actor("stays", 4);
    START();
    CHECK(iteration() == 4 && diary_is("stops@2 "));
    moved->Reschedule<Actor>(6, 0);
    run_to_the_end();
    CHECK(diary_is("stops@2 stays@4 moved@6 "));
}

void other_threads_and_engines_can_call() {
    initialize(10, 2);
    Actor* const sleeper = actor("sleeper", END);
    Actor* const watched = actor("watched", END);
    _world->workers().parallel_for(1, [](size_t) { actor("from-a-loop", 1); });
    actor("waits", 2, [=](Actor*, Event_Response&) {
        std::thread([=] { watched->Reschedule<Actor>(3, 0); }).join();
    });
    {
        worldgate::Events events(_world->workers());
        events.define<Actor*>("alarm", [](Actor*& whom, worldgate::Event&) {
            write("alarm");
            whom->Reschedule<Actor>(iteration(), 1);
            return worldgate::freed();
        });
        events.allocate<Actor*>(worldgate::at(5), sleeper);
        START();
    }
    TERMINATE_SIMULATION();
    CHECK(diary_is("from-a-loop@1 waits@2 watched@3 alarm@5 sleeper@5.1 "));
}

// Each has children, and frees or wakes its last. All also send one sleeper to times of their own,
// so that the order of agents shows in the result.
struct Breeder : Component<Breeder> {
    static std::atomic<uint64_t> checksum;
    static Breeder* sleeper;

    static void act(Breeder* self, Event_Response& response) {
        self->state = self->state * 6364136223846793005U + 1442695040888963407U;
        const int choice = static_cast<int>(self->state >> 40);
        checksum += self->state * static_cast<uint64_t>(iteration() + 1);
        if (self == sleeper) return;
        // Neither a lock that is over nor one that is only initialised changes the order.
        LOCK(diary_lock);
        UNLOCK(diary_lock);
        UNLOCK(self->lock);
        // Nor does one under which another agent was scheduled.
        if (self->child && choice % 3 == 0) {
            const ScopedLock lock(self->lock);
            self->child->Reschedule<Breeder>(iteration() + 2, 0);
        }
        sleeper->Reschedule<Breeder>(iteration() + 1, choice % 100);
        if (!self->child) {
            self->child = Allocate<Breeder>();
            self->child->state = ~self->state;
            self->child->Load_Event<Breeder>(&act, iteration() + 1 + choice % 3, 0);
        } else if (choice % 4 == 0) {
            self->child->Reschedule<Breeder>(iteration() + 1, 0);
        } else {
            Free(self->child);
            self->child = nullptr;
        }
        checksum += static_cast<uint64_t>(sleeper->next_revision()._sub_iteration);
        response.next = Revision(iteration() + 1 + choice % 2, 0);
    }

    uint64_t state = 0;
    Breeder* child = nullptr;
    _lock lock;
};
std::atomic<uint64_t> Breeder::checksum;
Breeder* Breeder::sleeper;

// All the threads take part in events, however few cores there are.
void initialize_with_cores(int iterations, int threads) {
    Simulation_Configuration configuration;
    configuration.Multi_Threaded_Setup(iterations, threads);
    _world = new World();
    _world->worldgate_config().cores = threads;
    _world->Initialize(configuration);
    for (Component_Manager_Base* manager : all_managers()) manager->Initialize();
}

uint64_t checksum_of_breeders(int threads) {
    initialize_with_cores(6, threads);
    Breeder::checksum = 0;
    Breeder::sleeper = Allocate<Breeder>();
    Breeder::sleeper->Load_Event<Breeder>(&Breeder::act, END, 0);
    // With so many due, every revision is shared among the workers.
    for (uint64_t number = 1; number <= 20000; ++number) {
        Breeder* const breeder = Allocate<Breeder>();
        breeder->state = number;
        breeder->Load_Event<Breeder>(&Breeder::act, 0, 0);
    }
    run_to_the_end();
    return Breeder::checksum;
}

void the_result_is_the_same_on_any_threads() {
    enter_folder_for_log();
    const uint64_t alone = checksum_of_breeders(1);
    CHECK(alone != 0 && checksum_of_breeders(2) == alone && checksum_of_breeders(5) == alone);
}

// Under a lock, each puts one deadline off by an iteration. That has one result in any order.
struct Postponer : Component<Postponer> {
    static Actor* alarm;
    static int deadline;

    static void act(Postponer* self, Event_Response& response) {
        response.next = Revision(iteration() + 1, 0);
        LOCK(diary_lock);
        UNLOCK(self->lock);
        alarm->Reschedule<Actor>(++deadline, 0);
        self->own->Reschedule<Actor>(END + 1, 0);
        UNLOCK(diary_lock);
        self->own->Reschedule<Actor>(END + 2, 0);
    }

    _lock lock;
    Actor* own = nullptr;
};
Actor* Postponer::alarm;
int Postponer::deadline = 100;

void the_last_to_hold_a_lock_wins() {
    enter_folder_for_log();
    initialize_with_cores(20, 4);
    Postponer::alarm = actor("alarm", END);
    std::vector<Postponer*> postponers(20000);
    for (Postponer*& postponer : postponers) {
        postponer = Allocate<Postponer>();
        postponer->own = actor("own", END);
        postponer->Load_Event<Postponer>(&Postponer::act, 1, 0);
    }
    actor("checks", 0, [&](Actor*, Event_Response& response) {
        response.next = Revision(iteration() + 1, 1);
        if (iteration() == 0) return;
        CHECK(Postponer::alarm->next_revision() == Revision(Postponer::deadline, 0));
        for (const Postponer* postponer : postponers) {
            CHECK(postponer->own->next_revision() == Revision(END + 2, 0));
        }
    });
    run_to_the_end();
    CHECK(Postponer::deadline == 100 + 19 * 20000);
}

void memory_is_logged() {
    initialize(7201);
    actor("a", 3600, [](Actor*, Event_Response&) { actor("b", 7200); });
    actor("c", 1);
    run_to_the_end();
    std::ifstream file("memory_logging.csv");
    std::string line;
    CHECK(std::getline(file, line) && line == "Typeid,Iteration,KBytes");
    std::string found;
    size_t type = 0;
    int when = 0;
    double kibibytes = 0;
    for (char comma = 0; file >> type >> comma >> when >> comma >> kibibytes;) {
        if (type != Actor::component_id) continue;
        const long actors = std::lround(kibibytes * 1024 / sizeof(Actor));
        found += std::to_string(actors) + "@" + std::to_string(when) + " ";
    }
    CHECK(count_files() == 1);
    CHECK(found == "2@3600 3@7200 ");
}

}  // namespace

HARNESS_MAIN(CASE(events_see_the_clock_and_their_worker),
             CASE(end_is_after_the_run_however_long_that_is), CASE(a_run_without_events_ends),
             CASE(types_run_in_the_order_of_their_first_agents),
             CASE(every_agent_runs_at_its_last_time_and_no_other), CASE(the_last_request_wins),
             CASE(an_answer_replaces_the_time_that_an_event_set_for_itself),
             CASE(visiting_holds_all_through_a_revision),
             CASE(free_destroys_at_once_unless_the_agent_is_due),
             CASE(a_lazy_free_waits_for_the_end_of_the_revision),
             CASE(destructors_free_allocate_and_schedule),
             CASE(lookup_finds_an_agent_until_it_is_freed), CASE(any_class_can_be_an_agent),
             CASE(agents_outlive_the_simulation), CASE(a_time_in_the_past_names_the_agent),
             CASE(a_double_free_names_the_agent), CASE(a_stale_pointer_names_the_agent),
             CASE(a_missing_event_names_the_agent), CASE(an_events_exception_comes_back),
             CASE(a_stopped_run_goes_on), CASE(other_threads_and_engines_can_call),
             CASE(the_result_is_the_same_on_any_threads), CASE(the_last_to_hold_a_lock_wins),
             CASE(memory_is_logged))
