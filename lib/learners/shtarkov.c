/* Shtarkov's minimax strategy for a known horizon, played on eigenvalues.
 *
 * With r trials left, w_i = E[k_i]/r, where the counts k still to come sum to r and have odds
 *
 *     product over i of a_i[k_i],    a_i[k] = (s_i + k)^(s_i + k) z^k / k!
 *
 * for any z > 0. The partial sum k_1 + ... + k_i then has odds head[j] tail[r - j], where head is
 * the product of the first i series and tail that of the others, and E[k_i] is a difference of two
 * such means. z is chosen to make r a typical total. Then only the terms near each series' peak
 * matter: dropping the rest saves most of the work, and nothing underflows. */
#include "lib/learners/rules.h"
#include "lib/numerics/kernels/numbers.h"

#include <cblas.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define WORK_LIMIT 1e10  /* n horizon^2 */
#define NEGLIGIBLE 1e-24 /* of a series' largest term */

/* A series cut at degree r. Its terms outside [first, end) count as zero and are never read. */
struct series {
    size_t first;
    size_t end;
    double terms[];
};

/* The workspace holds the series below, then the tail after each eigenvalue. */
enum {
    FACTOR,
    HEAD,
    OTHER_HEAD,
    TAILS,
};

static size_t series_length(uint64_t degree)
{
    return sizeof(struct series) / sizeof(double) + degree + 1;
}

static size_t shtarkov_workspace(const struct matlunch_config *config)
{
    return (TAILS + config->n) * series_length(config->horizon);
}

/* Places do not move as r falls, so that no memory changes its type. */
static struct series *series_at(const struct player *player, size_t place)
{
    return (struct series *)(player->workspace + place * series_length(player->config->horizon));
}

static void set_to_one(struct series *series)
{
    series->first = 0;
    series->end = 1;
    series->terms[0] = 1;
}

/* a_i is close to a negative binomial series, of a shape between g(s)/e, which fits its first
 * terms, and s + 1/2, which fits its late ones. Its mean is the shape times `odds`. */
static double shape_of(double count, double lateness)
{
    return lateness * (count + 0.5) + (1 - lateness) * log_loss_growth(count) / M_E;
}

struct tilt {
    double lateness;
    double odds;
    double z;
};

static struct tilt choose_tilt(const double *counts, size_t n, double r)
{
    double total = 0;
    for (size_t i = 0; i < n; i++)
        total += fmax(counts[i], 0) + 0.5;
    struct tilt tilt = {.lateness = r / (r + total)};
    double shape = 0;
    for (size_t i = 0; i < n; i++)
        shape += shape_of(fmax(counts[i], 0), tilt.lateness);
    tilt.odds = r / shape;
    tilt.z = r / (r + shape) / M_E;
    return tilt;
}

/* Works outwards from the mean, by the ratio a[k + 1]/a[k] = z g(s + k)/(k + 1). */
static void expand(double count, struct tilt tilt, size_t r, struct series *a)
{
    size_t middle = (size_t)fmin(tilt.odds * shape_of(count, tilt.lateness), (double)r);
    a->terms[middle] = 1;
    size_t k = middle;
    for (; k < r && a->terms[k] > NEGLIGIBLE; k++)
        a->terms[k + 1] = a->terms[k] * tilt.z * log_loss_growth(count + k) / (double)(k + 1);
    a->end = k + 1;
    for (k = middle; k > 0 && a->terms[k] > NEGLIGIBLE; k--)
        a->terms[k - 1] = a->terms[k] * (double)k / (tilt.z * log_loss_growth(count + (k - 1)));
    a->first = k;
}

/* Scales the largest term to 1, and drops the negligible ones at both ends. */
static void trim(struct series *series)
{
    double *terms = series->terms;
    double scale = 1 / values_peak(terms + series->first, series->end - series->first);
    for (size_t k = series->first; k < series->end; k++)
        terms[k] *= scale;
    while (terms[series->first] < NEGLIGIBLE)
        series->first++;
    while (terms[series->end - 1] < NEGLIGIBLE)
        series->end--;
}

static void multiply(const struct series *a, const struct series *b, size_t r,
                     struct series *product)
{
    product->first = a->first + b->first;
    product->end = least(a->end + b->end - 1, r + 1);
    memset(product->terms + product->first, 0, (product->end - product->first) * sizeof(double));
    for (size_t k = a->first; k < a->end && k + b->first <= r; k++)
        cblas_daxpy((int)(least(b->end, r + 1 - k) - b->first), a->terms[k], b->terms + b->first, 1,
                    product->terms + k + b->first, 1);
    trim(product);
}

