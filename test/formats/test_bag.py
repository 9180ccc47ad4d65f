"""Bags that we write are read by the `mcap` library, and bags that it writes are read by us."""

import os
import warnings
from dataclasses import replace

import numpy as np
import pytest
import yaml
from mujoco_oracle import mujoco_model
from scipy.spatial.transform import Rotation
from small_robots import JOINTS, URDF, positions_at, root_at, small_motion, velocities_at

from pose2robo_ros import InputError, Pose2RoboWarning, load_motion, load_urdf
from pose2robo_ros.analysis.export.formats import export_motion
from pose2robo_ros.formats.description.urdf import parse_urdf
from pose2robo_ros.formats.recordings import bag_unpacking
from pose2robo_ros.formats.recordings.bag import message_types, read_bag
from pose2robo_ros.formats.tables.joint_csv_writer import write_csv

pytest.importorskip("rosbags")
mcap_reader = pytest.importorskip("mcap.reader")
decoder = pytest.importorskip("mcap_ros2.decoder")
mcap_writer = pytest.importorskip("mcap_ros2.writer")
pytestmark = pytest.mark.filterwarnings("error::pose2robo_ros.Pose2RoboWarning")
ROBOT = parse_urdf(URDF)
EPOCH = 1_800_000_000


def opened(path):
    """Each topic's messages, and its QoS."""
    topics, qos = {}, {}
    with open(next(path.glob("*.mcap")) if path.is_dir() else path, "rb") as file:
        factories = [decoder.DecoderFactory()]
        reader = mcap_reader.make_reader(file, validate_crcs=True, decoder_factories=factories)
        for _, channel, _, message in reader.iter_decoded_messages():
            topics.setdefault(channel.topic, []).append(message)
            qos[channel.topic] = channel.metadata["offered_qos_profiles"]
    return topics, {topic: yaml.safe_load(text)[0] for topic, text in qos.items()}


def seconds(time):
    return time.sec + time.nanosec * 1e-9


def test_a_bag_holds_the_motion_and_latches_what_is_sent_once(tmp_path):
    export_motion(small_motion(root=True), ROBOT, "bag", tmp_path / "bag", rate=12.5)
    topics, qos = opened(tmp_path / "bag")
    times = np.append(np.arange(38) / 12.5, 3)
    states, (trajectory,) = topics["/joint_states"], topics["/pose2robo/joint_trajectory"]
    assert states[0].name == [*JOINTS, "grip_mirror"]
    assert [seconds(state.header.stamp) for state in states] == pytest.approx(1 + times)
    assert trajectory.joint_names == list(JOINTS)
    assert [seconds(point.time_from_start) for point in trajectory.points] == pytest.approx(times)
    for found in (
        [(state.position[:4], state.velocity[:4]) for state in states],
        [(point.positions, point.velocities) for point in trajectory.points],
    ):
        assert np.abs(np.array(found)[:, 0] - positions_at(times)).max() < 1e-5
        assert np.abs(np.array(found)[:, 1] - velocities_at(times)).max() < 2e-3
    assert parse_urdf(topics["/robot_description"][0].data).joint_names == JOINTS
    latched = {topic for topic, profile in qos.items() if profile["durability"] == 1}
    assert latched == {"/robot_description", "/tf_static", "/pose2robo/joint_trajectory"}


@pytest.mark.parametrize("floats", [True, False])
def test_tf_alone_places_every_link_where_mujoco_does(tmp_path, floats):
    export_motion(small_motion(root=floats), ROBOT, "bag", tmp_path / "one.mcap")
    topics, _ = opened(tmp_path / "one.mcap")
    mujoco, model, data = mujoco_model(URDF)
    for frame in (0, 40, 90):
        edges = topics["/tf"][frame].transforms + topics["/tf_static"][0].transforms
        above = {edge.child_frame_id: edge for edge in edges}
        assert sorted(edge.child_frame_id for edge in edges) == sorted(ROBOT.links)
        root = root_at(np.array([frame / 30]))[0] if floats else np.eye(7)[6]
        data.qpos[:7] = root[[0, 1, 2, 6, 3, 4, 5]]
        state = topics["/joint_states"][frame]
        for name, position in zip(state.name, state.position, strict=True):
            data.joint(name).qpos = position
        mujoco.mj_kinematics(model, data)
        for body in map(data.body, range(1, model.nbody)):
            link, point = body.name, np.array([0.1, 0.2, 0.3])
            expected = body.xpos + body.xmat.reshape(3, 3) @ point
            while link != "world":
                move, turn = above[link].transform.translation, above[link].transform.rotation
                point = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).apply(point)
                link, point = above[link].header.frame_id, np.add(point, [move.x, move.y, move.z])
            assert point == pytest.approx(expected, abs=1e-9)


