#include "live/intake/frame.h"

#include "drives/packed_image.h"
#include "drives/ros/transport.h"

typedef struct {
    tc_image image;
    double ms;
    tc_error err;
    bool is_view;
} decoding;

typedef struct {
    tc_live_frame *frame;
    decoding *decodings;
    bool parity;
} job;

static tc_status decode(tc_live_image *live, bool parity, decoding *d) {
    tc_packed_image *packed = &live->packed;
    tc_cdr cdr = tc_cdr_open(TC_CDR, live->payload->bytes, live->payload->size);
    live->header = tc_ros_read_header(&cdr, live->type);
    const tc_ros_image message = tc_ros_read_image(&cdr, live->type);
    const int depth = packed->layout.depth;
    TC_TRY(tc_transport_view(&message, parity, packed, &d->err));
    packed->layout.depth = depth;
    d->is_view = packed->is_raw && tc_raw_image_view(packed->bytes, packed->size, packed->layout, &d->image);
    return d->is_view ? TIERCEL_OK : tc_packed_image_decode(packed, &d->image, &d->err);
}

static void decode_slot(const void *context, int64_t slot, int thread) {
    (void)thread;
    const job *j = context;
    decoding *d = &j->decodings[slot];
    const double start = tc_now_ms();
    d->err.status = j->frame->images[slot].payload ? decode(&j->frame->images[slot], j->parity, d) : TIERCEL_OK;
    d->ms = tc_now_ms() - start;
}

tc_status tc_live_frame_decode(tc_live_frame *live, bool parity, tc_pool *pool, tc_error *err) {
    const double start = tc_now_ms();
    decoding decodings[TC_MAX_CAMERAS] = {0};
    tc_pool_run(pool, live->image_count, decode_slot, &(job){live, decodings, parity});
    tc_status status = TIERCEL_OK;
    for (int i = 0; i < live->image_count; i++) { /* The frame takes all pixels, so that it frees them. */
        const tc_packed_image *packed = &live->images[i].packed;
        decoding *d = &decodings[i];
        if (!live->images[i].payload) continue;
        if (!d->err.status) {
            d->err.status = d->is_view ? tc_frame_borrow_image(live->frame, packed->camera, d->image, &d->err)
                                       : tc_frame_adopt_image(live->frame, packed->camera, d->image, d->ms, &d->err);
        }
        if (!d->err.status) continue;
        *err = d->err;
        status = err->status;
        tc_error_prefix(err, "%s", packed->origin);
    }
    live->decode_ms = tc_now_ms() - start;
    return status;
}

void tc_live_frame_free(tc_live_frame *live) {
    if (!live) return;
    tc_frame_free(live->frame);
    for (int i = 0; i < live->image_count; i++) {
        tc_packed_image_release(&live->images[i].packed);
        tc_payload_release(live->images[i].payload);
    }
    tc_free(live);
}
