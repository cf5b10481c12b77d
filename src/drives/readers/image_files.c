#include "drives/readers/image_files.h"

#include "drives/packet.h"

tc_status tc_read_image_files(tc_drive *drive, const tc_indexed_scene *scene, const void *paths,
                              tc_drive_packet *packet, tc_error *err) {
    (void)drive;
    for (int i = 0; i < scene->mapping.count; i++) {
        const tc_source *source = scene->mapping.slots[i].source;
        const char *path = source ? ((const char *const *)paths)[source - scene->sources] : NULL;
        if (path) TC_TRY(tc_packed_image_load(&packet->images[i], path, err));
    }
    return TIERCEL_OK;
}
