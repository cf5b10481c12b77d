/* METEOR: eight cameras to lanes, road users, occupancy and a driving plan. docs/meteor.md describes it. */
#pragma once

#include "models/model.h"

extern const tc_model_kind tc_meteor;
