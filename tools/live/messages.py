"""The types that `tiercel live` sends and `rosbags` lacks, as their own packages define them."""

from typing import Any

from rosbags.typesys import get_types_from_msg

from tools.drives.bag import STORE

PERCEPTION, PLANNING, VISION = "autoware_perception_msgs/msg", "autoware_planning_msgs/msg", "vision_msgs/msg"
TYPES = {
    f"{PERCEPTION}/DetectedObjects": "std_msgs/Header header, DetectedObject[] objects",
    f"{PERCEPTION}/DetectedObject": "float32 existence_probability, ObjectClassification[] classification, "
    "DetectedObjectKinematics kinematics, Shape shape",
    f"{PERCEPTION}/ObjectClassification": "uint8 label, float32 probability",
    f"{PERCEPTION}/DetectedObjectKinematics": "geometry_msgs/PoseWithCovariance pose_with_covariance, "
    "bool has_position_covariance, uint8 orientation_availability, "
    "geometry_msgs/TwistWithCovariance twist_with_covariance, bool has_twist, bool has_twist_covariance",
    f"{PERCEPTION}/Shape": "uint8 type, geometry_msgs/Polygon footprint, geometry_msgs/Vector3 dimensions",
    f"{PLANNING}/Trajectory": "std_msgs/Header header, TrajectoryPoint[] points",
    f"{PLANNING}/TrajectoryPoint": "builtin_interfaces/Duration time_from_start, geometry_msgs/Pose pose, "
    "float32 longitudinal_velocity_mps, float32 lateral_velocity_mps, float32 acceleration_mps2, "
    "float32 heading_rate_rps, float32 front_wheel_angle_rad, float32 rear_wheel_angle_rad",
    f"{VISION}/Detection2DArray": "std_msgs/Header header, Detection2D[] detections",
    f"{VISION}/Detection2D": "std_msgs/Header header, ObjectHypothesisWithPose[] results, BoundingBox2D bbox, "
    "string id",
    f"{VISION}/ObjectHypothesisWithPose": "ObjectHypothesis hypothesis, geometry_msgs/PoseWithCovariance pose",
    f"{VISION}/ObjectHypothesis": "string class_id, float64 score",
    f"{VISION}/BoundingBox2D": "Pose2D center, float64 size_x, float64 size_y",
    f"{VISION}/Pose2D": "Point2D position, float64 theta",
    f"{VISION}/Point2D": "float64 x, float64 y",
    f"{VISION}/Classification": "std_msgs/Header header, ObjectHypothesis[] results",
}
for type_name, type_fields in TYPES.items():
    STORE.register(get_types_from_msg(type_fields.replace(", ", "\n"), type_name))

# By the last part of the topic.
RESULTS = {
    "objects": f"{PERCEPTION}/DetectedObjects",
    "trajectory": f"{PLANNING}/Trajectory",
    "traffic_light": f"{VISION}/Classification",
    "boxes": f"{VISION}/Detection2DArray",
    "masks": "sensor_msgs/msg/Image",
    "lane_map": "nav_msgs/msg/OccupancyGrid",
    "markers": "visualization_msgs/msg/MarkerArray",
    "result": "std_msgs/msg/String",
    "diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
}


def serialise(content: Any) -> bytes:
    return bytes(STORE.serialize_cdr(content, content.__msgtype__))


def time_ns_of(message: Any) -> int:
    return int(message.header.stamp.sec * 10**9 + message.header.stamp.nanosec)
