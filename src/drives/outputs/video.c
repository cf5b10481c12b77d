/* An MP4 of the pictures, encoded by the user's ffmpeg, which reads them from a pipe. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/numbers.h"
#include "drives/outputs/page.h"
#include "render/legend.h"

typedef struct {
    const tc_draft *draft;
    const tc_output_source *source;
    cairo_surface_t *screen; /* NULL until the first picture gives its size */
    pid_t encoder;
    FILE *pipe;
} video;

/* `input` is a descriptor, or -1 for none. */
static tc_status start_ffmpeg(const char *const *words, int input, pid_t *process, tc_error *err) {
    posix_spawn_file_actions_t streams;
    if (posix_spawn_file_actions_init(&streams)) return tc_out_of_memory(err);
    int cause = posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    if (!cause && input >= 0) cause = posix_spawn_file_actions_adddup2(&streams, input, STDIN_FILENO);
    if (!cause) cause = posix_spawnp(process, words[0], &streams, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&streams);
    if (!cause) return TIERCEL_OK;
    *process = 0;
    return tc_fail(err, TIERCEL_UNSUPPORTED, "a video needs ffmpeg, which %s; a folder of pictures does not",
                   cause == ENOENT ? "is not on the PATH" : "does not start");
}

static bool ended_well(pid_t *process) {
    int state = 0;
    pid_t ended;
    while ((ended = waitpid(*process, &state, 0)) < 0 && errno == EINTR) continue;
    *process = 0;
    return ended > 0 && WIFEXITED(state) && WEXITSTATUS(state) == 0;
}

static tc_status check(const tc_model_info *model, const tiercel_options *options, tc_error *err) {
    (void)model, (void)options;
    pid_t process;
    TC_TRY(start_ffmpeg((const char *[]){"ffmpeg", "-version", NULL}, -1, &process, err));
    return ended_well(&process) ? TIERCEL_OK : tc_fail(err, TIERCEL_UNSUPPORTED, "`ffmpeg -version` fails");
}

static tc_status open_video(void *state, tc_output_place *place, const tc_output_source *source, tc_error *err) {
    (void)err;
    *(video *)state = (video){&place->draft, source};
    return TIERCEL_OK;
}

static double frames_per_second(const tc_drive *drive, int scene) {
    const int steps = tc_drive_scene_at(drive, scene)->frame_count - 1;
    const tc_drive_moment *first = tc_drive_moment_at(drive, scene, 0), *last = tc_drive_moment_at(drive, scene, steps);
    if (!first->has_time || !last->has_time || last->time_ns <= first->time_ns) return 10;
    return fmin(fmax(steps * 1e9 / ((double)last->time_ns - (double)first->time_ns), 1), 60);
}

static tc_status start_encoder(video *v, cairo_surface_t *page, int scene, tc_error *err) {
    /* The size is even, for the chroma planes, and has room for the legend to take another line. */
    const int width = (int)tc_round_up(cairo_image_surface_get_width(page), 2);
    const int height = (int)tc_round_up(cairo_image_surface_get_height(page) + TC_LEGEND_LINE, 2);
    v->screen = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    if (cairo_surface_status(v->screen)) return tc_out_of_memory(err);

    char size[32], rate[32], comment[sizeof(tc_output_mark) + 8];
    snprintf(comment, sizeof comment, "comment=%s", v->source->mark.text);
    snprintf(size, sizeof size, "%dx%d", width, height);
    snprintf(rate, sizeof rate, "%ld/1000", lround(1000 * frames_per_second(v->source->drive, scene)));
    tc_path target; /* A bare name could be taken for a flag or a protocol. */
    TC_TRY(tc_path_format(&target, err, "file:%s", v->draft->part.text));
    const char *const words[] = {
        "ffmpeg",  "-loglevel",   "error", "-xerror",    "-y",  "-f",        "rawvideo", "-pixel_format",
        "bgr0",    "-video_size", size,    "-framerate", rate,  "-i",        "pipe:0",   "-pix_fmt",
        "yuv420p", "-metadata",   comment, "-f",         "mp4", target.text, NULL};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC)) return tc_fail(err, TIERCEL_IO_FAILED, "cannot open a pipe: %s", strerror(errno));
    v->pipe = fdopen(ends[1], "wb");
    const tc_status status = v->pipe ? start_ffmpeg(words, ends[0], &v->encoder, err) : tc_out_of_memory(err);
    if (!v->pipe) close(ends[1]);
    close(ends[0]);
    return status;
}

/* A page that is too large, as from a scene with other cameras, is shrunk to fit. */
static void show(cairo_surface_t *screen, cairo_surface_t *page) {
    const double across = (double)cairo_image_surface_get_width(screen) / cairo_image_surface_get_width(page);
    const double down = (double)cairo_image_surface_get_height(screen) / cairo_image_surface_get_height(page);
    const double scale = fmin(1, fmin(across, down));
    cairo_t *cr = cairo_create(screen);
    tc_canvas_color(cr, TC_COLOR_PAGE, 1);
    cairo_paint(cr);
    cairo_scale(cr, scale, scale);
    cairo_set_source_surface(cr, page, 0, 0);
    cairo_paint(cr);
    cairo_destroy(cr);
    cairo_surface_flush(screen);
}

static tc_status blame_ffmpeg(const video *v, tc_error *err) {
    return tc_fail(err, TIERCEL_IO_FAILED, "cannot write '%s': ffmpeg has failed", v->draft->path.text);
}

/* A frame that failed repeats the picture before it, so that the video keeps time. */
static tc_status write_picture(void *state, const tc_output_frame *frame, tc_error *err) {
    video *v = state;
    if (frame->result && frame->frame) {
        cairo_t *page;
        TC_TRY(tc_page_draw(v->source, frame, &page, err));
        const tc_status status = v->screen ? TIERCEL_OK : start_encoder(v, cairo_get_target(page), frame->scene, err);
        if (status == TIERCEL_OK) show(v->screen, cairo_get_target(page));
        cairo_destroy(page);
        TC_TRY(status);
    }
    if (!v->screen) return TIERCEL_OK;
    const size_t size = (size_t)cairo_image_surface_get_stride(v->screen) * cairo_image_surface_get_height(v->screen);
    return fwrite(cairo_image_surface_get_data(v->screen), size, 1, v->pipe) == 1 ? TIERCEL_OK : blame_ffmpeg(v, err);
}

static tc_status finish(void *state, tc_error *err) {
    video *v = state;
    if (!v->screen) return tc_fail(err, TIERCEL_BAD_INPUT, "no frame has a picture for '%s'", v->draft->path.text);
    const bool sent = fclose(v->pipe) == 0;
    v->pipe = NULL;
    return ended_well(&v->encoder) && sent ? TIERCEL_OK : blame_ffmpeg(v, err);
}

static void close_video(void *state) {
    video *v = state;
    if (v->encoder) kill(v->encoder, SIGKILL);
    if (v->pipe) fclose(v->pipe);
    if (v->encoder) ended_well(&v->encoder);
    cairo_surface_destroy(v->screen);
}

const tc_output_kind tc_video_output = {
    .ending = ".mp4",
    .state_size = sizeof(video),
    .check = check,
    .open = open_video,
    .write = write_picture,
    .finish = finish,
    .close = close_video,
};
