/* What `tiercel live` is given: messages, which here are a bag's; a peer's announcement; and ROS's arguments. */
#include "../live/played_bag.h"
#include "live/ros/node.h"
#include "targets.h"

enum { MOST_WORDS = 32 };

static void touch_frame(const tc_live_frame *live, int64_t now_ns, const tc_error *failure) {
    (void)now_ns;
    for (int i = 0; !failure && i < live->frame->camera_count; i++) {
        const tiercel_camera *view = &live->frame->cameras[i].view;
        if (view->pixels) fuzz_touch(view->pixels, (view->height - 1) * view->row_stride + 3 * (size_t)view->width);
    }
}

static tc_status parse(const char *const *words, int count, tc_error *err) {
    tc_ros_arguments arguments;
    const char *topic;
    tc_status status = tc_ros_arguments_parse(words, count, &arguments, err);
    if (status == TIERCEL_OK) status = tc_ros_resolve(&arguments, "~/objects", &topic, err);
    if (status == TIERCEL_OK) fuzz_touch(topic, strlen(topic));
    tc_ros_arguments_release(&arguments);
    return status;
}

/* A file that the words name could be any, so they may name none. */
static tc_status parse_words(tc_file input, tc_arena *arena, tc_error *err) {
    char *text = tc_arena_text(arena, (const char *)input.bytes, input.size);
    if (!text) return tc_out_of_memory(err);
    if (strstr(text, "--params-file")) return TIERCEL_OK;
    const char *words[MOST_WORDS];
    int count = 0;
    while (text && count < MOST_WORDS) words[count++] = strsep(&text, " ");
    return parse(words, count, err);
}

tc_status fuzz_live(tc_file input, tc_arena *arena, tc_error *err) {
    tc_gid_size_of(input);
    if (fuzz_starts_with(input, "-")) return parse_words(input, arena, err);
    if (fuzz_starts_with(input, "#"))
        return parse((const char *[]){"--params-file", fuzz_file("p.yaml", input)}, 2, err);
    const tc_drive_options options = {(const char *[]){"CAM_FRONT", "CAM_BACK"}, (int)(input.size % 3)};
    return play_bag(fuzz_file("bag.mcap", input), &options, touch_frame, err);
}
