mean: [123.675, 116.28, 103.53]
std: [58.395, 57.12, 57.375]
use_depth: true
use_adj: true
adj_num: 8
transform_size: 6
cam_params_size: 27
data_config:
  Ncams: 6
  cams: [CAM_FRONT_LEFT, CAM_FRONT, CAM_FRONT_RIGHT, CAM_BACK_LEFT, CAM_BACK, CAM_BACK_RIGHT]
  src_size: [396, 704]
  input_size: [128, 352]
  crop: [70, 0]
grid_config:
  depth: [1.0, 43.0, 0.75]
  x: [-32.0, 32.0, 0.8]
  y: [-32.0, 32.0, 0.8]
  z: [-5.0, 3.0, 8.0]
model:
  bevpool_channels: 16
  down_sample: 8
  common_head:
    names: [reg, height, dim, rot, vel]
    channels: [2, 1, 3, 2, 2]
  tasks:
  - num_class: 10
    class_names: [car, truck, construction_vehicle, bus, trailer, barrier, motorcycle, bicycle, pedestrian, traffic_cone]
test_cfg:
  score_threshold: 0.1
  max_per_img: 500
  post_max_size: 500
  nms_thr: [0.2]
  nms_rescale_factor:
  - [1.0, 1.0, 0.7, 1.0, 0.55, 1.1, 1.0, 1.0, 3.0, 4.5]
tiercel: {notice: The demo model knows rendered scenes only; its results on real camera images mean nothing., training_rig: demo6}
