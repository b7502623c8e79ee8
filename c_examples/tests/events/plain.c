/* The event engine through the C ABI. */
#include <stdatomic.h>
#ifndef _WIN32
#include <sys/resource.h>
#endif

#include "../harness/harness.h"

static wg_world* world;
static wg_events* events;
static const wg_revision asleep = {WG_SLEEP, 0};

static void start(uint32_t threads) {
    wg_world_config config;
    CHECK_OK(wg_world_config_init(&config, sizeof config));
    config.threads = config.cores = threads;
    CHECK_OK(wg_world_create(&config, &world));
    CHECK_OK(wg_events_create(world, 1, &events));
}

static void finish(void) {
    CHECK_OK(wg_events_destroy(events));
    CHECK_OK(wg_world_destroy(world));
}

static wg_status define(wg_agent_type type) {
    uint32_t number;
    type.size = sizeof type;
    return wg_events_define(events, &type, &number);
}

static wg_agent add(wg_revision first) {
    wg_agent agent = 0;
    CHECK_OK(wg_events_allocate(events, &(wg_birth){.first = first}, &agent));
    return agent;
}

static wg_agent_info info_of(wg_agent agent) {
    wg_agent_info info;
    CHECK_OK(wg_events_info(events, agent, &info));
    return info;
}

typedef struct {
    int64_t value;
    wg_agent child;
} node;

static wg_status spawn(void* user, wg_batch* batch, wg_event* event, void* data) {
    const int64_t value = 40;
    const wg_birth birth = {.first = asleep, .argument = &value, .argument_size = sizeof value};
    wg_agent on_the_stack;
    CHECK(user == &events && event->next.iteration == WG_SLEEP);
    CHECK_ERROR(wg_batch_allocate(batch, &birth, &on_the_stack), WG_INVALID_ARGUMENT, "its place");
    CHECK_OK(wg_batch_allocate(batch, &birth, &((node*)data)->child));
    event->next = (wg_revision){batch->now.iteration + 1, 0};
    return wg_batch_swap_callback(batch, event->agent, 1);
}

static wg_status greet(void* user, wg_batch* batch, wg_event* event, void* data) {
    const wg_agent child = ((node*)data)->child;
    const int64_t two = 2;
    (void)user;
    CHECK(((node*)wg_batch_find(batch, child))->value == 40 && !wg_batch_find(batch, child + 1));
    CHECK_ERROR(wg_batch_post(batch, 0, child, &two, 4), WG_INVALID_ARGUMENT, "8 bytes, not 4");
    event->next.iteration = WG_FREE;
    return wg_batch_post(batch, event->agent, child, &two, sizeof two);
}

static wg_status receive(void* user, wg_batch* batch, wg_event* event, void* data, wg_agent from,
                         const void* message) {
    (void)user;
    CHECK(batch->now.iteration == 4 && batch->now.sub_iteration == 1 && from != event->agent);
    ((node*)data)->value += *(const int64_t*)message;
    event->next = (wg_revision){50, 0};
    return WG_OK;
}

static const wg_event_fn callbacks[] = {spawn, greet, NULL};
static const wg_agent_type node_type = {.name = "node",
                                        .data_size = sizeof(node),
                                        .user = &events,
                                        .callbacks = callbacks,
                                        .callback_count = 2,
                                        .receive = receive,
                                        .message_size = sizeof(int64_t)};

static void callbacks_messages_and_children(void) {
    start(2);
    CHECK_OK(define(node_type));
    add((wg_revision){3, 0});
    wg_outcome outcome;
    CHECK(wg_events_step(events, &outcome) == WG_OK && outcome == WG_STEPPED);
    CHECK(wg_events_run(events, 10, &outcome) == WG_OK && outcome == WG_FINISHED);

    wg_agent child;
    size_t count;
    CHECK(wg_events_list(events, 0, &child, 1, &count) == WG_OK && count == 1);
    const wg_agent_info info = info_of(child);
    CHECK(((node*)info.data)->value == 42 && ((node*)info.data)->child == 0);
    CHECK(info.next.iteration == 50 && info.callback == 0);
    wg_events_counts counts;
    CHECK_OK(wg_events_statistics(events, &counts, sizeof counts));
    CHECK(counts.agents == 1 && counts.revisions == 3 && counts.events == 2);
    CHECK(counts.messages == 1);
    finish();
}

