/* The several models and ONNX files of one command line, each with its share of the settings. */
#pragma once

#include "cli/command.h"
#include "server/server.h"

typedef struct {
    tc_served served[TC_MAX_MODELS];
    tc_arguments arguments[TC_MAX_MODELS]; /* as if each had been named alone */
    int count;
} tc_model_list;

/* Checks the names and settings, but reads no weights. The caller closes the list, also after a failure. */
tc_status tc_model_list_read(tc_arguments *arguments, tc_log log, tc_model_list *list, tc_error *err);

/* Returns an exit code, having reported any failure. */
int tc_model_list_open(tc_model_list *list);
void tc_model_list_close(tc_model_list *list); /* Accepts a zeroed struct. */
