/* The files that cmake/server.cmake builds into the command. */
#pragma once

typedef struct {
    const char *path; /* "/page/index.html" */
    const char *type;
    const char *start, *end;
} tc_asset;

const tc_asset *tc_asset_find(const char *path); /* NULL if there is none */
