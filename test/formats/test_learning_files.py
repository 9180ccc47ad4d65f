"""The .npz files and pickles of humanoid learning."""

import os
import pickle
import warnings
import zipfile
from collections import defaultdict, deque
from random import Random

import numpy as np
import pytest
from small_robots import JOINTS, URDF, small_motion

from pose2robo_ros import InputError, export_motion, load_motion
from pose2robo_ros.formats.description.urdf import parse_urdf
from pose2robo_ros.formats.learning import named_arrays
from pose2robo_ros.model.robot.kinematics import link_poses

pytestmark = pytest.mark.filterwarnings("error")
ROBOT = parse_urdf(URDF)
MOTION = small_motion(1, 50, root=True)
# MuJoCo's order for this robot: shoulder, elbow, grip, its mirror, wheel.
DOF_POS = np.column_stack(
    [MOTION.positions[:, [0, 1, 3]], 0.005 - MOTION.positions[:, 3], MOTION.positions[:, 2]]
)
QPOS = np.hstack([MOTION.root[:, [0, 1, 2, 6, 3, 4, 5]], DOF_POS])
GMR = {
    "fps": np.float64(50),
    "root_pos": MOTION.root[:, :3],
    "root_rot": np.asfortranarray(MOTION.root[:, 3:]),
    "dof_pos": DOF_POS.astype(">f4"),
    "local_body_pos": None,
    "link_body_list": None,
}


def assert_true(motion):
    assert motion.times == pytest.approx(MOTION.times)
    assert motion.select(JOINTS).positions == pytest.approx(MOTION.positions, abs=1e-6)
    assert motion.root[:, :3] == pytest.approx(MOTION.root[:, :3], abs=1e-6)
    assert np.abs((motion.root * MOTION.root)[:, 3:].sum(axis=1)) == pytest.approx(1, abs=1e-6)


@pytest.fixture
def npz(tmp_path):
    def save(arrays, without=(), **changes):
        kept = {key: value for key, value in (arrays | changes).items() if key not in without}
        np.savez(tmp_path / "clip.npz", **kept)
        return tmp_path / "clip.npz"

    return save


@pytest.fixture
def pickled(tmp_path):
    def save(data, protocol=4):
        (tmp_path / "clip.pkl").write_bytes(
            data if isinstance(data, bytes) else pickle.dumps(data, protocol)
        )
        return tmp_path / "clip.pkl"

    return save


def exported(tmp_path, kind, **options):
    export_motion(MOTION, ROBOT, kind, tmp_path / "export.npz", rate=50, **options)
    return dict(np.load(tmp_path / "export.npz"))


@pytest.mark.parametrize("order", ["wxyz", "xyzw"])
@pytest.mark.parametrize("kind", ["mjlab", "beyondmimic", "amp"])
def test_an_export_reads_back_even_without_its_labels(tmp_path, npz, kind, order):
    arrays = exported(tmp_path, kind, quaternion_order=order)
    assert_true(load_motion(npz(arrays)))
    assert_true(load_motion(npz(arrays), ROBOT))
    assert_true(load_motion(npz(arrays, ["quaternion_order"]), ROBOT))
    labels = ("quaternion_order", "joint_names", "dof_names", "body_names")
    assert_true(load_motion(npz(arrays, labels), ROBOT))


def test_unnamed_joints_that_fit_in_no_order_are_refused(tmp_path, npz):
    arrays = exported(tmp_path, "mjlab", joint_order=["elbow", "wheel", "shoulder", "grip"])
    with pytest.raises(InputError, match="in any usual order"):
        load_motion(npz(arrays, ["joint_names"]), ROBOT)
    with pytest.raises(InputError, match="pass `robot=`"):
        load_motion(npz(arrays, ["joint_names"]))


def test_holosomas_files_begin_with_the_free_joint(tmp_path, npz):
    assert_true(load_motion(npz(exported(tmp_path, "mjlab"), joint_pos=QPOS), ROBOT))
    with pytest.raises(InputError, match="object's quaternion"):
        load_motion(npz({"qpos": np.hstack([QPOS, QPOS[:, 5:]]), "fps": 50}), ROBOT)
    for qpos in (QPOS, np.hstack([QPOS, QPOS[:, :7]])):
        assert_true(load_motion(npz({"qpos": qpos, "fps": 50}), ROBOT))


def test_omniretargets_qpos_begins_with_the_quaternion(npz):
    pose = QPOS[:, [3, 4, 5, 6, 0, 1, 2]]
    for parts in ([pose, DOF_POS], [pose, DOF_POS, pose]):
        assert_true(load_motion(npz({"qpos": np.hstack(parts), "fps": 50}), ROBOT))


def test_unnamed_joints_with_no_bodies_need_their_order(tmp_path, npz):
    path = npz({"joint_pos": exported(tmp_path, "beyondmimic")["joint_pos"], "fps": 50})
    with pytest.raises(InputError, match="`input_joint_order=`"):
        load_motion(path, ROBOT)
    for order in ("breadth-first", "shoulder,wheel,elbow,grip,grip_mirror"):
        motion = load_motion(path, ROBOT, input_joint_order=order)
        assert motion.select(JOINTS).positions == pytest.approx(MOTION.positions, abs=1e-6)


def test_gmrs_keys_on_isaacs_order_are_refused(tmp_path, pickled):
    data = GMR | {"dof_pos": exported(tmp_path, "beyondmimic")["joint_pos"]}
    with pytest.raises(InputError, match="`input_joint_order=`"):
        load_motion(pickled(data), ROBOT)


