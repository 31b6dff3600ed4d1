/* Commands, options, help and exit codes. */
#include "tests/cli/scenarios.h"
#include "tests/support/check.h"
#include "tests/support/command.h"

#include <string.h>

/* Shell: every command, and every option of the command $c, as the help lists them. */
#define COMMANDS "$(weft --help | sed -n 's/^  \\([a-z][a-z]*\\) .*/\\1/p')"
#define OPTIONS "$(weft $c --help | sed -n 's/^  \\(--[a-z-]*\\) .*/\\1/p')"

static void version_and_help_go_to_standard_output(void)
{
    CHECK_TEXT(shell(NULL, "weft --version").out, "weft " WEFT_VERSION "\n");
    CHECK_CONTAINS(shell(NULL, "weft --help").out, "run SCENARIO");
    CHECK_CONTAINS(shell(NULL, "weft help run").out, "--workers N");
    CHECK_CONTAINS(shell(NULL, "weft model ring --help").out, "--ranks");
    CHECK_EXIT(shell(NULL, "weft"), 2, "Usage");
}

static void the_man_page_and_the_docs_name_every_command_and_option(void)
{
    struct outcome missing = shell(
        NULL,
        "sed 's/\\\\-/-/g' '%s/cli/weft.1' > man; cp '%s/docs/cli.md' page; n=0; "
        "for c in " COMMANDS "; do for word in \"weft $c\" " OPTIONS "; do n=$((n + 1)); "
        "for f in man page; do grep -qe \"$word\" $f || echo $f lacks $word; done; done; done; "
        "[ $n -gt 30 ]",
        WEFT_SOURCE_DIR, WEFT_SOURCE_DIR);
    CHECK_EXIT(missing, 0, "");
    CHECK_TEXT(missing.out, "");
}

#define DEFINE_OFFERS                                                                              \
    "source '" WEFT_SOURCE_DIR "/cli/weft.bash'; "                                                 \
    "offers() { COMP_WORDS=(weft \"$@\"); COMP_CWORD=$#; _weft; echo \" ${COMPREPLY[*]} \"; }; "

static void completion_offers_every_command_and_option(void)
{
    struct outcome missing =
        shell(DEFINE_OFFERS "commands=$(offers ''); for c in " COMMANDS "; do "
                            "[[ $commands == *\" $c \"* ]] || echo $c; options=$(offers $c --); "
                            "for o in " OPTIONS "; do [[ $options == *\" $o \"* ]] || echo $c $o; "
                            "done; done",
              "bash");
    CHECK_EXIT(missing, 0, "");
    CHECK_TEXT(missing.out, "");
    CHECK_TEXT(shell(DEFINE_OFFERS "offers run gradient-s; offers run x --format nc; "
                                   "offers topo x --format = do; offers model rin; "
                                   "offers model ring --ranks 4 --siz",
                     "bash")
                   .out,
               " gradient-sync \n nccl-tests \n dot \n ring \n --size \n");
}

static void bad_usage_is_refused_with_a_remedy(void)
{
    static const char *const cases[][2] = {
        {"rnu -", "did you mean run?"},
        {"gradient-sync", "weft run gradient-sync"},
        {"run", "weft run SCENARIO"},
        {"run - --jsno", "did you mean --json?"},
        {"run - --json=yes", "takes no value"},
        {"run - --out", "--out: needs a value"},
        {"run - --out --json", "--out: needs a value"},
        {"run - --out a --out b", "twice"},
        {"run - run.seed=2", "put --set before it"},
        {"run - --set run.seed", "KEY=VALUE"},
        {"run - --set fabric.node=2", "nodes"},
        {"run - --workers 0", "--workers"},
        {"run - --workers many", "--workers"},
        {"run - --point-timeout 5", "--point-timeout"},
        {"run - --launcher srun", "one run"},
        {"run - --format xml", "table, json, csv or nccl-tests"},
        {"run - --format csv --json", "keep one"},
        {"run gradient-sink", "gradient-sync"},
        {"examples gradient-sink", "gradient-sync"},
        {"model ring --ranks 4 --sise 1GB", "size"},
        {"validate - -", "both be standard input"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = shell(SMALL, "weft %s", cases[i][0]);
        CHECK_EXIT(outcome, 2, cases[i][1]);
        CHECK_TEXT(outcome.out, "");
        CHECK(strchr(outcome.err, '\n') == strrchr(outcome.err, '\n'));
    }
}

static void bad_input_names_file_line_and_key(void)
{
    CHECK_EXIT(shell(SMALL "run: {sede: 2}\n", "cat > bad.yaml; weft run bad.yaml"), 2,
               "bad.yaml:4: run.sede: ");
}

static void set_and_flows_shape_the_result(void)
{
    json_t *result = command_run(SMALL, "--set=workload.a.size=8MB --set fabric.nodes=2 --flows");
    CHECK_EQUAL(number_at(result, "ops.0.sent_bytes"), 2 * 8e6);
    CHECK(json_array_size(json_at(result, "flows")) >= 4);
}

static void model_takes_values_after_a_space_or_an_equals_sign(void)
{
    struct outcome ring =
        shell(NULL, "weft model ring --ranks 64 --size=16GB --json --rate 50GB/s --latency=5us");
    CHECK_NEAR(number_at(ring.json, "time_s"), 2 * 63 * (5e-6 + 16e9 / 64 / 50e9), 1e-12);
}

static void what_check_prints_runs_to_the_same_result(void)
{
    struct outcome again = shell(SMALL, "weft check - | weft run - --json");
    CHECK(json_equal(again.json, command_run(SMALL, "")));
}

static void a_listed_example_can_be_printed_and_checked(void)
{
    CHECK_CONTAINS(shell(NULL, "weft examples | cut -d' ' -f1").out, "gradient-sync\n");
    CHECK_EXIT(shell(NULL, "weft examples gradient-sync | weft check -"), 0, "");
}

static void a_run_that_ends_early_exits_1_with_its_result(void)
{
    struct outcome outcome = shell(SMALL, "weft run - --json --set run.time_limit=2us");
    CHECK_EXIT(outcome, 1, "");
    CHECK_TEXT(text_at(outcome.json, "status"), "time-limit");
}

static void json_numbers_are_short_and_text_is_untouched(void)
{
    struct outcome outcome = shell("name: 'a\\\" 0.10000000000000001'\n"
                                   "workload: [{op: compute, time: 100ms}]\n",
                                   "weft run - --json");
    CHECK_CONTAINS(outcome.out, "\"time_s\": 0.1,");
    CHECK_TEXT(text_at(outcome.json, "scenario.name"), "a\\\" 0.10000000000000001");
}

TEST_MAIN(TEST(version_and_help_go_to_standard_output),
          TEST(the_man_page_and_the_docs_name_every_command_and_option),
          TEST(completion_offers_every_command_and_option),
          TEST(bad_usage_is_refused_with_a_remedy), TEST(bad_input_names_file_line_and_key),
          TEST(set_and_flows_shape_the_result),
          TEST(model_takes_values_after_a_space_or_an_equals_sign),
          TEST(what_check_prints_runs_to_the_same_result),
          TEST(a_listed_example_can_be_printed_and_checked),
          TEST(a_run_that_ends_early_exits_1_with_its_result),
          TEST(json_numbers_are_short_and_text_is_untouched))
