#include "daemon/http/assets.h"

#include <string.h>

#define SCRIPT "text/javascript; charset=utf-8"

/* Each file's symbol, name and type. rules.mk tells the assembler where to look. */
#define FILES(X)                                                                                   \
    X(index, "index.html", "text/html; charset=utf-8")                                             \
    X(style, "style.css", "text/css; charset=utf-8")                                               \
    X(icon, "icon.svg", "image/svg+xml")                                                           \
    X(chart, "chart.min.js", SCRIPT)                                                               \
    X(main, "main.js", SCRIPT)                                                                     \
    X(daemon, "daemon.js", SCRIPT)                                                                 \
    X(dom, "dom.js", SCRIPT)                                                                       \
    X(numbers, "numbers.js", SCRIPT)                                                               \
    X(place, "place.js", SCRIPT)                                                                   \
    X(status, "status.js", SCRIPT)                                                                 \
    X(header, "header.js", SCRIPT)                                                                 \
    X(list, "list.js", SCRIPT)                                                                     \
    X(welcome, "welcome.js", SCRIPT)                                                               \
    X(session, "session.js", SCRIPT)                                                               \
    X(charts, "charts.js", SCRIPT)                                                                 \
    X(heat, "heat.js", SCRIPT)                                                                     \
    X(blend, "views/blend.js", SCRIPT)                                                             \
    X(correlation, "views/correlation.js", SCRIPT)                                                 \
    X(monitor, "views/monitor.js", SCRIPT)                                                         \
    X(prediction, "views/prediction.js", SCRIPT)                                                   \
    X(theory, "views/theory.js", SCRIPT)

/* Defines asset_SYMBOL as the file's text. */
#define EMBED(symbol, file, type)                                                                  \
    __asm__(".pushsection .rodata\n"                                                               \
            ".globl asset_" #symbol "\n"                                                           \
            ".hidden asset_" #symbol "\n"                                                          \
            "asset_" #symbol ": .incbin \"" file "\"\n"                                            \
            ".byte 0\n"                                                                            \
            ".popsection");                                                                        \
    extern const char asset_##symbol[];

FILES(EMBED)

#define ROW(symbol, file, type) {"/" file, type, asset_##symbol},

static const struct asset ASSETS[] = {FILES(ROW)};

const struct asset *asset_at(const char *path)
{
    if (strcmp(path, "/") == 0)
        path = "/index.html";
    for (size_t i = 0; i < sizeof ASSETS / sizeof *ASSETS; i++)
        if (strcmp(path, ASSETS[i].path) == 0)
            return &ASSETS[i];
    return NULL;
}
