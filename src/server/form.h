/* A frame as multipart/form-data: its JSON in the part "frame", and each image in a part named for its camera. */
#pragma once

#include "server/job.h"

bool tc_is_form(const tc_request *request);
tc_status tc_form_read(tc_job *job, tc_error *err);
