#include "api/entry.h"
#include "bindings/tiercel_extras.h"
#include "render/result_picture.h"

tiercel_status tiercel_result_png(const tiercel_frame *frame, const tiercel_result *result, const char *title,
                                  const char *notice, size_t *size, char **out, tiercel_error *err) {
    TC_ENTER_OUT(out, err);
    TC_REQUIRE(frame, err);
    TC_REQUIRE(result, err);
    TC_REQUIRE(title, err);
    TC_REQUIRE(size, err);
    uint8_t *png;
    TC_TRY(tc_result_png(frame, result, title, notice, &png, size, err));
    *out = (char *)png;
    return TIERCEL_OK;
}
