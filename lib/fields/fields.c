#include "lib/fields/fields.h"

#include "lib/engines/spectral.h"
#include "lib/fields/eigenspace.h"

#include <math.h>
#include <string.h>

enum {
    DEFAULT_DENSITY_LIMIT = 64 /* above this n, a density is too long to send unasked */
};

enum extent {
    NONE,
    BY_N,
    BY_K,
};

static const struct {
    const char *name;
    enum extent extents[2];
    bool holds_numbers; /* which are complex in the complex space */
} forms[MATLUNCH_FIELD_COUNT] = {
    [MATLUNCH_DENSITY] = {"density", {BY_N, BY_N}, true},
    [MATLUNCH_DIRECTION] = {"direction", {BY_N}, true},
    [MATLUNCH_EIGENVALUES] = {"eigenvalues", {BY_N}, false},
    [MATLUNCH_COMPONENTS] = {"components", {BY_K, BY_N}, true},
    [MATLUNCH_VARIANCES] = {"variances", {BY_K}, false},
    [MATLUNCH_SUBSPACE] = {"subspace", {BY_K, BY_N}, true},
    [MATLUNCH_WEIGHTS] = {"weights", {BY_N}, false},
    [MATLUNCH_CHOICE] = {"choice", {NONE}, false},
    [MATLUNCH_DISTANCE] = {"distance", {NONE}, false},
    [MATLUNCH_CONTRIBUTIONS] = {"contributions", {BY_N}, false},
};

const char *matlunch_field_name(enum matlunch_field field)
{
    return (unsigned)field < MATLUNCH_FIELD_COUNT ? forms[field].name : NULL;
}

static bool describes_trial(enum matlunch_field field)
{
    return field == MATLUNCH_DISTANCE || field == MATLUNCH_CONTRIBUTIONS;
}

/* Why the learner cannot give the field, or NULL if it can. */
static const char *obstacle(const struct matlunch_config *config, const struct rule *rule,
                            enum matlunch_field field)
{
    bool classical = config->space == MATLUNCH_CLASSICAL;
    if (describes_trial(field))
        return config->center == MATLUNCH_ON
                   ? NULL
                   : "it needs a centred session; open pca, or hedge or ftl with center true";
    if (field == MATLUNCH_WEIGHTS || field == MATLUNCH_CHOICE)
        return classical ? NULL : "it belongs to the classical space; ask for direction";
    if (classical)
        return "the session is classical; ask for weights or choice";
    if (field == MATLUNCH_SUBSPACE && !rule->game->discards)
        return "only pca draws one";
    if (field != MATLUNCH_DIRECTION && !rule->weights)
        return "it never decomposes its sum; ask for direction";
    return NULL;
}

static enum matlunch_status check_field(const struct matlunch_config *config,
                                        const struct rule *rule, enum matlunch_field field,
                                        struct matlunch_error *error)
{
    const char *reason = obstacle(config, rule, field);
    if (!reason)
        return MATLUNCH_OK;
    return REFUSE(error, MATLUNCH_INVALID, "%s cannot give %s: %s", rule->name, forms[field].name,
                  reason);
}

enum matlunch_status matlunch_field_shape(const struct matlunch_config *config,
                                          enum matlunch_field field, struct matlunch_shape *shape,
                                          struct matlunch_error *error)
{
    if (!matlunch_field_name(field))
        return REFUSE(error, MATLUNCH_INVALID, "there is no field number %d", (int)field);
    enum matlunch_status status = check_field(config, rule_named(config->learner), field, error);
    if (status)
        return status;
    bool is_complex = forms[field].holds_numbers && config->space == MATLUNCH_COMPLEX;
    *shape = (struct matlunch_shape){.is_complex = is_complex, .doubles = is_complex ? 2 : 1};
    for (int i = 0; i < 2 && forms[field].extents[i] != NONE; i++) {
        shape->extent[i] = forms[field].extents[i] == BY_N ? config->n : config->k;
        shape->doubles *= shape->extent[i];
        shape->rank++;
    }
    return MATLUNCH_OK;
}

enum matlunch_field matlunch_default_field(const struct matlunch_config *config)
{
    const struct rule *rule = rule_named(config->learner);
    if (config->space == MATLUNCH_CLASSICAL)
        return rule->issue ? MATLUNCH_CHOICE : MATLUNCH_WEIGHTS;
    if (rule->game->discards)
        return MATLUNCH_COMPONENTS;
    return rule->issue || config->n > DEFAULT_DENSITY_LIMIT ? MATLUNCH_DIRECTION : MATLUNCH_DENSITY;
}

