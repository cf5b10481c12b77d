#include "hub/release.h"

#include <string.h>

#include "base/numbers.h"

static const tc_release_file bevdet_files[] = {
    {.name = "bevdet_one_lt_d.onnx", .reported_md5 = "c6acd089ad8a1c65da5b95676dbd6757"},
    {.name = "bevdet_r50_4dlongterm_depth.yaml", .optional = true}, /* Its place in the repository is unverified. */
};

static const tc_release_file meteor_files[] = {
    {.name = "meteor_v157c3Z.onnx"},
    {.name = "LICENSE", .optional = true},
};

static const tc_release_file sam3_files[] = {
    {.name = "config.json"},
    {.name = "merges.txt"},
    {.name = "model.safetensors"},
    {.name = "LICENSE", .optional = true},
};

static const tc_release releases[] = {
    {
        .model = "bevdet",
        .repository = "AutowareFoundation/tensorrt_bevdet",
        .revision = "391466349a1b39c93b9865364a8088110ca8d97b",
        .terms = "Apache-2.0; trained on nuScenes, whose terms are non-commercial",
        .files = bevdet_files,
        .file_count = TC_COUNT(bevdet_files),
        .folder_variable = "BEVDET_WEIGHTS_DIR",
        .demo = "demo/model",
    },
    {
        .model = "meteor",
        .repository = "AutowareFoundation/meteor",
        .revision = "01a5f6d71df5ecbbb5853ec600825481d57b9c6b",
        .terms = "Apache-2.0",
        .files = meteor_files,
        .file_count = TC_COUNT(meteor_files),
        .folder_variable = "METEOR_WEIGHTS_DIR",
    },
    {
        .model = "sam3",
        .repository = "facebook/sam3",
        .revision = "3c879f39826c281e95690f02c7821c4de09afae7",
        .terms = "the SAM License, which is not an open-source licence",
        .gated = true,
        .files = sam3_files,
        .file_count = TC_COUNT(sam3_files),
        .folder_variable = "SAM3_WEIGHTS_DIR",
    },
};

const tc_release *tc_release_find(const char *model) {
    for (int i = 0; i < TC_COUNT(releases); i++) {
        if (strcmp(releases[i].model, model) == 0) return &releases[i];
    }
    return NULL;
}
