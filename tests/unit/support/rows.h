/* Tables of rows, and their textbook statistics. */
#ifndef SUPPORT_ROWS_H
#define SUPPORT_ROWS_H

#include "tests/unit/support/draw.h"

/* `count` rows of `length` doubles, correlated and off centre. Release them with free. */
double *rows_draw(struct draw *draw, size_t count, size_t length);

/* The mean and the n x n covariance of real rows, in two passes. */
void rows_moments(const double *rows, size_t count, size_t n, double *mean, double *covariance);

/* Learns them as one block, which must be accepted. */
struct matlunch_report rows_learn(struct matlunch *learner, const double *rows, size_t count);

#endif
