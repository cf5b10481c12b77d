#include "vision/shrinker.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "base/numbers.h"

enum { ROWS_PER_TASK = 16, BLOCK = 16 };

typedef float pixel __attribute__((vector_size(16))); /* three channels, and a lane that is not used */
typedef uint8_t pixel_bytes __attribute__((vector_size(16)));

typedef struct {
    int width, height; /* of the image that it was made for */
    tc_area_span *rows, *columns;
    float scale, nudge; /* from a sum to what is rounded */
} plan;

typedef struct {
    float *source; /* one of the image's rows */
    pixel *across, *sum;
} scratch;

struct tc_shrinker {
    tc_pool *pool;
    int width, height, image_count;
    plan *plans;
    scratch *scratches; /* for each thread */
    const tc_image *images;
    uint8_t *out;
};

tc_shrinker *tc_shrinker_create(tc_arena *arena, tc_pool *pool, int width, int height, int image_count) {
    const int threads = tc_pool_size(pool);
    tc_shrinker *s = TC_NEW(arena, tc_shrinker, 1);
    if (!s) return NULL;
    *s = (tc_shrinker){
        pool, width, height, image_count, TC_NEW(arena, plan, image_count), TC_NEW(arena, scratch, threads)};
    if (!s->plans || !s->scratches) return NULL;
    for (plan *p = s->plans; p < s->plans + image_count; p++) {
        *p = (plan){.rows = TC_NEW(arena, tc_area_span, height), .columns = TC_NEW(arena, tc_area_span, width)};
        if (!p->rows || !p->columns) return NULL;
    }
    for (scratch *own = s->scratches; own < s->scratches + threads; own++) {
        *own = (scratch){TC_NEW(arena, float, 3 * TC_MAX_IMAGE_SIDE + 1), TC_NEW(arena, pixel, width),
                         TC_NEW(arena, pixel, width)};
        if (!own->source || !own->across || !own->sum) return NULL;
    }
    return s;
}

tc_area_span tc_area_span_at(int index, int source_size, int size) {
    const double least = 1e-3; /* of a sample, for it to count */
    const double step = 1 / ((double)size / source_size), start = index * step, end = start + step;
    const double extent = fmin(step, source_size - start);
    const int whole_end = (int)fmin(floor(end), source_size - 1), whole = (int)fmin(ceil(start), whole_end);
    const bool head = whole - start > least, tail = end - whole_end > least;

    tc_area_span span = {whole - head, whole_end - whole + head + tail, .weight = (float)(1 / extent)};
    span.last_weight = tail ? (float)(fmin(fmin(end - whole_end, 1), extent) / extent) : span.weight;
    span.first_weight = head ? (float)((whole - start) / extent) : span.count > 1 ? span.weight : span.last_weight;
    return span;
}

static void make_spans(tc_area_span *spans, int source_size, int size, bool in_blocks) {
    const int factor = source_size / size;
    for (int i = 0; i < size; i++) {
        spans[i] = in_blocks ? (tc_area_span){i * factor, factor, 1, 1, 1} : tc_area_span_at(i, source_size, size);
    }
}

/* With whole factors OpenCV adds blocks up and scales once. It rounds ties to even, except upwards when it halves. */
static void make_plan(const tc_shrinker *s, const tc_image *image, plan *p) {
    const bool in_blocks = image->width % s->width == 0 && image->height % s->height == 0;
    const int across = image->width / s->width, down = image->height / s->height;
    *p = (plan){image->width,
                image->height,
                p->rows,
                p->columns,
                in_blocks ? 1 / (float)(across * down) : 1,
                in_blocks && across == 2 && down == 2 ? 0.125F : 0};
    make_spans(p->rows, image->height, s->height, in_blocks);
    make_spans(p->columns, image->width, s->width, in_blocks);
}

static void widen(const uint8_t *restrict bytes, int count, float *restrict out) {
    int i = 0;
    for (; i + BLOCK <= count; i += BLOCK) { /* A loop of fixed length becomes vector code. */
        for (int k = 0; k < BLOCK; k++) out[i + k] = bytes[i + k];
    }
    for (; i < count; i++) out[i] = bytes[i];
}

