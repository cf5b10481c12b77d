#include "drives/ros/messages.h"

#include "base/numbers.h"

tc_ros_type tc_ros_type_of(const char *name) {
    static const char *const names[] = {
        [TC_ROS_OTHER] = "",
        [TC_ROS_IMAGE] = "sensor_msgs/msg/Image",
        [TC_ROS_COMPRESSED_IMAGE] = "sensor_msgs/msg/CompressedImage",
        [TC_ROS_CAMERA_INFO] = "sensor_msgs/msg/CameraInfo",
        [TC_ROS_TF] = "tf2_msgs/msg/TFMessage",
        [TC_ROS_ODOMETRY] = "nav_msgs/msg/Odometry",
    };
    return (tc_ros_type)tc_max(tc_find_name(name, names, TC_COUNT(names)), TC_ROS_OTHER);
}

static tc_short_text read_frame_id(tc_cdr *cdr) {
    tc_short_text id = tc_cdr_text(cdr);
    if (*id.text == '/') memmove(id.text, id.text + 1, sizeof id.text - 1);
    return id;
}

tc_ros_header tc_ros_read_header(tc_cdr *cdr) {
    const int64_t seconds = (int32_t)tc_cdr_u32(cdr), nanoseconds = tc_cdr_u32(cdr);
    return (tc_ros_header){seconds * 1000000000 + nanoseconds, read_frame_id(cdr)};
}

tc_ros_image tc_ros_read_image(tc_cdr *cdr, tc_ros_type type) {
    tc_ros_image image = {0};
    if (type == TC_ROS_IMAGE) {
        image.height = tc_cdr_u32(cdr);
        image.width = tc_cdr_u32(cdr);
    }
    image.encoding = tc_cdr_text(cdr);
    if (type == TC_ROS_IMAGE) {
        image.big_endian = tc_cdr_number(cdr, 1);
        image.row_stride = tc_cdr_u32(cdr);
    }
    image.size = tc_cdr_u32(cdr);
    image.data = tc_bytes_take(&cdr->bytes, image.size);
    return image;
}

static void crop_and_bin(double intrinsics[9], const double offset[2], const double binning[2]) {
    intrinsics[2] -= offset[0];
    intrinsics[5] -= offset[1];
    tc_intrinsics_scale(intrinsics, 1 / binning[0], 1 / binning[1], intrinsics);
}

tc_lens tc_ros_read_camera_info(tc_cdr *cdr) {
    tc_lens lens = {0};
    lens.height = tc_cdr_u32(cdr);
    lens.width = tc_cdr_u32(cdr);
    tc_cdr_text(cdr); /* the distortion's model */
    for (uint32_t left = tc_cdr_u32(cdr); left && !cdr->bytes.overrun; left--) {
        double coefficient;
        tc_cdr_doubles(cdr, 1, &coefficient);
        tc_lens_add_distortion(&lens, coefficient);
    }
    double rectification[9], P[12], binning[2], offset[2];
    tc_cdr_doubles(cdr, 9, lens.raw);
    tc_cdr_doubles(cdr, 9, rectification);
    tc_cdr_doubles(cdr, 12, P);
    for (int i = 0; i < 9; i++) lens.rectified[i] = P[i / 3 * 4 + i % 3];
    for (int i = 0; i < 2; i++) binning[i] = (double)tc_max(tc_cdr_u32(cdr), 1);
    for (int i = 0; i < 2; i++) offset[i] = tc_cdr_u32(cdr);
    const uint32_t region_height = tc_cdr_u32(cdr), region_width = tc_cdr_u32(cdr);
    lens.width = (region_width ? region_width : lens.width) / binning[0];
    lens.height = (region_height ? region_height : lens.height) / binning[1];
    crop_and_bin(lens.raw, offset, binning);
    crop_and_bin(lens.rectified, offset, binning);
    return lens;
}

tc_ros_placement tc_ros_read_placement(tc_cdr *cdr, int64_t time_ns) {
    tc_ros_placement placement = {read_frame_id(cdr), {time_ns}};
    tc_cdr_doubles(cdr, 3, placement.sample.translation);
    tc_cdr_doubles(cdr, 3, placement.sample.wxyz + 1);
    tc_cdr_doubles(cdr, 1, placement.sample.wxyz);
    return placement;
}

double tc_ros_read_speed(tc_cdr *cdr) {
    double covariance[36], speed;
    tc_cdr_doubles(cdr, TC_COUNT(covariance), covariance);
    tc_cdr_doubles(cdr, 1, &speed);
    return speed;
}
