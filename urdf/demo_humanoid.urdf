<?xml version="1.0"?>
<!-- Written by scripts/make_demo_robots.py; change it there. -->
<robot name="demo_humanoid">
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
  <link name="pelvis">
    <inertial>
      <origin xyz="0 0 0.018" />
      <mass value="0.6" />
      <inertia ixx="0.0003512" ixy="0" ixz="0" iyy="0.0003888" iyz="0" izz="0.0003512" />
    </inertial>
    <visual>
      <origin xyz="0 0 0.018" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.036" length="0.056" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0.028 0.018" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.036288" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 -0.028 0.018" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.036288" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 0.052" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.03" length="0.03" />
      </geometry>
      <material name="graphite" />
    </visual>
    <collision>
      <origin xyz="0 0 0.018" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.036" length="0.056" />
      </geometry>
    </collision>
  </link>
  <link name="left_thigh">
    <inertial>
      <origin xyz="0 0 -0.064" />
      <mass value="0.42" />
      <inertia ixx="0.00017514" ixy="0" ixz="0" iyy="0.00017514" iyz="0" izz="0.000189" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.031" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.064" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.03" length="0.048" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.04" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.03024" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.088" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.03024" />
      </geometry>
      <material name="shell" />
    </visual>
    <collision>
      <origin xyz="0 0 -0.064" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.03" length="0.048" />
      </geometry>
    </collision>
  </link>
  <link name="left_hip_pitch_link">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.06" />
      <inertia ixx="1.5e-05" ixy="0" ixz="0" iyy="1.5e-05" iyz="0" izz="1.5e-05" />
    </inertial>
  </link>
  <joint name="left_hip_pitch" type="revolute">
    <parent link="pelvis" />
    <child link="left_hip_pitch_link" />
    <origin xyz="0 0.05 0" />
    <axis xyz="0 1 0" />
    <limit lower="-2" upper="0.8" effort="14" velocity="6" />
  </joint>
  <link name="left_hip_roll_link">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.06" />
      <inertia ixx="1.5e-05" ixy="0" ixz="0" iyy="1.5e-05" iyz="0" izz="1.5e-05" />
    </inertial>
  </link>
  <joint name="left_hip_roll" type="revolute">
    <parent link="left_hip_pitch_link" />
    <child link="left_hip_roll_link" />
    <origin xyz="0 0 0" />
    <axis xyz="1 0 0" />
    <limit lower="-0.5" upper="1" effort="14" velocity="6" />
  </joint>
  <joint name="left_hip_yaw" type="revolute">
    <parent link="left_hip_roll_link" />
    <child link="left_thigh" />
    <origin xyz="0 0 0" />
    <axis xyz="0 0 1" />
    <limit lower="-0.9" upper="0.9" effort="14" velocity="6" />
  </joint>
  <link name="left_shin">
    <inertial>
      <origin xyz="0 0 -0.036254" />
      <mass value="0.36" />
      <inertia ixx="0.00052963" ixy="0" ixz="0" iyy="0.00051643" iyz="0" izz="0.00012676" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.024" length="0.052" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.01872" length="0.05584" />
      </geometry>
      <material name="teal" />
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.0072" length="0.05824" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.066" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.026" length="0.054" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.039" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.026208" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.093" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.026208" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.086" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.027" length="0.008" />
      </geometry>
      <material name="teal" />
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.024" length="0.052" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="0 0 -0.066" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.026" length="0.054" />
      </geometry>
    </collision>
  </link>
  <joint name="left_knee" type="revolute">
    <parent link="left_thigh" />
    <child link="left_shin" />
    <origin xyz="0 0 -0.13" />
    <axis xyz="0 1 0" />
    <limit lower="-0.05" upper="2.2" effort="14" velocity="6" />
  </joint>
  <link name="left_foot">
    <inertial>
      <origin xyz="0.015 0 -0.031" />
      <mass value="0.16" />
      <inertia ixx="4.197e-05" ixy="0" ixz="0" iyy="0.00016182" iyz="0" izz="0.00020208" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.02" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0.015 0 -0.031" rpy="0 0 0" />
      <geometry>
        <box size="0.07 0.06 0.008" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0.015 0 -0.019" rpy="0 0 0" />
      <geometry>
        <box size="0.07 0.056 0.016" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="-0.02 0 -0.031" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.03" length="0.008" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0.05 0 -0.031" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.03" length="0.008" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="-0.02 0 -0.019" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.028" length="0.016" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0.05 0 -0.0185" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.0285" length="0.017" />
      </geometry>
      <material name="teal" />
    </visual>
    <collision>
      <origin xyz="0.015 0 -0.031" rpy="0 0 0" />
      <geometry>
        <box size="0.07 0.06 0.008" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="-0.02 0 -0.031" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.03" length="0.008" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="0.05 0 -0.031" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.03" length="0.008" />
      </geometry>
    </collision>
  </link>
  <link name="left_ankle_pitch_link">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.06" />
      <inertia ixx="1.5e-05" ixy="0" ixz="0" iyy="1.5e-05" iyz="0" izz="1.5e-05" />
    </inertial>
  </link>
  <joint name="left_ankle_pitch" type="revolute">
    <parent link="left_shin" />
    <child link="left_ankle_pitch_link" />
    <origin xyz="0 0 -0.13" />
    <axis xyz="0 1 0" />
    <limit lower="-1.1" upper="0.8" effort="14" velocity="6" />
  </joint>
  <joint name="left_ankle_roll" type="revolute">
    <parent link="left_ankle_pitch_link" />
    <child link="left_foot" />
    <origin xyz="0 0 0" />
    <axis xyz="1 0 0" />
    <limit lower="-0.6" upper="0.6" effort="14" velocity="6" />
  </joint>
  <link name="right_thigh">
    <inertial>
      <origin xyz="0 0 -0.064" />
      <mass value="0.42" />
      <inertia ixx="0.00017514" ixy="0" ixz="0" iyy="0.00017514" iyz="0" izz="0.000189" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.031" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.064" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.03" length="0.048" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.04" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.03024" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.088" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.03024" />
      </geometry>
      <material name="shell" />
    </visual>
    <collision>
      <origin xyz="0 0 -0.064" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.03" length="0.048" />
      </geometry>
    </collision>
  </link>
  <link name="right_hip_pitch_link">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.06" />
      <inertia ixx="1.5e-05" ixy="0" ixz="0" iyy="1.5e-05" iyz="0" izz="1.5e-05" />
    </inertial>
  </link>
  <joint name="right_hip_pitch" type="revolute">
    <parent link="pelvis" />
    <child link="right_hip_pitch_link" />
    <origin xyz="0 -0.05 0" />
    <axis xyz="0 1 0" />
    <limit lower="-2" upper="0.8" effort="14" velocity="6" />
  </joint>
  <link name="right_hip_roll_link">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.06" />
      <inertia ixx="1.5e-05" ixy="0" ixz="0" iyy="1.5e-05" iyz="0" izz="1.5e-05" />
    </inertial>
  </link>
  <joint name="right_hip_roll" type="revolute">
    <parent link="right_hip_pitch_link" />
    <child link="right_hip_roll_link" />
    <origin xyz="0 0 0" />
    <axis xyz="1 0 0" />
    <limit lower="-1" upper="0.5" effort="14" velocity="6" />
  </joint>
  <joint name="right_hip_yaw" type="revolute">
    <parent link="right_hip_roll_link" />
    <child link="right_thigh" />
    <origin xyz="0 0 0" />
    <axis xyz="0 0 1" />
    <limit lower="-0.9" upper="0.9" effort="14" velocity="6" />
  </joint>
  <link name="right_shin">
    <inertial>
      <origin xyz="0 0 -0.036254" />
      <mass value="0.36" />
      <inertia ixx="0.00052963" ixy="0" ixz="0" iyy="0.00051643" iyz="0" izz="0.00012676" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.024" length="0.052" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.01872" length="0.05584" />
      </geometry>
      <material name="teal" />
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.0072" length="0.05824" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.066" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.026" length="0.054" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.039" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.026208" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.093" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.026208" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.086" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.027" length="0.008" />
      </geometry>
      <material name="teal" />
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.024" length="0.052" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="0 0 -0.066" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.026" length="0.054" />
      </geometry>
    </collision>
  </link>
  <joint name="right_knee" type="revolute">
    <parent link="right_thigh" />
    <child link="right_shin" />
    <origin xyz="0 0 -0.13" />
    <axis xyz="0 1 0" />
    <limit lower="-0.05" upper="2.2" effort="14" velocity="6" />
  </joint>
  <link name="right_foot">
    <inertial>
      <origin xyz="0.015 0 -0.031" />
      <mass value="0.16" />
      <inertia ixx="4.197e-05" ixy="0" ixz="0" iyy="0.00016182" iyz="0" izz="0.00020208" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.02" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0.015 0 -0.031" rpy="0 0 0" />
      <geometry>
        <box size="0.07 0.06 0.008" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0.015 0 -0.019" rpy="0 0 0" />
      <geometry>
        <box size="0.07 0.056 0.016" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="-0.02 0 -0.031" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.03" length="0.008" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0.05 0 -0.031" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.03" length="0.008" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="-0.02 0 -0.019" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.028" length="0.016" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0.05 0 -0.0185" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.0285" length="0.017" />
      </geometry>
      <material name="teal" />
    </visual>
    <collision>
      <origin xyz="0.015 0 -0.031" rpy="0 0 0" />
      <geometry>
        <box size="0.07 0.06 0.008" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="-0.02 0 -0.031" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.03" length="0.008" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="0.05 0 -0.031" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.03" length="0.008" />
      </geometry>
    </collision>
  </link>
  <link name="right_ankle_pitch_link">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.06" />
      <inertia ixx="1.5e-05" ixy="0" ixz="0" iyy="1.5e-05" iyz="0" izz="1.5e-05" />
    </inertial>
  </link>
  <joint name="right_ankle_pitch" type="revolute">
    <parent link="right_shin" />
    <child link="right_ankle_pitch_link" />
    <origin xyz="0 0 -0.13" />
    <axis xyz="0 1 0" />
    <limit lower="-1.1" upper="0.8" effort="14" velocity="6" />
  </joint>
  <joint name="right_ankle_roll" type="revolute">
    <parent link="right_ankle_pitch_link" />
    <child link="right_foot" />
    <origin xyz="0 0 0" />
    <axis xyz="1 0 0" />
    <limit lower="-0.6" upper="0.6" effort="14" velocity="6" />
  </joint>
  <link name="torso">
    <inertial>
      <origin xyz="0 0 0.086673" />
      <mass value="1.5" />
      <inertia ixx="0.00264866" ixy="0" ixz="0" iyy="0.00270061" iyz="0" izz="0.00179481" />
    </inertial>
    <visual>
      <origin xyz="0 0 0.035" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.04" length="0.05" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0 0 0.022" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.042" length="0.006" />
      </geometry>
      <material name="teal" />
    </visual>
    <visual>
      <origin xyz="0 0 0.088" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.06" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 0.112" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.046" length="0.07" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0.035 0.112" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.046368" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 -0.035 0.112" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.046368" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 0.118" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.018" length="0.19" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0.051 0 0.096" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.021" length="0.02" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0.053 0 0.096" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.014" length="0.02" />
      </geometry>
      <material name="glow" />
    </visual>
    <visual>
      <origin xyz="-0.054 0 0.1" rpy="0 0 0" />
      <geometry>
        <box size="0.03 0.07 0.075" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0 0 0.163" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.015" length="0.03" />
      </geometry>
      <material name="steel" />
    </visual>
    <collision>
      <origin xyz="0 0 0.035" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.04" length="0.05" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.088" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.06" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.112" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.046" length="0.07" />
      </geometry>
    </collision>
  </link>
  <joint name="waist" type="revolute">
    <parent link="pelvis" />
    <child link="torso" />
    <origin xyz="0 0 0.05" />
    <axis xyz="0 0 1" />
    <limit lower="-1.2" upper="1.2" effort="8" velocity="5" />
  </joint>
  <link name="left_upper_arm">
    <inertial>
      <origin xyz="0 0 -0.05" />
      <mass value="0.16" />
      <inertia ixx="3.733e-05" ixy="0" ixz="0" iyy="3.733e-05" iyz="0" izz="3.2e-05" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.029" />
      </geometry>
      <material name="teal" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.05" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.02" length="0.04" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.03" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.02016" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.07" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.02016" />
      </geometry>
      <material name="shell" />
    </visual>
    <collision>
      <origin xyz="0 0 -0.05" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.02" length="0.04" />
      </geometry>
    </collision>
  </link>
  <link name="left_shoulder_pitch_link">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.06" />
      <inertia ixx="1.5e-05" ixy="0" ixz="0" iyy="1.5e-05" iyz="0" izz="1.5e-05" />
    </inertial>
  </link>
  <joint name="left_shoulder_pitch" type="revolute">
    <parent link="torso" />
    <child link="left_shoulder_pitch_link" />
    <origin xyz="0 0.108 0.118" />
    <axis xyz="0 1 0" />
    <limit lower="-3.1" upper="1.2" effort="4" velocity="7" />
  </joint>
  <link name="left_shoulder_roll_link">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.06" />
      <inertia ixx="1.5e-05" ixy="0" ixz="0" iyy="1.5e-05" iyz="0" izz="1.5e-05" />
    </inertial>
  </link>
  <joint name="left_shoulder_roll" type="revolute">
    <parent link="left_shoulder_pitch_link" />
    <child link="left_shoulder_roll_link" />
    <origin xyz="0 0 0" />
    <axis xyz="1 0 0" />
    <limit lower="-0.3" upper="2.6" effort="4" velocity="7" />
  </joint>
  <joint name="left_shoulder_yaw" type="revolute">
    <parent link="left_shoulder_roll_link" />
    <child link="left_upper_arm" />
    <origin xyz="0 0 0" />
    <axis xyz="0 0 1" />
    <limit lower="-1.8" upper="1.8" effort="4" velocity="7" />
  </joint>
  <link name="left_forearm">
    <inertial>
      <origin xyz="0 0 -0.023464" />
      <mass value="0.12" />
      <inertia ixx="8.955e-05" ixy="0" ixz="0" iyy="8.718e-05" iyz="0" izz="2.291e-05" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.018" length="0.038" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.01404" length="0.04088" />
      </geometry>
      <material name="teal" />
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.0054" length="0.04268" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.047" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.019" length="0.034" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.03" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.019152" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.064" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.019152" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.085" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.01" length="0.02" />
      </geometry>
      <material name="steel" />
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.018" length="0.038" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="0 0 -0.047" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.019" length="0.034" />
      </geometry>
    </collision>
  </link>
  <joint name="left_elbow" type="revolute">
    <parent link="left_upper_arm" />
    <child link="left_forearm" />
    <origin xyz="0 0 -0.1" />
    <axis xyz="0 1 0" />
    <limit lower="-2.2" upper="0.05" effort="4" velocity="7" />
  </joint>
  <link name="left_hand">
    <inertial>
      <origin xyz="0 0 -0.016" />
      <mass value="0.04" />
      <inertia ixx="4.69e-06" ixy="0" ixz="0" iyy="7.22e-06" iyz="0" izz="4.69e-06" />
    </inertial>
    <visual>
      <origin xyz="0 0 -0.016" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.019" length="0.018" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="-0.011 0 -0.037" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.005" length="0.024" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.037" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.005" length="0.024" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0.011 0 -0.037" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.005" length="0.024" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0.022 0 -0.014" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.005" length="0.018" />
      </geometry>
      <material name="graphite" />
    </visual>
    <collision>
      <origin xyz="0 0 -0.016" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.019" length="0.018" />
      </geometry>
    </collision>
  </link>
  <joint name="left_wrist" type="fixed">
    <parent link="left_forearm" />
    <child link="left_hand" />
    <origin xyz="0 0 -0.09" />
  </joint>
  <link name="right_upper_arm">
    <inertial>
      <origin xyz="0 0 -0.05" />
      <mass value="0.16" />
      <inertia ixx="3.733e-05" ixy="0" ixz="0" iyy="3.733e-05" iyz="0" izz="3.2e-05" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.029" />
      </geometry>
      <material name="teal" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.05" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.02" length="0.04" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.03" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.02016" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.07" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.02016" />
      </geometry>
      <material name="shell" />
    </visual>
    <collision>
      <origin xyz="0 0 -0.05" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.02" length="0.04" />
      </geometry>
    </collision>
  </link>
  <link name="right_shoulder_pitch_link">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.06" />
      <inertia ixx="1.5e-05" ixy="0" ixz="0" iyy="1.5e-05" iyz="0" izz="1.5e-05" />
    </inertial>
  </link>
  <joint name="right_shoulder_pitch" type="revolute">
    <parent link="torso" />
    <child link="right_shoulder_pitch_link" />
    <origin xyz="0 -0.108 0.118" />
    <axis xyz="0 1 0" />
    <limit lower="-3.1" upper="1.2" effort="4" velocity="7" />
  </joint>
  <link name="right_shoulder_roll_link">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.06" />
      <inertia ixx="1.5e-05" ixy="0" ixz="0" iyy="1.5e-05" iyz="0" izz="1.5e-05" />
    </inertial>
  </link>
  <joint name="right_shoulder_roll" type="revolute">
    <parent link="right_shoulder_pitch_link" />
    <child link="right_shoulder_roll_link" />
    <origin xyz="0 0 0" />
    <axis xyz="1 0 0" />
    <limit lower="-2.6" upper="0.3" effort="4" velocity="7" />
  </joint>
  <joint name="right_shoulder_yaw" type="revolute">
    <parent link="right_shoulder_roll_link" />
    <child link="right_upper_arm" />
    <origin xyz="0 0 0" />
    <axis xyz="0 0 1" />
    <limit lower="-1.8" upper="1.8" effort="4" velocity="7" />
  </joint>
  <link name="right_forearm">
    <inertial>
      <origin xyz="0 0 -0.023464" />
      <mass value="0.12" />
      <inertia ixx="8.955e-05" ixy="0" ixz="0" iyy="8.718e-05" iyz="0" izz="2.291e-05" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.018" length="0.038" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.01404" length="0.04088" />
      </geometry>
      <material name="teal" />
    </visual>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.0054" length="0.04268" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.047" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.019" length="0.034" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.03" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.019152" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.064" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.019152" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.085" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.01" length="0.02" />
      </geometry>
      <material name="steel" />
    </visual>
    <collision>
      <origin xyz="0 0 0" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.018" length="0.038" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="0 0 -0.047" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.019" length="0.034" />
      </geometry>
    </collision>
  </link>
  <joint name="right_elbow" type="revolute">
    <parent link="right_upper_arm" />
    <child link="right_forearm" />
    <origin xyz="0 0 -0.1" />
    <axis xyz="0 1 0" />
    <limit lower="-2.2" upper="0.05" effort="4" velocity="7" />
  </joint>
  <link name="right_hand">
    <inertial>
      <origin xyz="0 0 -0.016" />
      <mass value="0.04" />
      <inertia ixx="4.69e-06" ixy="0" ixz="0" iyy="7.22e-06" iyz="0" izz="4.69e-06" />
    </inertial>
    <visual>
      <origin xyz="0 0 -0.016" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.019" length="0.018" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="-0.011 0 -0.037" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.005" length="0.024" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0 0 -0.037" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.005" length="0.024" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0.011 0 -0.037" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.005" length="0.024" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0.022 0 -0.014" rpy="0 1.57079633 0" />
      <geometry>
        <cylinder radius="0.005" length="0.018" />
      </geometry>
      <material name="graphite" />
    </visual>
    <collision>
      <origin xyz="0 0 -0.016" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.019" length="0.018" />
      </geometry>
    </collision>
  </link>
  <joint name="right_wrist" type="fixed">
    <parent link="right_forearm" />
    <child link="right_hand" />
    <origin xyz="0 0 -0.09" />
  </joint>
  <link name="head">
    <inertial>
      <origin xyz="0.007992 0 0.06" />
      <mass value="0.4" />
      <inertia ixx="0.00026819" ixy="0" ixz="0" iyy="0.00049093" iyz="0" izz="0.00031617" />
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.019" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0 0 0.06" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.052" length="0.036" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 0.018 0.06" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.052416" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0 -0.018 0.06" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.052416" />
      </geometry>
      <material name="shell" />
    </visual>
    <visual>
      <origin xyz="0.023 0 0.06" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.036" length="0.04" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0.023 0.02 0.06" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.036288" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0.023 -0.02 0.06" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.036288" />
      </geometry>
      <material name="graphite" />
    </visual>
    <visual>
      <origin xyz="0.0515 -0.021 0.064" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.011" />
      </geometry>
      <material name="glow" />
    </visual>
    <visual>
      <origin xyz="0.0515 0.021 0.064" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.011" />
      </geometry>
      <material name="glow" />
    </visual>
    <visual>
      <origin xyz="0 0 0.06" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.021" length="0.146" />
      </geometry>
      <material name="teal" />
    </visual>
    <visual>
      <origin xyz="0 0 0.125" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.002" length="0.034" />
      </geometry>
      <material name="steel" />
    </visual>
    <visual>
      <origin xyz="0 0 0.144" rpy="0 0 0" />
      <geometry>
        <sphere radius="0.007" />
      </geometry>
      <material name="teal" />
    </visual>
    <collision>
      <origin xyz="0 0 0.06" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.052" length="0.036" />
      </geometry>
    </collision>
    <collision>
      <origin xyz="0.023 0 0.06" rpy="1.57079633 0 0" />
      <geometry>
        <cylinder radius="0.036" length="0.04" />
      </geometry>
    </collision>
  </link>
  <link name="neck_yaw_link">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.06" />
      <inertia ixx="1.5e-05" ixy="0" ixz="0" iyy="1.5e-05" iyz="0" izz="1.5e-05" />
    </inertial>
  </link>
  <joint name="neck_yaw" type="revolute">
    <parent link="torso" />
    <child link="neck_yaw_link" />
    <origin xyz="0 0 0.182" />
    <axis xyz="0 0 1" />
    <limit lower="-1.3" upper="1.3" effort="2" velocity="6" />
  </joint>
  <link name="neck_pitch_link">
    <inertial>
      <origin xyz="0 0 0" />
      <mass value="0.06" />
      <inertia ixx="1.5e-05" ixy="0" ixz="0" iyy="1.5e-05" iyz="0" izz="1.5e-05" />
    </inertial>
  </link>
  <joint name="neck_pitch" type="revolute">
    <parent link="neck_yaw_link" />
    <child link="neck_pitch_link" />
    <origin xyz="0 0 0" />
    <axis xyz="0 1 0" />
    <limit lower="-0.6" upper="0.6" effort="2" velocity="6" />
  </joint>
  <joint name="neck_roll" type="revolute">
    <parent link="neck_pitch_link" />
    <child link="head" />
    <origin xyz="0 0 0" />
    <axis xyz="1 0 0" />
    <limit lower="-0.5" upper="0.5" effort="2" velocity="6" />
  </joint>
</robot>
