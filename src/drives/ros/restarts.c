#include "drives/ros/restarts.h"

#include "base/numbers.h"

enum { MOST_COPIES = 1 << 20 }; /* Each stretch has its own of every topic and link. */

/* A series, and how many places one of its messages may be from its turn. */
typedef struct {
    tc_series series;
    int disorder;
} sequence;

static sequence images_of(const tc_topic *topic) {
    enum { MOST_B_FRAMES = 16 };
    return (sequence){tc_topic_images(topic), topic->images && topic->images->video ? MOST_B_FRAMES : 1};
}

static sequence samples_of(const tc_track *track) { return (sequence){tc_track_series(track), 1}; }

/* The clock goes back and stays back. Two messages that changed places, or one wild stamp, are no restart; nor does
 * the order mean anything if a converter gave its messages one time of recording. */
static bool restarts_at(sequence s, int index) {
    const tc_series series = s.series;
    const tc_stamp *before = tc_series_at(series, index - 1), *now = tc_series_at(series, index);
    return now->time_ns < before->time_ns && now->recorded_ns != before->recorded_ns &&
           now->time_ns <= tc_series_at(series, (int)tc_max(index - 1 - s.disorder, 0))->time_ns &&
           (index + 1 == series.count || tc_series_at(series, index + 1)->time_ns <= before->time_ns);
}

static int count_restarts(sequence s) {
    int count = 0;
    for (int i = 1; i < s.series.count; i++) count += restarts_at(s, i);
    return count;
}

/* The camera with the most restarts that half of all have. One camera's own are a matter of its clock's offset. */
static sequence choose_witness(const tc_bag_contents *whole) {
    sequence cameras[TC_MAX_SOURCES], witness = {0};
    int restarts[TC_MAX_SOURCES], count = 0, most = 0;
    for (int i = 0; i < whole->topic_count && count < TC_MAX_SOURCES; i++) {
        cameras[count] = images_of(&whole->topics[i]);
        restarts[count] = count_restarts(cameras[count]);
        count += cameras[count].series.count > 0;
    }
    for (int i = 0; i < count; i++) {
        int agreeing = 0;
        for (int k = 0; k < count; k++) agreeing += restarts[k] >= restarts[i];
        if (2 * agreeing >= count && restarts[i] > most) most = restarts[i], witness = cameras[i];
    }
    return witness;
}

typedef struct {
    int count;       /* of stretches */
    int64_t *orders; /* of the message at which each starts */
    int *starts;     /* where each starts in the series that was cut last, and where that ends */
} cutter;

/* A sequence is cut at its own restarts if it has as many as the witness, since messages of the old clock and the new
 * one mingle. */
static void cut(const cutter *c, sequence s) {
    const tc_series series = s.series;
    const bool has_own = count_restarts(s) == c->count - 1;
    int index = 0;
    for (int k = 1; k < c->count; k++) {
        if (has_own) {
            while (!restarts_at(s, ++index)) continue;
        } else {
            while (index < series.count && tc_series_at(series, index)->order < c->orders[k]) index++;
        }
        c->starts[k] = index;
    }
    c->starts[c->count] = series.count;
}

static tc_track part_of(const cutter *c, const tc_track *track, int k) {
    const int count = c->starts[k + 1] - c->starts[k];
    return count ? (tc_track){track->samples + c->starts[k], count, count} : (tc_track){0};
}

static void cut_topic(const cutter *c, const tc_topic *topic, int index, tc_bag_contents *stretches) {
    cut(c, images_of(topic));
    for (int k = 0; topic->shot_count && k < c->count; k++) {
        stretches[k].topics[index].shots += c->starts[k];
        stretches[k].topics[index].shot_count = c->starts[k + 1] - c->starts[k];
    }
    cut(c, samples_of(&topic->track));
    for (int k = 0; k < c->count; k++) stretches[k].topics[index].track = part_of(c, &topic->track, k);
    cut(c, samples_of(&topic->twists));
    for (int k = 0; k < c->count; k++) stretches[k].topics[index].twists = part_of(c, &topic->twists, k);
}

/* A link that is not sent in a stretch keeps a sample from another, which then holds for good. */
static void cut_link(const cutter *c, const tc_track *track, int index, tc_bag_contents *stretches) {
    cut(c, samples_of(track));
    for (int k = 0; track->count && k < c->count; k++) {
        const tc_track own = part_of(c, track, k), kept = {track->samples + tc_max(c->starts[k] - 1, 0), 1, 1};
        stretches[k].transforms.links[index].track = own.count ? own : kept;
    }
}

tc_status tc_split_at_restarts(const tc_bag_contents *whole, tc_arena *arena, tc_bag_contents **stretches, int *count,
                               tc_error *err) {
    const sequence witness = choose_witness(whole);
    *count = 1 + count_restarts(witness);
    if (*count == 1) {
        *stretches = tc_arena_copy(arena, whole, sizeof *whole);
        return *stretches ? TIERCEL_OK : tc_out_of_memory(err);
    }
    if ((int64_t)*count * (whole->topic_count + whole->transforms.count) > MOST_COPIES) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "its clock runs back %d times, which is too often", *count - 1);
    }
    const cutter c = {*count, TC_NEW(arena, int64_t, *count), TC_NEW(arena, int, *count + 1)};
    *stretches = TC_NEW(arena, tc_bag_contents, *count);
    if (!c.orders || !c.starts || !*stretches) return tc_out_of_memory(err);
    cut(&c, witness);
    for (int k = 0; k < c.count; k++) {
        c.orders[k] = tc_series_at(witness.series, c.starts[k])->order;
        if (!tc_contents_copy(whole, arena, &(*stretches)[k])) return tc_out_of_memory(err);
    }
    for (int i = 0; i < whole->topic_count; i++) cut_topic(&c, &whole->topics[i], i, *stretches);
    for (int i = 0; i < whole->transforms.count; i++) cut_link(&c, &whole->transforms.links[i].track, i, *stretches);
    return TIERCEL_OK;
}
