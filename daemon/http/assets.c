#include "daemon/http/assets.h"

#include <string.h>

/* Defines `name` as the file's text. rules.mk tells the assembler where to look. */
#define EMBED(name, file)                                                                          \
    __asm__(".pushsection .rodata\n"                                                               \
            ".globl " #name "\n"                                                                   \
            ".hidden " #name "\n" #name ": .incbin \"" file "\"\n"                                 \
            ".byte 0\n"                                                                            \
            ".popsection");                                                                        \
    extern const char(name)[]

EMBED(asset_page, "index.html");
EMBED(asset_style, "style.css");
EMBED(asset_icon, "icon.svg");
EMBED(asset_chart, "chart.min.js");
EMBED(asset_main, "main.js");
EMBED(asset_common, "common.js");
EMBED(asset_list, "list.js");
EMBED(asset_session, "session.js");
EMBED(asset_plots, "plots.js");
EMBED(asset_heat, "heat.js");

#define SCRIPT "text/javascript; charset=utf-8"

static const struct asset ASSETS[] = {
    {"/", "text/html; charset=utf-8", asset_page},
    {"/style.css", "text/css; charset=utf-8", asset_style},
    {"/icon.svg", "image/svg+xml", asset_icon},
    {"/chart.min.js", SCRIPT, asset_chart},
    {"/main.js", SCRIPT, asset_main},
    {"/common.js", SCRIPT, asset_common},
    {"/list.js", SCRIPT, asset_list},
    {"/session.js", SCRIPT, asset_session},
    {"/plots.js", SCRIPT, asset_plots},
    {"/heat.js", SCRIPT, asset_heat},
};

const struct asset *asset_at(const char *path)
{
    for (size_t i = 0; i < sizeof ASSETS / sizeof *ASSETS; i++)
        if (strcmp(path, ASSETS[i].path) == 0)
            return &ASSETS[i];
    return NULL;
}
