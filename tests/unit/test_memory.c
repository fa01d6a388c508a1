/* What every learner allocates, and what it does when it cannot. The linker sends this program's
 * calls of the allocator through the functions below. */
#include "tests/unit/support/check.h"
#include "tests/unit/support/play.h"
#include "tests/unit/support/roster.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_aligned_alloc(size_t alignment, size_t size) __asm__("__real_aligned_alloc");
void real_free(void *block) __asm__("__real_free");
void *watched_malloc(size_t size) __asm__("__wrap_malloc");
void *watched_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *watched_aligned_alloc(size_t alignment, size_t size) __asm__("__wrap_aligned_alloc");
void watched_free(void *block) __asm__("__wrap_free");

static struct {
    bool on;
    size_t calls;
    size_t failing_call; /* counting from 1; 0 for none */
    size_t held;
    size_t peak;
    struct {
        void *start;
        size_t size;
    } blocks[64];
} watch;

static size_t place_of(const void *block)
{
    size_t place = 0;
    while (place < LENGTH(watch.blocks) && watch.blocks[place].start != block)
        place++;
    return place;
}

/* Notes the block, or takes it back if this is the call that must fail. */
static void *admit(void *block, size_t size)
{
    if (!watch.on)
        return block;
    if (++watch.calls == watch.failing_call) {
        real_free(block);
        return NULL;
    }
    size_t place = place_of(NULL);
    assert_true(place < LENGTH(watch.blocks));
    watch.blocks[place].size = size;
    watch.held += size;
    watch.peak = watch.held > watch.peak ? watch.held : watch.peak;
    return watch.blocks[place].start = block;
}

void *watched_calloc(size_t count, size_t size)
{
    return admit(real_calloc(count, size), count * size);
}

void *watched_aligned_alloc(size_t alignment, size_t size)
{
    return admit(real_aligned_alloc(alignment, size), size);
}

void *watched_malloc(size_t size)
{
    return watched_calloc(1, size);
}

void watched_free(void *block)
{
    size_t place = place_of(block);
    if (block && place < LENGTH(watch.blocks)) {
        watch.held -= watch.blocks[place].size;
        watch.blocks[place].start = NULL;
    }
    real_free(block);
}

/* A refusal must be for memory, change nothing, and not recur. */
static void watch_update(struct matlunch *learner, const struct matlunch_trial *trial,
                         struct matlunch_report *report)
{
    char *before = play_save(learner);
    size_t size = matlunch_state_size(learner);
    watch.on = true;
    enum matlunch_status status = matlunch_update(learner, trial, report, NULL);
    watch.on = false;
    if (status != MATLUNCH_OK) {
        assert_int_equal(status, MATLUNCH_NO_MEMORY);
        assert_int_equal(matlunch_state_size(learner), size);
        char *after = play_save(learner);
        assert_memory_equal(before, after, size);
        free(after);
        assert_int_equal(matlunch_update(learner, trial, report, NULL), MATLUNCH_OK);
    }
    free(before);
}

/* Plays every kind of trial, first for no field and then for all. Returns the number of allocations
 * that were asked for, after checking that the last trials asked for none. */
static size_t watch_life(const struct matlunch_config *config, size_t failing_call)
{
    struct matlunch *model = play_new(*config); /* unwatched: it vets the trials */
    struct matlunch_report full = roster_report(config, true), bare = {0};
    double *values = doubles(2 * config->n * config->n);
    struct draw draw = {1};
    watch.calls = watch.peak = 0;
    watch.failing_call = failing_call;

    struct matlunch *learner;
    watch.on = true;
    enum matlunch_status status = matlunch_new(config, &learner, NULL);
    watch.on = false;
    assert_true(status == MATLUNCH_OK || (status == MATLUNCH_NO_MEMORY && !learner));
    size_t settled = config->center == MATLUNCH_ON ? config->n + 8 : 8;
    size_t settled_calls = 0;
    for (size_t t = 0; learner && t < settled + 4; t++) {
        struct matlunch_trial trial = roster_trial(model, t % 4, &draw, values);
        values[2] += 1e-14; /* so that a matrix needs symmetrising */
        watch_update(learner, &trial, t < 4 ? &bare : &full);
        if (t < settled)
            settled_calls = watch.calls;
    }
    assert_true(failing_call || watch.calls == settled_calls);

    matlunch_free(learner);
    assert_int_equal(watch.held, 0);
    free(values);
    roster_release(&full);
    matlunch_free(model);
    return watch.calls;
}

static void check_bound(const struct matlunch_config *config)
{
    watch_life(config, 0);
    assert_in_range(matlunch_memory_bound(config), watch.peak, 3 * watch.peak / 2);
}

static void the_memory_bound_is_true_and_tight(void **state)
{
    (void)state;
    roster_visit(50, check_bound);
}

static void check_failures(const struct matlunch_config *config)
{
    for (size_t call = watch_life(config, 0); call > 0; call--)
        watch_life(config, call);
}

static void a_failed_allocation_changes_and_leaks_nothing(void **state)
{
    (void)state;
    roster_visit(4, check_failures);
    check_failures(&(struct matlunch_config){"kt", .n = 50, .k = 1}); /* by resolvents */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_memory_bound_is_true_and_tight),
        cmocka_unit_test(a_failed_allocation_changes_and_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
