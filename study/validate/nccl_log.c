#include "study/validate/nccl_log.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/ascii.h"
#include "base/lines.h"
#include "base/map.h"
#include "base/names.h"
#include "base/random.h"
#include "base/ranks.h"
#include "base/units.h"
#include "study/scenario/tree.h"

#define MAX_WORDS 128
#define MAX_WARNINGS 10
#define GB 1e9

struct reader {
    struct lines lines;
    struct nccl_log *log;
    struct warnings *warnings;
    struct error *error;
    size_t warning_count;

    struct nccl_row next; /* what the lines so far say of the rows to come */
    bool test_disputed;   /* several programs were named, so none is believed */
    struct map hosts;
    /* A row's size is printed before it runs, so other output can part it from its times. */
    struct nccl_row open;
    bool is_open;
};

static void warn_at(struct reader *reader, size_t line, const char *what)
{
    reader->warning_count++;
    if (reader->warning_count <= MAX_WARNINGS) {
        warn(reader->warnings, "%s:%zu: %s", reader->lines.path, line, what);
    }
}

static bool is_type(const char *word)
{
    static const char *const stems[] = {"int",    "uint", "half", "float", "double",
                                        "bfloat", "bf",   "fp",   "f8e",   "char"};
    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        size_t length = strlen(stems[i]);
        if (strncasecmp(word, stems[i], length) == 0 &&
            (!word[length] || ascii_is_digit(word[length]))) {
            return true;
        }
    }
    return false;
}

/* nccl-tests groups no digits, so a comma can only be a decimal one. */
static bool read_number(const char *word, double *number)
{
    struct label copy = label_printf("%s", word);
    char *comma = strchr(copy.text, ',');
    if (comma) {
        *comma = '.';
    }
    struct error ignored;
    return ascii_is_digit(*word) && parse_number(copy.text, number, &ignored);
}

static bool is_bandwidth(const char *word)
{
    double number;
    return strpbrk(word, ".,") && !strpbrk(word, "eE") && read_number(word, &number);
}

/* Reads "time algbw busbw" into the row. */
static bool read_times(char *const *words, size_t count, struct nccl_row *row)
{
    double time_us;
    double algbw;
    double busbw;
    if (count < 3 || !is_bandwidth(words[1]) || !is_bandwidth(words[2]) ||
        !read_number(words[0], &time_us) || !read_number(words[1], &algbw) ||
        !read_number(words[2], &busbw)) {
        return false;
    }
    row->time_s = time_us / 1e6;
    row->algbw_Bps = algbw * GB;
    row->busbw_Bps = busbw * GB;
    return true;
}

static bool is_consistent(const struct nccl_row *row)
{
    return fabs(row->algbw_Bps * row->time_s - (double)row->size_bytes) <=
           0.05 * (double)row->size_bytes + 0.01 * GB * row->time_s;
}

/* `after` holds the words that follow the out-of-place times. */
static bool close_row(struct reader *reader, char *const *after, size_t count)
{
    const struct nccl_row *row = &reader->open;
    struct nccl_log *log = reader->log;
    reader->is_open = false;
    if (!row->size_bytes) {
        return true;
    }
    if (row->time_s < 1e-9 || row->time_s > ps_to_s(TIME_MAX_PS)) {
        warn_at(reader, row->line, "this row's time cannot be right, so it is left out");
        return true;
    }
    if (!is_consistent(row)) {
        warn_at(reader, row->line, "algbw is not size over time here; the time is used");
    }
    if (count && text_is_number(after[0]) && after[0][0] != '0') {
        warn_at(reader, row->line, "the test found wrong values, so the cluster has a fault");
    }
    if (log->count == NCCL_LOG_MAX_ROWS) {
        return FAIL_HERE(&reader->lines, reader->error,
                         "more than %d rows, which is the limit; split the log", NCCL_LOG_MAX_ROWS);
    }
    if (!ARRAY_RESERVE(log->rows, log->capacity, log->count + 1)) {
        return FAIL_MEMORY(reader->error);
    }
    log->rows[log->count++] = *row;
    return true;
}

static void abandon_row(struct reader *reader)
{
    if (reader->is_open && reader->open.size_bytes) {
        warn_at(reader, reader->open.line, "this row has no times, so it is left out");
    }
    reader->is_open = false;
}

/* `words` are those after the type: [redop] [root] time algbw busbw ... */
static bool open_row(struct reader *reader, const char *size, char *const *words, size_t count)
{
    abandon_row(reader);
    struct nccl_row *row = &reader->open;
    *row = reader->next;
    row->line = reader->lines.number;
    row->root = -1;
    reader->is_open = true;
    if (!parse_size(size, &row->size_bytes, reader->error)) {
        return lines_blame(&reader->lines, reader->error);
    }
    if (count && !ascii_is_digit(words[0][0]) && words[0][0] != '-') {
        words++;
        count--;
    }
    /* A long time has no decimals either, so it looks like a root until it proves to be a time. */
    bool plain = read_times(words, count, row);
    if (plain && (is_consistent(row) || !text_is_number(words[0]))) {
        return close_row(reader, words + 3, count - 3);
    }
    if (count && read_times(words + 1, count - 1, row)) {
        row->root = strtoll(words[0], NULL, 10);
        return close_row(reader, words + 4, count - 4);
    }
    if (!plain && count && ascii_is_digit(words[0][0])) {
        row->root = strtoll(words[0], NULL, 10);
    }
    return !plain || close_row(reader, words + 3, count - 3);
}

