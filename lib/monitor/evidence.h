/* The case against one sensor: running averages of its residuals, measured against those that it
 * has had in health. */
#ifndef MONITOR_EVIDENCE_H
#define MONITOR_EVIDENCE_H

#include <stdbool.h>

/* Both are saved byte for byte, and start as zeros. */
struct evidence {
    double shift;  /* of the residual: it finds a bias */
    double size;   /* of the log of its square: it finds noise */
    double excess; /* of the log of what is gross: it tells apart faults that the two clip */
};

/* Discounted sums over healthy rows, and the allowances that were last drawn from them. */
struct habit {
    double rows, shift_squares, size_squares;
    double shift_allowance, size_allowance; /* less 1 */
};

/* With one more pair of residuals (residuals.h), at this tolerance (model.h). */
struct evidence evidence_after(struct evidence evidence, double alone, double left_out,
                               double tolerance);

/* About a squared z-score: 1 on Gaussian noise. */
double evidence_weight(struct evidence evidence, const struct habit *habit);

/* The root of the weight, raised for residuals that are so large that the weight clips them. */
double evidence_blame(struct evidence evidence, double weight);

void habit_add(struct habit *habit, struct evidence evidence);
void habit_renew_allowances(struct habit *habit);
void habit_discount(struct habit *habit, double keep);

bool evidence_is_sound(struct evidence evidence);
bool habit_is_sound(const struct habit *habit);

#endif
