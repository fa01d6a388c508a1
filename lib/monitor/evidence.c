#include "lib/monitor/evidence.h"

#include "lib/monitor/range.h"

#define RATE 0.1
#define INVERSE_VARIANCE ((2 - RATE) / RATE) /* of such an average of white noise */

#define CLIP 8.0 /* of a residual, and of the log of 1 + its square */

/* A fault that moves all sensors together shows only in the residuals given the past alone. */
#define ALONE_SHARE 0.25

/* Roughly, the mean and the standard deviation of ln(1 + z^2) for a standard normal z. */
#define SIZE_MEAN 0.55
#define SIZE_DEVIATION 0.55
#define SIZE_WEIGHT 0.25

#define GROSS_RESIDUAL 4.0
#define EXCESS_WEIGHT 100.0
#define EXCESS_LIMIT 1000.0 /* above the log of any double */

#define PRIOR_ROWS 50.0 /* of Gaussian noise, that every habit starts from */
#define SQUARES_LIMIT 1e30

/* The excess allows no tolerance, since a fault takes its own sensor's level out of range. */
struct evidence evidence_after(struct evidence evidence, double alone, double left_out,
                               double tolerance)
{
    double excess = log(fmax(fabs(left_out) / GROSS_RESIDUAL, 1));
    alone /= tolerance;
    left_out /= tolerance;
    double square = ALONE_SHARE * alone * alone + (1 - ALONE_SHARE) * left_out * left_out;
    evidence.shift += RATE * (clip(left_out, CLIP) - evidence.shift);
    evidence.size += RATE * (fmin(log1p(square), CLIP) - SIZE_MEAN - evidence.size);
    evidence.excess += RATE * (excess - evidence.excess);
    return evidence;
}

static double shift_square(struct evidence evidence)
{
    return INVERSE_VARIANCE * evidence.shift * evidence.shift;
}

/* Only a size above the usual counts, so on noise the mean of this is 1/2. */
static double size_square(struct evidence evidence)
{
    double size = fmax(evidence.size, 0) / SIZE_DEVIATION;
    return INVERSE_VARIANCE * size * size;
}

double evidence_weight(struct evidence evidence, const struct habit *habit)
{
    return shift_square(evidence) / (1 + habit->shift_allowance) +
           SIZE_WEIGHT * size_square(evidence) / (1 + habit->size_allowance);
}

double evidence_blame(struct evidence evidence, double weight)
{
    return sqrt(weight) + EXCESS_WEIGHT * evidence.excess;
}

void habit_add(struct habit *habit, struct evidence evidence)
{
    habit->rows++;
    habit->shift_squares += shift_square(evidence);
    habit->size_squares += 2 * size_square(evidence);
}

/* The root meets a restless sensor halfway: its mean square rests on few independent rows. */
static double allowance(double squares, double rows)
{
    return sqrt(fmax((squares + PRIOR_ROWS) / (rows + PRIOR_ROWS), 1)) - 1;
}

void habit_renew_allowances(struct habit *habit)
{
    habit->shift_allowance = allowance(habit->shift_squares, habit->rows);
    habit->size_allowance = allowance(habit->size_squares, habit->rows);
}

void habit_discount(struct habit *habit, double keep)
{
    habit->rows *= keep;
    habit->shift_squares *= keep;
    habit->size_squares *= keep;
}

bool evidence_is_sound(struct evidence evidence)
{
    return fabs(evidence.shift) <= 2 * CLIP && fabs(evidence.size) <= 2 * CLIP &&
           is_within(evidence.excess, 0, 2 * EXCESS_LIMIT);
}

bool habit_is_sound(const struct habit *habit)
{
    return is_count(habit->rows) && is_within(habit->shift_squares, 0, SQUARES_LIMIT) &&
           is_within(habit->size_squares, 0, SQUARES_LIMIT) &&
           is_within(habit->shift_allowance, 0, SQUARES_LIMIT) &&
           is_within(habit->size_allowance, 0, SQUARES_LIMIT);
}
