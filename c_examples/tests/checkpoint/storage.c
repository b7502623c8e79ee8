/* Checkpoints through the C interface, and on storage that fails. */
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#ifndef _WIN32
#include <sys/resource.h>
#include <sys/wait.h>
#endif

#include <worldgate/members.h>

#include "folder.h"

/* They fill several chunks. */
enum { ENTITIES = 30000, LONG_TEXT = 1000 };

static wg_world* create_world(void) {
    wg_world_config config;
    wg_world* world;
    CHECK_OK(wg_world_config_init(&config, sizeof config));
    config.threads = 2;
    CHECK_OK(wg_world_create(&config, &world));
    return world;
}

static wg_status drift(void* user, void* state, const wg_cell* cell) {
    (void)user, (void)state;
    for (size_t row = 0; row < cell->count; ++row) cell->position[0][row] += 1;
    return WG_OK;
}

static wg_space* create_space(size_t entities) {
    const wg_cell_callbacks callbacks = {.size = sizeof callbacks, .cell_tick = drift};
    wg_octree_params params;
    wg_space* space;
    uint64_t first;
    CHECK_OK(wg_octree_params_init(&params, sizeof params));
    params.cell_size = 100;
    CHECK_OK(wg_space_create(create_world(), &params, NULL, 0, &callbacks, &space));
    CHECK_OK(wg_space_spawn_fresh(space, entities, NULL, NULL, &first));
    return space;
}

static void check_that_the_file_is_of_tick(uint64_t expected) {
    wg_space* space = create_space(0);
    const uint64_t last = ENTITIES - 1;
    const void* user;
    size_t size;
    uint64_t tick;
    double position[3];
    CHECK_OK(wg_checkpoint_restore("run", space, NULL, &user, &size));
    CHECK_OK(wg_space_get_tick(space, &tick));
    CHECK_OK(wg_space_get(space, 1, &last, position, NULL));
    CHECK(tick == expected && position[0] == (double)expected);
    CHECK(size == 5 && strcmp(user, "mine") == 0);
    CHECK_OK(wg_space_destroy(space));
}

static wg_status run_and_save(wg_space* space) {
    CHECK_OK(wg_space_run(space, 1, NULL));
    return wg_checkpoint_save("run", space, NULL, "mine", 5);
}

static void only_a_checkpoint_that_may_be_written_is_replaced(void) {
    enter_folder();
    wg_space* space = create_space(ENTITIES);
    FILE* file = fopen("run", "w");
    CHECK(file && fputs("a thesis", file) >= 0 && fclose(file) == 0);
    CHECK_ERROR(run_and_save(space), WG_IO_ERROR, "not a checkpoint");
    CHECK(truncate("run", 0) == 0);
    CHECK_OK(run_and_save(space));
    CHECK(chmod("run", 0444) == 0);
    CHECK_ERROR(run_and_save(space), WG_IO_ERROR, "read-only");
    check_that_the_file_is_of_tick(2);
    CHECK(chmod("run", 0644) == 0);
}

/* Windows takes the name as UTF-8 too, whatever the program's code page is. */
static void a_file_with_any_letters_in_its_name_is_saved_and_replaced(void) {
    enter_folder();
    const char* name = u8"Z\u00fcrich \u6771\u4eac";
    wg_space* space = create_space(ENTITIES);
    CHECK_OK(wg_checkpoint_save(name, space, NULL, NULL, 0));
    CHECK_OK(wg_space_run(space, 2, NULL));
    CHECK_OK(wg_checkpoint_save(name, space, NULL, "mine", 5));
    CHECK_OK(wg_checkpoint_restore(name, create_space(0), NULL, NULL, NULL));
#ifdef _WIN32
    CHECK(_wrename(L"Z\u00fcrich \u6771\u4eac", L"run") == 0);
#else
    CHECK(rename(name, "run") == 0);
#endif
    check_that_the_file_is_of_tick(2);
}

