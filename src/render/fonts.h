/* The fonts of pictures: the installation's own if it has any, as a wheel does, and otherwise the system's. */
#pragma once

#include "base/error.h"

/* Must come before any text is measured or drawn. Any thread may call it. */
tc_status tc_fonts_load(tc_error *err);
