/* The dashboard's files, which the assembler puts into the binary. */
#ifndef HTTP_ASSETS_H
#define HTTP_ASSETS_H

struct asset {
    const char *path;
    const char *type;
    const char *text;
};

/* NULL if there is none at this path. */
const struct asset *asset_at(const char *path);

#endif
