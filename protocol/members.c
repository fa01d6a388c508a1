#include "protocol/members.h"

#include "protocol/integer.h"
#include "protocol/limits.h"

#include <inttypes.h>
#include <string.h>

/* One member on its way into a request. */
struct member {
    const char *name;
    json_t *json;
    struct request *request;
    struct matlunch_config *config;
    struct fault *fault;
};

/* ---- Kinds of value ---- */

static bool read_integer(const struct member *member, int64_t least, int64_t most, uint64_t *to)
{
    int64_t value;
    if (integer_from_json(member->json, &value) && least <= value && value <= most) {
        *to = (uint64_t)value;
        return true;
    }
    if (most == INT64_MAX)
        return refuse(member->fault, FAULT_BAD_REQUEST,
                      "%s must be an integer, at least %" PRId64 " and below 2^63", member->name,
                      least);
    return refuse(member->fault, FAULT_BAD_REQUEST,
                  "%s must be an integer from %" PRId64 " to %" PRId64, member->name, least, most);
}

static bool read_size(const struct member *member, int64_t least, int64_t most, size_t *to)
{
    uint64_t value = 0;
    bool ok = read_integer(member, least, most, &value);
    *to = value < SIZE_MAX ? (size_t)value : SIZE_MAX;
    return ok;
}

static bool read_positive(const struct member *member, double *to)
{
    *to = json_number_value(member->json);
    return *to > 0 ||
           refuse(member->fault, FAULT_BAD_REQUEST, "%s must be a number above 0", member->name);
}

static bool read_boolean(const struct member *member, bool *to)
{
    *to = json_is_true(member->json);
    return json_is_boolean(member->json) ||
           refuse(member->fault, FAULT_BAD_REQUEST, "%s must be true or false", member->name);
}

static bool read_string(const struct member *member, char **to)
{
    if (!json_is_string(member->json))
        return refuse(member->fault, FAULT_BAD_REQUEST, "%s must be a string", member->name);
    *to = strdup(json_string_value(member->json));
    return *to || refuse_for_memory(member->fault);
}

static bool read_name(const struct member *member, char **to)
{
    if (!name_is_valid(member->json))
        return refuse(member->fault, FAULT_BAD_REQUEST,
                      "%s must be a string of 1 to %d bytes without control characters",
                      member->name, MAX_NAME);
    return read_string(member, to);
}

/* Finds `json` among choice(0), choice(1), ..., which end with NULL. */
static bool read_choice(const struct member *member, const json_t *json,
                        const char *(*choice)(size_t), size_t *index)
{
    const char *text = json_string_value(json);
    for (*index = 0; text && choice(*index); ++*index)
        if (strcmp(text, choice(*index)) == 0)
            return true;
    if (text)
        refuse(member->fault, FAULT_BAD_REQUEST, "unknown %s \"%.64s\"; the choices are ",
               member->name, text);
    else
        refuse(member->fault, FAULT_BAD_REQUEST, "%s takes names as strings; the choices are ",
               member->name);
    for (size_t i = 0; choice(i); i++)
        fault_list(member->fault, choice(i));
    return false;
}

/* ---- The members ---- */

static bool decode_session(const struct member *member)
{
    return read_name(member, &member->request->session);
}

static const char *field_choice(size_t index)
{
    return index < MATLUNCH_FIELD_COUNT ? matlunch_field_name((enum matlunch_field)index) : NULL;
}

static bool decode_want(const struct member *member)
{
    if (!json_is_array(member->json))
        return refuse(member->fault, FAULT_BAD_REQUEST,
                      "want must be an array of field names, such as [\"density\"] or []");
    member->request->has_want = true;
    for (size_t i = 0, field; i < json_array_size(member->json); i++) {
        if (!read_choice(member, json_array_get(member->json, i), field_choice, &field))
            return false;
        member->request->want |= WANT(field);
    }
    return true;
}

static bool decode_binary(const struct member *member)
{
    return read_boolean(member, &member->request->binary);
}

static bool decode_learner(const struct member *member)
{
    size_t index;
    if (!read_choice(member, member->json, matlunch_learner_name, &index))
        return false;
    member->config->learner = matlunch_learner_name(index);
    return true;
}

static bool decode_space(const struct member *member)
{
    size_t index;
    if (!read_choice(member, member->json, space_name, &index))
        return false;
    member->config->space = (enum matlunch_space)index;
    member->request->settings.has_space = true;
    return true;
}

static bool decode_n(const struct member *member)
{
    return read_size(member, 2, INT64_MAX, &member->config->n);
}

static bool decode_features(const struct member *member)
{
    return features_from_json(member->json, &member->request->settings.features, member->fault);
}

static bool decode_k(const struct member *member)
{
    return read_size(member, 1, INT64_MAX, &member->config->k);
}