def test_rclpy_decodes_what_a_replay_would_publish(tmp_path):
    serialization = pytest.importorskip("rclpy.serialization")
    kind = pytest.importorskip("trajectory_msgs.msg").JointTrajectory
    export_motion(small_motion(), ROBOT, "bag", tmp_path / "one.mcap")
    with open(tmp_path / "one.mcap", "rb") as file:
        ((_, _, raw),) = mcap_reader.make_reader(file).iter_messages(
            ["/pose2robo/joint_trajectory"]
        )
    points = serialization.deserialize_message(raw.data, kind).points
    assert np.allclose([point.positions for point in points], small_motion().positions)


def test_meshes_get_names_that_rviz_can_load(tmp_path, monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    for mesh in ("meshes/a.stl", "install/share/kit/b.stl"):
        (tmp_path / mesh).parent.mkdir(parents=True)
        (tmp_path / mesh).touch()
    names = ("meshes/a.stl", "package://kit/b.stl", "package://absent/c.stl")
    shapes = "".join(f"<visual><geometry><mesh filename='{n}'/></geometry></visual>" for n in names)
    (tmp_path / "r.urdf").write_text(URDF.replace("</link>", f"{shapes}</link>", 1))
    export_motion(small_motion(), load_urdf(tmp_path / "r.urdf"), "bag", tmp_path / "bag")
    robot = parse_urdf(opened(tmp_path / "bag")[0]["/robot_description"][0].data)
    found = [shape.mesh for shape in robot.links["base"].visuals]
    assert found == [(tmp_path / names[0]).as_uri(), *names[1:]]


def test_an_exported_bag_is_a_motion(tmp_path):
    motion = small_motion(root=True)
    export_motion(motion, ROBOT, "bag", tmp_path / "bag")
    found = [load_motion(tmp_path / "bag", ROBOT), load_motion(tmp_path / "bag/bag.mcap", ROBOT)]
    (tmp_path / "bag/metadata.yaml").unlink()
    for back in [*found, load_motion(tmp_path / "bag", ROBOT)]:
        assert np.abs(back.times - motion.times).max() < 1e-9
        assert np.abs(back.select(JOINTS).positions - motion.positions).max() < 1e-9
        assert np.abs(np.abs(back.root) - np.abs(motion.root)).max() < 1e-9


def test_a_bag_that_lacks_a_part_is_refused(tmp_path):
    export_motion(small_motion(), ROBOT, "bag", tmp_path / "bag")
    (tmp_path / "bag/bag.mcap").rename(tmp_path / "bag/bag_1.mcap")
    with pytest.raises(InputError, match=r"lacks its part bag\.mcap"):
        load_motion(tmp_path / "bag", ROBOT)


def test_only_an_earlier_export_is_ever_replaced(tmp_path):
    def fail(_):
        raise KeyboardInterrupt

    bag = tmp_path / "bag"
    for length in (2, 1):
        export_motion(small_motion(length), ROBOT, "bag", bag)
    with pytest.raises(KeyboardInterrupt):
        export_motion(small_motion(3), ROBOT, "bag", bag, progress=fail)
    metadata = bag / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("exported_by_pose2robo", "recorded"))
    for taken in (bag, tmp_path, metadata):
        with pytest.raises(InputError, match="remove it or choose another name"):
            export_motion(small_motion(3), ROBOT, "bag", taken)
    assert read_bag(bag).duration == 1
    assert os.listdir(tmp_path) == ["bag"]


JOINT_STATE = f"""std_msgs/Header header
string[] name
float64[] position
float64[] velocity
float64[] effort
{"=" * 80}
MSG: std_msgs/Header
builtin_interfaces/Time stamp
string frame_id
"""


def record(path, messages):
    """messages: (topic, arrival, stamp, positions by name), in seconds."""
    with open(path, "wb") as file, mcap_writer.Writer(file) as writer:
        schema = writer.register_msgdef("sensor_msgs/msg/JointState", JOINT_STATE)
        for topic, arrival, stamp, positions in sorted(messages, key=lambda each: each[1]):
            sec, nanosec = divmod(round(stamp * 1000) * 10**6, 10**9)
            state = {
                "header": {"stamp": {"sec": sec, "nanosec": nanosec}},
                "name": list(positions),
                "position": [value for value in positions.values() if value is not None],
            }
            writer.write_message(topic, schema, state, log_time=round(arrival * 1000) * 10**6)
    return path


