#include "lib/fields/fields.h"

#include "lib/engines/spectral.h"
#include "lib/fields/eigenspace.h"
#include "lib/fields/statistics.h"
#include "lib/stages/distance.h"

#include <math.h>
#include <string.h>

static void write_density(struct player *player, double *matrix)
{
    if (player->rule->density)
        player->rule->density(player, matrix);
    else
        sum_compose(player->sum, spectral_density(player), matrix);
}

/* A direction, or in the classical space a choice. */
static void write_draw(struct player *player, double *draw)
{
    if (player->rule->issue)
        memcpy(draw, player_draw(player), player->stages[STAGE_DRAW].length * sizeof *draw);
    else if (player->config->space == MATLUNCH_CLASSICAL)
        eigenspace_draw_eigenvector(player, draw);
    else
        eigenspace_draw_direction(player, draw);
}

/* The running minimum keeps round-off from unsorting ties. */
static void write_eigenvalues(struct player *player, double *descending)
{
    const double *density = spectral_density(player);
    double least = INFINITY;
    for (size_t rank = 0; rank < player->config->n; rank++)
        descending[rank] = least = fmin(least, density[eigenspace_index(player, rank)]);
}

/* Round-off must not make a variance of zero negative. */
static void write_variances(struct player *player, double *variances)
{
    const double *eigenvalues = sum_eigenvalues(player->sum);
    double resolution = spectral_resolution(player->config, eigenvalues, 0);
    for (size_t rank = 0; rank < player->config->k; rank++) {
        double total = eigenvalues[eigenspace_index(player, rank)];
        variances[rank] = total <= 0 && total >= -resolution ? 0 : total / player->ledger->mass;
    }
}

static void write_weights(struct player *player, double *weights)
{
    memcpy(weights, spectral_weights(player), player->config->n * sizeof *weights);
}

static enum matlunch_status describe_losses(struct player *player, const struct round *round,
                                            const struct matlunch_report *report,
                                            struct matlunch_error *error)
{
    (void)player;
    (void)error;
    memcpy(report->fields[MATLUNCH_LOSSES], round->losses, round->rows * sizeof(double));
    return MATLUNCH_OK;
}

/* What a field asks of the player. */
enum {
    CENTRED = 1 << 0,
    CLASSICAL = 1 << 1,
    MATRICES = 1 << 2,
    SUBSPACES = 1 << 3,
    SPECTRUM = 1 << 4,
    FRAME = 1 << 5, /* the scratch of that name */
};

/* A field has `write` or `describe`. One call of `describe` serves all the rows that share it. The
 * density is first, since composing it may renew the eigenbasis that the rest read. */
static const struct field {
    unsigned needs;
    void (*write)(struct player *player, double *values);
    enum matlunch_status (*describe)(struct player *player, const struct round *round,
                                     const struct matlunch_report *report,
                                     struct matlunch_error *error);
} fields[MATLUNCH_FIELD_COUNT] = {
    [MATLUNCH_DENSITY] = {MATRICES | SPECTRUM, .write = write_density},
    [MATLUNCH_DIRECTION] = {MATRICES | SPECTRUM, .write = write_draw},
    [MATLUNCH_EIGENVALUES] = {MATRICES | SPECTRUM, .write = write_eigenvalues},
    [MATLUNCH_COMPONENTS] = {MATRICES | SPECTRUM | FRAME, .write = eigenspace_components},
    [MATLUNCH_VARIANCES] = {MATRICES | SPECTRUM, .write = write_variances},
    [MATLUNCH_SUBSPACE] = {MATRICES | SUBSPACES | SPECTRUM | FRAME,
                           .write = eigenspace_draw_subspace},
    [MATLUNCH_WEIGHTS] = {CLASSICAL | SPECTRUM, .write = write_weights},
    [MATLUNCH_CHOICE] = {CLASSICAL | SPECTRUM, .write = write_draw},
    [MATLUNCH_DISTANCE] = {CENTRED, .describe = distance_describe},
    [MATLUNCH_CONTRIBUTIONS] = {CENTRED, .describe = distance_describe},
    [MATLUNCH_BLAME] = {CENTRED, .describe = distance_describe},
    [MATLUNCH_LOSSES] = {.describe = describe_losses},
    [MATLUNCH_MEAN] = {CENTRED, .write = statistics_mean},
    [MATLUNCH_COVARIANCE] = {CENTRED, .write = statistics_covariance},
    [MATLUNCH_PROJECTION] = {CENTRED | SPECTRUM | FRAME, .describe = statistics_project},
};

