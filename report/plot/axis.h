/* An axis: from the values that it must hold to round ticks and a title with its unit. */
#pragma once

#include "report/plot/svg.h"

#define AXIS_MAX_TICKS 12

struct axis {
    const char *title; /* without the unit */
    enum unit unit;
    bool may_be_log;         /* it is, if the values are positive and far apart */
    bool must_be_log;        /* if they are positive */
    bool near_values;        /* else a linear axis reaches 0 */
    bool exact_ends;         /* else a linear axis ends on ticks */
    const double *own_ticks; /* such as a sweep's values; used where their labels fit */
    size_t own_tick_count;

    /* Set by the functions below. */
    bool has_values, log;
    double low, high, from_px, to_px;
    const char *caption;
    size_t tick_count;
    struct tick {
        double value;
        struct label label;
    } ticks[AXIS_MAX_TICKS];
};

/* Ignores NAN. */
void axis_hold(struct axis *axis, double value);
/* Once, after every value is held. An upward axis has `to_px` under `from_px`. */
void axis_fit(struct document *document, struct axis *axis, double from_px, double to_px);
double axis_px(const struct axis *axis, double value);
double axis_label_width(const struct axis *axis);

/* With grid lines from `top`; the figure then ends below the axis's title. */
void draw_x_axis(struct figure *figure, const struct axis *axis, double top, double bottom);
void draw_y_axis(struct figure *figure, const struct axis *axis, double left, double right);
