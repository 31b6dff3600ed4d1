/* Judges, after a run, whether its chunk was coarse for what happened in it. */
#include "study/run_study.h"

/* NULL if the chunk is not known to matter. */
static const char *reason_for_doubt(const struct study *study, const struct runner *runner)
{
    struct network_totals totals = engine_totals(runner->engine);
    if (totals.drops) {
        return "packets were lost";
    }
    if (totals.ecn_marks) {
        return "congestion control was reacting";
    }
    if (totals.pauses && study->chunk_bytes > 65536) {
        return "ports were paused";
    }
    return NULL;
}

void study_add_chunk(struct study *study, const struct runner *runner, struct json_sink *result)
{
    struct findings out = sink_findings(result);
    int64_t mtu_bytes = study->scenario->network.mtu_bytes;
    int64_t packets = study->chunk_bytes / mtu_bytes;
    bool exact = packets == 1 || study->work.largest_transfer_bytes <= mtu_bytes;
    const char *reason = exact ? NULL : reason_for_doubt(study, runner);
    found_flag(&out, "chunk.auto", study->scenario->run.chunk_bytes == CHUNK_AUTO);
    found_count(&out, "chunk.packets", packets);
    found_flag(&out, "chunk.coarse", reason != NULL);
    if (reason) {
        struct text text = {0};
        text_printf(&text,
                    "chunks of %s are coarse for this run, since %s, so it may be more than 5%% "
                    "from single packets; --refine measures that, and --set run.chunk=packet is "
                    "exact",
                    format_size((double)study->chunk_bytes).text, reason);
        warn(&study->warnings, "%s", text_chars(&text));
        sink_take_text(result, "chunk.text", &text);
    }
}
