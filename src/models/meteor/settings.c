#include "models/meteor/settings.h"

#include "base/text.h"

#define SCORE TIERCEL_SETTING_NUMBER, TC_PER_CALL, "[0, 1]"
#define SWITCH TIERCEL_SETTING_BOOLEAN, TC_PER_CALL, NULL
#define COUNT_TO(most) TIERCEL_SETTING_INTEGER, TC_PER_CALL, "[1, " TC_TEXT_OF(most) "]"

const tiercel_setting tc_meteor_settings[TC_METEOR_SETTING_COUNT] = {
    [TC_SET_OUTPUTS] = {"outputs", TIERCEL_SETTING_TEXT, TC_AT_LOAD, NULL,
                        "detections,plan,detections_2d,unknown_obstacles,traffic_light,lane",
                        "between commas: any of the default's, heads, names of raw outputs, or raw for all of those"},
    [TC_SET_WEIGHTS] = {"weights", TIERCEL_SETTING_TEXT, TC_AT_LOAD, NULL, NULL, "the ONNX file, or its folder",
                        .alias = "weights_dir"},
    [TC_SET_MAX_STREAMS] = {"max_streams", TIERCEL_SETTING_INTEGER, TC_AT_LOAD, "[1, 256]", "16",
                            "streams remembered; one more evicts the least recently used"},
    [TC_SET_MAX_GAP] = {"max_gap_s", TIERCEL_SETTING_NUMBER, TC_AT_LOAD, "[0, 1e9]", NULL,
                        "a longer step in time, or one backwards, restarts the stream; 0 is never; without it, 2"},
    [TC_SET_PARITY] = {"parity", TIERCEL_SETTING_BOOLEAN, TC_AT_LOAD, NULL, "false",
                       "do as TIER IV's runtime does, defects included, for comparisons"},
    /* For both, the first choice is the file as it is. */
    [TC_METEOR_INPUT_NORM] = {"input_norm", TIERCEL_SETTING_CHOICE, TC_AT_LOAD, "onnx|imagenet", NULL,
                              "take pixels as the file does, or normalise them as training did; without it, imagenet "
                              "if the file only divides by 255"},
    [TC_METEOR_DEPTH_MEAN_BINS] = {"depth_mean_bins", TIERCEL_SETTING_CHOICE, TC_AT_LOAD, "log|linear", NULL,
                                   "the depths of the bins in depth_mean: the file's, or training's; without it, "
                                   "linear if the file has such bins"},
    /* The choices after the first are in the order of the plan's modes. */
    [TC_METEOR_INTENT] = {"intent", TIERCEL_SETTING_CHOICE, TC_PER_CALL, "none|straight|left|right", "none",
                          "the driving command, for a file that takes one"},
    [TC_METEOR_DET3D_THRESHOLD] = {"det3d_threshold", SCORE, "0.15", "a peak must score above this to be a 3D box"},
    [TC_METEOR_DET3D_TOPK] = {"det3d_topk", COUNT_TO(TC_METEOR_MAX_PEAKS_3D), "64",
                              "the most 3D peaks, of both classes together"},
    [TC_METEOR_VEHICLE_THRESHOLD] = {"vehicle_threshold", SCORE, "0.35", "a vehicle must score above this"},
    [TC_METEOR_VRU_THRESHOLD] = {"vru_threshold", SCORE, "0.15", "a pedestrian or cyclist must score above this"},
    [TC_METEOR_NMS_IOU] = {"bev_nms_iou", SCORE, "0.3",
                           "a box that overlaps a better one of its class by more is dropped"},
    [TC_METEOR_NMS_CONTAINMENT] = {"bev_nms_containment", SCORE, "0.6",
                                   "likewise, with the overlap as a share of the smaller box"},
    [TC_METEOR_STATIONARY_THRESHOLD] = {"stationary_logit_threshold", TIERCEL_SETTING_NUMBER, TC_PER_CALL,
                                        "[-100, 100]", "0", "a box is stationary if its logit is above this"},
    [TC_METEOR_YAW_SMOOTHING] = {"yaw_smoothing", SWITCH, "true", "blend each yaw with that of the frame before"},
    [TC_METEOR_DET2D_THRESHOLD] = {"det2d_threshold", SCORE, "0.3", "a peak must score above this to be a 2D box"},
    [TC_METEOR_DET2D_TOPK] = {"det2d_topk", COUNT_TO(TC_METEOR_MAX_PEAKS_2D), "48",
                              "the most 2D boxes of each camera at each of three scales"},
    [TC_METEOR_DET2D_HIDE] = {"det2d_hide", TIERCEL_SETTING_SET, TC_PER_CALL, "[0, 9]", "7",
                              "the classes of 2D boxes that are not reported"},
    [TC_METEOR_UNK2D] = {"unk2d", SWITCH, "true", "place the 2D boxes of obstacles on the ground"},
    [TC_METEOR_UNK2D_THRESHOLD] = {"unk2d_threshold", SCORE, NULL,
                                   "the lowest score of such a box, which must also pass det2d_threshold"},
    [TC_METEOR_GROUND_Z] = {"ground_z", TIERCEL_SETTING_NUMBER, TC_PER_CALL, "[-100, 100]", "0",
                            "the height of that ground, in metres"},
    [TC_METEOR_MODE_HYSTERESIS] = {"mode_hysteresis", TIERCEL_SETTING_NUMBER, TC_PER_CALL, "[0, 100]", "0.35",
                                   "added to the logit of the mode that the stream chose last"},
    [TC_METEOR_STRAIGHT_MARGIN] = {"straight_margin", TIERCEL_SETTING_NUMBER, TC_PER_CALL, "[0, 100]", "1",
                                   "how far a turn's logit must exceed that of going straight"},
    [TC_METEOR_SEG_FUSE] = {"seg_fuse", SWITCH, "true", "fuse the lane map over a stream's frames; needs poses"},
    [TC_METEOR_THIN_ROAD_EDGE] = {"thin_road_edge", SWITCH, "true", "keep a road edge only where it touches the road"},
    [TC_METEOR_HEADS] = {"heads", SWITCH, "false", "give the dense heads; a frame can have them only if set at load"},
};

