name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: Lint, types, and the tests on three Pythons
    runs-on: ubuntu-24.04
    container: python:3.11-bookworm # Debian's Chromium is a package, and Ubuntu's a snap
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/run

  ros2-control:
    name: The real ros2_control and launch files
    runs-on: ubuntu-24.04
    container: ros:jazzy-ros-base
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/pose2robo_ros
      - name: Install what package.xml names, ros2_control, and the extra for live
        run: |
          apt-get update
          rosdep update
          rosdep install --from-paths src --ignore-src --default-yes
          apt-get install -y python3-pip ros-jazzy-ros2-control ros-jazzy-ros2-controllers
          pip install --target extras --no-deps ruckig
      - name: Build and test
        run: |
          # shellcheck disable=SC1091
          source /opt/ros/jazzy/setup.bash
          export PYTHONPATH="$PYTHONPATH:$PWD/extras"
          colcon build
          colcon test --event-handlers console_direct+ --return-code-on-test-failure \
            --pytest-args -m "" --most-cases 0 test/ros2_control test/cli/test_launch_files.py
