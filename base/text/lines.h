/* Text files as people save them: UTF-8, or the encoding that a byte-order mark names, with
 * any line ending, and with or without the last one. */
#pragma once

#include "base/error.h"
#include "base/text/text.h"

#define DATA_FILE_MAX_BYTES ((size_t)1 << 30)

/* Reads a whole file as it is into a new text; "-" is standard input. A larger file is refused. */
bool file_read(const char *path, size_t max_bytes, struct text *content, struct error *error);
/* Whether both paths exist, and lead to one file. */
bool is_same_file(const char *a, const char *b);
/* Rewrites content as UTF-8 with '\n' endings and no byte-order mark; refuses binary data. */
bool text_normalise(struct text *content, const char *path, struct error *error);

bool is_utf8(const char *chars, size_t length);
/* Where the first line that is neither blank, nor empty cells, nor a # comment starts, for
 * recognising a format. */
const char *first_record(const struct text *content);

/* Walks normalised text, which it cuts up in place. */
struct lines {
    const char *path; /* for messages */
    size_t number;    /* of the current line, from 1 */
    char *line;       /* what is left of the current line, without leading or trailing space */
    char *rest;
};

struct lines lines_start(struct text *content, const char *path);
/* Moves to the next line that is not blank; false at the end. */
bool lines_next(struct lines *lines);
/* The same, without comments: a word that starts with # begins one. */
bool lines_next_record(struct lines *lines);
/* The same for a table, which a spreadsheet may have saved: commas or semicolons between cells,
 * quotes, empty rows and decimal commas give the words of a plain row. */
bool lines_next_row(struct lines *lines);
/* Whether the current line is a title, a header or a note: it is mostly words, not numbers. */
bool lines_at_caption(const struct lines *lines);
/* Cuts the next word off the current line; NULL at the line's end. */
char *lines_word(struct lines *lines);
/* Cuts off up to `most` words, and returns how many the line had, which may be more. */
size_t lines_words(struct lines *lines, char **words, size_t most);
/* Cuts up a line that must have `least` to `most` words, and returns how many. Otherwise it returns
 * 0, and the error ends with `form`, which says what such a line holds. */
size_t lines_fields(struct lines *lines, char **words, size_t least, size_t most, const char *form,
                    struct error *error);
/* Marks an error, such as one from parse_size(), as being on the current line. Returns false. */
bool lines_blame(const struct lines *lines, struct error *error);

#define FAIL_HERE(lines, error, ...) FAIL_LINE(error, (lines)->path, (lines)->number, __VA_ARGS__)
