/* The back end of a classical sum: the entries are the eigenvalues. */
#include <stdlib.h>
#include <string.h>

#include "lib/numerics/kernels/numbers.h"
#include "lib/sum/backend.h"

static size_t diagonal_memory(enum matlunch_space space, size_t n)
{
    (void)space, (void)n;
    return sizeof(struct spectrum);
}

static struct spectrum *diagonal_create(struct entries *entries)
{
    struct spectrum *spectrum = malloc(sizeof *spectrum);
    if (spectrum)
        *spectrum =
            (struct spectrum){.entries = entries, .values = entries->high, .is_sharp = true};
    return spectrum;
}

static bool diagonal_refresh(void *self)
{
    const struct spectrum *spectrum = self;
    return numbers_are_finite(spectrum->entries->n, spectrum->values);
}

static bool diagonal_follow(void *self, double keep, const struct term *term)
{
    (void)self, (void)keep, (void)term;
    return true;
}

static void copy_rows(void *self, size_t count, const double *from, double *to)
{
    memcpy(to, from, count * ((struct spectrum *)self)->entries->n * sizeof *to);
}

static void diagonal_weigh(void *self, const struct term *term, double *along)
{
    if (term->kind == TERM_MATRIX) {
        copy_rows(self, 1, term->values, along);
        return;
    }
    memset(along, 0, ((struct spectrum *)self)->entries->n * sizeof *along);
    along[term->index] = 1;
}

static void diagonal_compose(void *self, const double *weights, double *matrix)
{
    copy_rows(self, 1, weights, matrix);
}

const struct backend diagonal_backend = {
    .memory = diagonal_memory,
    .create = diagonal_create,
    .destroy = free,
    .refresh = diagonal_refresh,
    .follow = diagonal_follow,
    .weigh = diagonal_weigh,
    .to_eigenbasis = copy_rows,
    .from_eigenbasis = copy_rows,
    .compose = diagonal_compose,
};
