#include "lib/blend/keys.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

static struct key_queue *queue_of(struct keys *keys, const struct key *key)
{
    return key->ticket ? &keys->waiting : &keys->observed;
}

static void enqueue(struct keys *keys, struct key *key)
{
    struct key_queue *queue = queue_of(keys, key);
    TAILQ_INSERT_TAIL(&queue->list, key, link);
    queue->count++;
    queue->bytes += strlen(key->text) + 1 + key->ticket_size;
}

static void dequeue(struct keys *keys, struct key *key)
{
    struct key_queue *queue = queue_of(keys, key);
    TAILQ_REMOVE(&queue->list, key, link);
    queue->count--;
    queue->bytes -= strlen(key->text) + 1 + key->ticket_size;
}

static void free_key(struct key *key)
{
    free(key->ticket);
    free(key);
}

static struct key *key_of_text(void *text)
{
    return (struct key *)((char *)text - offsetof(struct key, text));
}

static void free_by_text(void *text)
{
    free_key(key_of_text(text));
}

void keys_open(struct keys *keys)
{
    *keys = (struct keys){0};
    TAILQ_INIT(&keys->waiting.list);
    TAILQ_INIT(&keys->observed.list);
}

void keys_close(struct keys *keys)
{
    tdestroy(keys->tree, free_by_text);
}

bool key_is_valid(const char *text)
{
    return text && *text && strnlen(text, MATLUNCH_KEY_LIMIT + 1) <= MATLUNCH_KEY_LIMIT;
}

struct key *keys_find(const struct keys *keys, const char *text)
{
    void **found = tfind(text, &keys->tree, compare_texts);
    return found ? key_of_text(*found) : NULL;
}

struct key *keys_add(struct keys *keys, const char *text, size_t ticket_size)
{
    size_t text_size = strlen(text) + 1;
    struct key *key = malloc(sizeof *key + text_size);
    if (!key)
        return NULL;
    key->ticket = ticket_size ? malloc(ticket_size) : NULL;
    key->ticket_size = ticket_size;
    memcpy(key->text, text, text_size);
    if ((ticket_size && !key->ticket) || !tsearch(key->text, &keys->tree, compare_texts)) {
        free_key(key);
        return NULL;
    }
    enqueue(keys, key);
    return key;
}

void keys_remove(struct keys *keys, struct key *key)
{
    dequeue(keys, key);
    tdelete(key->text, &keys->tree, compare_texts);
    free_key(key);
}

void keys_mark_observed(struct keys *keys, struct key *key)
{
    dequeue(keys, key);
    free(key->ticket);
    key->ticket = NULL;
    key->ticket_size = 0;
    enqueue(keys, key);
    if (keys->observed.count > MATLUNCH_OBSERVED_MEMORY)
        keys_remove(keys, TAILQ_FIRST(&keys->observed.list));
}

size_t keys_memory(const struct keys *keys)
{
    return (keys->waiting.count + keys->observed.count) * KEY_OVERHEAD + keys->waiting.bytes +
           keys->observed.bytes;
}
