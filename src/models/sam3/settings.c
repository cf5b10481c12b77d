#include "models/sam3/settings.h"

const tiercel_setting tc_sam3_settings[TC_SAM3_SETTING_COUNT] = {
    [TC_SET_OUTPUTS] =
        {"outputs", TIERCEL_SETTING_TEXT, TC_AT_LOAD, NULL, "instances,masks",
         "between commas: instances, masks, polygons, mask_logits, names of raw outputs, or raw for all of those"},
    [TC_SET_WEIGHTS] = {"weights", TIERCEL_SETTING_TEXT, TC_AT_LOAD, NULL, NULL,
                        "model.safetensors or sam3.pt, or its folder", .alias = "weights_dir"},
    [TC_SET_MAX_STREAMS] = {"max_streams", TIERCEL_SETTING_INTEGER, TC_AT_LOAD, "[1, 256]", "16",
                            "streams whose tracks are kept; one more evicts the least recently used"},
    [TC_SET_MAX_GAP] = {"max_gap_s", TIERCEL_SETTING_NUMBER, TC_AT_LOAD, "[0, 1e9]", "0",
                        "a longer step in time, or one backwards, restarts a stream; 0 is never"},
    [TC_SET_PARITY] = {"parity", TIERCEL_SETTING_BOOLEAN, TC_AT_LOAD, NULL, "false",
                       "leave EXIF orientation unapplied, as Meta's examples do, for comparisons"},
    /* The choices are in the order of tc_sam3_reference. */
    [TC_SAM3_REFERENCE] =
        {"reference", TIERCEL_SETTING_CHOICE, TC_AT_LOAD, "meta|transformers", "meta",
         "whose function to compute: they differ on a prompt without boxes, on clicks, and in tracking"},
    [TC_SAM3_MAX_BOXES] = {"max_boxes", TIERCEL_SETTING_INTEGER, TC_AT_LOAD, "[1, 255]", "15",
                           "the most example boxes in one prompt"},
    [TC_SAM3_MAX_PHRASES] = {"max_phrases", TIERCEL_SETTING_INTEGER, TC_AT_LOAD, "[1, 4096]", "256",
                             "encoded phrases remembered; one more evicts the least recently used"},
    [TC_SAM3_MAX_POINTS] = {"max_points", TIERCEL_SETTING_INTEGER, TC_AT_LOAD, "[1, 1000]", "32",
                            "the most points in one prompt"},
    [TC_SAM3_TRACK] = {"track", TIERCEL_SETTING_BOOLEAN, TC_AT_LOAD, NULL, "false",
                       "follow the objects of a stream's frames, and give each a track_id"},
    [TC_SAM3_MAX_TRACKS] = {"max_tracks", TIERCEL_SETTING_INTEGER, TC_AT_LOAD, "[1, 256]", "32",
                            "the most objects that one stream follows at once; room for each takes 8 MB"},
    [TC_SAM3_SCORE_THRESHOLD] = {"score_threshold", TIERCEL_SETTING_NUMBER, TC_PER_CALL, "[0, 1]", "0.5",
                                 "an instance must score above this; with reference=transformers the default is 0.3, "
                                 "and with track that of config.json"},
};
