#include "lib/api/format1.h"

#include "lib/api/types.h"
#include "lib/play/family.h"
#include "lib/stages/centre.h"
#include "lib/stages/experts.h"
#include "lib/stages/kept.h"

#include <math.h>
#include <string.h>

/* Then come the history, as pairs of regret and bound at each multiple of its stride; the mean or
 * the experts' losses; the draw; the anchors; and the sum. Each is there only if it applies. */
struct state_head {
    char magic[8];
    uint32_t version;
    uint8_t space;
    uint8_t center; /* an enum matlunch_switch */
    uint16_t has_anchors;
    char learner[32]; /* padded with zeros */
    uint64_t n, k, seed, horizon;
    double eta, budget, half_life;
    struct ledger ledger;
};

/* Then come the draw, the anchors and the increment's values. */
struct record_head {
    struct ledger ledger;
    uint16_t kind;
    uint16_t has_anchors;
    uint32_t index;
    double scale;
    double label;
};

_Static_assert(sizeof(struct state_head) == 184 && sizeof(struct record_head) == 104, "as stored");

/* Walks the bytes after a head. It may run past their end, so compare `at` with that last. */
struct reading {
    const struct rule *rule;
    const struct matlunch_config *config;
    struct sections *sections;
    const char *bytes;
    size_t at, size;
};

static void present(struct reading *reading, const char *name, size_t size)
{
    if (reading->at <= reading->size)
        sections_add(reading->sections, name, reading->bytes + reading->at, size);
    reading->at += size;
}

static void present_stage(struct reading *reading, const struct stage *stage)
{
    size_t length = stage->length(reading->rule, reading->config);
    if (length)
        present(reading, stage->section, length * sizeof(double));
}

/* False if the anchors' flag is impossible. */
static bool present_vectors(struct reading *reading, unsigned has_anchors)
{
    present_stage(reading, &draw_stage);
    if (has_anchors)
        present_stage(reading, &anchors_stage);
    return has_anchors <= (frame_length(reading->rule, reading->config) > 0);
}

/* winnow kept its bound after its mistakes had passed it. */
static double bound_now(const struct learner_type *type, double regret, double bound)
{
    return strcmp(type->name, "winnow") == 0 && regret > bound ? NAN : bound;
}

static void present_ledger(const struct learner_type *type, struct ledger ledger,
                           struct format1 *room, struct sections *sections)
{
    room->ledger = ledger;
    room->ledger.bound = bound_now(type, ledger.total_loss.value, ledger.bound);
    sections_add(sections, "ledger", &room->ledger, sizeof ledger);
}

#define PRESENT_MEMBER(member)                                                                     \
    sections_add(sections, #member, bytes + offsetof(struct state_head, member), sizeof head.member)

bool format1_read_state(const char *bytes, size_t size, struct format1 *room,
                        struct sections *sections)
{
    static const char *const spaces[] = {"real", "complex", "classical"};
    struct state_head head;
    if (size < sizeof head)
        return false;
    memcpy(&head, bytes, sizeof head);
    const struct learner_type *type =
        head.learner[sizeof head.learner - 1] ? NULL : type_named(head.learner);
    if (!type || type->family != &rule_family || head.space > MATLUNCH_CLASSICAL ||
        head.center > MATLUNCH_ON || head.n > size || head.k > head.n ||
        head.ledger.t > TRIAL_LIMIT)
        return false;

    sections->count = 0;
    sections_add(sections, "learner", type->name, strlen(type->name));
    sections_add(sections, "space", spaces[head.space], strlen(spaces[head.space]));
    room->center = head.center == MATLUNCH_ON;
    if (head.center != MATLUNCH_DEFAULT)
        sections_add(sections, "center", &room->center, sizeof room->center);
    PRESENT_MEMBER(n);
    PRESENT_MEMBER(k);
    PRESENT_MEMBER(seed);
    PRESENT_MEMBER(horizon);
    PRESENT_MEMBER(eta);
    PRESENT_MEMBER(budget);
    PRESENT_MEMBER(half_life);
    present_ledger(type, head.ledger, room, sections);

    struct matlunch_config config = {
        .space = head.space, .n = head.n, .k = head.k, .center = head.center};
    struct reading reading = {rule_of(type), &config, sections, bytes, sizeof head, size};
    uint64_t stride = history_stride(head.ledger.t), marks = head.ledger.t / stride;
    for (size_t i = 0; i < marks; i++, reading.at += 2 * sizeof(double)) {
        double pair[2];
        if (reading.at + sizeof pair > size)
            return false;
        memcpy(pair, bytes + reading.at, sizeof pair);
        room->marks[i] =
            (struct matlunch_point){(i + 1) * stride, pair[0], bound_now(type, pair[0], pair[1])};
    }
    sections_add(sections, "history", room->marks, marks * sizeof *room->marks);
    /* A sketch goes on at the smaller rate that it had. */
    static const double keeps_old_rate = 1;
    if (strcmp(type->name, "sketch") == 0 && reading.rule->state_length)
        sections_add(sections, own_stage.section, &keeps_old_rate, sizeof keeps_old_rate);
    present_stage(&reading, &centre_stage);
    present_stage(&reading, &experts_stage);
    bool is_possible = present_vectors(&reading, head.has_anchors);
    present(&reading, "sum", stored_values_size(&config, TERM_MATRIX));
    return is_possible && reading.at == size;
}

/* Format 1 left the mean and the experts' losses to be worked out from the increment. */
static void present_followed(struct player *player, enum stage_id id, const struct stage *stage,
                             const struct round *round, struct sections *sections)
{
    size_t size = player->stages[id].length * sizeof(double);
    if (!size)
        return;
    stage->follow(player, round, memcpy(player->spare, player->stages[id].values, size));
    sections_add(sections, stage->section, player->spare, size);
}

bool format1_read_record(struct matlunch *learner, const char *bytes, size_t size,
                         struct format1 *room, struct sections *sections)
{
    struct record_head head;
    if (size < sizeof head || learner->type->family != &rule_family)
        return false;
    memcpy(&head, bytes, sizeof head);
    struct player *player = player_of(learner);
    room->term = (struct stored_term){head.scale, head.kind, head.index};
    sections->count = 0;
    present_ledger(learner->type, head.ledger, room, sections);
    sections_add(sections, "term", &room->term, sizeof room->term);

    struct reading reading = {player->rule, player->config, sections, bytes, sizeof head, size};
    bool is_possible = present_vectors(&reading, head.has_anchors);
    size_t values_size = stored_values_size(player->config, head.kind);
    present(&reading, "values", values_size);
    if (!is_possible || reading.at != size)
        return false;
    if (values_size == player->config->n * sizeof(double)) {
        struct round round = {.rows = 1, .label = head.label};
        round.increment.values = memcpy(player->vector, bytes + size - values_size, values_size);
        present_followed(player, STAGE_CENTRE, &centre_stage, &round, sections);
        present_followed(player, STAGE_EXPERTS, &experts_stage, &round, sections);
    }
    return true;
}