#ifndef _WIN32
/* A write past the limit fails as on a full disk, and raises SIGXFSZ if that has a handler. */
static rlim_t limit_files(rlim_t bytes) {
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_FSIZE, &limit) == 0);
    const rlim_t before = limit.rlim_cur;
    limit.rlim_cur = bytes;
    CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
    return before;
}

static void die(int signal) {
    (void)signal;
    raise(SIGKILL);
}

static void a_killed_writer_leaves_the_last_checkpoint_whole(void) {
    enter_folder();
    for (rlim_t bytes = 0; bytes < 900000; bytes += 299999) {
        const pid_t writer = fork();
        if (writer == 0) {
            wg_space* space = create_space(ENTITIES);
            if (bytes == 0) CHECK_OK(run_and_save(space));
            CHECK_OK(wg_space_run(space, 5, NULL));
            signal(SIGXFSZ, die);
            limit_files(bytes);
            _Exit(run_and_save(space));
        }
        int status;
        CHECK(waitpid(writer, &status, 0) == writer && WTERMSIG(status) == SIGKILL);
        CHECK(count_files() == 2);
    }
    check_that_the_file_is_of_tick(1);
    CHECK_OK(run_and_save(create_space(ENTITIES)));
    CHECK(count_files() == 1);
}

static void a_full_disk_leaves_the_last_checkpoint_whole(void) {
    enter_folder();
    wg_space* space = create_space(ENTITIES);
    CHECK_OK(run_and_save(space));
    const rlim_t room = limit_files(400000);
    CHECK_ERROR(run_and_save(space), WG_IO_ERROR, "cannot save run: File too large");
    CHECK(count_files() == 1);
    check_that_the_file_is_of_tick(1);
    limit_files(room);
    CHECK_OK(run_and_save(space));
    check_that_the_file_is_of_tick(3);
}

static int refused_flushes;
static bool writes_to_standard_descriptors;

/* It stands between the library and libc, and runs while the new file is open. */
int fsync(int file) {
    struct stat status;
    for (int standard = 0; writes_to_standard_descriptors && standard < 3; ++standard) {
        CHECK(write(standard, "a warning", 9) == -1);
    }
    if (fstat(file, &status) != 0 || !S_ISDIR(status.st_mode)) return fdatasync(file);
    ++refused_flushes;
    errno = EINVAL;
    return -1;
}

static void a_folder_that_cannot_be_flushed_fails_no_save(void) {
    enter_folder();
    CHECK_OK(run_and_save(create_space(ENTITIES)));
    CHECK(refused_flushes == 1);
    check_that_the_file_is_of_tick(1);
}

static void what_goes_to_a_closed_descriptor_stays_out_of_the_file(void) {
    enter_folder();
    wg_space* space = create_space(ENTITIES);
    const int errors = dup(2);
    for (int standard = 0; standard < 3; ++standard) close(standard);
    writes_to_standard_descriptors = true;
    const wg_status status = run_and_save(space);
    CHECK(dup(errors) == 0 && dup2(errors, 2) == 2 && status == WG_OK);
    check_that_the_file_is_of_tick(1);
}

static void the_longest_name_works_in_the_deepest_folder(void) {
    enum { LONGEST = 255, LEVELS = 17 };
    enter_folder();
    wg_space* space = create_space(1);
    char name[LONGEST + 2] = {0};
    memset(name, 'n', LONGEST);
    for (int level = 0; level < LEVELS; ++level) {
        for (int save = 0; save < 2; ++save) {
            CHECK_OK(wg_checkpoint_save(name, space, NULL, NULL, 0));
        }
        CHECK_OK(wg_checkpoint_restore(name, NULL, NULL, NULL, NULL));
        CHECK(unlink(name) == 0 && mkdir(name, 0700) == 0 && chdir(name) == 0);
    }
    for (int level = 0; level < LEVELS; ++level) CHECK(chdir("..") == 0 && rmdir(name) == 0);
    name[LONGEST] = 'n';
    CHECK_ERROR(wg_checkpoint_save(name, space, NULL, NULL, 0), WG_IO_ERROR, "too long");
}
#endif