/* The mean of j under the odds head[j] tail[r - j]. */
static double mean_split(const struct series *head, const struct series *tail, size_t r)
{
    double mass = 0;
    double moment = 0;
    for (size_t j = head->first; j < head->end && r - j >= tail->first; j++) {
        if (r - j < tail->end) {
            double odds = head->terms[j] * tail->terms[r - j];
            mass += odds;
            moment += (double)j * odds;
        }
    }
    return moment / mass;
}

static void shtarkov_weights(const struct player *player, const double *counts, double *weights)
{
    size_t n = player->config->n;
    size_t r = trials_left(player);
    struct tilt tilt = choose_tilt(counts, n, (double)r);
    struct series *factor = series_at(player, FACTOR);

    set_to_one(series_at(player, TAILS + n - 1));
    for (size_t i = n - 1; i > 0; i--) {
        if (i == n - 1 || counts[i] != counts[i + 1])
            expand(fmax(counts[i], 0), tilt, r, factor);
        multiply(factor, series_at(player, TAILS + i), r, series_at(player, TAILS + i - 1));
    }

    set_to_one(series_at(player, HEAD));
    double taken = 0;
    for (size_t i = 0; i + 1 < n; i++) {
        struct series *head = series_at(player, i % 2 ? HEAD : OTHER_HEAD);
        if (i == 0 || counts[i] != counts[i - 1])
            expand(fmax(counts[i], 0), tilt, r, factor);
        multiply(factor, series_at(player, i % 2 ? OTHER_HEAD : HEAD), r, head);
        double mean = mean_split(head, series_at(player, TAILS + i), r);
        weights[i] = (mean - taken) / (double)r;
        taken = mean;
    }
    weights[n - 1] = 1 - taken / (double)r;
}

/* The logarithm of the Shtarkov sum C_n. C_1 is 1, C_2 is the sum over k of T!/((T - k)! T^k), and
 * C_(j+2) = C_(j+1) + C_j T/j, which is followed here as ratios. */
static double minimax_regret(size_t n, uint64_t horizon)
{
    double trials = (double)horizon;
    double ratio = 1;
    double term = 1;
    for (uint64_t k = 0; k < horizon && term > NEGLIGIBLE; k++) {
        term *= 1 - (double)k / trials;
        ratio += term;
    }
    struct running regret = {log(ratio), 0};
    for (size_t j = 1; j + 2 <= n; j++) {
        double excess = trials / ((double)j * ratio);
        running_add(&regret, 1, log1p(excess));
        ratio = 1 + excess;
    }
    return regret.value;
}

static double shtarkov_bound(const struct player *player)
{
    if (player->ledger->t > 0)
        return player->ledger->bound;
    return minimax_regret(player->config->n, player->config->horizon);
}

/* An update needs the weights twice if it reports them, and each time expands and multiplies twice.
 */
static double shtarkov_work(const struct matlunch_config *config)
{
    double horizon = (double)config->horizon;
    return 4 * (double)config->n * (horizon + 1) * (horizon + 100);
}

static enum matlunch_status shtarkov_check(const struct matlunch_config *config,
                                           struct matlunch_error *error)
{
    double horizon = (double)config->horizon;
    if ((double)config->n * horizon * horizon <= WORK_LIMIT)
        return MATLUNCH_OK;
    return REFUSE(error, MATLUNCH_TOO_LARGE,
                  "horizon is %" PRIu64 "; shtarkov needs n * horizon^2 to be at most 1e10, so at "
                  "most %.0f for n = %zu; kt needs no horizon",
                  config->horizon, floor(sqrt(WORK_LIMIT / (double)config->n)), config->n);
}

const struct rule shtarkov_rule = {
    .type = {"shtarkov", &rule_family, ANY_SPACE, SETTINGS("horizon")},
    .game = &log_loss_game,
    .engine = &spectral_engine,
    .ends_at_horizon = true,
    .check = shtarkov_check,
    .weights = shtarkov_weights,
    .workspace = shtarkov_workspace,
    .work = shtarkov_work,
    .bound = shtarkov_bound,
};
