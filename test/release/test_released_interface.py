"""A program that follows the last release's manual keeps working: Python, commands and JSON."""

import inspect
import json
import subprocess
import sys

import launch_arguments
import numpy as np
import pytest
import yaml
from command_options import all_options
from releases import FIRST, LAMP, assert_still_offered

import pose2robo_ros as api
from pose2robo_ros.model.resources import share_folder

TOO_FAST = api.Motion(("pan", "lift"), [0, 0.1, 0.2, 0.3], [[0, 0], [1, 1], [1.5, 0], [2, -1]])
PLAIN_TYPES = (bool, str, tuple, list, dict, np.ndarray, api.Motion)


def signature_facts(subject, function):
    for index, parameter in enumerate(inspect.signature(function).parameters.values()):
        yield f"{subject} takes {parameter.name}"
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{subject} takes {parameter.name} in place {index}"


def kind_of(value):
    for kind in PLAIN_TYPES:
        if isinstance(value, kind):
            return kind.__name__
    return "number" if isinstance(value, int | float) else "object"


def attribute_facts(subject, result, names):
    for name in names.split():
        value = getattr(result, name)
        if callable(value):
            yield f"{subject}.{name} is a method"
            yield from signature_facts(f"{subject}.{name}", value)
        else:
            yield f"{subject}.{name} is a {kind_of(value)}"


def key_facts(subject, value):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from key_facts(f"{subject}.{key}", inner)
    elif isinstance(value, list):
        yield f"{subject} is a list"
        for inner in value:
            yield from key_facts(f"{subject}[]", inner)
    else:
        yield f"{subject} may be {'null' if value is None else kind_of(value)}"


def test_functions_classes_and_their_arguments():
    pytest.importorskip("mujoco")  # `rehearse` needs it to be imported at all
    facts = []
    for name in api.__all__:
        thing = getattr(api, name)
        if isinstance(thing, type) and issubclass(thing, Exception):
            facts += [f"{name} is a {base.__name__}" for base in thing.__mro__[1:-2]]
        else:
            facts += [f"{name} can be called", *signature_facts(name, thing)]
    assert_still_offered("python", facts)


FINDING = "joint kind frame time value limit first_frame last_frame"


def test_the_attributes_of_results(tmp_path):
    robot = api.load_urdf(LAMP)
    limits = api.load_limits(robot)
    solution = api.solve_dump(FIRST / "dump.jsonl.gz", robot)
    report = api.check_motion(TOO_FAST, limits)
    comparison = api.compare_motions(solution.motion, solution.motion, offset=0.0)
    exported = api.export_motion(solution.motion, robot, "mjlab", tmp_path / "clip.npz")
    servo = api.OrientationServo(kp=2.0, kv=1.0, inputs="rotvec", integrating=True)
    reading = servo.read([1, 0, 0, 0], [0, 0, 1], [0, 0, 0], dt=0.1)
    pair = api.OrientationServo(kp=2.0, kv=1.0).between(robot, "shade", "foot")
    results = {
        "motion": (
            solution.motion,
            "joint_names times positions root frames markers duration select",
        ),
        "robot": (robot, "name root joint_names link_names neutral poses"),
        "limits": (limits, "joint_names lower upper velocity acceleration jerk effort"),
        "solution": (solution, "motion mapping write_csv"),
        "residuals": (solution.residuals, "write_csv"),
        "report": (report, "ok violations unchecked lines to_json"),
        "violation": (report.violations[0], f"{FINDING} unit cause"),
        "fit": (api.fit_motion(TOO_FAST, limits), "motion frame_times lines write_time_map"),
        "links": (api.link_poses(robot, robot.neutral()), "rotations positions"),
        "export": (exported, "frames rate joint_names body_names"),
        "comparison": (comparison, "ok offset joints lines to_json"),
        "error": (comparison.joints[0], "joint max time rms mean"),
        "servo": (servo, "torque read reset between setpoint neutral input_names"),
        "reading": (reading, "position velocity torque"),
        "pair": (pair, "read"),
        "pair_reading": (pair.read([0, 0, 0], [0, 0, 1], [0, 0, 0]), "joint_torques torque"),
    }
    facts = [fact for name, found in results.items() for fact in attribute_facts(name, *found)]
    assert_still_offered("results", facts)


def test_commands_options_and_defaults():
    facts = []
    for command, options in all_options().items():
        positionals = [option for option in options if not option.option_strings]
        for option in options:
            for name in option.option_strings or [f"argument-{positionals.index(option)}"]:
                takes = "no value" if option.nargs == 0 else "a value"
                facts.append(f"{command} {name} takes {takes}")
                facts += [f"{command} {name} accepts {choice}" for choice in option.choices or ()]
                if option.nargs in ("+", "*") or "Append" in type(option).__name__:
                    facts.append(f"{command} {name} takes several")
    assert_still_offered("commands", facts)


def test_the_json_of_check_and_compare(cli, tmp_path):
    api.write_csv(TOO_FAST, tmp_path / "fast.csv")
    checked = cli("check", tmp_path / "fast.csv", "--urdf", LAMP, "--torque", "--json")
    compared = cli("compare", FIRST / "keys.yaml", FIRST / "log.csv", "--urdf", LAMP, "--json")
    assert (checked.status, compared.status) == (1, 0)
    facts = [
        *key_facts("check", json.loads(checked.out)),
        *key_facts("compare", json.loads(compared.out)),
    ]
    assert_still_offered("json", facts)


def test_a_rehearsals_attributes_and_json(cli, tmp_path):
    pytest.importorskip("mujoco")
    rehearsal = api.rehearse(TOO_FAST, api.load_urdf(LAMP))
    api.write_csv(TOO_FAST, tmp_path / "fast.csv")
    printed = cli("rehearse", tmp_path / "fast.csv", "--urdf", LAMP, "--json")
    assert printed.status == 1
    names = "ok violations unchecked frames torques lines to_json"
    facts = [
        *attribute_facts("rehearsal", rehearsal, names),
        *attribute_facts("fault", rehearsal.violations[0], f"{FINDING} links"),
        *key_facts("rehearse", json.loads(printed.out)),
    ]
    assert_still_offered("rehearsal", facts)


def test_what_each_export_holds(cli, tmp_path):
    def exported(kind, name, *options):
        words = ["export", FIRST / "dump.jsonl.gz", "--urdf", LAMP, "--format", kind]
        assert cli(*words, *options, "-o", tmp_path / name).status == 0
        return tmp_path / name

    facts = []
    for kind in ("beyondmimic", "mjlab", "amp"):
        with np.load(exported(kind, f"{kind}.npz", "--quaternion-order", "wxyz")) as arrays:
            for key, values in arrays.items():
                facts.append(f"{kind} has {key} of shape {values.shape}")
                if "quat" in key or "rotations" in key:
                    facts.append(f"{kind} has {key} with w at {values[0, 0].argmax()}")
    (node,) = yaml.safe_load(exported("play_motion2", "clip.yaml").read_text()).values()
    (motion,) = node["ros__parameters"]["motions"].values()
    facts += key_facts("play_motion2", motion)
    assert_still_offered("exports", facts)


def test_launch_files_and_their_arguments():
    facts = []
    for file in (share_folder() / "launch").glob("*.launch.py"):
        printed = subprocess.check_output([sys.executable, launch_arguments.__file__, file])
        facts += [f"{file.name} takes {name}" for name in json.loads(printed)]
    assert_still_offered("launch", facts)
