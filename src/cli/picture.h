/* --plot: a model's result as a picture. */
#pragma once

#include "cli/outputs.h"
#include "cli/subject.h"

/* Checks the name, and then calls tc_output_open(). */
tc_status tc_picture_open(const tc_arguments *arguments, tc_draft *draft, tc_error *err);

/* This also says what was found, and where the picture is. */
tc_status tc_picture_write(const tc_arguments *arguments, const tc_subject *subject, const tiercel_frame *frame,
                           const tiercel_result *result, tc_draft *draft, tc_error *err);