static int texts_alive, loads_left;

static wg_status count_up(void* user, wg_batch* batch, wg_event* event, void* data) {
    (void)user;
    ++*(unsigned char*)data;
    event->next.iteration = batch->now.iteration + 1;
    return WG_OK;
}

static wg_status save_text(void* user, const void* data, void* bytes, size_t room, size_t* size) {
    (void)user;
    const char* text = *(char* const*)data;
    *size = strlen(text);
    if (*size <= room) memcpy(bytes, text, *size);
    return WG_OK;
}

static wg_status load_text(void* user, void* data, wg_agent agent, const void* bytes, size_t size) {
    (void)user, (void)agent;
    if (loads_left-- == 0) return WG_FAILED;
    *(char**)data = memcpy(calloc(size + 1, 1), bytes, size);
    ++texts_alive;
    return WG_OK;
}

static void destroy_text(void* user, void* data) {
    (void)user;
    free(*(char**)data);
    --texts_alive;
}

static const wg_event_fn callbacks[] = {count_up};
static const wg_agent_type counter = {
    .size = sizeof counter, .name = "counter {uint8_t[3]}", .data_size = 3, .callbacks = callbacks};
static const wg_agent_type text = {.size = sizeof text,
                                   .name = "text",
                                   .data_size = sizeof(char*),
                                   .callbacks = callbacks,
                                   .destroy = destroy_text,
                                   .save = save_text,
                                   .load = load_text};

static wg_events* create_events(void) {
    wg_events* events;
    uint32_t number;
    CHECK_OK(wg_events_create(create_world(), 0, &events));
    CHECK_OK(wg_events_define(events, &counter, &number));
    CHECK_OK(wg_events_define(events, &text, &number));
    return events;
}

static void* data_of(const wg_events* events, wg_agent agent) {
    wg_agent_info info;
    CHECK_OK(wg_events_info(events, agent, &info));
    return info.data;
}

static void agents_are_saved_as_bytes_or_through_callbacks(void) {
    enter_folder();
    wg_events* events = create_events();
    wg_agent plain, texts[2];
    CHECK_OK(
        wg_events_allocate(events, &(wg_birth){.argument = "\0ab", .argument_size = 3}, &plain));
    for (size_t index = 0; index < 2; ++index, ++texts_alive) {
        char* letters = memset(calloc(LONG_TEXT + 1, 1), 'x', index * LONG_TEXT);
        const wg_birth birth = {1, 0, {WG_SLEEP, 0}, &letters, sizeof letters};
        CHECK_OK(wg_events_allocate(events, &birth, &texts[index]));
    }
    CHECK_OK(wg_events_run(events, 4, NULL));
    CHECK_OK(wg_checkpoint_save("run", NULL, events, NULL, 0));
    CHECK_OK(wg_events_destroy(events));

    events = create_events();
    loads_left = 1;
    CHECK_ERROR(wg_checkpoint_restore("run", NULL, events, NULL, NULL), WG_FAILED, "of type text");
    CHECK(texts_alive == 0);
    CHECK_OK(wg_checkpoint_restore("run", NULL, events, NULL, NULL));
    CHECK_OK(wg_events_run(events, 7, NULL));
    CHECK(memcmp(data_of(events, plain), "\7ab", 3) == 0);
    CHECK(strlen(*(char**)data_of(events, texts[0])) == 0);
    CHECK(strspn(*(char**)data_of(events, texts[1]), "x") == LONG_TEXT);
    CHECK_OK(wg_events_destroy(events));
    CHECK(texts_alive == 0);
}

WG_STRUCT(
    till, double cash; struct { int items, price; } last;)
WG_STRUCT(basket, int items, price;)
WG_STRUCT(swapped, int price, items;)

static wg_status take_basket(void* user, wg_batch* batch, wg_event* event, void* data,
                             wg_agent from, const void* message) {
    (void)user, (void)batch, (void)event, (void)data, (void)from, (void)message;
    return WG_OK;
}