static atomic_int batches;

static wg_status every_other(void* user, wg_batch* batch) {
    (void)user;
    CHECK(batch->count == 2048 && batch->stride == 24 && (uintptr_t)batch->data % 64 == 0);
    for (size_t at = 0; at < batch->count; ++at) {
        CHECK(batch->events[at].index == 2 * at + batch->now.iteration % 2);
        batch->events[at].next = (wg_revision){batch->now.iteration + 2, 0};
    }
    ++batches;
    return WG_OK;
}

static void a_batch_is_all_the_due_agents_of_a_block(void) {
    start(7);
    CHECK_OK(define((wg_agent_type){.name = "dot", .data_size = 24, .batch = every_other}));
    for (int number = 0; number < 3 * 4096; ++number) add((wg_revision){number % 2, 0});
    CHECK_OK(wg_events_run(events, 200, NULL));
    CHECK(batches == 3 * 200);
    finish();
}

#define REFUSED_WITH(field, value, text)                      \
    do {                                                      \
        wg_agent_type type = node_type;                       \
        type.field = value;                                   \
        CHECK_ERROR(define(type), WG_INVALID_ARGUMENT, text); \
    } while (0)

static void bad_types_are_refused(void) {
    start(1);
    REFUSED_WITH(name, NULL, "name is null");
    REFUSED_WITH(data_align, 24, "alignment 24");
    REFUSED_WITH(data_size, (size_t)1 << 40, "at most 1073741824");
    REFUSED_WITH(data_size, SIZE_MAX, "cannot have size");
    REFUSED_WITH(callbacks, NULL, "either callbacks or a batch");
    REFUSED_WITH(batch, every_other, "either callbacks or a batch");
    REFUSED_WITH(callback_count, 3, "a callback of type node is null");
    REFUSED_WITH(callback_count, 100000, "from 1 to 256");
    REFUSED_WITH(message_size, 1025, "at most 1024");
    REFUSED_WITH(flags, 10, "unknown bits");
    CHECK_OK(define(node_type));
    REFUSED_WITH(flags, 0, "already defined");
    finish();
}

static void bad_calls_are_refused(void) {
    start(1);
    CHECK_OK(define((wg_agent_type){.name = "dot", .data_size = 4, .batch = every_other}));
    const wg_agent agent = add(asleep);
    const struct {
        wg_birth birth;
        const char* text;
    } births[] = {{{.agent_type = 1}, "type 1 is not defined"},
                  {{.callback = 1}, "no callback 1"},
                  {{.first = {WG_FREE, 0}}, "cannot begin by being freed"},
                  {{.argument_size = 4}, "argument is null"},
                  {{.argument = &agent, .argument_size = 8}, "4 bytes, but 8"}};
    for (size_t at = 0; at < sizeof births / sizeof *births; ++at) {
        CHECK_ERROR(wg_events_allocate(events, &births[at].birth, NULL), WG_INVALID_ARGUMENT,
                    births[at].text);
    }
    CHECK_ERROR(wg_events_allocate(events, NULL, NULL), WG_INVALID_ARGUMENT, "birth is null");
    CHECK_ERROR(wg_events_post(events, agent, NULL, 0), WG_INVALID_ARGUMENT, "takes no messages");
    CHECK_ERROR(wg_events_reschedule(events, 0, asleep), WG_INVALID_ARGUMENT, "agent is null");
    CHECK_ERROR(wg_events_swap_callback(events, UINT64_MAX, 0), WG_NOT_FOUND, "never existed");
    CHECK_ERROR(wg_batch_reschedule(NULL, agent, asleep), WG_INVALID_ARGUMENT, "batch is null");
    CHECK_ERROR(wg_events_run((wg_events*)world, 1, NULL), WG_INVALID_ARGUMENT, "wg_events");
    CHECK_OK(wg_world_destroy(world));
    CHECK_ERROR(wg_events_run(events, 1, NULL), WG_WRONG_STATE, "world has been closed");
    CHECK_OK(wg_events_destroy(events));
    CHECK_ERROR(wg_events_step(events, NULL), WG_INVALID_ARGUMENT, "destroyed");
}