/* The rest of an open row ends some later line, with both halves of its columns. */
static bool resume_row(struct reader *reader, char *const *words, size_t count)
{
    const size_t columns = 8;
    if (count < columns) {
        return true;
    }
    words += count - columns;
    struct nccl_row in_place = reader->open;
    return !read_times(words + 4, 4, &in_place) || !read_times(words, 4, &reader->open) ||
           close_row(reader, words + 3, columns - 3);
}

/* "Rank 3 [Group 0] Pid 77 on HOST device 3 ..." */
static bool read_device(struct reader *reader, char *const *words, size_t count)
{
    size_t on = 2;
    while (on + 2 < count && !(names_match(words[on], "on") && names_match(words[on - 2], "Pid"))) {
        on++;
    }
    unsigned long long rank = strtoull(words[1], NULL, 10);
    if (on + 2 >= count || !text_is_number(words[1]) || rank >= RANKS_MAX) {
        return true;
    }
    if (!map_put(&reader->hosts, hash_text(0, words[on + 1]), 0)) {
        return FAIL_MEMORY(reader->error);
    }
    reader->next.rank_count = MAX(reader->next.rank_count, (uint32_t)rank + 1);
    reader->next.host_count = (uint32_t)reader->hosts.count;
    return true;
}

/* A program's name, such as all_reduce_perf, in the test's own banner or in a command line. */
static bool read_program(struct reader *reader, const char *word, bool in_banner)
{
    const char *end = strcasestr(word, "_perf");
    if (!end || (end[5] && !strchr("\"'`;", end[5]) && strcasecmp(end, "_perf_mpi") != 0)) {
        return true;
    }
    const char *start = end;
    while (start > word && !strchr("/\"'`=:", start[-1])) {
        start--;
    }
    struct label name = label_printf("%.*s", (int)MIN(end - start, 40), start);
    if (!*name.text || name.text[strspn(name.text, "abcdefghijklmnopqrstuvwxyz_"
                                                   "ABCDEFGHIJKLMNOPQRSTUVWXYZ")]) {
        return true;
    }
    const char **test = &reader->next.test;
    bool same = *test && names_match(*test, name.text);
    reader->test_disputed = !in_banner && (reader->test_disputed || (*test && !same));
    if (reader->test_disputed) {
        *test = NULL;
    } else if (!same) {
        *test = arena_printf(&reader->log->arena, "%s", name.text);
        return *test || FAIL_MEMORY(reader->error);
    }
    return true;
}

static void forget_devices(struct reader *reader)
{
    reader->next.rank_count = reader->next.host_count = 0;
    map_free(&reader->hosts);
}

static bool starts(char *const *words, size_t count, const char *first, const char *second)
{
    return count >= 2 && names_match(words[0], first) && names_match(words[1], second);
}

static bool read_line(struct reader *reader, char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *const *at = words + i;
        size_t left = count - i;
        /* A launcher's label, such as "[1,0]<stdout>:", may touch a wide size. */
        const char *colon = strrchr(at[0], ':');
        const char *word = colon ? colon + 1 : at[0];
        if (left >= 3 && text_is_number(word) && text_is_number(at[1]) && is_type(at[2])) {
            return open_row(reader, word, at + 3, left - 3);
        }
        if (left >= 2 && names_match(word, "Rank") && text_is_number(at[1])) {
            return read_device(reader, at, left);
        }
        if (starts(at, left, "Using", "devices")) {
            forget_devices(reader);
        } else if (starts(at, left, "Avg", "bus") || starts(at, left, "test", "concluded:")) {
            abandon_row(reader);
            forget_devices(reader);
            reader->next.test = NULL;
            reader->test_disputed = false;
            return true;
        } else if (starts(at, left, "cputime", "algbw")) {
            warn_at(reader, reader->lines.number,
                    "these are launch times (-C 1), not the collective's; run the test without -C");
            return true;
        } else if (!read_program(reader, at[0], i && names_match(at[-1], "starting:"))) {
            return false;
        }
    }
    return !reader->is_open || resume_row(reader, words, count);
}

/* Terminals' colour codes, ESC [ ... letter, come along when a session is recorded. */
static void strip_colours(struct text *content)
{
    size_t kept = 0;
    for (size_t i = 0; i < content->length; i++) {
        const char *at = content->chars + i;
        if (at[0] == '\033' && at[1] == '[') {
            i += 2 + strspn(at + 2, "0123456789;?");
        } else {
            content->chars[kept++] = *at;
        }
    }
    if (content->chars) {
        content->length = kept;
        content->chars[kept] = '\0';
    }
}

bool nccl_log_read(struct text *content, const char *path, struct nccl_log *log,
                   struct warnings *warnings, struct error *error)
{
    strip_colours(content);
    bool done = text_normalise(content, path, error);
    struct reader reader = {
        .lines = lines_start(content, path), .log = log, .warnings = warnings, .error = error};
    while (done && lines_next(&reader.lines)) {
        char *words[MAX_WORDS];
        size_t count = lines_words(&reader.lines, words, MAX_WORDS);
        done = read_line(&reader, words, MIN(count, MAX_WORDS));
    }
    abandon_row(&reader);
    map_free(&reader.hosts);
    if (reader.warning_count > MAX_WARNINGS) {
        warn(warnings, "%s: and %zu more such rows", path, reader.warning_count - MAX_WARNINGS);
    }
    if (done && !log->count) {
        return FAIL_LINE(error, path, 0,
                         "holds no measured rows above 0 bytes; give the table that a test such as "
                         "all_reduce_perf prints (size, count, type, ..., time, algbw, busbw)");
    }
    return done;
}

void nccl_log_free(struct nccl_log *log)
{
    free(log->rows);
    arena_free(&log->arena);
    *log = (struct nccl_log){0};
}