enum matlunch_status fields_check(const struct matlunch *learner,
                                  const struct matlunch_report *report, bool has_trial,
                                  struct matlunch_error *error)
{
    for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++) {
        if (!report->fields[field])
            continue;
        enum matlunch_status status = check_field(&learner->config, learner->rule, field, error);
        if (status)
            return status;
        if (describes_trial(field) && !has_trial)
            return REFUSE(error, MATLUNCH_INVALID,
                          "%s describes a trial; ask for it on update or score", forms[field].name);
    }
    return MATLUNCH_OK;
}

bool fields_need_spectrum(const struct matlunch *learner, const struct matlunch_report *report)
{
    const struct rule *rule = learner->rule;
    double *const *wanted = report->fields;
    return (wanted[MATLUNCH_DENSITY] && !rule->density) ||
           (wanted[MATLUNCH_DIRECTION] && !rule->issue) ||
           (wanted[MATLUNCH_CHOICE] && !rule->issue) || wanted[MATLUNCH_EIGENVALUES] ||
           wanted[MATLUNCH_COMPONENTS] || wanted[MATLUNCH_VARIANCES] || wanted[MATLUNCH_SUBSPACE] ||
           wanted[MATLUNCH_WEIGHTS];
}

enum matlunch_status fields_reserve(struct matlunch *learner, const struct matlunch_report *report)
{
    bool components = report->fields[MATLUNCH_COMPONENTS];
    if (!components && !report->fields[MATLUNCH_SUBSPACE])
        return MATLUNCH_OK;
    size_t length = frame_length(&learner->config);
    bool reserved = learner_reserve(&learner->frame, length) &&
                    learner_reserve(&learner->anchors, components ? length : 0);
    return reserved ? MATLUNCH_OK : MATLUNCH_NO_MEMORY;
}

static void write_density(struct matlunch *learner, double *matrix)
{
    if (learner->rule->density)
        learner->rule->density(learner, matrix);
    else
        sum_compose(learner->sum, spectral_density(learner), matrix);
}

/* A direction, or in the classical space a choice. */
static void write_draw(struct matlunch *learner, double *draw)
{
    if (learner->rule->issue)
        memcpy(draw, learner->issued, issued_length(&learner->config) * sizeof *draw);
    else if (learner->config.space == MATLUNCH_CLASSICAL)
        eigenspace_draw_eigenvector(learner, draw);
    else
        eigenspace_draw_direction(learner, draw);
}

/* The running minimum keeps round-off from unsorting ties. */
static void write_eigenvalues(struct matlunch *learner, double *descending)
{
    const double *density = spectral_density(learner);
    double least = INFINITY;
    for (size_t rank = 0; rank < learner->config.n; rank++)
        descending[rank] = least = fmin(least, density[eigenspace_index(learner, rank)]);
}

/* Round-off must not make a variance of zero negative. */
static void write_variances(struct matlunch *learner, double *variances)
{
    const double *eigenvalues = sum_eigenvalues(learner->sum);
    double resolution = spectral_resolution(&learner->config, eigenvalues, 0);
    for (size_t rank = 0; rank < learner->config.k; rank++) {
        double total = eigenvalues[eigenspace_index(learner, rank)];
        variances[rank] = total <= 0 && total >= -resolution ? 0 : total / learner->ledger.mass;
    }
}

static void write_weights(struct matlunch *learner, double *weights)
{
    memcpy(weights, spectral_weights(learner), learner->config.n * sizeof *weights);
}

void fields_write(struct matlunch *learner, const struct matlunch_report *report)
{
    /* The density comes first, since composing it may renew the eigenbasis that the rest read. */
    static void (*const writers[MATLUNCH_FIELD_COUNT])(struct matlunch *, double *) = {
        [MATLUNCH_DENSITY] = write_density,         [MATLUNCH_DIRECTION] = write_draw,
        [MATLUNCH_EIGENVALUES] = write_eigenvalues, [MATLUNCH_COMPONENTS] = eigenspace_components,
        [MATLUNCH_VARIANCES] = write_variances,     [MATLUNCH_SUBSPACE] = eigenspace_draw_subspace,
        [MATLUNCH_WEIGHTS] = write_weights,         [MATLUNCH_CHOICE] = write_draw,
    };
    if (report->fields[MATLUNCH_COMPONENTS] || report->fields[MATLUNCH_VARIANCES])
        eigenspace_sharpen(learner);
    for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++)
        if (report->fields[field] && writers[field])
            writers[field](learner, report->fields[field]);
}

bool fields_anchor(struct matlunch *learner, const struct matlunch_report *report)
{
    const double *components = report->fields[MATLUNCH_COMPONENTS];
    if (!components)
        return false;
    memcpy(learner->anchors, components, frame_length(&learner->config) * sizeof *components);
    learner->has_anchors = true;
    return true;
}