static wg_status meddle(void* user, wg_batch* batch) {
    (void)user;
    CHECK_ERROR(wg_events_reschedule(events, batch->events->agent, asleep), WG_WRONG_STATE,
                "in a revision");
    CHECK_ERROR(wg_events_run(events, 9, NULL), WG_WRONG_STATE, "in a revision");
    CHECK_ERROR(wg_events_destroy(events), WG_WRONG_STATE, "in a revision");
    return 77;
}

static void meddle_at_the_end(void* user, void* data) {
    (void)user, (void)data;
    CHECK_ERROR(wg_events_reschedule(events, 1, asleep), WG_WRONG_STATE, "destructor");
    ++batches;
}

static void a_callback_cannot_call_the_engine(void) {
    start(3);
    CHECK_OK(define((wg_agent_type){.name = "dot", .batch = meddle, .destroy = meddle_at_the_end}));
    add((wg_revision){2, 0});
    CHECK_ERROR(wg_events_run(events, WG_SLEEP, NULL), WG_FAILED, "type dot returned status 77");
    finish();
    CHECK(batches == 1);
}

#ifndef _WIN32
static wg_status multiply(void* user, wg_batch* batch, wg_event* event, void* data) {
    (void)user, (void)data;
    event->next = (wg_revision){batch->now.iteration + 1, 0};
    return wg_batch_allocate(batch, &(wg_birth){.first = event->next}, NULL);
}

static void running_out_of_memory_is_an_error(void) {
    start(1);
    const wg_event_fn callback = multiply;
    CHECK_OK(define((wg_agent_type){.name = "big", .data_size = 1 << 20, .callbacks = &callback}));
    CHECK_OK(define((wg_agent_type){.name = "huge", .data_size = 1 << 30, .batch = meddle}));
    long pages = 0;
    FILE* statm = fopen("/proc/self/statm", "r");
    CHECK(statm && fscanf(statm, "%ld", &pages) == 1 && fclose(statm) == 0);
    const rlim_t most = (rlim_t)pages * 4096 + (48 << 20);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){most, most}) == 0);

    const wg_birth huge = {.agent_type = 1};
    CHECK_ERROR(wg_events_allocate(events, &huge, NULL), WG_OUT_OF_RESOURCES, "out of memory");
    const wg_agent first = add((wg_revision){0, 0});
    CHECK_ERROR(wg_events_run(events, WG_SLEEP, NULL), WG_OUT_OF_RESOURCES, "out of memory");
    CHECK(info_of(first).next.iteration > 3);
    finish();
}
#endif

static wg_status count_message(void* user, wg_batch* batch, wg_event* event, void* data,
                               wg_agent from, const void* message) {
    (void)user, (void)batch, (void)event, (void)from, (void)message;
    ++*(int*)data;
    return WG_OK;
}

/* Only an agent whose argument is not 0 can be made. */
static wg_status make_picky(void* user, void* data, wg_agent agent, const void* argument) {
    (void)user, (void)agent;
    *(int*)data = 0;
    return *(const int*)argument ? WG_OK : WG_FAILED;
}

/* Each call has a good request, and then one for the null agent or an unknown type. */
static wg_status ask_for_too_much(void* user, wg_batch* batch) {
    (void)user;
    const int one = 1;
    const wg_agent agents[] = {batch->events[0].agent, 0};
    const wg_revision frees[] = {{WG_FREE, 0}, {WG_FREE, 0}};
    const wg_birth births[] = {{0, 0, asleep, &one, sizeof one}, {.agent_type = 9}};
    CHECK(wg_batch_reschedule_all(batch, 2, agents, frees) != WG_OK);
    CHECK(wg_batch_swap_callback_all(batch, 2, agents, (uint32_t[]){1, 1}) != WG_OK);
    CHECK(wg_batch_post_all(batch, 2, agents, agents, "ab", 1) != WG_OK);
    CHECK(wg_batch_allocate_all(batch, 2, births, (wg_agent*[]){NULL, NULL}) != WG_OK);
    return WG_OK;
}

