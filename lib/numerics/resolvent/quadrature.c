/* ln(x/c) is the integral over s > 0 of 1/(c+s) - 1/(x+s), whose poles lie in [-high, -low].
 * Putting s = low sc^2(u) and u = K acos(-v)/pi, for Jacobi's sc with quarter period K, moves all
 * of them onto one ellipse around -1 <= v <= 1. Gauss-Legendre in v then gains a factor
 * exp(pi^2/K) with each node, and K is only ln(16 high/low)/2. */
#include "lib/numerics/resolvent/quadrature.h"

#include <math.h>

enum {
    NEWTON_STEPS = 4, /* from an asymptotic guess at a Legendre root to full precision */
    IMAGES = 7        /* zeros and poles of sc on each side that still count in doubles */
};

/* A narrow interval is widened, which keeps the product for sc short. */
static double quarter_period(struct interval interval)
{
    return log(16 * fmax(interval.high / interval.low, 16)) / 2;
}

size_t quadrature_size(struct interval interval, double error)
{
    return (size_t)ceil(quarter_period(interval) * log(8 / error) / (M_PI * M_PI));
}

/* A function's value and derivative. */
struct tangent {
    double value, slope;
};

/* P(cos angle) for the Legendre polynomial of this degree, as a function of the angle. */
static struct tangent legendre(size_t degree, double angle)
{
    double v = cos(angle), before = 1, value = v;
    for (size_t k = 2; k <= degree; k++) {
        double next = ((2 * k - 1) * v * value - (k - 1) * before) / k;
        before = value;
        value = next;
    }
    return (struct tangent){value, degree * (v * value - before) / sin(angle)};
}

/* sc(u), as a product over its zeros and poles: the even and odd multiples of the period. */
static struct tangent jacobi_sc(double u, double period)
{
    double value = exp(u) / 2, logarithmic_slope = 1;
    for (int j = -IMAGES; j <= IMAGES + 1; j++) {
        double distance = u - j * period, factor = -expm1(-2 * fabs(distance));
        double slope = copysign(2 * (1 - factor) / factor, distance);
        value *= j % 2 ? 1 / factor : factor;
        logarithmic_slope += j % 2 ? -slope : slope;
    }
    return (struct tangent){value, value * logarithmic_slope};
}

double quadrature_build(struct interval interval, size_t size, double *nodes, double *weights)
{
    double period = quarter_period(interval), centre = sqrt(interval.low) * sqrt(interval.high);
    double offset = log(centre);
    for (size_t j = 0; j < size; j++) {
        double angle = M_PI * (j + 0.75) / (size + 0.5);
        struct tangent p = legendre(size, angle);
        for (int step = 0; step < NEWTON_STEPS; step++) {
            angle -= p.value / p.slope;
            p = legendre(size, angle);
        }
        double du = 2 / (p.slope * p.slope) * period / (M_PI * sin(angle));
        struct tangent sc = jacobi_sc(period * angle / M_PI, period);
        nodes[j] = interval.low * sc.value * sc.value;
        weights[j] = interval.low * 2 * sc.value * sc.slope * du;
        offset += weights[j] / (centre + nodes[j]);
    }
    return offset;
}
