#pragma once

#include "base/error.h"

/* From the header of a JPEG or PNG file. False, with nothing written, if it is neither or gives no possible size. */
bool tc_image_peek_size(const uint8_t *bytes, size_t size, int *width, int *height);
