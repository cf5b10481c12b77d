#include "models/sam3/tracker/bank.h"

enum { UNREAD = -1 };

/* How the next frame reads an entry. */
typedef struct {
    int64_t time; /* of its memory */
    int64_t age;  /* of its pointer */
    bool is_kept;
} use;

/* transformers reads the latest frames. It also reads every anchor's pointer, of which there is room for the latest. */
static void use_latest(const tc_sam3_bank *bank, const tc_sam3_tracker_config *config, use *uses) {
    const int64_t next = bank->entries[bank->count - 1].frame + 1;
    int anchors = 0;
    for (int i = bank->count - 1; i >= 0; i--) {
        const tc_sam3_entry *entry = &bank->entries[i];
        const int64_t age = next - entry->frame;
        anchors += entry->is_anchor;
        const bool points = entry->is_anchor ? anchors + config->pointer_frames - 1 <= TC_SAM3_MAX_POINTERS
                                             : age < config->pointer_frames;
        uses[i] = (use){age < config->memory_frames ? age - 1 : UNREAD, points ? age : UNREAD};
        if (entry->is_anchor && anchors <= config->anchors) uses[i].time = config->memory_frames - 1;
        uses[i].is_kept = points || uses[i].time != UNREAD;
    }
}

/* Meta's code reads the last frame and the latest sound ones, and takes their ranks for their ages. The oldest of them
 * gives no pointer. */
static void use_sound(const tc_sam3_bank *bank, const tc_sam3_tracker_config *config, use *uses) {
    const int64_t next = bank->entries[bank->count - 1].frame + 1;
    int anchors = 0, sound = 0, rank = 0, oldest = 0;
    for (int i = bank->count - 1; i >= 0; i--) {
        const tc_sam3_entry *entry = &bank->entries[i];
        const bool is_ranked = (!entry->is_anchor && entry->is_sound && ++sound < config->pointer_frames) || !rank;
        if (is_ranked) rank++, oldest = i;
        uses[i] = (use){is_ranked && rank < config->memory_frames ? rank - 1 : UNREAD,
                        is_ranked && rank < config->pointer_frames ? rank : UNREAD, is_ranked};
        if (entry->is_anchor && ++anchors <= config->anchors)
            uses[i] = (use){config->memory_frames - 1, next - entry->frame, true};
    }
    if (!bank->entries[oldest].is_anchor) uses[oldest].age = UNREAD;
}

static void find_uses(const tc_sam3_bank *bank, const tc_sam3_tracker_config *config, tc_sam3_reference reference,
                      use *uses) {
    (reference == TC_SAM3_META ? use_sound : use_latest)(bank, config, uses);
}

tc_sam3_recollection tc_sam3_bank_recall(const tc_sam3_bank *bank, const tc_sam3_tracker_config *config,
                                         tc_sam3_reference reference) {
    use uses[TC_SAM3_BANK_SIZE];
    find_uses(bank, config, reference, uses);
    tc_sam3_recollection r = {0};
    for (int i = 0; i < bank->count; i++) {
        if (uses[i].time != UNREAD) {
            r.slots[r.memory_count] = bank->entries[i].slot;
            r.times[r.memory_count++] = (int32_t)uses[i].time;
        }
        if (uses[i].age == UNREAD) continue;
        r.pointers[r.pointer_count] = bank->entries[i].pointer;
        r.ages[r.pointer_count++] = (float)uses[i].age / (float)(config->pointer_frames - 1);
    }
    return r;
}

void tc_sam3_bank_add(tc_sam3_bank *bank, const tc_sam3_entry *entry, const tc_sam3_tracker_config *config,
                      tc_sam3_reference reference) {
    use uses[TC_SAM3_BANK_SIZE];
    bank->entries[bank->count++] = *entry;
    find_uses(bank, config, reference, uses);
    int kept = 0;
    for (int i = 0; i < bank->count; i++) {
        if (uses[i].time == UNREAD) bank->entries[i].slot = TC_SAM3_NO_SLOT;
        if (uses[i].is_kept) bank->entries[kept++] = bank->entries[i];
    }
    bank->count = kept;
}
