/* The secret that a connection must present. Only its hash is kept. */
#ifndef NET_TOKEN_H
#define NET_TOKEN_H

#include <stdbool.h>

struct token {
    bool is_required;
    unsigned char hash[32];
};

/* Reads the file, less white space at either end. Logs the cause of a failure. */
bool token_read(struct token *token, const char *path);

/* Takes the same time however much of the guess is right. `guess` may be NULL. */
bool token_admits(const struct token *token, const char *guess);

#endif
