#include "lib/monitor/threshold.h"

#include <float.h>

#include "lib/monitor/range.h"

#define BINS_PER_E 24.0
#define TAIL 0.1 /* the share of the surprises that an exponential is fitted to */

/* The further a stream is from noise, the less its future is like its past. So what the fit has
 * over NEAR_NOISE times the threshold of noise comes to count twice. At first the fit rests on one
 * short stretch instead, and the margin is a share of the whole, if any sensor drifts. */
#define NEAR_NOISE 1.1
#define YOUNG_MARGIN 0.2

#define MEAN_SQUARED_WEIGHT 4.0 /* of a sensor's evidence, on noise */

void histogram_add(struct histogram *histogram, double surprise)
{
    histogram->counts[(int)clamp(BINS_PER_E * log(surprise), 0, HISTOGRAM_BINS - 1)]++;
}

void histogram_discount(struct histogram *histogram, double keep)
{
    for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
        histogram->counts[bin] *= keep;
}

void histogram_merge(struct histogram *histogram, const struct histogram *other)
{
    for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
        histogram->counts[bin] = clamp(histogram->counts[bin] + other->counts[bin], 0, COUNT_LIMIT);
}

double histogram_total(const struct histogram *histogram)
{
    double total = 0;
    for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
        total += histogram->counts[bin];
    return total;
}

double histogram_median(const struct histogram *histogram)
{
    int bin = 0;
    for (double left = histogram_total(histogram) / 2; bin < HISTOGRAM_BINS && left > 0; bin++)
        left -= histogram->counts[bin];
    return exp(bin / BINS_PER_E);
}

bool histogram_is_sound(const struct histogram *histogram)
{
    for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
        if (!is_count(histogram->counts[bin]))
            return false;
    return true;
}

/* knee + (mean excess over it) ln(tail / rate), where the knee has a share `tail` above it. */
static double fitted_threshold(const struct histogram *histogram, double rate)
{
    double total = histogram_total(histogram);
    if (total < 1)
        return 0;

    double tail = fmax(TAIL, rate), wanted = tail * total, left = wanted, sum = 0, knee = 1;
    for (int bin = HISTOGRAM_BINS - 1; bin >= 0 && left > 0; bin--) {
        double count = histogram->counts[bin], taken = fmin(count, left);
        if (taken == 0)
            continue;
        sum += taken * exp((bin + 1 - 0.5 * taken / count) / BINS_PER_E);
        knee = exp((bin + 1 - taken / count) / BINS_PER_E);
        left -= taken;
    }
    return knee + (sum / wanted - knee) * (log(tail) - log(rate));
}

/* On noise, a rare surprise is one weight as large as a squared normal gets at this rate, among
 * others that are usual. */
static double noise_threshold(double sensors, double rate)
{
    double largest = 2 * (log(sensors) - log(rate) - 1);
    return sqrt(sqrt(MEAN_SQUARED_WEIGHT * sensors + largest * largest));
}

double threshold_for(const struct histogram *histogram, double rate, struct outlook outlook)
{
    rate = fmax(rate, DBL_MIN);
    double noise = noise_threshold(fmax((double)outlook.sensors, 1), rate);
    double fitted = fmax(fitted_threshold(histogram, rate), noise);
    return fitted + outlook.youth * outlook.drift * YOUNG_MARGIN * fitted +
           (1 - outlook.youth) * fmax(fitted - NEAR_NOISE * noise, 0);
}
