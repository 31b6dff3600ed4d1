#include "base/text/lines.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/keys/units.h"
#include "base/text/ascii.h"

static bool refuse_size(const char *name, size_t max_bytes, struct error *error)
{
    return FAIL_LINE(error, name, 0,
                     "is larger than the limit of %s; check that it is the right file",
                     format_size((double)max_bytes).text);
}

static bool refuse_memory(const char *name, struct error *error)
{
    return FAIL_SYSTEM(error, "out of memory while reading %.500s; check that it is the right file",
                       name);
}

static bool read_stream(FILE *file, const char *name, size_t max_bytes, struct text *content,
                        struct error *error)
{
    struct stat status = {0};
    if (fstat(fileno(file), &status) == 0 && S_ISDIR(status.st_mode)) {
        return FAIL_LINE(error, name, 0, "is a folder; give a file");
    }
    if (S_ISREG(status.st_mode) && (uint64_t)status.st_size > max_bytes) {
        return refuse_size(name, max_bytes, error);
    }
    text_reserve(content, S_ISREG(status.st_mode) ? (size_t)status.st_size : 0);
    char block[1 << 14];
    for (size_t size = sizeof block; size == sizeof block;) {
        size = fread(block, 1, sizeof block, file);
        if (ferror(file)) {
            return FAIL_LINE(error, name, 0, "cannot be read: %s", strerror(errno));
        }
        if (size > max_bytes - content->length) {
            return refuse_size(name, max_bytes, error);
        }
        text_add_bytes(content, block, size);
        if (content->failed) {
            return refuse_memory(name, error);
        }
    }
    return true;
}

bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool file_read(const char *path, size_t max_bytes, struct text *content, struct error *error)
{
    *content = (struct text){0};
    bool is_stdin = strcmp(path, "-") == 0;
    FILE *file = is_stdin ? stdin : fopen(path, "rbe");
    if (!file) {
        return errno_is_shortage(errno)
                   ? FAIL_SYSTEM(error, "cannot open %.500s: %s", path, strerror(errno))
                   : FAIL_LINE(error, path, 0, "cannot be opened: %s; check the path",
                               strerror(errno));
    }
    bool ok = read_stream(file, is_stdin ? "stdin" : path, max_bytes, content, error);
    if (!is_stdin) {
        fclose(file);
    }
    if (!ok) {
        text_free(content);
    }
    return ok;
}

const char *first_record(const struct text *content)
{
    const char *at = text_chars(content);
    for (const char *before = NULL; at != before;) {
        before = at;
        at += leading_space(at);
        at += *at == '#' ? strcspn(at, "\n") : strspn(at, ",;\"");
    }
    return at;
}

static void cut_before_space(const char *line, char *end)
{
    while (end > line && ascii_is_space(end[-1])) {
        end--;
    }
    *end = '\0';
}

struct lines lines_start(struct text *content, const char *path)
{
    return (struct lines){.path = path, .rest = content->chars};
}

bool lines_next(struct lines *lines)
{
    while (lines->rest && *lines->rest) {
        char *line = lines->rest;
        char *end = line + strcspn(line, "\n");
        lines->rest = end + (*end == '\n');
        lines->number++;
        cut_before_space(line, end);
        lines->line = line + leading_space(line);
        if (*lines->line) {
            return true;
        }
    }
    return false;
}

bool lines_next_record(struct lines *lines)
{
    while (lines_next(lines)) {
        char *end = strchr(lines->line, '#');
        while (end && end > lines->line && !ascii_is_space(end[-1])) {
            end = strchr(end + 1, '#');
        }
        if (end != lines->line) {
            if (end) {
                cut_before_space(lines->line, end);
            }
            return true;
        }
    }
    return false;
}

char *lines_word(struct lines *lines)
{
    char *word = lines->line;
    if (!word || !*word) {
        return NULL;
    }
    char *end = word;
    while (*end && !leading_space(end)) {
        end++;
    }
    lines->line = end + leading_space(end);
    *end = '\0';
    return word;
}

size_t lines_words(struct lines *lines, char **words, size_t most)
{
    size_t count = 0;
    for (; count < most; count++) {
        words[count] = lines_word(lines);
        if (!words[count]) {
            return count;
        }
    }
    bool in_word = false;
    for (const char *at = lines->line; at && *at;) {
        size_t space = leading_space(at);
        count += !space && !in_word;
        in_word = !space;
        at += MAX(space, 1);
    }
    return count;
}

size_t lines_fields(struct lines *lines, char **words, size_t least, size_t most, const char *form,
                    struct error *error)
{
    size_t count = lines_words(lines, words, most);
    if (count >= least && count <= most) {
        return count;
    }
    if (count && (strstr(words[0], ",,") || strstr(words[0], ";;"))) {
        (void)FAIL_HERE(lines, error, "a cell is empty; %s", form);
    } else {
        (void)FAIL_HERE(lines, error, "the line has %zu field%s; %s", count, count == 1 ? "" : "s",
                        form);
    }
    return 0;
}

bool lines_blame(const struct lines *lines, struct error *error)
{
    if (error->kind == ERROR_INPUT) {
        snprintf(error->file, sizeof error->file, "%s", lines->path);
        error->line = lines->number;
    }
    return false;
}