static void a_call_for_many_that_fails_changes_nothing(void) {
    const int one = 1, zero = 0;
    const wg_birth good = {0, 0, {3, 0}, &one, sizeof one};
    const wg_birth unmakeable = {0, 0, {3, 0}, &zero, sizeof zero};
    wg_agent handles[2];
    for (int fails = 0; fails < 2; ++fails) {
        start(1);
        CHECK_OK(define((wg_agent_type){.name = "picky",
                                        .data_size = sizeof(int),
                                        .callback_count = 2,
                                        .batch = ask_for_too_much,
                                        .message_size = 1,
                                        .receive = count_message,
                                        .construct = make_picky}));
        if (fails) {
            CHECK(wg_events_allocate_all(events, 2, (wg_birth[]){good, unmakeable}, NULL) != WG_OK);
        }
        CHECK_OK(wg_events_allocate_all(events, 1, &good, &handles[fails]));
        if (!fails) finish();
    }
    CHECK(handles[0] == handles[1]);

    const wg_agent agents[] = {handles[0], 0};
    const wg_revision frees[] = {{WG_FREE, 0}, {WG_FREE, 0}};
    CHECK(wg_events_reschedule_all(events, 2, agents, frees) != WG_OK);
    CHECK_ERROR(wg_events_reschedule_all(events, 2, handles, frees), WG_NOT_FOUND, "same call");
    CHECK(wg_events_swap_callback_all(events, 2, agents, (uint32_t[]){1, 1}) != WG_OK);
    CHECK(wg_events_post_all(events, 2, agents, "ab", 1) != WG_OK);
    CHECK(wg_events_post_at_all(events, 2, agents, (wg_revision[]){{5, 0}, {6, 0}}, "ab", 1) !=
          WG_OK);
    CHECK_OK(wg_events_run(events, WG_SLEEP, NULL));

    wg_events_counts counts;
    CHECK_OK(wg_events_statistics(events, &counts, sizeof counts));
    CHECK(counts.agents == 1 && counts.events == 1 && counts.messages == 0);
    CHECK(info_of(handles[0]).callback == 0);
    finish();
}

/* Adds two draws of its own to the agent's data, and asks for the stream of an agent asleep. */
static wg_status draw_twice(void* user, wg_batch* batch, wg_event* event, void* data) {
    double* draws = data;
    wg_random random = wg_batch_random(batch, event->agent);
    draws[0] = wg_random_uniform(&random);
    CHECK_OK(wg_batch_random_columns(batch, 1, &event->agent, 1, &draws[1]));
    CHECK_ERROR(wg_batch_random_columns(batch, 1, user, 1, &draws[0]), WG_INVALID_ARGUMENT,
                "has no turn");
    return WG_OK;
}

static void asking_again_gives_new_random_numbers_on_any_threads(void) {
    enum { count = 5000 };
    static wg_agent agents[count];
    static double draws[2][count][2];
    for (int run = 0; run < 2; ++run) {
        const wg_event_fn callbacks[] = {draw_twice};
        wg_agent sleeper;
        start(run ? 5 : 1);
        CHECK_OK(define((wg_agent_type){.name = "gambler",
                                        .data_size = 2 * sizeof(double),
                                        .user = &sleeper,
                                        .callbacks = callbacks}));
        sleeper = add(asleep);
        for (int at = 0; at < count; ++at) agents[at] = add((wg_revision){0, 0});
        CHECK_OK(wg_events_run(events, WG_SLEEP, NULL));
        CHECK_OK(wg_events_get(events, 0, count, agents, draws[run], sizeof draws[run]));
        finish();
    }
    for (int at = 0; at < count; ++at) {
        CHECK(draws[0][at][0] != draws[0][at][1]);
        CHECK(draws[0][at][0] == draws[1][at][0] && draws[0][at][1] == draws[1][at][1]);
    }
}

static wg_status no_event(void* user, wg_batch* batch, wg_event* event, void* data) {
    (void)user, (void)batch, (void)event, (void)data;

    return WG_OK;
}

