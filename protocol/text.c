#include "protocol/text.h"

#include <stdalign.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local bool has_run_out;

/* jansson's lexer aborts, or reads out of bounds, if its buffer cannot double for the last byte of
 * a token. So while a line is parsed, such sizes fall back on a reserve, which serves tokens of up
 * to 4 KiB. The result is thrown away. */
enum {
    RESERVE_SIZE = 8 << 10
};
static _Thread_local alignas(max_align_t) char reserve[RESERVE_SIZE];
static _Thread_local size_t reserve_left;

static void *allocate(size_t size)
{
    void *block = malloc(size);
    if (block)
        return block;
    has_run_out = true;
    bool is_doubling = size >= alignof(max_align_t) && (size & (size - 1)) == 0;
    if (!is_doubling || size > reserve_left)
        return NULL;
    reserve_left -= size;
    return reserve + reserve_left;
}

static void release(void *block)
{
    if ((uintptr_t)block - (uintptr_t)reserve >= RESERVE_SIZE)
        free(block);
}

__attribute__((constructor)) static void watch_allocations(void)
{
    json_set_alloc_funcs(allocate, release);
}

json_t *object_from_text(const char *text, size_t size, struct fault *fault)
{
    /* jansson skips a NUL that follows a number. */
    if (memchr(text, '\0', size)) {
        refuse(fault, FAULT_BAD_JSON, "the line holds a NUL byte");
        return NULL;
    }
    has_run_out = false;
    reserve_left = RESERVE_SIZE;
    json_error_t error;
    json_t *json = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error);
    /* JavaScript writes 1e20 as an integer, which is too long for jansson's. */
    if (!json && !has_run_out && json_error_code(&error) == json_error_numeric_overflow)
        json = json_loadb(text, size, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &error);
    reserve_left = 0;

    if (has_run_out)
        refuse_for_memory(fault);
    else if (json_is_object(json))
        return json;
    else if (json)
        refuse(fault, FAULT_BAD_JSON, "a request is a JSON object, not an array");
    else
        refuse(fault, FAULT_BAD_JSON, "the line is not a JSON object: %s, at byte %d", error.text,
               error.position);
    json_decref(json);
    return NULL;
}

char *object_to_text(const json_t *object, size_t flags)
{
    has_run_out = false;
    char *text = json_dumps(object, JSON_COMPACT | flags);
    if (!has_run_out)
        return text;
    free(text);
    return NULL;
}
