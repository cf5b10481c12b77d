/* BEVDet as Autoware deploys it: camera images in, 3D boxes out. docs/bevdet.md describes it. */
#pragma once

#include "models/model.h"

extern const tc_model_kind tc_bevdet;
