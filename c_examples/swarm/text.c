/* Entities as lines of text. Numbers are converted by hand: scanf and printf would take longer
 * than many ticks. */
#define _POSIX_C_SOURCE 200809L
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "swarm.h"

enum { COLUMNS = 7, LONGEST_NUMBER = 20 };
static const char* const column_names[COLUMNS] = {"id", "x", "y", "z", "vx", "vy", "vz"};

/* Entities in the arrays that the library takes and fills. */
typedef struct {
    size_t count, capacity;
    uint64_t* ids;
    double* positions;
    void* fields[FIELD_COUNT];
} entities;

static void* resized(void* array, size_t bytes) {
    array = realloc(array, bytes);
    if (!array) quit(FAILURE, "out of memory");
    return array;
}

static void reserve(entities* all, size_t capacity, int fields) {
    all->capacity = capacity;
    all->ids = resized(all->ids, capacity * sizeof(uint64_t));
    all->positions = resized(all->positions, capacity * 3 * sizeof(double));
    for (int field = 0; field < fields; ++field) {
        all->fields[field] = resized(all->fields[field], capacity * sizeof(uint64_t));
    }
}

static void release(entities* all) {
    free(all->ids);
    free(all->positions);
    for (int field = 0; field < FIELD_COUNT; ++field) free(all->fields[field]);
}

/* What is left of one line. */
typedef struct {
    const char* path;
    size_t number;
    const char *at, *end;
} line;

static bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
static bool is_mark(char c) { return c == ',' || c == ';'; }
static bool at_word_end(const line* text) {
    return text->at == text->end || is_blank(*text->at) || is_mark(*text->at);
}

/* Returns the comma or semicolon that it skipped, or else a space. */
static char skip_separator(line* text) {
    char separator = ' ';
    for (; text->at < text->end; ++text->at) {
        if (separator == ' ' && is_mark(*text->at)) {
            separator = *text->at;
        } else if (!is_blank(*text->at)) {
            break;
        }
    }
    return separator;
}

static _Noreturn void refuse_word(line text, int column, const char* fault) {
    const char* word = text.at;
    while (text.at - word < 40 && !at_word_end(&text)) ++text.at;
    quit(FAILURE, "%s, line %zu: %s is '%.*s', which is %s; a line is id x y z vx vy vz", text.path,
         text.number, column_names[column], (int)(text.at - word), word, fault);
}

/* Gives a negative number in two's complement. */
static uint64_t read_number(line* text, int column) {
    const line start = *text;
    const bool negative = *text->at == '-';
    text->at += negative || *text->at == '+';
    const char* digits = text->at;
    uint64_t size = 0;
    bool too_large = false;
    for (; *text->at >= '0' && *text->at <= '9'; ++text->at) {
        too_large |= __builtin_mul_overflow(size, 10, &size);
        too_large |= __builtin_add_overflow(size, *text->at - '0', &size);
    }
    if (text->at == digits || !at_word_end(text)) refuse_word(start, column, "not an integer");
    if (column == 0) {
        if (too_large || negative) refuse_word(start, column, "not from 0 to 2^64 - 1");
    } else if (column <= 3) {
        if (too_large || size > SWARM_RANGE) refuse_word(start, column, "beyond ±2^52");
    } else if (too_large || size > (uint64_t)INT64_MAX + negative) {
        refuse_word(start, column, "beyond 64 bits");
    }
    return negative ? -size : size;
}

static bool is_empty(const line* text) {
    line rest = *text;
    while (rest.at < rest.end && at_word_end(&rest)) ++rest.at;
    return rest.at == rest.end;
}

static void read_line(line* text, uint64_t values[COLUMNS]) {
    while (is_blank(*text->at)) ++text->at;
    char first_separator = 0;
    for (int column = 0; column < COLUMNS; ++column) {
        values[column] = read_number(text, column);
        if (is_empty(text) != (column == COLUMNS - 1)) {
            quit(FAILURE, "%s, line %zu: expected the 7 numbers id x y z vx vy vz, but found %s",
                 text->path, text->number, column == COLUMNS - 1 ? "more" : "fewer");
        }
        const char separator = skip_separator(text);
        if (column == 0) first_separator = separator;
        if (separator != first_separator && column < COLUMNS - 1) {
            quit(FAILURE, "%s, line %zu: both '%c' and '%c' separate numbers, which is ambiguous",
                 text->path, text->number, first_separator, separator);
        }
    }
}

static void append(entities* all, const uint64_t values[COLUMNS]) {
    if (all->count == all->capacity) reserve(all, 2 * all->capacity + 1024, TALLY);
    all->ids[all->count] = values[0];
    for (int axis = 0; axis < 3; ++axis) {
        all->positions[3 * all->count + axis] = (double)(int64_t)values[1 + axis];
        ((uint64_t*)all->fields[axis])[all->count] = values[4 + axis];
    }
    ++all->count;
}

void read_entities(const char* path, wg_space* space) {
    FILE* file = fopen(path, "r");
    if (!file) quit(FAILURE, "cannot open %s: %s", path, strerror(errno));
    entities all = {0};
    char* buffer = NULL;
    size_t room = 0, number = 0;
    for (ssize_t length; (length = getline(&buffer, &room, file)) > 0;) {
        line text = {path, ++number, buffer, buffer + length};
        if (number == 1 && strncmp(buffer, "\xEF\xBB\xBF", 3) == 0) text.at += 3;
        if (is_empty(&text)) continue;
        uint64_t values[COLUMNS];
        read_line(&text, values);
        append(&all, values);
    }
    if (!feof(file)) quit(FAILURE, "cannot read %s: %s", path, strerror(errno));
    free(buffer);
    fclose(file);
    const void* const* fields = (const void* const*)all.fields;
    if (wg_space_spawn(space, all.count, all.ids, all.positions, fields) != WG_OK) {
        quit(FAILURE, "%s: %s", path, wg_last_error());
    }
    release(&all);
}

/* These write backwards, and return where the text now starts. */
static char* put_unsigned(char* at, uint64_t value, char after) {
    *--at = after;
    do *--at = (char)('0' + value % 10);
    while (value /= 10);
    return at;
}

static char* put_signed(char* at, int64_t value) {
    at = put_unsigned(at, value < 0 ? -(uint64_t)value : (uint64_t)value, ' ');
    if (value < 0) *--at = '-';
    return at;
}

static void print_line(const entities* all, size_t row) {
    char text[(COLUMNS + 1) * (LONGEST_NUMBER + 1)], *end = text + sizeof text;
    char* at = put_unsigned(end, ((const uint64_t*)all->fields[TALLY])[row], '\n');
    for (int axis = 3; axis--;) at = put_signed(at, ((const int64_t*)all->fields[axis])[row]);
    for (int axis = 3; axis--;) at = put_signed(at, (int64_t)all->positions[3 * row + axis]);
    at = put_unsigned(at, all->ids[row], ' ');
    fwrite(at, 1, (size_t)(end - at), stdout);
}

void print_entities(const wg_space* space) {
    entities all = {0};
    check(wg_space_ids(space, NULL, 0, &all.count));
    reserve(&all, all.count + 1, FIELD_COUNT);
    check(wg_space_ids(space, all.ids, all.capacity, &all.count));
    check(wg_space_get(space, all.count, all.ids, all.positions, all.fields));
    for (size_t row = 0; row < all.count; ++row) print_line(&all, row);
    if (fflush(stdout) || ferror(stdout)) quit(FAILURE, "cannot write: %s", strerror(errno));
    release(&all);
}
