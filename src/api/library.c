/* The public calls that concern no object. */
#include "api/entry.h"
#include "models/bare_graph.h"

const char *tiercel_version(void) { return TIERCEL_VERSION_TEXT; }

void tiercel_text_free(char *text) { tc_free(text); }

tiercel_status tiercel_devices_json(const tiercel_options *options, char **out, tiercel_error *err) {
    TC_ENTER_OUT(out, err);
    tc_runtime runtime;
    json_t *list = NULL;
    tc_status status = tc_runtime_begin(&runtime, &tc_bare_graph_settings, options, err);
    if (status == TIERCEL_OK) status = tc_runtime_list_devices(&runtime, &list, err);
    tc_runtime_end(&runtime);
    TC_TRY(status);
    return tc_json_write(list, out, err);
}
