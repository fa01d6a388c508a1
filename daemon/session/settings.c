#include "daemon/session/settings.h"

#include "protocol/limits.h"
#include "protocol/snapshot.h"

#include <string.h>

static bool dimension_is_allowed(const struct matlunch_config *config, size_t max_dimension,
                                 struct fault *fault)
{
    if (config->space == MATLUNCH_CLASSICAL)
        return config->n <= MAX_CLASSICAL_DIMENSION ||
               refuse(fault, FAULT_TOO_LARGE, "n is %zu, and a classical session has at most %d",
                      config->n, MAX_CLASSICAL_DIMENSION);
    return config->n <= max_dimension ||
           refuse(fault, FAULT_TOO_LARGE, "n is %zu, and this daemon's --max-dimension is %zu",
                  config->n, max_dimension);
}

bool settings_outline(const struct request *request, size_t max_dimension, struct outline *outline,
                      struct fault *fault)
{
    if (request->op == OP_IMPORT)
        return snapshot_peek(request->attachment.bytes, request->attachment.size, outline, fault) &&
               dimension_is_allowed(&outline->config, max_dimension, fault);

    const struct settings *settings = &request->settings;
    *outline = (struct outline){
        .config = settings->config,
        .names_size = settings->features ? settings->features->text_size : 0,
    };
    if (!settings->config.learner)
        return refuse(fault, FAULT_NOT_FOUND,
                      "there is no session %s; to create it, give learner and n", request->session);
    if (settings->config.n == 0)
        return refuse(fault, FAULT_BAD_REQUEST, "a new session needs n, or features");
    struct matlunch_error error;
    return dimension_is_allowed(&outline->config, max_dimension, fault) &&
           library_agrees(matlunch_resolve(&outline->config, &error), &error, fault);
}

static bool features_equal(const struct features *given, const struct features *own)
{
    return own && given->text_size == own->text_size &&
           memcmp(given->text, own->text, own->text_size) == 0;
}

/* The name of the first setting that is given and differs, or NULL. */
static const char *first_difference(const struct settings *settings, const struct model *model)
{
    const struct matlunch_config *given = &settings->config;
    const struct matlunch_config *own = matlunch_config_of(model->learner);
    const struct {
        const char *name;
        bool differs;
    } comparisons[] = {
        {"learner", given->learner && strcmp(given->learner, own->learner) != 0},
        {"space", settings->has_space && given->space != own->space},
        {"features", settings->features && !features_equal(settings->features, model->features)},
        {"n", given->n && given->n != own->n},
        {"k", given->k && given->k != own->k},
        {"seed", settings->has_seed && given->seed != own->seed},
        {"eta", given->eta > 0 && given->eta != own->eta},
        {"horizon", given->horizon && given->horizon != own->horizon},
        {"budget", given->budget > 0 && given->budget != own->budget},
        {"half_life", given->half_life > 0 && given->half_life != own->half_life},
        {"center", given->center && (given->center == MATLUNCH_ON) != (own->center == MATLUNCH_ON)},
    };
    for (size_t i = 0; i < sizeof comparisons / sizeof *comparisons; i++)
        if (comparisons[i].differs)
            return comparisons[i].name;
    return NULL;
}

bool settings_agree(const struct request *request, const struct model *model, struct fault *fault)
{
    const struct matlunch_config *own = matlunch_config_of(model->learner);
    const char *setting = first_difference(&request->settings, model);
    return !setting ||
           refuse(fault, FAULT_CONFLICT,
                  "session %s exists (%s, n = %zu) and differs in %s; leave that out to resume "
                  "it, or choose another name",
                  request->session, own->learner, own->n, setting);
}
