<!-- Runs Tiercel under the names of Autoware's BEVDet node: ros2 launch autoware_bevdet.launch.xml -->
<launch>
  <arg name="score_threshold" default="0.2"/>

  <node exec="tiercel" args="live bevdet" name="tensorrt_bevdet" output="screen">
    <param name="score_threshold" value="$(var score_threshold)"/>

    <!-- Each image's camera_info is found beside it. -->
    <remap from="~/input/topic_img_front_left" to="/nuscenes/CAM_FRONT_LEFT/image"/>
    <remap from="~/input/topic_img_front" to="/nuscenes/CAM_FRONT/image"/>
    <remap from="~/input/topic_img_front_right" to="/nuscenes/CAM_FRONT_RIGHT/image"/>
    <remap from="~/input/topic_img_back_left" to="/nuscenes/CAM_BACK_LEFT/image"/>
    <remap from="~/input/topic_img_back" to="/nuscenes/CAM_BACK/image"/>
    <remap from="~/input/topic_img_back_right" to="/nuscenes/CAM_BACK_RIGHT/image"/>

    <remap from="~/objects" to="/bboxes"/>
    <remap from="~/markers" to="~/output_bboxes"/>
  </node>
</launch>
