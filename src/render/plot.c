#include "render/plot.h"

#include <math.h>

#include "render/fonts.h"

enum { MARGIN = 16, MAX_LEGEND_LINES = 20 };

static const tc_color notice_color = 0xe3b341;

static void enter(cairo_t *cr, tc_rect area) {
    cairo_save(cr);
    cairo_rectangle(cr, area.x, area.y, area.width, area.height);
    cairo_clip(cr);
}

static void leave(cairo_t *cr, tc_rect area, const char *caption) {
    if (*caption)
        tc_canvas_tag(cr, (tc_font){15, TC_COLOR_TEXT}, (tc_canvas_point){area.x, area.y}, TC_COLOR_PAGE, caption);
    cairo_restore(cr);
}

static tc_status draw_camera(const tc_plot *plot, cairo_t *cr, const tc_camera_view *view, tc_error *err) {
    TC_TRY(tc_camera_view_paint(cr, view, err));
    enter(cr, view->area);
    for (const tc_plot_layer *layer = plot->layers; layer < plot->layers + plot->layer_count; layer++) {
        if (layer->draw_on_camera) layer->draw_on_camera(layer->data, cr, view);
    }
    leave(cr, view->area, view->camera->name);
    return TIERCEL_OK;
}

static void draw_map_layers(const tc_plot *plot, cairo_t *cr, const tc_map_view *view, bool ground) {
    for (const tc_plot_layer *layer = plot->layers; layer < plot->layers + plot->layer_count; layer++) {
        if (layer->draw_on_map && layer->is_ground == ground) layer->draw_on_map(layer->data, cr, view);
    }
}

static void draw_map(const tc_plot *plot, cairo_t *cr, const tc_map_view *view) {
    enter(cr, view->area);
    tc_map_view_paint_ground(cr, view, plot->cameras, plot->camera_count);
    draw_map_layers(plot, cr, view, true);
    tc_map_view_paint_rings(cr, view);
    draw_map_layers(plot, cr, view, false);
    tc_map_view_paint_ego(cr, view);
    leave(cr, view->area, "From above");
}

/* Returns the height of the picture with it. */
static int draw_legend(const tc_plot *plot, cairo_t *cr, const tc_plot_layout *layout) {
    const double top = layout->height + 0.6 * TC_LEGEND_LINE;
    tc_legend legend = {cr, MARGIN, layout->width - MARGIN, {MARGIN, top}};
    tc_legend_write(&legend, (tc_font){18, TC_COLOR_TEXT, .bold = true}, plot->title);
    for (const tc_plot_layer *layer = plot->layers; layer < plot->layers + plot->layer_count; layer++) {
        if (layer->draw_legend) layer->draw_legend(layer->data, &legend);
    }
    if (plot->notice) {
        legend.next = (tc_canvas_point){MARGIN, legend.next.y + TC_LEGEND_LINE};
        tc_legend_write(&legend, (tc_font){18, notice_color}, plot->notice);
    }
    return (int)(fmin(legend.next.y, top + MAX_LEGEND_LINES * TC_LEGEND_LINE) + 0.8 * TC_LEGEND_LINE);
}

static cairo_t *open_page(int width, int height) {
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    cairo_t *cr = cairo_create(surface);
    cairo_surface_destroy(surface);
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);     /* A file has no screen's subpixel order. */
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_SLIGHT); /* whatever the machine's settings are */
    cairo_set_font_options(cr, options);
    cairo_font_options_destroy(options);
    cairo_set_line_join(cr, CAIRO_LINE_JOIN_ROUND);
    cairo_set_line_cap(cr, CAIRO_LINE_CAP_ROUND);
    tc_canvas_color(cr, TC_COLOR_PAGE, 1);
    cairo_paint(cr);
    return cr;
}

static tc_status draw(const tc_plot *plot, cairo_t *cr, const tc_plot_layout *layout, tc_error *err) {
    for (int i = 0; i < layout->camera_count; i++) TC_TRY(draw_camera(plot, cr, &layout->cameras[i], err));
    if (layout->has_map) draw_map(plot, cr, &layout->map);
    draw_legend(plot, cr, layout);
    const cairo_status_t drawn = cairo_status(cr);
    if (drawn == CAIRO_STATUS_NO_MEMORY) return tc_out_of_memory(err);
    return drawn ? tc_fail(err, TIERCEL_BAD_INPUT, "cannot draw: %s", cairo_status_to_string(drawn)) : TIERCEL_OK;
}

tc_status tc_plot_draw(const tc_plot *plot, cairo_t **page, tc_error *err) {
    *page = NULL;
    TC_TRY(tc_fonts_load(err));
    tc_plot_layout layout;
    TC_TRY(tc_plot_lay_out(plot, &layout, err));
    cairo_t *rehearsal = open_page(1, 1); /* Only drawing the legend tells how many lines it takes. */
    cairo_t *cr = open_page(layout.width, draw_legend(plot, rehearsal, &layout));
    cairo_destroy(rehearsal);

    const tc_status status = draw(plot, cr, &layout, err);
    if (status != TIERCEL_OK) cairo_destroy(cr);
    *page = status == TIERCEL_OK ? cr : NULL;
    return status;
}
