/* cmocka, and comparisons of doubles that NaN cannot pass. */
#ifndef SUPPORT_CHECK_H
#define SUPPORT_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* |got - wanted| <= tolerance. */
#define assert_close(got, wanted, tolerance)                                                       \
    check_close(1, &(double){got}, &(double){wanted}, tolerance, #got, __FILE__, __LINE__)

/* The same for each of `count` doubles. */
#define assert_all_close(count, got, wanted, tolerance)                                            \
    check_close(count, got, wanted, tolerance, #got, __FILE__, __LINE__)

void check_close(size_t count, const double *got, const double *wanted, double tolerance,
                 const char *what, const char *file, int line);

/* `count` zeros, never NULL. Release them with free. */
double *doubles(size_t count);

/* The largest magnitude. */
double largest(size_t count, const double *values);

#endif
