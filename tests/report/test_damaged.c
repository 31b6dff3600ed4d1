/* A saved result may have been edited, or written by another release. */
#include "tests/report/samples.h"
#include "tests/support/check.h"

#include <string.h>

static void check_every_output(const json_t *object, enum report_kind kind)
{
    struct error error = {0};
    struct text text = text_report(object, kind);
    CHECK(!strstr(text_chars(&text), " nan") && !strstr(text_chars(&text), "-nan"));
    struct report_files files = {0};
    CHECK(report_files(object, &files, &error) || error.kind == ERROR_INPUT);
    const char *page = file_named(&files, "report.html");
    CHECK(!strstr(page, "\"nan") && !strstr(page, "-nan") && !strstr(page, " nan") &&
          !strstr(page, "\"inf"));
    size_t left_out = 0;
    CHECK(report_timeline(object, 100000, &text, &left_out, &error) || error.kind == ERROR_INPUT);
    CHECK(report_nccl_table(object, &text, &error) || error.kind == ERROR_INPUT);
    report_files_free(&files);
    text_free(&text);
}

struct damage {
    json_t *whole, *substitutes;
    enum report_kind kind;
    size_t tried;
};

/* Puts each substitute in turn in the place of each value under `parent`. */
static void damage_under(struct damage *damage, json_t *parent)
{
    void *at = json_object_iter(parent);
    for (size_t i = 0; at || i < json_array_size(parent); i++) {
        json_t *value = json_incref(at ? json_object_iter_value(at) : json_array_get(parent, i));
        for (size_t s = 0; s <= json_array_size(damage->substitutes); s++) {
            json_t *substitute = json_array_get(damage->substitutes, s);
            if (at) {
                json_object_iter_set(parent, at, substitute ? substitute : value);
            } else {
                json_array_set(parent, i, substitute ? substitute : value);
            }
            /* A number is the only thing that another number can spoil in a new way. */
            if (substitute && (!json_is_number(substitute) || json_is_number(value))) {
                check_every_output(damage->whole, damage->kind);
                damage->tried++;
            }
        }
        /* Later items of a list are like its first two. */
        if (at || i < 2) {
            damage_under(damage, value);
        }
        json_decref(value);
        at = json_object_iter_next(parent, at);
    }
}

static void check_damaged(json_t *object, enum report_kind kind)
{
    struct damage damage = {object, parse_quoted("[null, [{}], -1, 0, 1e29, 4e8]"), kind, 0};
    damage_under(&damage, object);
    CHECK(damage.tried > 50);
    json_decref(damage.substitutes);
    json_decref(object);
}

static void any_field_of_a_run_may_be_missing_mistyped_or_extreme(void)
{
    check_damaged(sample_run(), REPORT_RUN);
}

static void any_field_of_a_torus_a_dragonfly_a_training_step_or_a_job_may_be_too(void)
{
    static const char *const changes[] = {
        "{'fabric':{'dims':[2,1,2],'edges':{'from':[0],'to':[1]},"
        " 'vertices':{'name':['nic0','nic1'],'kind':['nic','nic'],'node':[0,3]}}}",
        "{'fabric':{'topology':'dragonfly','edges':{'from':[0,1],'to':[1,2]},'vertices':"
        " {'name':['s0','s1','nic0'],'kind':['switch','switch','nic'],'group':[0,1,-1]}}}",
        "{'ops':[{'op':'training','time_s':3,'step_s':3,'compute_s':1,'bubble_s':1,'tp':2,"
        " 'communication_s':1,'parallelism':[{'kind':'data','exposed_s':1,'sent_bytes':8}]}],"
        "'jobs':[{'name':'a','time_s':3,'solo_s':2,'slowdown':1.5}]}",
    };
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        json_t *run = parse_quoted("{'format':1,'status':'completed','time_s':3,'ops':[],"
                                   "'network':{'chunk_hops':1},"
                                   "'links':{'from':[0],'to':[1],'busy_share':[1]}}");
        json_t *change = parse_quoted(changes[i]);
        json_object_update(run, change);
        json_decref(change);
        check_damaged(run, REPORT_RUN);
    }
}

static void any_field_of_a_sweep_may_be_missing_mistyped_or_extreme(void)
{
    check_damaged(sample_sweep(), REPORT_SWEEP);
}

static void any_field_of_a_validation_may_be_missing_mistyped_or_extreme(void)
{
    check_damaged(sample_validation(), REPORT_VALIDATION);
}

static void an_object_of_another_kind_is_refused_or_shown_as_far_as_it_goes(void)
{
    json_t *others = parse_quoted("[{}, [], 3, {'format':1}, {'format':1,'points':[1]}]");
    for (size_t i = 0; i < json_array_size(others); i++) {
        for (enum report_kind kind = REPORT_UNKNOWN; kind <= REPORT_TOPO; kind++) {
            check_every_output(json_array_get(others, i), kind);
        }
    }
    CHECK_EQUAL(report_kind_of(json_array_get(others, 3)), REPORT_UNKNOWN);
    json_decref(others);
}

TEST_MAIN(TEST(any_field_of_a_run_may_be_missing_mistyped_or_extreme),
          TEST(any_field_of_a_torus_a_dragonfly_a_training_step_or_a_job_may_be_too),
          TEST(any_field_of_a_sweep_may_be_missing_mistyped_or_extreme),
          TEST(any_field_of_a_validation_may_be_missing_mistyped_or_extreme),
          TEST(an_object_of_another_kind_is_refused_or_shown_as_far_as_it_goes))
