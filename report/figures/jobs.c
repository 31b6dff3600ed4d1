/* Each job against its time alone. */
#include "report/figures/figures.h"
#include "report/plot/charts.h"

void draw_jobs(struct document *document, const json_t *jobs)
{
    struct bar_chart chart = {.document = document, .axis = {.title = "time", .unit = UNIT_TIME}};
    for (size_t i = 0; i < MIN(json_array_size(jobs), BARS_MAX); i++) {
        const json_t *job = json_array_get(jobs, i);
        double time_s = field_number(job, "time_s");
        double solo_s = field_number(job, "solo_s");
        size_t row = bars_row(&chart, field_text(job, "name"),
                              field(job, "slowdown") ? show_field(job, "slowdown").text
                                                     : field_text(job, "status"),
                              false);
        bars_add(&chart, (struct bar){row, BAR_SOLID, 0, solo_s, .colour = BLUE, .name = "alone"});
        if (time_s > solo_s) {
            bars_add(&chart, (struct bar){row, BAR_SOLID, solo_s, time_s, .colour = ORANGE,
                                          .name = "lost to neighbours"});
        }
    }
    bars_write(&chart, "jobs",
               "Each job's time alone, what sharing the fabric adds, and its slowdown.");
}