static inline pixel pixel_at(const float *row, int x) {
    pixel p;
    memcpy(&p, row + 3 * x, sizeof p);
    return p;
}

static void sum_across(const float *row, const tc_area_span *columns, int width, pixel *restrict out) {
    for (int x = 0; x < width; x++) {
        const tc_area_span span = columns[x];
        const int last = span.first + span.count - 1;
        pixel sum = pixel_at(row, span.first) * span.first_weight;
        for (int i = span.first + 1; i < last; i++) sum += pixel_at(row, i) * span.weight;
        out[x] = span.count > 1 ? sum + pixel_at(row, last) * span.last_weight : sum;
    }
}

/* The weights add up to 1, so nothing needs clamping. Adding 2^23 leaves the rounded value in a float's lowest byte. */
static void round_row(const pixel *sums, const plan *p, int width, int red, uint8_t *restrict out) {
    for (int x = 0; x < width; x++, out += 3) {
        const pixel_bytes rounded = (pixel_bytes)(sums[x] * p->scale + p->nudge + 0x1p23F);
        out[red] = rounded[0];
        out[1] = rounded[4];
        out[2 - red] = rounded[8];
    }
}

static void shrink_rows(const tc_shrinker *s, const tc_image *image, const plan *p, int first, int end,
                        const scratch *own, uint8_t *out) {
    int summed = -1; /* the row in `across`, which two rows of the result may share */
    for (int y = first; y < end; y++, out += 3 * s->width) {
        const tc_area_span span = p->rows[y];
        memset(own->sum, 0, s->width * sizeof(pixel));
        for (int i = 0; i < span.count; i++) {
            if (summed != span.first + i) {
                summed = span.first + i;
                widen(image->pixels + summed * image->row_stride, 3 * image->width, own->source);
                sum_across(own->source, p->columns, s->width, own->across);
            }
            const float weight = !i ? span.first_weight : i == span.count - 1 ? span.last_weight : span.weight;
            for (int x = 0; x < s->width; x++) own->sum[x] += own->across[x] * weight;
        }
        round_row(own->sum, p, s->width, image->format == TIERCEL_PIXELS_RGB ? 0 : 2, out);
    }
}

static void copy_rows(const tc_image *image, int first, int end, uint8_t *restrict out) {
    const size_t bytes = 3 * (size_t)image->width;
    for (int y = first; y < end; y++, out += bytes) {
        const uint8_t *row = image->pixels + y * image->row_stride;
        memcpy(out, row, bytes);
        for (size_t i = 0; image->format == TIERCEL_PIXELS_BGR && i < bytes; i += 3) {
            out[i] = row[i + 2];
            out[i + 2] = row[i];
        }
    }
}

static void run_task(const void *context, int64_t task, int thread) {
    const tc_shrinker *s = context;
    const int64_t bands = tc_ceil_div(s->height, ROWS_PER_TASK), index = task / bands, row_bytes = 3 * s->width;
    const int first = (int)(task % bands * ROWS_PER_TASK), end = (int)tc_min(first + ROWS_PER_TASK, s->height);
    const tc_image *image = &s->images[index];
    uint8_t *out = s->out + (index * s->height + first) * row_bytes;
    if (!image->pixels) {
        memset(out, 0, (end - first) * row_bytes);
    } else if (image->width == s->width && image->height == s->height) {
        copy_rows(image, first, end, out);
    } else {
        shrink_rows(s, image, &s->plans[index], first, end, &s->scratches[thread], out);
    }
}

void tc_shrinker_run(tc_shrinker *shrinker, const tc_image *images, uint8_t *out) {
    for (int i = 0; i < shrinker->image_count; i++) {
        plan *p = &shrinker->plans[i];
        const bool planned = p->width == images[i].width && p->height == images[i].height;
        if (images[i].pixels && !planned) make_plan(shrinker, &images[i], p);
    }
    shrinker->images = images;
    shrinker->out = out;
    tc_pool_run(shrinker->pool, shrinker->image_count * tc_ceil_div(shrinker->height, ROWS_PER_TASK), run_task,
                shrinker);
}
