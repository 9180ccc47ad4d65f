"""SMPL's parameters and arrays of joint positions, as datasets and video trackers store them."""

import io
import os
import pickle
import sys
import types
import zipfile

import numpy as np
import pytest
from people import demo_person, demo_robot, link_points, segment_errors
from reference import example_urdf
from scipy.spatial.transform import Rotation

from pose2robo_ros import InputError, load_motion, load_urdf, retarget_motion
from pose2robo_ros.formats.bones.person_arrays import open_person_arrays

FRAMES = 12
LEFT_KNEE, RIGHT_SHOULDER, LEFT_ELBOW = 4, 17, 18  # in SMPL's order of joints
KNEE_BEND = np.linspace(0.2, 1.2, FRAMES)
# AMASS has Z up, and the body's own axes have Y up.
Z_UP = Rotation.from_euler("x", 90, degrees=True)


def body(joints=24, root=None):
    """Rotation vectors of one who lowers the right arm, bends the left, and lifts the left heel."""
    pose = np.zeros((FRAMES, joints, 3))
    pose[:, 0] = root.as_rotvec() if root is not None else 0.0
    pose[:, LEFT_KNEE, 0] = KNEE_BEND
    pose[:, RIGHT_SHOULDER, 2] = 1.2
    pose[:, LEFT_ELBOW, 1] = -1.0
    return pose


def path_at(*place):
    return np.tile(place, (FRAMES, 1))


def amass(path, joints=52, **changes):
    arrays = {"poses": body(joints, Z_UP).reshape(FRAMES, -1), "trans": path_at(0, 0, 0.95)}
    np.savez(path, **{"mocap_framerate": 30.0, "gender": "male"} | arrays | changes)
    return path


def pickled(path, content):
    path.write_bytes(pickle.dumps(content))
    return path


