/* Prints the objects that BEVDet finds in each frame of a drive.
 *
 *     cc -Iinclude examples/detect.c -Lbuild -ltiercel -o detect
 *     LD_LIBRARY_PATH=build ./detect WEIGHTS FRAME.json...
 */
#include <stdio.h>

#include <tiercel.h>

static void print_message(void *stream, tiercel_log_level level, const char *message) {
    if (level >= TIERCEL_LOG_WARNING) fprintf(stream, "warning: %s\n", message);
}

static tiercel_status open_model(const char *weights, tiercel_model **model, tiercel_error *err) {
    tiercel_options *options;
    tiercel_status status = tiercel_options_create(&options, err);
    if (status == TIERCEL_OK) status = tiercel_options_set(options, "weights", weights, err);
    if (status == TIERCEL_OK) {
        tiercel_options_set_log(options, print_message, stderr);
        status = tiercel_model_open("bevdet", options, model, err);
    }
    tiercel_options_free(options);
    return status;
}

static tiercel_status detect(tiercel_model *model, const char *path, tiercel_error *err) {
    tiercel_frame *frame;
    tiercel_result *result = NULL;
    tiercel_status status = tiercel_frame_load(path, &frame, err);
    if (status == TIERCEL_OK) status = tiercel_model_run(model, frame, &result, err);
    if (status == TIERCEL_OK) {
        printf("%s: %.1f ms\n", path, tiercel_result_ms(result, "total"));
        const tiercel_detection *found;
        for (size_t i = 0; (found = tiercel_result_detection(result, i)); i++) {
            printf("  %-20s score %.2f at x %6.1f m, y %6.1f m\n", found->label, found->score, found->center[0],
                   found->center[1]);
        }
    }
    tiercel_result_free(result);
    tiercel_frame_free(frame);
    return status;
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fprintf(stderr, "usage: %s WEIGHTS FRAME.json...\n", argv[0]);
        return 2;
    }
    tiercel_error err;
    tiercel_model *model = NULL;
    tiercel_status status = open_model(argv[1], &model, &err);
    for (int i = 2; i < argc && status == TIERCEL_OK; i++) status = detect(model, argv[i], &err);
    tiercel_model_close(model);
    if (status != TIERCEL_OK) fprintf(stderr, "error: %s\n", err.message);
    return status != TIERCEL_OK;
}
