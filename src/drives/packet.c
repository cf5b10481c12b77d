#include "drives/packet.h"

#include <strings.h>

#include "base/clock.h"

const uint8_t *tc_drive_packet_file(const tc_drive_packet *packet, const char *camera, size_t *size) {
    for (const tc_packed_image *image = packet->images; image < packet->images + TC_MAX_CAMERAS; image++) {
        if (!image->bytes || strcasecmp(image->camera, camera) != 0) continue;
        if (!tc_packed_image_is_plain_file(image)) return NULL;
        *size = image->size;
        return image->bytes;
    }
    return NULL;
}

tc_status tc_drive_decode(tc_drive_packet *packet, tiercel_frame **out, tc_error *err) {
    *out = NULL;
    for (const tc_packed_image *packed = packet->images; packed < packet->images + TC_MAX_CAMERAS; packed++) {
        if (!packed->bytes) continue;
        tc_image image;
        const double start = tc_now_ms();
        TC_TRY_IN(tc_packed_image_decode(packed, &image, err), err, "%s: '%s'", packed->camera, packed->origin);
        if (packed->orientation) image.orientation = packed->orientation;
        TC_TRY(tc_frame_adopt_image(packet->frame, packed->camera, image, tc_now_ms() - start, err));
    }
    *out = packet->frame;
    packet->frame = NULL;
    return TIERCEL_OK;
}

void tc_drive_packet_free(tc_drive_packet *packet) {
    if (!packet) return;
    for (int i = 0; i < TC_MAX_CAMERAS; i++) tc_packed_image_release(&packet->images[i]);
    tc_frame_free(packet->frame);
    tc_free(packet);
}
