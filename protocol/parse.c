#include "protocol/parse.h"

#include "protocol/limits.h"
#include "protocol/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* One member on its way into a request. */
struct member {
    const char *name;
    json_t *json;
    struct request *request;
    struct fault *fault;
};

/* ---- Kinds of value. Each function stores one at `to`. ---- */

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

static bool read_count(const struct member *member, void *to)
{
    return read_integer(member, 1, INT64_MAX, to);
}

static bool read_page_size(const struct member *member, void *to)
{
    return read_integer(member, 1, MAX_PAGE, to);
}

static bool read_rows(const struct member *member, void *to)
{
    return read_integer(member, 1, MAX_ROWS, to);
}

static bool read_boolean(const struct member *member, void *to)
{
    *(bool *)to = json_is_true(member->json);
    return json_is_boolean(member->json) ||
           refuse(member->fault, FAULT_BAD_REQUEST, "%s must be true or false", member->name);
}

static bool read_string(const struct member *member, void *to)
{
    if (!json_is_string(member->json))
        return refuse(member->fault, FAULT_BAD_REQUEST, "%s must be a string", member->name);
    *(char **)to = strdup(json_string_value(member->json));
    return *(char **)to || refuse_for_memory(member->fault);
}

static bool read_short_string(const struct member *member, void *to)
{
    if (json_string_length(member->json) > MAX_CURSOR)
        return refuse(member->fault, FAULT_BAD_REQUEST, "%s must be a string of at most %d bytes",
                      member->name, MAX_CURSOR);
    return read_string(member, to);
}

static bool read_name(const struct member *member, void *to)
{
    if (!name_is_valid(member->json))
        return refuse(member->fault, FAULT_BAD_REQUEST,
                      "%s must be a string of 1 to %d bytes without control characters",
                      member->name, MAX_NAME);
    return read_string(member, to);
}

static bool read_names(const struct member *member, void *to)
{
    return features_from_json(member->json, member->name, to, member->fault);
}

static bool read_features(const struct member *member, void *to)
{
    if (json_array_size(member->json) == 0)
        return refuse(member->fault, FAULT_BAD_REQUEST, "features must be an array of names");
    return read_names(member, to);
}

/* Finds `json` among choice(0), choice(1), ..., which end with NULL. */
static bool read_choice(const struct member *member, const json_t *json,
                        const char *(*choice)(size_t), uint64_t *index)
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

static const char *field_choice(size_t index)
{
    return index < MATLUNCH_FIELD_COUNT ? matlunch_field_name((enum matlunch_field)index) : NULL;
}

static bool read_fields(const struct member *member, void *to)
{
    if (!json_is_array(member->json))
        return refuse(member->fault, FAULT_BAD_REQUEST,
                      "want must be an array of field names, such as [\"density\"] or []");
    for (uint64_t i = 0, field; i < json_array_size(member->json); i++) {
        if (!read_choice(member, json_array_get(member->json, i), field_choice, &field))
            return false;
        *(unsigned *)to |= WANT(field);
    }
    return true;
}

static bool read_trial(const struct member *member, void *to)
{
    enum matlunch_trial_kind kind = MATLUNCH_X;
    while (strcmp(member->name, matlunch_trial_name(kind)) != 0)
        kind++;
    return trial_decode(to, kind, member->json, member->fault);
}

static bool read_label(const struct member *member, void *to)
{
    struct matlunch_trial *trial = to;
    trial->has_label = true;
    trial->label = json_number_value(member->json);
    return json_is_number(member->json) ||
           refuse(member->fault, FAULT_BAD_REQUEST, "y must be a number");
}

static bool read_label_or_null(const struct member *member, void *to)
{
    ((struct matlunch_trial *)to)->label = NAN;
    return json_is_null(member->json) || read_label(member, to);
}

static bool read_numbers(const struct member *member, const char *setting, const double **to)
{
    size_t count = json_array_size(member->json);
    struct numbers *array = malloc(sizeof *array + count * sizeof(double));
    if (!array)
        return refuse_for_memory(member->fault);
    *array = (struct numbers){member->request->settings.arrays, setting, count};
    member->request->settings.arrays = array;
    *to = array->values;
    bool ok = count > 0;
    for (size_t i = 0; i < count; i++) {
        array->values[i] = json_number_value(json_array_get(member->json, i));
        ok &= array->values[i] > 0;
    }
    return ok || refuse(member->fault, FAULT_BAD_REQUEST,
                        "%s must be an array of n numbers above 0", setting);
}

