#include "drives/replay/checkpoint.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "drives/folder.h"
#include "models/model.h"
#include "store/digest.h"
#include "store/inputs.h"

#define OPENING "tiercel tracks\n"

enum { FORMAT = 1, FEWEST_FRAMES = 16, SHORTEST_MS = 30000 }; /* The last two lie between checkpoints. */

typedef struct {
    char opening[sizeof OPENING];
    int32_t format, position;
    char digest[24]; /* of the results' mark, the position and the state */
} heading;

static tc_status path_of(const tc_replay_state *state, tc_path *path, tc_error *err) {
    return tc_path_format(path, err, "%s.tracks", state->replay->destinations->lines);
}

static bool is_a_checkpoint(const char *path) {
    char start[sizeof OPENING] = "";
    tc_file_head(path, (uint8_t *)start, sizeof start - 1);
    return !strcmp(start, OPENING);
}

static tc_status make_heading(const tc_replay_state *state, int position, tc_file stream, heading *h, tc_error *err) {
    tc_digester digester = tc_digester_begin();
    tc_digester_add_text(&digester, state->source.mark.text);
    tc_digester_add(&digester, &position, sizeof position);
    tc_digester_add(&digester, stream.bytes, stream.size);
    tc_content_digest digest;
    TC_TRY(tc_digester_end(&digester, &digest, err));
    *h = (heading){OPENING, FORMAT, position};
    memcpy(h->digest, digest.text, sizeof digest.text);
    return TIERCEL_OK;
}

tc_status tc_checkpoint_take(tc_replay_state *state, tc_replay_job *job, tc_error *err) {
    tiercel_model *model = state->replay->model;
    const bool has_past = job->frame && job->place.index && !state->starts_stream;
    if (!model->info.tracks || ++state->frames_unsaved <= FEWEST_FRAMES || !has_past ||
        tc_now_ms() < state->next_save_ms)
        return TIERCEL_OK;
    state->frames_unsaved = 0;
    state->next_save_ms = tc_now_ms() + SHORTEST_MS;
    return tc_model_save_stream(model, &job->frame->stream, &job->arena, &job->stream_before, err);
}

tc_status tc_checkpoint_write(const tc_replay_state *state, const tc_replay_job *job, tc_error *err) {
    if (!job->stream_before.size || !job->result) return TIERCEL_OK;
    tc_path path;
    heading h;
    TC_TRY(path_of(state, &path, err));
    TC_TRY(make_heading(state, job->position, job->stream_before, &h, err));
    TC_TRY(tc_journal_sync(state->lines, err));
    tc_draft draft;
    tc_status status = tc_draft_open(&draft, path.text, is_a_checkpoint(path.text), err);
    if (status == TIERCEL_OK) status = tc_draft_write(&draft, &h, sizeof h, err);
    if (status == TIERCEL_OK) status = tc_draft_write(&draft, job->stream_before.bytes, job->stream_before.size, err);
    if (status == TIERCEL_OK) status = tc_draft_commit(&draft, err);
    tc_draft_close(&draft);
    return status;
}

static tc_status restore(const tc_replay_state *state, tc_file file, int *first, int last, tc_error *err) {
    heading stored, wanted;
    if (file.size < sizeof stored) return TIERCEL_OK;
    memcpy(&stored, file.bytes, sizeof stored);
    const tc_file stream = {file.bytes + sizeof stored, file.size - sizeof stored};
    if (stored.position <= *first || stored.position > last) return TIERCEL_OK;
    TC_TRY(make_heading(state, stored.position, stream, &wanted, err));
    if (memcmp(&stored, &wanted, sizeof stored) != 0) return TIERCEL_OK;
    const tc_status status = tc_model_load_stream(state->replay->model, stream, err);
    if (status == TIERCEL_OK) *first = stored.position;
    return status == TIERCEL_BAD_INPUT ? TIERCEL_OK : status;
}

tc_status tc_checkpoint_restore(const tc_replay_state *state, int *first, int last, tc_error *err) {
    tc_path path;
    TC_TRY(path_of(state, &path, err));
    if (!state->replay->model->info.tracks || !is_a_checkpoint(path.text)) return TIERCEL_OK;
    tc_file file;
    tc_inputs_exempt(path.text);
    TC_TRY(tc_file_map(path.text, TIERCEL_IO_FAILED, &file, err));
    const tc_status status = restore(state, file, first, last, err);
    tc_file_unmap(&file);
    return status;
}

void tc_checkpoint_remove(const tc_replay_state *state) {
    tc_path path;
    if (path_of(state, &path, &(tc_error){0}) == TIERCEL_OK && is_a_checkpoint(path.text)) unlink(path.text);
}
