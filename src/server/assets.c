#include "server/assets.h"

#include <string.h>

#include "base/numbers.h"

#define EMBED(name, file)                                                                                              \
    __asm__(".pushsection .rodata\n" #name "_start: .incbin \"" file "\"\n" #name "_end:\n.popsection");               \
    extern const char name##_start[] __attribute__((visibility("hidden"))),                                            \
        name##_end[] __attribute__((visibility("hidden")));

#include "assets.inc"

const tc_asset *tc_asset_find(const char *path) {
    for (int i = 0; i < TC_COUNT(assets); i++) {
        if (strcmp(assets[i].path, path) == 0) return &assets[i];
    }
    return NULL;
}