tc_meteor_rules tc_meteor_rules_of(const tc_settings *settings) {
    const tc_setting_value *at = settings->at;
    return (tc_meteor_rules){
        .det3d_threshold = (float)at[TC_METEOR_DET3D_THRESHOLD].number,
        .class_thresholds = {(float)at[TC_METEOR_VEHICLE_THRESHOLD].number, (float)at[TC_METEOR_VRU_THRESHOLD].number},
        .nms_iou = (float)at[TC_METEOR_NMS_IOU].number,
        .nms_containment = (float)at[TC_METEOR_NMS_CONTAINMENT].number,
        .stationary_threshold = (float)at[TC_METEOR_STATIONARY_THRESHOLD].number,
        .det2d_threshold = (float)at[TC_METEOR_DET2D_THRESHOLD].number,
        .unk2d_threshold = (float)at[TC_METEOR_UNK2D_THRESHOLD].number, /* Without it, 0 lets every box pass. */
        .mode_hysteresis = (float)at[TC_METEOR_MODE_HYSTERESIS].number,
        .straight_margin = (float)at[TC_METEOR_STRAIGHT_MARGIN].number,
        .ground_z = at[TC_METEOR_GROUND_Z].number,
        .det3d_topk = (int)at[TC_METEOR_DET3D_TOPK].number,
        .det2d_topk = (int)at[TC_METEOR_DET2D_TOPK].number,
        .det2d_hidden = (unsigned)at[TC_METEOR_DET2D_HIDE].number,
        .intent = (int)at[TC_METEOR_INTENT].number - 1,
        .parity = at[TC_SET_PARITY].number != 0,
        .yaw_smoothing = at[TC_METEOR_YAW_SMOOTHING].number != 0,
        .unk2d = at[TC_METEOR_UNK2D].number != 0,
        .seg_fuse = at[TC_METEOR_SEG_FUSE].number != 0,
        .thin_road_edge = at[TC_METEOR_THIN_ROAD_EDGE].number != 0,
        .heads = at[TC_METEOR_HEADS].number != 0,
    };
}