static bool read_setting(const struct member *member, size_t index)
{
    const struct matlunch_setting *setting = matlunch_setting(index);
    struct matlunch_value value = {.number = json_number_value(member->json)};
    bool ok, is_on;
    switch (setting->type) {
    case MATLUNCH_NAME:
        ok = read_choice(member, member->json, setting->choice, &value.integer);
        break;
    case MATLUNCH_INTEGER:
        ok = read_integer(member, (int64_t)setting->least, INT64_MAX, &value.integer);
        break;
    case MATLUNCH_BOOLEAN:
        ok = read_boolean(member, &is_on);
        value.integer = is_on;
        break;
    case MATLUNCH_NUMBERS:
        ok = read_numbers(member, setting->name, &value.numbers);
        break;
    default:
        ok = value.number > 0 ||
             refuse(member->fault, FAULT_BAD_REQUEST, "%s must be a number above 0", member->name);
    }
    if (ok)
        matlunch_setting_set(&member->request->settings.config, index, value);
    member->request->settings.given |= 1U << index;
    return ok;
}

/* ---- The members. The library has the table of settings. ---- */

#define AT(place) offsetof(struct request, place)

static const struct member_row {
    const char *name;
    unsigned bits;
    bool (*read)(const struct member *member, void *to); /* NULL if it is read first */
    size_t offset;
} MEMBERS[] = {
    {"op", MEMBER_COMMON, NULL, 0},
    {"id", MEMBER_COMMON, NULL, 0},
    {"session", MEMBER_SESSION, read_name, AT(session)},
    {"instance", MEMBER_COMMON, read_short_string, AT(instance)},
    {"x", MEMBER_TRIAL | MEMBER_X, read_trial, AT(trial)},
    {"outcome", MEMBER_TRIAL, read_trial, AT(trial)},
    {"loss", MEMBER_TRIAL, read_trial, AT(trial)},
    {"matrix", MEMBER_TRIAL, read_trial, AT(trial)},
    {"rows", MEMBER_ROWS, read_rows, AT(trial.trial.rows)},
    {"y", MEMBER_Y, read_label, AT(trial.trial)},
    {"y", MEMBER_Y_OR_NULL, read_label_or_null, AT(trial.trial)},
    {"key", MEMBER_KEY, read_name, AT(key)},
    {"add", MEMBER_AMENDMENT, read_names, AT(add)},
    {"retire", MEMBER_AMENDMENT, read_names, AT(retire)},
    {"t", MEMBER_T, read_count, AT(t)},
    {"cursor", MEMBER_CURSOR, read_short_string, AT(cursor)},
    {"chained", MEMBER_UPDATE, read_boolean, AT(chained)},
    {"force", MEMBER_UPDATE, read_boolean, AT(trial.trial.force)},
    {"want", MEMBER_WANT, read_fields, AT(want)},
    {"binary", MEMBER_COMMON, read_boolean, AT(binary)},
    {"attachment", MEMBER_TRIAL | MEMBER_X | MEMBER_SNAPSHOT, NULL, 0},
    {"replace", MEMBER_REPLACE, read_boolean, AT(replace)},
    {"token", MEMBER_TOKEN, read_string, AT(token)},
    {"after", MEMBER_PAGE, read_name, AT(after)},
    {"limit", MEMBER_PAGE, read_page_size, AT(limit)},
    {"features", MEMBER_SETTINGS, read_features, AT(settings.features)},
    {0},
};

static const struct {
    unsigned bit;
    const char *words;
} NEEDS[] = {
    {MEMBER_SESSION, "session, the name of a session"},
    {MEMBER_TRIAL, "a trial: x, outcome, loss or matrix"},
    {MEMBER_KEY, "key, the name of a forecast"},
    {MEMBER_X, "x, the experts' forecasts"},
    {MEMBER_Y_OR_NULL, "y, the outcome, or null to drop the key"},
    {MEMBER_SNAPSHOT, "a snapshot as its attachment"},
};

static bool decode_member(const struct member *member, const struct op_syntax *op)
{
    unsigned takes = MEMBER_COMMON | op->needs | op->takes;
    for (const struct member_row *row = MEMBERS; row->name; row++)
        if ((row->bits & takes) && strcmp(member->name, row->name) == 0) {
            member->request->given |= row->read ? row->bits : row->bits & MEMBER_SNAPSHOT;
            return !row->read || row->read(member, (char *)member->request + row->offset);
        }
    for (size_t i = 0; (takes & MEMBER_SETTINGS) && matlunch_setting(i); i++)
        if (strcmp(member->name, matlunch_setting(i)->name) == 0)
            return read_setting(member, i);

    refuse(member->fault, FAULT_BAD_REQUEST, "%s has no member \"%.64s\"; it takes ", op->name,
           member->name);
    for (const struct member_row *row = MEMBERS; row->name; row++)
        if (row->bits & takes)
            fault_list(member->fault, row->name);
    for (size_t i = 0; (takes & MEMBER_SETTINGS) && matlunch_setting(i); i++)
        fault_list(member->fault, matlunch_setting(i)->name);
    return false;
}

