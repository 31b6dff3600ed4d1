/* What stands behind weft.h's handle, and how each public call begins and ends. */
#pragma once

#include "api/files/out_folder.h"
#include "api/points.h"
#include "report/report.h"
#include "weft/weft.h"

struct words {
    const char **items;
    size_t count, capacity;
};

struct result {
    json_t *object; /* NULL if it is text */
    enum report_kind kind;
    bool is_text;
    struct text text;          /* or the object on one line, once that is asked for */
    struct report_files files; /* once they are asked for */
};

struct weft {
    struct sweep edited;           /* only its document, with the keys set so far */
    const struct tree *as_written; /* the sweep before any of its keys was pinned */
    struct words watched, logs;
    size_t workers;
    struct inputs inputs;
    struct out_folder folder; /* of weft_prepare() */

    struct sweep sweep;    /* read from a copy of the document */
    bool sweep_is_current; /* no key or plug-in has come since */
    struct points points;
    struct result *result; /* never NULL; apart, since reading it may fill it in */
    bool is_saved;         /* the result was loaded, and there is no scenario */

    struct error error;
    char message[ERROR_TEXT_SIZE];
    struct text notes;
};

/* Clears the last call's messages. False for a NULL handle. */
bool call_begin(weft *simulation);
/* Unless the call is `done`, the handle's error says why. */
weft_status call_end(weft *simulation, bool done);

/* A call that also forgets the result. */
bool command_begin(weft *simulation);
/* Takes over `object` as the result; NULL stands for the handle's error. */
weft_status command_end(weft *simulation, json_t *object, enum report_kind kind);
/* The same for a command that wrote to the result's text. */
weft_status command_end_text(weft *simulation, bool done);

/* Forgets all but the workers and the messages. */
void handle_reset(weft *simulation);
/* Brings `sweep` up to date, and counts the files that it now names among the inputs. */
bool handle_read_sweep(weft *simulation);
/* Refuses a NULL argument, naming what it should be. */
bool handle_needs(weft *simulation, const void *argument, const char *what);

/* A public callback as a study's. Once it has cancelled, it is not asked again. */
struct watcher {
    weft_progress progress;
    void *context;
    bool cancelled;
};

bool watcher_tell(void *watcher, double share_done);
/* Refuses flags other than those `allowed`. */
bool handle_options(weft *simulation, unsigned flags, unsigned allowed, struct watcher *watcher,
                    struct run_options *options);