def torch_file(path, groups, monkeypatch):
    """Write what `torch.save` does: a zip of a pickle and of the bytes of each tensor."""

    def _rebuild_tensor_v2(): ...

    class FloatStorage: ...

    for name, item in (("torch._utils", _rebuild_tensor_v2), ("torch", FloatStorage)):
        item.__module__, item.__qualname__ = name, item.__name__
        monkeypatch.setitem(sys.modules, name, types.SimpleNamespace(**{item.__name__: item}))
    storages = []

    class Pickler(pickle.Pickler):
        def persistent_id(self, item):
            if not isinstance(item, memoryview):
                return None
            storages.append(bytes(item))
            return "storage", FloatStorage, str(len(storages) - 1), "cpu", len(item) // 4

        def reducer_override(self, item):
            if not isinstance(item, np.ndarray):
                return NotImplemented
            item = item.astype("<f4", order="C")
            strides = tuple(stride // 4 for stride in item.strides)
            return _rebuild_tensor_v2, (memoryview(item.tobytes()), 0, item.shape, strides, False)

    Pickler(data := io.BytesIO(), protocol=2).dump(groups)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("results/data.pkl", data.getvalue())
        for key, storage in enumerate(storages):
            archive.writestr(f"results/data/{key}", storage)
    return path


def split(pose, height):
    parts = {"global_orient": pose[:, 0], "body_pose": pose[:, 1:22].reshape(FRAMES, 63)}
    return parts | {"transl": path_at(0, height, 0)}


UPSIDE_DOWN = Rotation.from_euler("x", 180, degrees=True)  # a camera's Y points down
LAYOUTS = {
    "AMASS, SMPL-H": lambda folder, _: amass(folder / "a.npz"),
    "AMASS, SMPL-X": lambda folder, _: amass(folder / "a.npz", 55),
    "AIST++": lambda folder, _: pickled(
        folder / "a.pkl",
        {
            "smpl_poses": body().reshape(FRAMES, 72),
            "smpl_trans": path_at(0, 160, 0),
            "smpl_scaling": np.array([90.0]),
        },
    ),
    "VIBE": lambda folder, _: pickled(
        folder / "a.pkl", {1: {"pose": body(root=UPSIDE_DOWN).reshape(FRAMES, 72)}}
    ),
    "matrices": lambda folder, _: pickled(
        folder / "a.pkl",
        {
            "pred_rotmat": Rotation.from_rotvec(body().reshape(-1, 3))
            .as_matrix()
            .reshape(-1, 24, 3, 3)
        },
    ),
    "GVHMR": lambda folder, monkeypatch: torch_file(
        folder / "a.pt",
        {"smpl_params_incam": split(0 * body(), 0), "smpl_params_global": split(body(), 1.3)},
        monkeypatch,
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_pose_on_the_floor(layout, tmp_path, monkeypatch):
    result = retarget_motion(LAYOUTS[layout](tmp_path, monkeypatch), demo_robot(), fps=30)
    motion = result.motion
    joints = dict(zip(motion.joint_names, motion.positions.T, strict=True))
    np.testing.assert_allclose(joints["left_knee"], KNEE_BEND, atol=0.2)
    assert np.abs(joints["right_knee"]).max() < 0.25
    assert np.abs(np.abs(joints["left_elbow"]) - 1.0).max() < 0.25
    links = link_points(demo_robot(), motion)
    assert (links["left_hand"] - links["right_hand"])[:, 2].min() > 0.1
    assert links["right_foot"][:, 2].max() < 0.05 and motion.root[:, 2].min() > 0.27
    assert not result.score.poor


def test_the_stored_rate_and_a_trackers_frame_numbers_give_the_times(tmp_path):
    path = amass(tmp_path / "a.npz", mocap_framerate=120.00005, frame_ids=[*range(11), 24])
    assert load_motion(path, demo_robot()).times[-1] == pytest.approx(0.2)


def test_the_users_body_model_gives_the_proportions(tmp_path):
    path = amass(tmp_path / "a.npz", 24, betas=[2.0])
    with open_person_arrays(path) as (rig, _):
        ordinary = Z_UP.inv().apply(rig.rest[:, :, 3])
    template = np.vstack([ordinary, ordinary[-2:]])
    taller = 0.05 * template[..., None]
    model = {"v_template": template, "shapedirs": taller, "J_regressor": np.eye(24)}
    np.savez(tmp_path / "SMPL_MALE.npz", **model)
    with open_person_arrays(path, body_model=tmp_path) as (own, _):
        np.testing.assert_allclose(own.rest[:, :, 3], 1.1 * rig.rest[:, :, 3], atol=1e-9)
    with pytest.raises(InputError, match="those of SMPLX"):
        other = amass(tmp_path / "x.npz", 55)
        retarget_motion(other, demo_robot(), body_model=tmp_path / "SMPL_MALE.npz")


COCO = ["Head"] * 5 + [
    side + bone
    for bone in ("Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot")
    for side in ("Left", "Right")
]


@pytest.mark.parametrize("named", [True, False])
def test_joint_positions_with_names_or_in_a_known_order(named, tmp_path):
    rig, frames = demo_person()
    frames = frames[:45]
    points = frames.pose[..., 3]
    if named:
        path = tmp_path / "a.npz"
        np.savez(path, joint_positions=points, joint_names=rig.bone_names)
    else:
        path = tmp_path / "a.npy"
        np.save(path, 10 * points[:, [rig.bone_names.index(bone) for bone in COCO]])
    motion = retarget_motion(path, demo_robot(), fps=30).motion
    assert segment_errors(rig, frames, motion).mean() < 1.5


class Runs:
    def __init__(self, folder):
        self.folder = str(folder)

    def __reduce__(self):
        return os.mkdir, (self.folder,)


def test_a_pickles_code_is_not_run(tmp_path):
    path = pickled(tmp_path / "a.pkl", {"poses": body(), "fps": 30, "x": Runs(tmp_path / "made")})
    assert len(load_motion(path, demo_robot())) == FRAMES
    assert not (tmp_path / "made").exists()


ONE = {"poses": body()}
LYING = {"poses": body(root=Rotation.from_euler("z", 90, degrees=True)), "fps": 30}
REFUSED = {
    "`fps=`": ONE,
    'several people.*"7".*`action=`': {3: ONE, 7: ONE},
    "which way is up": LYING,
    "no rotation vectors in radians": {"poses": np.degrees(body()), "fps": 30},
    "not SMPL's": {"poses": body(30), "fps": 30},
    '"poses"': {"poses": body() * np.nan, "fps": 30},
    "in metres": ONE | {"trans": np.outer(range(FRAMES), [30, 0, 0]), "fps": 30},
    "have no names": {"joints": np.random.default_rng(0).random((FRAMES, 17, 3)), "fps": 30},
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_the_file_leaves_open_is_refused(message, tmp_path):
    with pytest.raises(InputError, match=message):
        retarget_motion(pickled(tmp_path / "a.pkl", REFUSED[message]), demo_robot())


def test_up_settles_which_way_one_lies(tmp_path):
    motion = retarget_motion(pickled(tmp_path / "a.pkl", LYING), demo_robot(), up="y").motion
    assert motion.root[:, 2].max() < 0.2


@pytest.mark.parametrize(
    ("urdf", "finger", "palm"),
    [
        ("g1_29dof_with_hand_rev_1_0.urdf", "{}_hand_index_1_link", "{}_wrist_yaw_link"),
        ("talos_full_v2.urdf", "gripper_{}_fingertip_1_link", "gripper_{}_fingertip_3_link"),
    ],
)
def test_the_hand_that_makes_a_fist_closes(urdf, finger, palm, tmp_path):
    pose = body(52, Z_UP)
    pose[:, 22:34, 2] = -np.linspace(0, 1.4, FRAMES)[:, None]  # the left hand's four fingers
    path = amass(tmp_path / "a.npz", poses=pose, mocap_framerate=5.0)
    robot = load_urdf(example_urdf(urdf))
    links = link_points(robot, retarget_motion(path, robot).motion)
    left, right = (
        np.linalg.norm(links[finger.format(side)] - links[palm.format(side)], axis=1)
        for side in ("left", "right")
    )
    assert left[-1] < left[0] - 0.02 and np.ptp(right) < 0.002
