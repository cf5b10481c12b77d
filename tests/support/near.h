/* Assertions on real numbers, which unlike cmocka's own fail on NaN and keep double precision. */
#pragma once

#include <math.h>

#include "support/check.h"

#define check_near(got, want, tolerance)                                                                               \
    check(fabs((double)(got) - (want)) <= (tolerance), "%s is %.12g, not %.12g", #got, (double)(got), (double)(want))
