/* What is known of one sensor apart from the others: its recent level, its gaps, its resolution,
 * and how long it holds a value. */
#ifndef MONITOR_SENSOR_H
#define MONITOR_SENSOR_H

#include "lib/monitor/screen.h"

enum {
    SENSOR_SEED = 9
};

/* Saved byte for byte. All zeros is a sensor that has given no value. */
struct sensor {
    double level; /* e: an exponential average of the values, carried on by the trend */
    double trend; /* of the level, per row */
    double last;  /* value */

    double gap;      /* rows since that value */
    double interval; /* the usual rows from one value to the next; 0 before the first */

    double step;      /* the smallest change so far; 0 if there has been none */
    double magnitude; /* the largest reading in the baseline, for the size of round-off */

    double reach; /* a value further than this from the level is wild; 0 if not yet known */
    double wild;  /* values in a row that have been */

    /* Its last lasting jump, until another undoes it, and the level before that. */
    double jump, origin;
    double has_drifted_back; /* 1 once the level has gone halfway to there with no jump */

    struct glitches glitches;
    double patience; /* wild values in a row that count as gaps; 0 unless glitches are its habit */

    double run;         /* equal values in a row */
    double longest_run; /* that was healthy */
    double changes;

    /* A sensor that starts after the baseline gets its level and reach from its first values. */
    double seeds;
    double seed[SENSOR_SEED];
};

/* Whether its gap has gone on so long that its level is out of date. */
bool sensor_is_absent(const struct sensor *sensor);

/* The rows by which its usual interval is over three. A sensor is slow if that is above 0. */
double sensor_slowness(const struct sensor *sensor);

/* The least standard deviation that its rounding allows. */
double sensor_resolution(const struct sensor *sensor);

/* value - level: what the model predicts. NaN for a gap, and for the value that ends an absence. */
double sensor_change(const struct sensor *sensor, double value);

/* True for any value while its reach is unknown. */
bool sensor_is_wild(const struct sensor *sensor, double value);

/* The change over the least that is wild, or 0 if it is not wild or is a glitch. In a gap, the last
 * value still counts. */
double sensor_wildness(const struct sensor *sensor, double value);

/* Whether the value is wild, and within its patience. */
bool sensor_is_glitch(const struct sensor *sensor, double value);

/* The sign of a jump that it has not come back from, or 0. */
double sensor_jump_sign(const struct sensor *sensor);

/* Its run of equal values, with this one, over the longest that is believable. Above 1 is stuck. */
double sensor_stuckness(const struct sensor *sensor, double value);

/* Takes a change from one value to the next into `step`. */
void sensor_note_step(struct sensor *sensor, double change);

/* Moves the level through a gap, by the change that was expected. Only a healthy row moves the
 * trend. */
void sensor_move(struct sensor *sensor, double change, bool is_healthy);

/* Moves on by a row of the baseline. Its values are screened, so every one is believed. */
void sensor_learn(struct sensor *sensor, double value);

/* Moves on by a later row. True if it was constant and has moved for good, so that with `adapts` it
 * is to be learned afresh. */
bool sensor_follow(struct sensor *sensor, double value, bool is_healthy, bool adapts);

bool sensor_is_sound(const struct sensor *sensor);

#endif