static wg_part open_shop(const char* name, const char* message_type) {
    const wg_agent_type type = {.size = sizeof type,
                                .name = name,
                                .data_size = sizeof(till),
                                .callbacks = callbacks,
                                .receive = take_basket,
                                .message_size = sizeof(basket),
                                .message_type = message_type};
    wg_part shop = {0};
    uint32_t number;
    CHECK_OK(wg_events_create(create_world(), 0, &shop.events));
    CHECK_OK(wg_events_define(shop.events, &type, &number));
    return shop;
}

static void structs_are_declared_and_compared(void) {
    enter_folder();
    wg_part shop = open_shop("till", basket_name());
    CHECK_ERROR(wg_checkpoint_check_types(&shop, 1), WG_INVALID_ARGUMENT, "are not declared");
    shop = open_shop(till_name(), NULL);
    CHECK_ERROR(wg_checkpoint_save_parts("run", &shop, 1, NULL, 0), WG_INVALID_ARGUMENT,
                "a message to an agent of type \"till\"");
    shop = open_shop(till_name(), basket_name());
    CHECK_OK(wg_checkpoint_save_parts("run", &shop, 1, NULL, 0));
    shop = open_shop(till_name(), swapped_name());
    CHECK_ERROR(wg_checkpoint_restore_parts("run", &shop, 1, NULL, NULL), WG_BAD_CHECKPOINT,
                "{i32 items @0; i32 price @4;}(8) there");
    /* The type of the messages may also follow the name. */
    char both[200];
    snprintf(both, sizeof both, "%s%s", till_name(), basket_name());
    shop = open_shop(both, NULL);
    CHECK_OK(wg_checkpoint_restore_parts("run", &shop, 1, NULL, NULL));
}

static void bad_arguments_are_refused(void) {
    enter_folder();
    wg_events* events = create_events();
    wg_agent_type half = text;
    uint32_t number;
    half.load = NULL;
    CHECK_ERROR(wg_events_define(events, &half, &number), WG_INVALID_ARGUMENT,
                "both save and load");
    CHECK_ERROR(wg_checkpoint_save(NULL, NULL, events, NULL, 0), WG_INVALID_ARGUMENT,
                "path is null");
    CHECK_ERROR(wg_checkpoint_save("run", NULL, events, NULL, 1), WG_INVALID_ARGUMENT,
                "user is null");
    CHECK_ERROR(wg_checkpoint_save("run", NULL, NULL, NULL, 0), WG_INVALID_ARGUMENT, "give a cell");
    CHECK_ERROR(wg_checkpoint_save("", NULL, events, NULL, 0), WG_IO_ERROR, "empty path");
    CHECK_ERROR(wg_checkpoint_restore("run", NULL, events, NULL, NULL), WG_NOT_FOUND, "error 2");
    CHECK(count_files() == 0);

#ifdef _WIN32
    CHECK_ERROR(wg_checkpoint_save("caf\xe9", NULL, events, NULL, 0), WG_INVALID_ARGUMENT, "UTF-8");
#else
    /* A name need not be UTF-8. */
    CHECK_OK(wg_checkpoint_save("caf\xe9", NULL, events, NULL, 0));
    CHECK(unlink("caf\xe9") == 0);
#endif
}

HARNESS_MAIN(CASE(a_file_with_any_letters_in_its_name_is_saved_and_replaced),
             UNIX_CASE(a_killed_writer_leaves_the_last_checkpoint_whole),
             UNIX_CASE(a_full_disk_leaves_the_last_checkpoint_whole),
             UNIX_CASE(a_folder_that_cannot_be_flushed_fails_no_save),
             CASE(only_a_checkpoint_that_may_be_written_is_replaced),
             UNIX_CASE(the_longest_name_works_in_the_deepest_folder),
             UNIX_CASE(what_goes_to_a_closed_descriptor_stays_out_of_the_file),
             CASE(agents_are_saved_as_bytes_or_through_callbacks),
             CASE(structs_are_declared_and_compared), CASE(bad_arguments_are_refused))
