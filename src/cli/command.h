/* The commands, and what a command line asks of one. */
#pragma once

#include <string.h>

#include "models/info.h"

enum { TC_EXIT_DONE = 0, TC_EXIT_FAILED = 1, TC_EXIT_BAD_INPUT = 2 };

/* The flags that are not settings. */
typedef enum {
    TC_FLAG_INPUT,
    TC_FLAG_IMAGE,
    TC_FLAG_PROMPT,
    TC_FLAG_DUMP,
    TC_FLAG_NPZ,
    TC_FLAG_PLOT,
    TC_FLAG_OUT,
    TC_FLAG_POLYGONS,
    TC_FLAG_SCENE,
    TC_FLAG_SHARE,
    TC_FLAG_RESUME,
    TC_FLAG_OVERWRITE,
    TC_FLAG_CAMERAS,
    TC_FLAG_CALIBRATION,
    TC_FLAG_TRUST_CALIBRATION,
    TC_FLAG_EGO_FRAME,
    TC_FLAG_ODOMETRY,
    TC_FLAG_SYNC_MS,
    TC_FLAG_ROS_ARGS,
    TC_FLAG_RUNS,
    TC_FLAG_WARMUP,
    TC_FLAG_HOST,
    TC_FLAG_PORT,
    TC_FLAG_MAX_BODY,
    TC_FLAG_MAX_CONNECTIONS,
    TC_FLAG_MAX_QUEUE,
    TC_FLAG_IDLE_TIMEOUT,
    TC_FLAG_GATES,
    TC_FLAG_FREEZE,
    TC_FLAG_AGAINST,
    TC_FLAG_NODES,
    TC_FLAG_POLICY,
    TC_FLAG_AMONG,
    TC_FLAG_HOLD_OUT,
    TC_FLAG_JSON,
    TC_FLAG_PROGRAMS,
    TC_FLAG_TRACE,
    TC_FLAG_COMPARE,
    TC_FLAG_SET, /* also stands for each setting's own flag */
    TC_FLAG_HELP,
    TC_FLAG_COUNT,
} tc_flag;

#define TC_TAKES(flag) (UINT64_C(1) << TC_FLAG_##flag)

typedef struct {
    const char **items;
    int count;
} tc_words;

typedef struct {
    const char *flags[TC_FLAG_COUNT];  /* the last value given; "" for a switch; NULL if absent */
    tc_words values[TC_FLAG_COUNT];    /* every value given, for a flag that may be repeated */
    tc_words inputs;                   /* each NAME=FILE.npy */
    tc_words frames;                   /* the operands after the first, and then each --image */
    tc_words settings;                 /* the names of those given */
    tiercel_options *options;          /* their values */
    const char *model, *graph, *drive; /* the first operand is one of these */
    const tc_model_info *info;         /* what `model` says of itself before it is loaded */
    tc_arena arena;
} tc_arguments;

typedef struct {
    const char *name;
    const char *summary;
    const char *forms[2]; /* what may follow the name */
    const char *details;
    uint64_t flags; /* TC_TAKES() of each */
    bool takes_model, takes_graph, takes_drive, takes_nothing;
    bool takes_more_models;     /* in place of frames; the command checks them, and the settings */
    int min_frames, max_frames; /* after a model */

    /* Returns the exit code, having reported any failure. */
    int (*run)(tc_arguments *arguments);
} tc_command;

#define TC_TAKES_PROMPTS (TC_TAKES(IMAGE) | TC_TAKES(PROMPT))

static inline bool tc_is_prompted(const tc_arguments *arguments) {
    return arguments->info && arguments->info->takes_prompts;
}

static inline bool tc_command_takes(const tc_command *command, tc_flag flag) {
    return flag == TC_FLAG_HELP || command->flags >> flag & 1;
}

extern const tc_command tc_command_run, tc_command_label, tc_command_graph, tc_command_bench, tc_command_profile,
    tc_command_verify, tc_command_tune, tc_command_serve, tc_command_replay, tc_command_live, tc_command_pull,
    tc_command_info;
extern const tc_command *const tc_commands[]; /* ends with NULL */

tc_status tc_command_find(const char *name, const tc_command **found, tc_error *err);
