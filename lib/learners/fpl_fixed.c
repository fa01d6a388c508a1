/* Follow the perturbed leader with one perturbation for all time: u is the least eigenvector of
 * C + R, where R has random eigenvectors and exponential eigenvalues of mean 1/eta. */
#include "lib/core/dice.h"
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
static void draw_perturbation(struct matlunch *learner, double *triangle)
{
    struct dice dice = dice_for(learner->config.seed, 0, DICE_PERTURBATION);
    double mean = 1 / fpl_fixed_rate(&learner->config), *v = learner->spare, *w = learner->along;
    for (size_t k = 1; k <= learner->config.n; k++) {
        triangle[k * (k + 1) / 2 - 1] = -mean * log(dice_uniform(&dice));
        dice_gaussians(&dice, v, k);
        v[k - 1] += copysign(cblas_dnrm2(k, v, 1), v[k - 1]);
        cblas_dscal(k, 1 / cblas_dnrm2(k, v, 1), v, 1);
        cblas_dspmv(CblasRowMajor, CblasLower, k, 1, triangle, v, 1, 0, w, 1);
        cblas_daxpy(k, -cblas_ddot(k, v, 1, w, 1), v, 1, w, 1);
        cblas_dspr2(CblasRowMajor, CblasLower, k, -2, v, 1, w, 1, triangle);
    }
}

static void fpl_fixed_issue(struct matlunch *learner)
{
    size_t length = sum_packed_length(learner->config.space, learner->config.n);
    double *perturbation = learner->workspace, *perturbed = perturbation + length;
    if (perturbation[0] == 0) /* it is positive definite once drawn */
        draw_perturbation(learner, perturbation);
    const double *sum = sum_triangle(learner->sum);
#pragma omp simd
    for (size_t i = 0; i < length; i++)
        perturbed[i] = sum[i] + perturbation[i];
    krylov_issue_leader(learner, perturbed, leader_tolerance);
}

const struct rule fpl_fixed_rule = {
    .name = "fpl-fixed",
    .game = &trace_loss_game,
    .engine = &krylov_engine,
    .takes = TAKES_TUNING,
    .range = RANGE_REQUIRED,
    .check = fpl_fixed_check,
    .workspace = fpl_fixed_workspace,
    .work = fpl_fixed_work,
    .issue = fpl_fixed_issue,
};
