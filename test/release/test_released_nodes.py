"""The topics, services and parameters of each node, as another node sees them."""

import time

import pytest
from releases import FIRST, LAMP, assert_still_offered
from ros_harness import PATIENCE, wait_for

pytest_plugins = ["ros_harness"]
JOINTS = ["pan", "lift", "roll"]
ON_ROBOT = ["--controller", "arm=pan,lift,roll"]
PLAY = ["play", FIRST / "keys.yaml", "--urdf", LAMP, "--fit", "--paused"]
LIVE = ["live", "--urdf", LAMP, "--port", "0"]
NODES = {
    "play_preview": PLAY,
    "play_robot": [*PLAY, *ON_ROBOT],
    "live_preview": LIVE,
    "live_robot": [*LIVE, *ON_ROBOT],
    "standin": ["standin", "--urdf", LAMP, "--controller", "arm"],
    "orientation_servo": ["orientation-servo", "--urdf", LAMP, "--kp", "5", *ON_ROBOT],
}
# What rclpy gives every node is not ours to promise.
BUILT_IN = ("rcl_interfaces/", "type_description_interfaces/")


def stand_still(ros):
    """The least that a robot offers: joint states, and a controller's topics."""
    from sensor_msgs.msg import JointState
    from std_msgs.msg import Float64MultiArray
    from trajectory_msgs.msg import JointTrajectory

    ros.listen(JointTrajectory, "arm/joint_trajectory")
    ros.listen(Float64MultiArray, "arm/commands")
    publisher = ros.node.create_publisher(JointState, "joint_states", 10)

    def publish():
        state = JointState(name=JOINTS, position=[0.0] * 3, velocity=[0.0] * 3)
        state.header.stamp = ros.node.get_clock().now().to_msg()
        publisher.publish(state)

    ros.node.create_timer(0.02, publish)


def other_nodes(ros):
    found = ros.node.get_node_names_and_namespaces()
    return [name for name, namespace in found if namespace == ros.namespace and name != "watcher"]


def graph_facts(ros):
    queries = {
        "publishes": ros.node.get_publisher_names_and_types_by_node,
        "subscribes": ros.node.get_subscriber_names_and_types_by_node,
        "serves": ros.node.get_service_names_and_types_by_node,
    }
    for node in other_nodes(ros):
        for verb, query in queries.items():
            for name, (kind, *_) in query(node, ros.namespace):
                if name.startswith(ros.namespace) and not kind.startswith(BUILT_IN):
                    yield f"{node} {verb} {name.removeprefix(ros.namespace + '/')} as {kind}"


def parameter_facts(ros):
    from rcl_interfaces.srv import ListParameters

    for node in other_nodes(ros):
        answer = ros.request(ListParameters, f"{node}/list_parameters", ListParameters.Request())
        for name in set(answer.result.names) - {"start_type_description_service"}:
            yield f"{node} has the parameter {name}"


@pytest.mark.parametrize("mode", NODES)
def test_topics_services_and_parameters(ros, mode):
    if mode == "live_robot":
        pytest.importorskip("ruckig")
    if mode.endswith(("robot", "servo")):
        stand_still(ros)
    process = ros.start(*NODES[mode])
    process.wait_for(lambda: other_nodes(ros), "the node")
    deadline = time.monotonic() + PATIENCE

    def all_offered():
        """Discovery takes a while, so a missing name counts only at the deadline."""
        try:
            assert_still_offered(mode, [*graph_facts(ros), *parameter_facts(ros)])
        except AssertionError:
            if time.monotonic() > deadline or not process.running:
                raise
            time.sleep(0.5)
            return False
        return True

    wait_for(all_offered, seconds=2 * PATIENCE)
