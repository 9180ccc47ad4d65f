<robot name="lamp">
  <link name="foot"/>
  <link name="post">
    <inertial><mass value="1"/><inertia ixx="0.01" iyy="0.01" izz="0.01"/></inertial>
  </link>
  <link name="boom">
    <inertial>
      <origin xyz="0.15 0 0"/><mass value="1"/><inertia ixx="0.01" iyy="0.01" izz="0.01"/>
    </inertial>
  </link>
  <link name="shade">
    <inertial><mass value="0.2"/><inertia ixx="0.01" iyy="0.01" izz="0.01"/></inertial>
  </link>
  <joint name="pan" type="revolute">
    <parent link="foot"/><child link="post"/><origin xyz="0 0 0.1"/><axis xyz="0 0 1"/>
    <limit lower="-3" upper="3" velocity="2" effort="20"/>
  </joint>
  <joint name="lift" type="revolute">
    <parent link="post"/><child link="boom"/><origin xyz="0.05 0 0.3"/><axis xyz="0 1 0"/>
    <limit lower="-2" upper="2" velocity="2" effort="20"/>
  </joint>
  <joint name="roll" type="revolute">
    <parent link="boom"/><child link="shade"/><origin xyz="0.3 0.02 0"/><axis xyz="1 0 0"/>
    <limit lower="-2" upper="2" velocity="2" effort="20"/>
  </joint>
</robot>