def test_a_real_robots_recording(tmp_path):
    """Two publishers, late and repeated messages, a changing order, NaN and a wrapping wheel."""
    times, messages = np.arange(301) / 100, []
    for row, (time, pose) in enumerate(zip(EPOCH + times, positions_at(times), strict=True)):
        wheel = (pose[2] + np.pi) % (2 * np.pi) - np.pi
        arm = [("wheel", wheel), ("elbow", np.nan if row == 50 else pose[1]), ("shoulder", pose[0])]
        late = 0.025 * (row % 7 == 0)
        state = ("/joint_states", time + late, time, dict(arm[:: 1 if row % 2 else -1]))
        messages += [state] * (1 + (row == 9))
        if row % 4 == 0:
            messages.append(("/joint_states", time, time, {"grip": pose[3], "door": 1.0}))
        messages.append(("/joint_states", time, time, {"only_effort": None}))
        messages.append(("/pose2robo/joint_states", time, time, {"shoulder": 0.0}))
    with pytest.warns(Pose2RoboWarning, match='ignoring the joints .* "door"'):
        motion = read_bag(record(tmp_path / "run.mcap", messages), ROBOT)
    assert motion.joint_names == JOINTS
    assert motion.times == pytest.approx(times)
    assert np.abs(motion.positions - positions_at(times) + [0, 0, 2 * np.pi, 0]).max() < 1e-4


@pytest.mark.parametrize("stamps", [(0, 0, 0), (50, 51, 2)], ids=["unset", "clock reset"])
def test_useless_stamps_give_way_to_times_of_arrival(tmp_path, stamps):
    messages = [("/joint_states", 9 + n / 2, stamps[n], {"a": float(n)}) for n in range(3)]
    with pytest.warns(Pose2RoboWarning, match="times of arrival"):
        motion = read_bag(record(tmp_path / "run.mcap", messages))
    assert (motion.times.tolist(), motion.positions.tolist()) == ([0, 0.5, 1], [[0], [1], [2]])


def test_a_hole_in_a_recording_is_named(tmp_path):
    messages = [("/joint_states", t, t, {"a": 0.0}) for t in (1, 1.01, 1.02, 1.03, 3, 3.01)]
    with pytest.warns(Pose2RoboWarning, match=r'"a" is not heard for 1.97 s from 0.03 s'):
        read_bag(record(tmp_path / "run.mcap", messages))


def test_of_two_robots_one_must_be_chosen(tmp_path):
    messages = [(f"/{side}/joint_states", 1, 1, {side: 0.0}) for side in ("left", "right")]
    path = record(tmp_path / "run.mcap", messages)
    with pytest.raises(InputError, match="choose one with `topic=`"):
        read_bag(path)
    with pytest.raises(InputError, match='did you mean "/right/joint_states"'):
        read_bag(path, topic="/rigth/joint_states")
    with pytest.raises(InputError, match="is it this robot's recording"):
        read_bag(path, ROBOT, topic="/left/joint_states")
    assert load_motion(path, topic="right/joint_states").joint_names == ("right",)


def test_a_sqlite_bag_as_humble_records_it(tmp_path):
    from rosbags.rosbag2 import Writer
    from rosbags.typesys import Stores, get_typestore

    export_motion(small_motion(1), ROBOT, "bag", tmp_path / "one.mcap")
    with open(tmp_path / "one.mcap", "rb") as file, Writer(tmp_path / "run", version=8) as writer:
        kind, store = "sensor_msgs/msg/JointState", get_typestore(Stores.ROS2_HUMBLE)
        connection = writer.add_connection("/joint_states", kind, typestore=store)
        for _, _, raw in mcap_reader.make_reader(file).iter_messages(["/joint_states"]):
            writer.write(connection, raw.log_time, raw.data)
    for path in (tmp_path / "run", tmp_path / "run/run.db3"):
        assert np.allclose(load_motion(path).positions[:, :4], small_motion(1).positions)


