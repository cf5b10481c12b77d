/* --plot: a model's result as a picture. */
#pragma once

#include "cli/subject.h"

/* Checks the name and creates the folder. Called before the work, so that a bad path costs no run. */
tc_status tc_picture_prepare(const char *path, tc_error *err);

/* Also says what was found, and where the picture is. */
tc_status tc_picture_write(const tc_arguments *arguments, const tc_subject *subject, const tiercel_frame *frame,
                           const tiercel_result *result, tc_error *err);