static wg_status ask_in_vain(void* refusals, uint32_t worker) {
    (void)worker;

    wg_events_counts counts;
    CHECK_ERROR(wg_events_statistics(events, &counts, sizeof counts), WG_WRONG_STATE,
                "constructor");
    atomic_fetch_add((atomic_int*)refusals, 1);
    return WG_OK;
}

static wg_status construct_on_all(void* refusals, void* data, wg_agent agent, const void* recipe) {
    (void)data, (void)agent, (void)recipe;

    return wg_world_for_each_worker(world, ask_in_vain, refusals);
}

static void destroy_on_all(void* refusals, void* data) {
    (void)data;
    CHECK_OK(wg_world_for_each_worker(world, ask_in_vain, refusals));
}

static void the_workers_of_a_constructor_cannot_call_the_engine(void) {
    atomic_int refusals = 0;
    const wg_event_fn callbacks[] = {no_event};
    start(3);
    CHECK_OK(define((wg_agent_type){.name = "builder",
                                    .data_size = 1,
                                    .user = &refusals,
                                    .callbacks = callbacks,
                                    .construct = construct_on_all,
                                    .destroy = destroy_on_all}));
    add(asleep);
    CHECK(refusals == 3);
    finish();
    CHECK(refusals == 6);
}

typedef struct {
    wg_objects* objects;
    void* doomed;
    wg_agent sleeper;
} Wake;

static wg_status wake_sleeper(void* wake, void* object) {
    (void)object;

    return wg_events_reschedule(events, ((Wake*)wake)->sleeper, (wg_revision){3, 0});
}

static wg_status no_turns(void* user, wg_object_turns* turns) {
    (void)user, (void)turns;
    return WG_OK;
}
static wg_status no_step(void* user, uint32_t worker) {
    (void)user, (void)worker;
    return WG_OK;
}

static wg_status free_lazily_and_look_ahead(void* user, wg_turn* turn) {
    const Wake* wake = user;
    wg_object_time freed = -1;
    CHECK_OK(wg_objects_schedule(wake->objects, wake->doomed, 0, &freed));
    CHECK_OK(wg_world_next_events(world, (wg_revision){100, 0}, &turn->next));
    CHECK(turn->next.iteration == 3);
    turn->finished = 1;
    return WG_OK;
}

static void a_host_learns_of_work_that_a_destructor_gives_to_an_earlier_engine(void) {
    const wg_event_fn callbacks[] = {no_event};
    start(1);
    CHECK_OK(define((wg_agent_type){.name = "sleeper", .data_size = 1, .callbacks = callbacks}));
    Wake wake = {.sleeper = add(asleep)};
    CHECK_OK(wg_objects_create(world, no_turns, NULL, &wake.objects));
    const wg_object_type type = {.size = sizeof type,
                                 .name = "alarm",
                                 .data_size = 8,
                                 .data_align = 8,
                                 .user = &wake,
                                 .destroy = wake_sleeper};
    uint32_t number;
    CHECK_OK(wg_objects_define(wake.objects, &type, &number));
    CHECK_OK(wg_objects_allocate(wake.objects, number, -1, &wake.doomed));
    const wg_run run = {
        .size = sizeof run, .user = &wake, .step = no_step, .serial = free_lazily_and_look_ahead};
    CHECK_OK(wg_world_run(world, &run, NULL));
    CHECK_OK(wg_objects_destroy(wake.objects));
    finish();
}

HARNESS_MAIN(CASE(callbacks_messages_and_children), CASE(a_batch_is_all_the_due_agents_of_a_block),
             CASE(bad_types_are_refused), CASE(bad_calls_are_refused),
             CASE(a_callback_cannot_call_the_engine), UNIX_CASE(running_out_of_memory_is_an_error),
             CASE(a_call_for_many_that_fails_changes_nothing),
             CASE(the_workers_of_a_constructor_cannot_call_the_engine),
             CASE(a_host_learns_of_work_that_a_destructor_gives_to_an_earlier_engine),
             CASE(asking_again_gives_new_random_numbers_on_any_threads))