def test_damaged_bags_give_a_message(tmp_path):
    path, random = tmp_path / "one.mcap", np.random.default_rng(0)
    export_motion(small_motion(0.1, root=True), ROBOT, "bag", path)
    warnings.simplefilter("ignore", Pose2RoboWarning)  # pytest restores the filters
    whole, refused = np.fromfile(path, np.uint8), 0
    for trial in range(150):
        data = whole.copy()
        data[random.integers(len(data), size=4)] = random.integers(256, size=4)
        data[: random.integers(len(data)) if trial % 10 == 0 else None].tofile(path)
        try:
            read_bag(path, ROBOT)
        except InputError as error:
            assert "one.mcap" in str(error)
            refused += 1
    assert refused >= 15
    path.unlink()
    with pytest.raises(InputError, match="no rosbag in it"):
        read_bag(tmp_path)
    with pytest.raises(InputError, match="cannot be read"):
        read_bag(path)


def test_a_bag_can_be_checked_and_compared(cli, tmp_path):
    (tmp_path / "r.urdf").write_text(URDF)
    clip, urdf, bag = small_motion(), ("--urdf", tmp_path / "r.urdf"), tmp_path / "bag"
    write_csv(
        replace(clip, positions=np.add(clip.positions, [0, 0.02, 0, 0])), tmp_path / "clip.csv"
    )
    export_motion(clip, ROBOT, "bag", bag, rate=100)
    assert cli("check", bag, *urdf, "--skip", "torque").status == 0
    assert cli("compare", tmp_path / "clip.csv", bag, *urdf, "--tolerance", 0.021).status == 0
    assert cli("compare", tmp_path / "clip.csv", bag, *urdf, "--tolerance", 0.019).status == 1


@pytest.mark.parametrize("packing", ["ZSTD", "LZ4"])
def test_a_chunk_is_unpacked_only_up_to_its_limit(tmp_path, monkeypatch, packing):
    from mcap.writer import CompressionType

    path = tmp_path / "run.mcap"
    compression = getattr(CompressionType, packing)
    with open(path, "wb") as file, mcap_writer.Writer(file, compression=compression) as writer:
        schema = writer.register_msgdef("sensor_msgs/msg/JointState", JOINT_STATE)
        state = {"header": {"frame_id": "x" * (3 << 20)}, "name": ["a"], "position": [1.0]}
        writer.write_message("/joint_states", schema, state)
    assert read_bag(path).positions.tolist() == [[1]]
    with open(path, "rb") as file:
        in_data, *in_index = bag_unpacking._chunks(file)
    assert set(in_index) == {in_data}
    monkeypatch.setattr(bag_unpacking, "MAX_CHUNK_BYTES", 1 << 20)
    with pytest.raises(InputError, match="unpacks to over 1 MiB"):
        read_bag(path)


@pytest.mark.parametrize("mode", ["FILE", "MESSAGE"])
def test_a_compressed_bag_is_read_within_its_limit(tmp_path, monkeypatch, mode):
    from rosbags.rosbag2 import CompressionFormat, CompressionMode, Writer

    export_motion(small_motion(1), ROBOT, "bag", tmp_path / "one.mcap")
    writer = Writer(tmp_path / "run", version=8)
    writer.set_compression(CompressionMode[mode], CompressionFormat.ZSTD)
    with open(tmp_path / "one.mcap", "rb") as file, writer:
        kind = "sensor_msgs/msg/JointState"
        connection = writer.add_connection("/joint_states", kind, typestore=message_types())
        for _, _, raw in mcap_reader.make_reader(file).iter_messages(["/joint_states"]):
            writer.write(connection, raw.log_time, raw.data)
    assert np.allclose(read_bag(tmp_path / "run").positions[:, :4], small_motion(1).positions)
    monkeypatch.setattr(bag_unpacking, "MAX_CHUNK_BYTES", 1000)
    monkeypatch.setattr(bag_unpacking, "MAX_PACKING_RATIO", 0)
    with pytest.raises(InputError, match="unpacks to over"):
        read_bag(tmp_path / "run")


def test_replaying_an_export_commands_no_controller(tmp_path):
    export_motion(small_motion(), ROBOT, "bag", tmp_path / "bag")
    topics, _ = opened(tmp_path / "bag")
    (trajectory,) = topics.pop("/pose2robo/joint_trajectory")
    assert set(topics) == {"/joint_states", "/tf", "/tf_static", "/robot_description"}
    # A controller starts one with stamp 0 at once, and rejects one that has already ended.
    assert seconds(trajectory.header.stamp) == 1
