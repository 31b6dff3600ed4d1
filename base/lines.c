#include "base/lines.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/ascii.h"
#include "base/units.h"

static bool refuse_size(const char *name, size_t max_bytes, struct error *error)
{
    return FAIL_LINE(error, name, 0,
                     "is larger than the limit of %s; check that it is the right file",
                     format_size((double)max_bytes).text);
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
            return FAIL_MEMORY(error);
        }
    }
    return true;
}

bool file_read(const char *path, size_t max_bytes, struct text *content, struct error *error)
{
    *content = (struct text){0};
    bool is_stdin = strcmp(path, "-") == 0;
    FILE *file = is_stdin ? stdin : fopen(path, "rbe");
    if (!file) {
        return FAIL_LINE(error, path, 0, "cannot be opened: %s; check the path", strerror(errno));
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
        while (end > line && ascii_is_space(end[-1])) {
            end--;
        }
        *end = '\0';
        lines->line = line + leading_space(line);
        if (*lines->line) {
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

bool lines_blame(const struct lines *lines, struct error *error)
{
    if (error->kind == ERROR_INPUT) {
        snprintf(error->file, sizeof error->file, "%s", lines->path);
        error->line = lines->number;
    }
    return false;
}
