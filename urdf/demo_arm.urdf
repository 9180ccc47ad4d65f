<?xml version="1.0"?>
<!-- Written by scripts/make_demo_robots.py; change it there. -->
<robot name="demo_arm">
  <material name="shell">
    <color rgba="0.9 0.91 0.93 1" />
  </material>
  <material name="graphite">
    <color rgba="0.17 0.19 0.23 1" />
  </material>
  <material name="steel">
    <color rgba="0.55 0.58 0.63 1" />
  </material>
  <material name="teal">
    <color rgba="0.05 0.58 0.66 1" />
  </material>
  <material name="glow">
    <color rgba="0.45 0.95 1 1" />
  </material>
  <link name="base_link">
    <inertial>
      <origin xyz="0 0 0.039167" />
      <mass value="3" />
      <inertia ixx="0.0088881" ixy="0" ixz="0" iyy="0.0088881" iyz="0" izz="0.01330037" />
    </inertial>
    <visual>
      <origin xyz="0 0 0.009" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.115" length="0.018" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0 0 0.054" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.082" length="0.072" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 0.085" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.084" length="0.01" />
      </geometry>
      <material name="teal" />
    </visual>
    <visual>
      <origin xyz="-0.07 -0.07 0.02" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.007" length="0.008" />
      </geometry>
      <material name="steel" />
    </visual>
    <visual>
      <origin xyz="-0.07 0.07 0.02" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.007" length="0.008" />
      </geometry>
      <material name="steel" />
    </visual>
    <visual>
      <origin xyz="0.07 -0.07 0.02" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.007" length="0.008" />
      </geometry>
      <material name="steel" />
    </visual>
    <visual>
      <origin xyz="0.07 0.07 0.02" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.007" length="0.008" />
      </geometry>
      <material name="steel" />
    </visual>
    <collision>
      <origin xyz="0 0 0.009" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.115" length="0.018" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.054" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.082" length="0.072" />
      </geometry>
    </collision>
  </link>
  <link name="shoulder_link">
    <inertial>
      <origin xyz="0 0 0.09175" />
      <mass value="2.6" />
      <inertia ixx="0.00812234" ixy="0" ixz="0" iyy="0.00678913" iyz="0" izz="0.00687851" />
    </inertial>
    <visual>
      <origin xyz="0 0 0.008" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.076" length="0.016" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0 0 0.0575" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.064" length="0.085" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 0.11" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.066" length="0.15" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0 0 0.11" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.05148" length="0.16056" />
      </geometry>
      <material name="teal" />
    </visual>
    <visual>
      <origin xyz="0 0 0.11" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.0198" length="0.16716" />
      </geometry>
      <material name="shell" />
    </visual>
    <collision>
      <origin xyz="0 0 0.0575" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.064" length="0.085" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.11" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.066" length="0.15" />
      </geometry>
    </collision>
  </link>
  <joint name="shoulder_pan" type="revolute">
    <parent link="base_link" />
    <child link="shoulder_link" />
    <origin xyz="0 0 0.09" />
    <axis xyz="0 0 1" />
    <limit lower="-3" upper="3" effort="80" velocity="2.5" />
  </joint>
  <link name="upper_arm_link">
    <inertial>
      <origin xyz="0 0 0.233794" />
      <mass value="2" />
      <inertia ixx="0.01968029" ixy="0" ixz="0" iyy="0.01924536" iyz="0" izz="0.00273772" />
    </inertial>
    <visual>
      <origin xyz="0 0 0.17" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.043" length="0.26" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 0.065" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.049" length="0.05" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 0.235" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.0445" length="0.012" />
      </geometry>
      <material name="teal" />
    </visual>
    <visual>
      <origin xyz="0 0 0.32" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.054" length="0.122" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0 0 0.32" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.04212" length="0.13064" />
      </geometry>
      <material name="teal" />
    </visual>
    <visual>
      <origin xyz="0 0 0.32" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.0162" length="0.13604" />
      </geometry>
      <material name="shell" />
    </visual>
    <collision>
      <origin xyz="0 0 0.17" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.043" length="0.26" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.32" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.054" length="0.122" />
      </geometry>
    </collision>
  </link>
  <joint name="shoulder_lift" type="revolute">
    <parent link="shoulder_link" />
    <child link="upper_arm_link" />
    <origin xyz="0 0 0.11" />
    <axis xyz="0 1 0" />
    <limit lower="-1.6" upper="1.6" effort="80" velocity="2.5" />
  </joint>
  <link name="elbow_link">
    <inertial>
      <origin xyz="0.03 0 0" />
      <mass value="0.8" />
      <inertia ixx="0.0007056" ixy="0" ixz="0" iyy="0.00165947" iyz="0" izz="0.00165947" />
    </inertial>
    <visual>
      <origin xyz="0.03 0 0" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.042" length="0.14" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="-0.04 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.042" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0.094 0 0" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.0435" length="0.012" />
      </geometry>
      <material name="graphite" />
    </visual>
    <collision>
      <origin xyz="0.03 0 0" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.042" length="0.14" />
      </geometry>
    </collision>
  </link>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm_link" />
    <child link="elbow_link" />
    <origin xyz="0 0 0.32" />
    <axis xyz="0 1 0" />
    <limit lower="-2.6" upper="1.1" effort="45" velocity="3" />
  </joint>
  <link name="forearm_link">
    <inertial>
      <origin xyz="0.133256 0 0" />
      <mass value="0.9" />
      <inertia ixx="0.00067173" ixy="0" ixz="0" iyy="0.00458611" iyz="0" izz="0.00468622" />
    </inertial>
    <visual>
      <origin xyz="0.085 0 0" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.033" length="0.17" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0.03 0 0" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.0345" length="0.01" />
      </geometry>
      <material name="teal" />
    </visual>
    <visual>
      <origin xyz="0.2 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.039" length="0.088" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0.2 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.03042" length="0.09424" />
      </geometry>
      <material name="teal" />
    </visual>
    <visual>
      <origin xyz="0.2 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.0117" length="0.09814" />
      </geometry>
      <material name="shell" />
    </visual>
    <collision>
      <origin xyz="0.085 0 0" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.033" length="0.17" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="0.2 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.039" length="0.088" />
      </geometry>
    </collision>
  </link>
  <joint name="forearm_roll" type="revolute">
    <parent link="elbow_link" />
    <child link="forearm_link" />
    <origin xyz="0.1 0 0" />
    <axis xyz="1 0 0" />
    <limit lower="-3" upper="3" effort="14" velocity="4" />
  </joint>
  <link name="wrist_link">
    <inertial>
      <origin xyz="0.045 0 0" />
      <mass value="0.25" />
      <inertia ixx="0.00010512" ixy="0" ixz="0" iyy="0.00010465" iyz="0" izz="0.00010465" />
    </inertial>
    <visual>
      <origin xyz="0.045 0 0" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.029" length="0.05" />
      </geometry>
      <material name="shell" />
    </visual>
    <collision>
      <origin xyz="0.045 0 0" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.029" length="0.05" />
      </geometry>
    </collision>
  </link>
  <joint name="wrist_pitch" type="revolute">
    <parent link="forearm_link" />
    <child link="wrist_link" />
    <origin xyz="0.2 0 0" />
    <axis xyz="0 1 0" />
    <limit lower="-1.9" upper="1.9" effort="14" velocity="4" />
  </joint>
  <link name="hand_link">
    <inertial>
      <origin xyz="0.03 0 0" />
      <mass value="0.4" />
      <inertia ixx="0.00027787" ixy="0" ixz="0" iyy="0.00010773" iyz="0" izz="0.00025653" />
    </inertial>
    <visual>
      <origin xyz="0.006 0 0" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.032" length="0.012" />
      </geometry>
      <material name="steel" />
    </visual>
    <visual>
      <origin xyz="0.03 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.036 0.08 0.044" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0.03 -0.04 0" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.022" length="0.036" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0.03 0.04 0" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.022" length="0.036" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0.049 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.006 0.104 0.016" />
      </geometry>
      <material name="steel" />
    </visual>
    <visual>
      <origin xyz="0.03 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.008 0.04 0.046" />
      </geometry>
      <material name="glow" />
    </visual>
    <collision>
      <origin xyz="0.03 0 0" rpy="0 0 0" />
      <geometry>
        <box size="0.036 0.08 0.044" />
      </geometry>
    </collision>
  </link>
  <joint name="wrist_roll" type="revolute">
    <parent link="wrist_link" />
    <child link="hand_link" />
    <origin xyz="0.07 0 0" />
    <axis xyz="1 0 0" />
    <limit lower="-3.1" upper="3.1" effort="14" velocity="4" />
  </joint>
  <link name="left_finger_link">
    <inertial>
      <origin xyz="0.04 0.0085 0" />
      <mass value="0.04" />
      <inertia ixx="1.6e-06" ixy="0" ixz="0" iyy="1.179e-05" iyz="0" izz="1.072e-05" />
    </inertial>
    <visual>
      <origin xyz="0.009 0.011 0" rpy="0 0 0" />
      <geometry>
        <box size="0.018 0.018 0.026" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0.04 0.0085 0" rpy="0 0 0" />
      <geometry>
        <box size="0.056 0.009 0.02" />
      </geometry>
      <material name="teal" />
    </visual>
    <visual>
      <origin xyz="0.051 0.0025 0" rpy="0 0 0" />
      <geometry>
        <box size="0.03 0.003 0.017" />
      </geometry>
      <material name="graphite" />
    </visual>
    <collision>
      <origin xyz="0.04 0.0085 0" rpy="0 0 0" />
      <geometry>
        <box size="0.056 0.009 0.02" />
      </geometry>
    </collision>
  </link>
  <joint name="gripper" type="prismatic">
    <parent link="hand_link" />
    <child link="left_finger_link" />
    <origin xyz="0.052 0 0" />
    <axis xyz="0 1 0" />
    <limit lower="0" upper="0.035" effort="40" velocity="0.2" />
  </joint>
  <link name="right_finger_link">
    <inertial>
      <origin xyz="0.04 -0.0085 0" />
      <mass value="0.04" />
      <inertia ixx="1.6e-06" ixy="0" ixz="0" iyy="1.179e-05" iyz="0" izz="1.072e-05" />
    </inertial>
    <visual>
      <origin xyz="0.009 -0.011 0" rpy="0 0 0" />
      <geometry>
        <box size="0.018 0.018 0.026" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0.04 -0.0085 0" rpy="0 0 0" />
      <geometry>
        <box size="0.056 0.009 0.02" />
      </geometry>
      <material name="teal" />
    </visual>
    <visual>
      <origin xyz="0.051 -0.0025 0" rpy="0 0 0" />
      <geometry>
        <box size="0.03 0.003 0.017" />
      </geometry>
      <material name="graphite" />
    </visual>
    <collision>
      <origin xyz="0.04 -0.0085 0" rpy="0 0 0" />
      <geometry>
        <box size="0.056 0.009 0.02" />
      </geometry>
    </collision>
  </link>
  <joint name="gripper_mimic" type="prismatic">
    <parent link="hand_link" />
    <child link="right_finger_link" />
    <origin xyz="0.052 0 0" />
    <axis xyz="0 -1 0" />
    <limit lower="0" upper="0.035" effort="40" velocity="0.2" />
    <mimic joint="gripper" multiplier="1" offset="0" />
  </joint>
  <link name="tool_link" />
  <joint name="tool_mount" type="fixed">
    <parent link="hand_link" />
    <child link="tool_link" />
    <origin xyz="0.105 0 0" />
  </joint>
</robot>
