/* A heading; the tracks after the last frame; and their memories, in the order of their banks. */
#include "models/sam3/tracker/snapshot.h"

#include <string.h>

#include "engine/timeline.h"

enum { VERSION = 1 }; /* Raise it when tc_sam3_track changes. */

typedef struct {
    int32_t version, track_bytes, count, next_id;
} heading;

static int memory_count(const tc_sam3_bank *bank) {
    int count = 0;
    for (int i = 0; i < bank->count; i++) count += bank->entries[i].slot != TC_SAM3_NO_SLOT;
    return count;
}

tc_status tc_sam3_snapshot_take(tc_sam3_tracker *t, int index, size_t room, tc_arena *arena, tc_file *snapshot,
                                tc_error *err) {
    const tc_sam3_stream *stream = &t->streams[index];
    const tc_sam3_tracks *tracks = &stream->after;
    tc_engine *engine = t->segmenter.engines.at[TC_ENGINE_ENCODER];
    const size_t each = tc_sam3_memory_bytes(&t->segmenter.engines.network->config),
                 track_bytes = tracks->count * sizeof *tracks->at;
    size_t size = room + sizeof(heading) + track_bytes;
    for (int i = 0; i < tracks->count; i++) size += memory_count(&tracks->at[i].bank) * each;
    uint8_t *at = TC_NEW(arena, uint8_t, size);
    if (!at) return tc_out_of_memory(err);
    *snapshot = (tc_file){at, size};

    at = mempcpy(at + room, &(heading){VERSION, sizeof *tracks->at, tracks->count, tracks->next_id}, sizeof(heading));
    at = mempcpy(at, tracks->at, track_bytes);
    for (const tc_sam3_track *track = tracks->at; track < tracks->at + tracks->count; track++) {
        for (const tc_sam3_entry *entry = track->bank.entries; entry < track->bank.entries + track->bank.count;
             entry++) {
            if (entry->slot == TC_SAM3_NO_SLOT) continue;
            TC_TRY(
                tc_engine_copy(engine, TC_PHASE_READBACK, "memory", at, stream->slots + entry->slot * each, each, err));
            at += each;
        }
    }
    return TIERCEL_OK;
}

static tc_status refuse(tc_error *err) {
    return tc_fail(err, TIERCEL_BAD_INPUT, "the tracks were stored by another version of Tiercel");
}

static bool is_in_bounds(const tc_sam3_track *track, const tc_sam3_tracker_config *config) {
    return track->bank.count > 0 && track->bank.count < TC_SAM3_BANK_SIZE &&
           memory_count(&track->bank) <= tc_sam3_bank_memories(config) && track->rival_count >= 0 &&
           track->rival_count < TC_SAM3_MAX_RIVALS && memchr(track->name, 0, sizeof track->name);
}

tc_status tc_sam3_snapshot_restore(tc_sam3_tracker *t, int index, tc_file snapshot, tc_error *err) {
    TC_TRY(tc_sam3_tracker_reserve(t, index, err));
    const tc_sam3_config *config = &t->segmenter.engines.network->config;
    tc_sam3_stream *stream = &t->streams[index];
    stream->before.count = stream->after.count = 0;
    heading h = {0};
    if (snapshot.size >= sizeof h) memcpy(&h, snapshot.bytes, sizeof h);
    const size_t each = tc_sam3_memory_bytes(config), track_bytes = h.count * sizeof(tc_sam3_track);
    if (h.version != VERSION || h.track_bytes != sizeof(tc_sam3_track) || h.count < 0 || h.count > t->capacity ||
        snapshot.size < sizeof h + track_bytes)
        return refuse(err);
    memcpy(stream->after.at, snapshot.bytes + sizeof h, track_bytes);

    int slots = 0;
    for (tc_sam3_track *track = stream->after.at; track < stream->after.at + h.count; track++) {
        if (!is_in_bounds(track, &config->tracker)) return refuse(err);
        for (int i = 0; i < track->bank.count; i++) {
            if (track->bank.entries[i].slot != TC_SAM3_NO_SLOT) track->bank.entries[i].slot = slots++;
        }
    }
    if (snapshot.size != sizeof h + track_bytes + slots * each) return refuse(err);
    const uint8_t *memories = snapshot.bytes + sizeof h + track_bytes;
    if (slots)
        TC_TRY(tc_engine_copy(t->segmenter.engines.at[TC_ENGINE_ENCODER], TC_PHASE_UPLOAD, "memories", stream->slots,
                              memories, slots * each, err));
    stream->after = (tc_sam3_tracks){stream->after.at, h.count, h.next_id};
    return TIERCEL_OK;
}
