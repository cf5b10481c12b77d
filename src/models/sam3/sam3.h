/* SAM 3's image model: phrases and example boxes in, instances with masks out. */
#pragma once

#include "models/model.h"

extern const tc_model_kind tc_sam3;
