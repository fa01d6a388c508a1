#include "lib/base/report.h"

#include <math.h>

static const char *watch_word(size_t index)
{
    static const char *const words[] = {"learning", "normal", "alarm"};
    return index <= MATLUNCH_ALARM ? words[index] : NULL;
}

enum extent {
    NONE,
    BY_N,
    BY_K,
    THREE,
};

static const struct field {
    struct matlunch_field_info info;
    enum extent extents[2];
    bool is_real; /* even in the complex space */
} fields[MATLUNCH_FIELD_COUNT] = {
    [MATLUNCH_DENSITY] = {{.name = "density"}, {BY_N, BY_N}, false},
    [MATLUNCH_DIRECTION] = {{.name = "direction"}, {BY_N}, false},
    [MATLUNCH_EIGENVALUES] = {{.name = "eigenvalues"}, {BY_N}, true},
    [MATLUNCH_COMPONENTS] = {{"components", .brings = 1 << MATLUNCH_VARIANCES},
                             {BY_K, BY_N},
                             false},
    [MATLUNCH_VARIANCES] = {{.name = "variances"}, {BY_K}, true},
    [MATLUNCH_SUBSPACE] = {{.name = "subspace"}, {BY_K, BY_N}, false},
    [MATLUNCH_WEIGHTS] = {{.name = "weights"}, {BY_N}, true},
    [MATLUNCH_CHOICE] = {{"choice", .form = MATLUNCH_FORM_INDEX}, {NONE}, true},
    [MATLUNCH_DISTANCE] = {{"distance", .of_trial = true}, {NONE}, true},
    [MATLUNCH_CONTRIBUTIONS] = {{"contributions", .of_trial = true}, {BY_N}, true},
    [MATLUNCH_BLAME] = {{"blame", .of_trial = true}, {BY_N}, true},
    [MATLUNCH_EXPECTED] = {{.name = "expected"}, {BY_N}, true},
    [MATLUNCH_STATE] = {{"state", MATLUNCH_FORM_WORD, .is_standing = true, .word = watch_word},
                        {NONE},
                        true},
    [MATLUNCH_SURPRISE] = {{"surprise", .is_standing = true}, {NONE}, true},
    [MATLUNCH_THRESHOLD] = {{"threshold", .is_standing = true}, {NONE}, true},
    [MATLUNCH_SUSPECTS] = {{"suspects", MATLUNCH_FORM_FEATURES, .is_standing = true},
                           {THREE},
                           true},
    [MATLUNCH_IGNORED] =
        {{"ignored", MATLUNCH_FORM_FEATURES, .of_trial = true, .is_standing = true}, {BY_N}, true},
    [MATLUNCH_LOSSES] = {{"losses", .of_trial = true}, {NONE}, true},
    [MATLUNCH_MEAN] = {{.name = "mean"}, {BY_N}, true},
    [MATLUNCH_COVARIANCE] = {{.name = "covariance"}, {BY_N, BY_N}, true},
    [MATLUNCH_PROJECTION] = {{"projection", .of_trial = true}, {BY_K}, true},
};

const struct matlunch_field_info *matlunch_field_info(enum matlunch_field field)
{
    return (unsigned)field < MATLUNCH_FIELD_COUNT ? &fields[field].info : NULL;
}

const char *matlunch_field_name(enum matlunch_field field)
{
    return matlunch_field_info(field) ? fields[field].info.name : NULL;
}

enum matlunch_status field_shape(const struct learner_type *type,
                                 const struct matlunch_config *config, enum matlunch_field field,
                                 struct matlunch_shape *shape, struct matlunch_error *error)
{
    if (!matlunch_field_info(field))
        return REFUSE(error, MATLUNCH_INVALID, "there is no field number %d", (int)field);
    const struct field *row = &fields[field];
    const char *obstacle = type->family->obstacle(type, config, field);
    if (obstacle)
        return REFUSE(error, MATLUNCH_INVALID, "%s cannot give %s: %s", type->name, row->info.name,
                      obstacle);
    bool is_complex = !row->is_real && config->space == MATLUNCH_COMPLEX;
    *shape = (struct matlunch_shape){.is_complex = is_complex, .doubles = is_complex ? 2 : 1};
    const size_t extents[] = {[BY_N] = config->n, [BY_K] = config->k, [THREE] = 3};
    for (int i = 0; i < 2 && row->extents[i] != NONE; i++) {
        shape->extent[i] = extents[row->extents[i]];
        shape->doubles *= shape->extent[i];
        shape->rank++;
    }
    return MATLUNCH_OK;
}

enum matlunch_status report_begin(const struct matlunch *learner, bool has_trial,
                                  struct matlunch_report *report, struct matlunch_error *error)
{
    report->loss = report->forecast = NAN;
    report->record_size = 0;
    for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++) {
        if (!report->fields[field])
            continue;
        struct matlunch_shape shape;
        enum matlunch_status status =
            field_shape(learner->type, &learner->config, field, &shape, error);
        if (status)
            return status;
        if (!has_trial && fields[field].info.of_trial)
            return REFUSE(error, MATLUNCH_INVALID,
                          "%s describes a trial; ask for it on update or score",
                          fields[field].info.name);
    }
    return MATLUNCH_OK;
}

enum matlunch_status report_end(struct matlunch *learner, enum matlunch_status status,
                                struct matlunch_report *report)
{
    history_note(&learner->history, &learner->ledger);
    report->totals = ledger_totals(&learner->ledger);
    return status;
}
