/* SAM 3: phrases, example boxes and clicks in; instances with masks out, which can be followed through a stream. */
#pragma once

#include "models/model.h"

extern const tc_model_kind tc_sam3;