static bool decode_seed(const struct member *member)
{
    member->request->settings.has_seed = true;
    return read_integer(member, 0, INT64_MAX, &member->config->seed);
}

static bool decode_eta(const struct member *member)
{
    return read_positive(member, &member->config->eta);
}

static bool decode_horizon(const struct member *member)
{
    return read_integer(member, 1, INT64_MAX, &member->config->horizon);
}

static bool decode_budget(const struct member *member)
{
    return read_positive(member, &member->config->budget);
}

static bool decode_half_life(const struct member *member)
{
    return read_positive(member, &member->config->half_life);
}

static bool decode_center(const struct member *member)
{
    bool center;
    bool ok = read_boolean(member, &center);
    member->config->center = center ? MATLUNCH_ON : MATLUNCH_OFF;
    return ok;
}

static bool decode_trial(const struct member *member)
{
    enum matlunch_trial_kind kind = MATLUNCH_X;
    while (strcmp(member->name, matlunch_trial_name(kind)) != 0)
        kind++;
    return trial_decode(&member->request->trial, kind, member->json, member->fault);
}

static bool decode_y(const struct member *member)
{
    struct matlunch_trial *trial = &member->request->trial.trial;
    trial->has_label = true;
    trial->label = json_number_value(member->json);
    return json_is_number(member->json) ||
           refuse(member->fault, FAULT_BAD_REQUEST, "y must be a number");
}

static bool decode_t(const struct member *member)
{
    return read_integer(member, 1, INT64_MAX, &member->request->t);
}

static bool decode_token(const struct member *member)
{
    return read_string(member, &member->request->token);
}

static bool decode_after(const struct member *member)
{
    return read_name(member, &member->request->after);
}

static bool decode_limit(const struct member *member)
{
    return read_size(member, 1, MAX_PAGE, &member->request->limit);
}

#define ON(op) (1U << (op))
#define ON_TRIALS (ON(OP_UPDATE) | ON(OP_SCORE))
#define ON_PREDICTIONS (ON(OP_OPEN) | ON(OP_PREDICT) | ON_TRIALS)
#define ON_SESSIONS (ON(OP_COUNT) - ON(OP_OPEN))
#define ON_ALL (ON(OP_COUNT) - 1)

static const struct {
    const char *name;
    unsigned ops;
    bool (*decode)(const struct member *member); /* NULL if request.c has done it */
} MEMBERS[] = {
    {"op", ON_ALL, NULL},
    {"id", ON_ALL, NULL},
    {"session", ON_SESSIONS | ON(OP_AUTH), decode_session},
    {"x", ON_TRIALS, decode_trial},
    {"outcome", ON_TRIALS, decode_trial},
    {"loss", ON_TRIALS, decode_trial},
    {"matrix", ON_TRIALS, decode_trial},
    {"y", ON_TRIALS, decode_y},
    {"t", ON(OP_UPDATE), decode_t},
    {"learner", ON(OP_OPEN), decode_learner},
    {"n", ON(OP_OPEN), decode_n},
    {"features", ON(OP_OPEN), decode_features},
    {"space", ON(OP_OPEN), decode_space},
    {"k", ON(OP_OPEN), decode_k},
    {"seed", ON(OP_OPEN), decode_seed},
    {"eta", ON(OP_OPEN), decode_eta},
    {"horizon", ON(OP_OPEN), decode_horizon},
    {"budget", ON(OP_OPEN), decode_budget},
    {"half_life", ON(OP_OPEN), decode_half_life},
    {"center", ON(OP_OPEN), decode_center},
    {"want", ON_PREDICTIONS, decode_want},
    {"binary", ON_ALL, decode_binary},
    {"attachment", ON_TRIALS | ON(OP_IMPORT), NULL},
    {"token", ON(OP_AUTH), decode_token},
    {"after", ON(OP_LIST), decode_after},
    {"limit", ON(OP_LIST), decode_limit},
};

enum {
    MEMBER_COUNT = sizeof MEMBERS / sizeof *MEMBERS
};

bool member_decode(struct request *request, const char *name, json_t *json, struct fault *fault)
{
    struct member member = {name, json, request, &request->settings.config, fault};
    for (size_t i = 0; i < MEMBER_COUNT; i++)
        if ((MEMBERS[i].ops & ON(request->op)) && strcmp(name, MEMBERS[i].name) == 0)
            return !MEMBERS[i].decode || MEMBERS[i].decode(&member);

    refuse(fault, FAULT_BAD_REQUEST, "%s has no member \"%.64s\"; it takes ", op_name(request->op),
           name);
    for (size_t i = 0; i < MEMBER_COUNT; i++)
        if (MEMBERS[i].ops & ON(request->op))
            fault_list(fault, MEMBERS[i].name);
    return false;
}