static bool check_attachment(const struct request *request, struct fault *fault)
{
    const char *member = matlunch_trial_name(request->trial.trial.kind);
    if (trial_is_binary(&request->trial) == request->attachment.is_present)
        return true;
    if (trial_is_binary(&request->trial))
        return refuse(fault, FAULT_BAD_REQUEST,
                      "%s is binary, so the request needs attachment, its size in bytes", member);
    return refuse(fault, FAULT_BAD_REQUEST,
                  "the request has an attachment, but %s is not {\"binary\":TYPE}", member);
}

static bool decode_members(struct request *request, const struct op_syntax *op, json_t *object,
                           struct fault *fault)
{
    /* The session comes first, so that a refused update breaks that session's chain alone. */
    json_t *session = json_object_get(object, "session");
    struct member member = {"session", session, request, fault};
    if (session && !decode_member(&member, op))
        return false;
    json_object_foreach (object, member.name, member.json)
        if (strcmp(member.name, "session") != 0 && !decode_member(&member, op))
            return false;
    for (size_t i = 0; i < sizeof NEEDS / sizeof *NEEDS; i++)
        if (NEEDS[i].bit & op->needs & ~request->given)
            return refuse(fault, FAULT_BAD_REQUEST, "%s needs %s", op->name, NEEDS[i].words);
    return (!(request->given & MEMBER_TRIAL) ||
            (check_attachment(request, fault) && trial_check_rows(&request->trial, fault))) &&
           settings_complete(&request->settings, fault);
}

/* ---- The members that are read first, since even a refusal depends on them ---- */

static bool decode_id(struct request *request, json_t *id, struct fault *fault)
{
    int64_t integer;
    if (!id)
        return true;
    if (integer_from_json(id, &integer))
        request->id = json_integer(integer);
    else if (json_is_string(id) && json_string_length(id) <= MAX_ID)
        request->id = json_incref(id);
    else
        return refuse(fault, FAULT_BAD_REQUEST,
                      "id must be an integer or a string of at most %d bytes", MAX_ID);
    return request->id || refuse_for_memory(fault);
}

static bool decode_attachment(struct request *request, const json_t *object, size_t line_size,
                              size_t max_attachment, struct fault *fault)
{
    const json_t *json = json_object_get(object, "attachment");
    int64_t size, rows;
    if (!json)
        return true;
    if (!integer_from_json(json, &size) || size < 0)
        return refuse(fault, FAULT_BAD_REQUEST,
                      "attachment must be the number of bytes that follow the line");
    if ((uint64_t)size > max_attachment) {
        refuse(fault, FAULT_TOO_LARGE, "an attachment is at most %zu bytes", max_attachment);
        return integer_from_json(json_object_get(object, "rows"), &rows) && 0 < rows &&
               rows <= size && refuse_block(fault, max_attachment / (size_t)(size / rows));
    }
    if (line_size > MAX_LINE_WITH_ATTACHMENT)
        return refuse(fault, FAULT_TOO_LARGE, "a line with an attachment is at most %d bytes",
                      MAX_LINE_WITH_ATTACHMENT);
    request->attachment = (struct attachment){.is_present = true, .size = (size_t)size};
    return true;
}

static bool decode_op(struct request *request, const json_t *json,
                      const struct op_syntax *(*ops)(unsigned op), struct fault *fault)
{
    const char *name = json_string_value(json);
    for (unsigned op = 1; name && ops(op); op++)
        if (strcmp(name, ops(op)->name) == 0) {
            request->op = op;
            return true;
        }
    if (name)
        refuse(fault, FAULT_BAD_REQUEST, "unknown op \"%.64s\"; the choices are ", name);
    else
        refuse(fault, FAULT_BAD_REQUEST, "a request needs op, a string; the choices are ");
    for (unsigned op = 1; ops(op); op++)
        fault_list(fault, ops(op)->name);
    return false;
}

bool request_parse(struct request *request, const struct line *line, size_t max_attachment,
                   const struct op_syntax *(*ops)(unsigned op), struct fault *fault)
{
    json_t *object = object_from_text(line->text, line->size, fault);
    if (!object) {
        request->lost_framing = line_names_attachment(line);
        return false;
    }
    request->limit = MAX_PAGE;
    /* Each of these three is read even if another is refused. The last refusal stands. */
    bool has_op = decode_op(request, json_object_get(object, "op"), ops, fault);
    bool id_is_good = decode_id(request, json_object_get(object, "id"), fault);
    /* A blend's keys can make its snapshot larger than any dimension would. */
    bool is_snapshot = has_op && (ops(request->op)->needs & MEMBER_SNAPSHOT);
    request->lost_framing = !decode_attachment(request, object, line->size,
                                               is_snapshot ? SIZE_MAX : max_attachment, fault);
    bool ok = has_op && id_is_good && !request->lost_framing &&
              decode_members(request, ops(request->op), object, fault);
    json_decref(object);
    return ok;
}
