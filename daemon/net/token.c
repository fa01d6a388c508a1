#include "daemon/net/token.h"

#include "daemon/runtime/log.h"

#include <ctype.h>
#include <errno.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum {
    SHORTEST = 16,
    LONGEST = 1024,
};

static void hash(unsigned char to[static 32], const char *text, size_t size)
{
    crypto_generichash(to, 32, (const unsigned char *)text, size, NULL, 0);
}

static bool adopt(struct token *token, const char *text, size_t size)
{
    while (size > 0 && isspace((unsigned char)text[size - 1]))
        size--;
    for (; size > 0 && isspace((unsigned char)*text); size--)
        text++;
    for (size_t i = 0; i < size; i++)
        if (!isprint((unsigned char)text[i]))
            return false;
    hash(token->hash, text, size);
    token->is_required = true;
    return SHORTEST <= size && size <= LONGEST;
}

bool token_read(struct token *token, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return log_error("cannot read the token file %s: %s", path, strerror(errno));
    struct stat status;
    if (fstat(fileno(file), &status) == 0 && (status.st_mode & S_IROTH))
        log_warning("every user may read the token file %s; run chmod 600 on it", path);

    char text[2 * LONGEST];
    bool ok = adopt(token, text, fread(text, 1, sizeof text, file));
    fclose(file);
    sodium_memzero(text, sizeof text);
    return ok || log_error("the token file %s must hold one line of %d to %d printable ASCII "
                           "characters; `head -c 24 /dev/urandom | base64` makes one",
                           path, SHORTEST, LONGEST);
}

bool token_admits(const struct token *token, const char *guess)
{
    if (!token->is_required || !guess)
        return !token->is_required;
    unsigned char guessed[sizeof token->hash];
    hash(guessed, guess, strlen(guess));
    return sodium_memcmp(guessed, token->hash, sizeof guessed) == 0;
}
