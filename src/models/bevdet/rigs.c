#include "models/bevdet/rigs.h"

#include <string.h>

#include "models/runtime.h"

tc_status tc_bevdet_rigs_create(const tc_bevdet_config *config, const tc_bevdet_ports *ports, tc_engine *engine,
                                tc_arena *arena, tc_bevdet_rigs *rigs, tc_error *err) {
    int32_t *scratch = TC_NEW(arena, int32_t, tc_bevdet_frustum_points(config) + tc_bevdet_cells(config));
    *rigs = (tc_bevdet_rigs){config, ports, engine, scratch};
    return scratch ? TIERCEL_OK : tc_out_of_memory(err);
}

static tc_status write_inputs(tc_bevdet_rigs *rigs, tc_bevdet_rig *rig, tc_error *err) {
    const tc_bevdet_config *config = rigs->config;
    const tc_bevdet_ports *ports = rigs->ports;
    tc_fill_input(rigs->engine, ports->mean, config->mean);
    tc_fill_input(rigs->engine, ports->std, config->std);

    float *params = ports->camera_params < 0 ? NULL : tc_engine_write(rigs->engine, ports->camera_params).data;
    for (int i = 0; params && i < config->camera_count; i++) {
        tc_bevdet_camera_params(config, &rig->cameras[i], params + i * TC_BEVDET_CAMERA_PARAMS);
    }

    int32_t *table[TC_BEVDET_TABLES];
    for (int i = 0; i < TC_BEVDET_TABLES; i++) table[i] = tc_engine_write(rigs->engine, ports->tables[i]).data;
    rig->counts = tc_bevdet_rank_tables(config, rig->cameras, rigs->scratch,
                                        &(tc_rank_tables){table[0], table[1], table[2], table[3], table[4]});
    if (rig->counts.points) return TIERCEL_OK;
    return tc_fail(
        err, TIERCEL_BAD_INPUT,
        "calibration: no camera sees the model's grid; T_ref_from_camera must be in metres from the vehicle");
}

/* Bit for bit, since the results may differ otherwise. */
static bool same_bytes(const void *a, const void *b, size_t size) { return !memcmp(a, b, size); }

tc_status tc_bevdet_rigs_load(tc_bevdet_rigs *rigs, tc_bevdet_rig *rig, tc_error *err) {
    const tc_bevdet_rig *before = rigs->loaded;
    rigs->loaded = NULL; /* until it is certain what the engine holds */
    for (int i = 0; i < TC_BEVDET_RIG_SLOTS; i++) {
        tc_bevdet_rig *slot = &rigs->slots[i];
        if (!tc_engine_has_saved(rigs->engine, TC_RATE_RIG, i)) slot->last_use = 0; /* lost to a fault */
        if (!slot->last_use || !same_bytes(slot->cameras, rig->cameras, sizeof rig->cameras)) continue;
        if (slot != before) TC_TRY(tc_engine_restore(rigs->engine, TC_RATE_RIG, i, err));
        slot->last_use = ++rigs->clock;
        rigs->loaded = slot;
        *rig = *slot;
        return TIERCEL_OK;
    }
    rig->last_use = 0;
    return write_inputs(rigs, rig, err);
}

tc_status tc_bevdet_rigs_keep(tc_bevdet_rigs *rigs, const tc_bevdet_rig *rig, tc_error *err) {
    int oldest = 0;
    for (int i = 1; i < TC_BEVDET_RIG_SLOTS; i++) {
        if (rigs->slots[i].last_use < rigs->slots[oldest].last_use) oldest = i;
    }
    tc_bevdet_rig *slot = &rigs->slots[oldest];
    slot->last_use = 0;
    TC_TRY(tc_engine_save(rigs->engine, TC_RATE_RIG, oldest, err));
    *slot = *rig;
    slot->last_use = ++rigs->clock;
    rigs->loaded = slot;
    return TIERCEL_OK;
}