def test_a_root_with_w_first_needs_its_order(pickled):
    path = pickled(GMR | {"root_rot": QPOS[:, 3:7]})
    with pytest.raises(InputError, match="w first"):
        load_motion(path, ROBOT)
    assert_true(load_motion(path, ROBOT, input_quaternion_order="wxyz"))


@pytest.mark.parametrize("protocol", range(6))
def test_what_else_a_pickle_holds_is_skipped(pickled, protocol):
    others = {
        "tags": {"walk", 3},
        "feet": frozenset("lr"),
        "more": [deque([1]), defaultdict(list, a=[1])],
    }
    names = {"dof_names": np.array(JOINTS), "dof_pos": MOTION.positions}
    assert_true(load_motion(pickled(others | GMR | names, protocol), ROBOT))


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize("as_lists", [False, True])
def test_gmrs_pickle(pickled, protocol, as_lists):
    data = {k: v.tolist() if as_lists and v is not None else v for k, v in GMR.items()}
    assert_true(load_motion(pickled(data, protocol), ROBOT))


def test_gmrs_list_of_bodies_gives_the_order(pickled):
    links = ["base", "rim", "upper", "fore", "hand", "finger_a"]
    data = GMR | {"link_body_list": links, "dof_pos": MOTION.positions[:, [2, 0, 1, 3]]}
    assert_true(load_motion(pickled(data), ROBOT))


def test_gmrs_bodies_show_a_file_of_another_model(pickled):
    links = ["base", "upper", "fore", "hand", "finger_a", "finger_b", "rim"]
    placed = link_poses(ROBOT, ROBOT.poses(MOTION)).positions
    bodies = placed[:, [ROBOT.link_index(link) for link in links]]
    data = GMR | {"link_body_list": links, "local_body_pos": bodies}
    assert_true(load_motion(pickled(data), ROBOT))
    with pytest.raises(InputError, match="another model"):
        load_motion(pickled(data | {"dof_pos": -DOF_POS}), ROBOT)
    with pytest.raises(InputError, match='lacks the bodies "thigh", "shin"'):
        load_motion(pickled(data | {"link_body_list": ["base", "thigh", "shin"]}), ROBOT)


def test_seven_more_joints_are_not_taken_for_the_bases_pose(pickled):
    with pytest.raises(InputError, match="12 unnamed columns"):
        load_motion(pickled(GMR | {"dof_pos": QPOS}), ROBOT)


def test_joblibs_file_reads_as_a_plain_pickle_does(tmp_path, pickled):
    pytest.importorskip("joblib").dump(GMR, tmp_path / "clip.pkl")
    motion = load_motion(tmp_path / "clip.pkl", ROBOT)
    np.testing.assert_array_equal(motion.positions, load_motion(pickled(GMR), ROBOT).positions)


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_a_pickles_code_is_never_run(tmp_path, pickled, npz):
    trap = MakesAFolder(tmp_path / "made")
    for path in (pickled({"dof_pos": trap}), npz({"qpos": np.array([trap])})):
        with pytest.raises(InputError):
            load_motion(path, ROBOT)
    assert_true(load_motion(pickled(GMR | {"local_body_pos": trap}), ROBOT))
    assert not (tmp_path / "made").exists()
    pickle.loads(pickle.dumps(trap))
    assert (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dof_pos": DOF_POS[:, :2]}, "2 unnamed columns"),
        ({"dof_pos": DOF_POS * np.nan}, "NaN"),
        ({"dof_pos": [[0.0] * 10**5] * 10**5}, "must be numbers"),
        ({"root_pos": np.zeros((3, 3))}, r'"root_pos" must be numbers of shape \(51, 3\)'),
        ({"root_rot": GMR["root_rot"] * 2}, "frame 1 has length 2"),
        ({"fps": 0}, "above 0"),
    ],
)
def test_a_wrong_array_is_named(pickled, changes, message):
    with pytest.raises(InputError, match=message):
        load_motion(pickled(GMR | changes), ROBOT)


def test_an_archive_that_unpacks_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(named_arrays, "_FREE_UNPACKED_BYTES", 0)
    np.savez_compressed(tmp_path / "clip.npz", qpos=np.zeros((100_000, 12)))
    with pytest.raises(InputError, match="unpacks to over"):
        load_motion(tmp_path / "clip.npz", ROBOT)


def test_damage_never_gives_a_traceback(tmp_path, pickled, npz):
    def damaged(data, random):
        data = bytearray(data)
        for _ in range(2):
            data[random.randrange(min(len(data), random.choice([130, 10**6])))] = random.randrange(
                256
            )
        return bytes(data)

    warnings.simplefilter("ignore")  # pytest restores the filters
    short = {key: value[:2] if np.ndim(value) else value for key, value in GMR.items()}
    exported(tmp_path, "mjlab")
    with zipfile.ZipFile(tmp_path / "export.npz") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    refused = 0
    for seed in range(250):
        random = Random(seed)
        hit = random.choice(sorted(members))
        with zipfile.ZipFile(tmp_path / "clip.npz", "w") as archive:
            for name, data in members.items():
                archive.writestr(name, damaged(data, random) if name == hit else data)
        for path in (tmp_path / "clip.npz", pickled(damaged(pickle.dumps(short), random))):
            try:
                load_motion(path, ROBOT)
            except InputError as error:
                assert path.name in str(error)
                refused += 1
    assert refused > 100