/* A rule with its own way to the density or the draw needs no spectrum for it. */
static unsigned needs_of(const struct rule *rule, enum matlunch_field field)
{
    const struct field *row = &fields[field];
    bool is_own =
        (row->write == write_density && rule->density) || (row->write == write_draw && rule->issue);
    return row->needs & ~(is_own ? SPECTRUM : 0);
}

const char *fields_obstacle(const struct learner_type *type, const struct matlunch_config *config,
                            enum matlunch_field field)
{
    const struct rule *rule = rule_of(type);
    bool classical = config->space == MATLUNCH_CLASSICAL;
    unsigned needs = needs_of(rule, field);
    if (!fields[field].write && !fields[field].describe)
        return "it belongs to another learner";
    if (needs & CENTRED && config->center != MATLUNCH_ON)
        return "it needs a centred session; open pca, or hedge or ftl with center true";
    if (needs & CLASSICAL && !classical)
        return "it belongs to the classical space; ask for direction";
    if (needs & MATRICES && classical)
        return "the session is classical; ask for weights or choice";
    if (needs & SUBSPACES && !rule->finds_subspace)
        return "only pca draws one";
    if (needs & SPECTRUM && !rule->weights)
        return "it never decomposes its sum; ask for direction";
    return NULL;
}

static unsigned report_needs(const struct player *player, const struct matlunch_report *report)
{
    unsigned needs = 0;
    for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++)
        needs |= report->fields[field] ? needs_of(player->rule, field) : 0;
    return needs;
}

bool fields_need_spectrum(const struct player *player, const struct matlunch_report *report)
{
    return report_needs(player, report) & SPECTRUM;
}

enum matlunch_status fields_reserve(struct player *player, const struct matlunch_report *report)
{
    size_t length =
        report_needs(player, report) & FRAME ? frame_length(player->rule, player->config) : 0;
    return reserve_doubles(&player->frame, length) ? MATLUNCH_OK : MATLUNCH_NO_MEMORY;
}

enum matlunch_status fields_describe(struct player *player, const struct round *round,
                                     const struct matlunch_report *report,
                                     struct matlunch_error *error)
{
    enum matlunch_status status = MATLUNCH_OK;
    for (int field = 0; field < MATLUNCH_FIELD_COUNT && !status; field++) {
        bool is_due = report->fields[field] && fields[field].describe;
        for (int earlier = 0; is_due && earlier < field; earlier++)
            is_due = !report->fields[earlier] || fields[earlier].describe != fields[field].describe;
        if (is_due)
            status = fields[field].describe(player, round, report, error);
    }
    return status;
}

void fields_write(struct player *player, const struct matlunch_report *report)
{
    if (report->fields[MATLUNCH_COMPONENTS] || report->fields[MATLUNCH_VARIANCES])
        eigenspace_sharpen(player);
    for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++)
        if (report->fields[field] && fields[field].write)
            fields[field].write(player, report->fields[field]);
}

void fields_anchor(struct player *player, const struct matlunch_report *report)
{
    const double *components = report->fields[MATLUNCH_COMPONENTS];
    if (components || report->fields[MATLUNCH_PROJECTION])
        stage_write(player, STAGE_ANCHORS, components ? components : player->axes);
}
