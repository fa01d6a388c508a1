#include "tests/unit/support/check.h"

#include <math.h>
#include <stdlib.h>

void check_close(size_t count, const double *got, const double *wanted, double tolerance,
                 const char *what, const char *file, int line)
{
    for (size_t i = 0; i < count; i++) {
        double error = fabs(got[i] - wanted[i]);
        if (error <= tolerance)
            continue;
        print_error("%s [%zu of %zu] is %.17g, not %.17g: off by %.3g, allowed %.3g\n", what, i,
                    count, got[i], wanted[i], error, tolerance);
        _fail(file, line);
    }
}

double *doubles(size_t count)
{
    double *values = calloc(count ? count : 1, sizeof *values);
    if (!values)
        abort();
    return values;
}

double largest(size_t count, const double *values)
{
    double most = 0;
    for (size_t i = 0; i < count; i++)
        most = fmax(most, fabs(values[i]));
    return most;
}
