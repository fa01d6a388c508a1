/* Follow the perturbed leader with one perturbation for all time: u is the least eigenvector of
 * C + R, where R has random eigenvectors and exponential eigenvalues of mean 1/eta. */
#include "lib/base/rng.h"
#include "lib/engines/krylov.h"
#include "lib/learners/rules.h"

#include <cblas.h>
#include <math.h>

/* How far above the least eigenvalue the leader may be. A trial's regret gains no more. */
static const double leader_tolerance = 1e-4;

static enum matlunch_status fpl_fixed_check(const struct matlunch_config *config,
                                            struct matlunch_error *error)
{
    if (config_is_tuned(config))
        return MATLUNCH_OK;
    return REFUSE(error, MATLUNCH_INVALID,
                  "fpl-fixed needs eta, horizon or budget to size its perturbation; give one, or "
                  "use sketch, which needs none");
}

static double fpl_fixed_rate(const struct matlunch_config *config)
{
    double n = (double)config->n;
    double budget = config->horizon ? (double)config->horizon : config->budget;
    return config->eta > 0 ? config->eta : sqrt(log(n) / (n * budget));
}

/* R and then C + R, as packed triangles. R follows from the seed, so it is not saved. */
static size_t fpl_fixed_workspace(const struct matlunch_config *config)
{
    return 2 * sum_packed_length(config->space, config->n);
}

static double fpl_fixed_work(const struct matlunch_config *config)
{
    return 2 * pow((double)config->n, 3);
}

/* Borders R with one eigenvalue at a time, and then reflects the new axis onto a random direction.
 * That makes the eigenvectors uniform over the orthogonal group. */
static void draw_perturbation(struct player *player, double *triangle)
{
    struct rng rng = rng_for(player->config->seed, 0, RNG_PERTURBATION);
    double mean = 1 / fpl_fixed_rate(player->config), *v = player->spare, *w = player->along;
    for (size_t k = 1; k <= player->config->n; k++) {
        triangle[k * (k + 1) / 2 - 1] = -mean * log(rng_uniform(&rng));
        rng_gaussians(&rng, v, k);
        v[k - 1] += copysign(cblas_dnrm2(k, v, 1), v[k - 1]);
        cblas_dscal(k, 1 / cblas_dnrm2(k, v, 1), v, 1);
        cblas_dspmv(CblasRowMajor, CblasLower, k, 1, triangle, v, 1, 0, w, 1);
        cblas_daxpy(k, -cblas_ddot(k, v, 1, w, 1), v, 1, w, 1);
        cblas_dspr2(CblasRowMajor, CblasLower, k, -2, v, 1, w, 1, triangle);
    }
}

static void fpl_fixed_issue(struct player *player)
{
    size_t length = sum_packed_length(player->config->space, player->config->n);
    double *perturbation = player->workspace, *perturbed = perturbation + length;
    if (perturbation[0] == 0) /* it is positive definite once drawn */
        draw_perturbation(player, perturbation);
    const double *sum = sum_triangle(player->sum);
#pragma omp simd
    for (size_t i = 0; i < length; i++)
        perturbed[i] = sum[i] + perturbation[i];
    krylov_issue_leader(player, perturbed, leader_tolerance);
}

const struct rule fpl_fixed_rule = {
    .type = {"fpl-fixed", &rule_family, REAL_SPACE, SETTINGS("eta", "horizon", "budget")},
    .game = &trace_loss_game,
    .engine = &krylov_engine,
    .range = RANGE_REQUIRED,
    .check = fpl_fixed_check,
    .workspace = fpl_fixed_workspace,
    .work = fpl_fixed_work,
    .issue = fpl_fixed_issue,
};
