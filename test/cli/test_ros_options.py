"""Options as ROS parameters, and what `play` refuses before it starts a node."""

from argparse import ArgumentParser

import pytest
from ros_rig import wave, write_rig

from pose2robo_ros.cli import live, orientation_servo, play
from pose2robo_ros.cli.ros_options import parse_with_ros_args
from pose2robo_ros.model.errors import InputError, Pose2RoboWarning


def parse(line, command=play):
    pytest.importorskip("rclpy")
    parser = ArgumentParser(prog="play")
    command.add_arguments(parser)
    return parse_with_ros_args(parser, line.split())


def test_parameters_set_every_kind_of_option():
    args = parse(
        "--ros-args -p motion:=a.csv -p rate:=50 -p loop:=true -p fit:='false' -p smooth:=true "
        "-p controller:=[arm,hand] -p pose2robo:speed:=0.5 -p other:speed:=9.0"
    )
    assert (args.motion, args.rate, args.loop, args.fit) == ("a.csv", 50.0, True, False)
    assert (args.controller, args.speed, args.smooth) == (["arm", "hand"], 0.5, 5.0)
    assert args.ros.parameters["rate"] == 50.0


def test_parameters_stand_in_for_required_options_and_exclude_each_other_as_options_do():
    required = "--ros-args -p urdf:=a.urdf -p controller:=arm -p kp:=5"
    args = parse(f"{required} -p kv:=2.0", orientation_servo)
    assert (args.urdf, args.kp, args.kv) == ("a.urdf", 5.0, 2.0)
    with pytest.raises(InputError, match="exclude each other"):
        parse(f"--damping-ratio 1 {required} -p kv:=2.0", orientation_servo)


def test_the_token_cannot_be_a_parameter(tmp_path):
    with pytest.raises(InputError, match='no parameter "token"') as refusal:
        parse("--ros-args -p token:=sesame", live)
    (tmp_path / "p.yaml").write_text("/**:\n  ros__parameters: {token: sesame}\n")
    with pytest.warns(Pose2RoboWarning, match='no parameter "token"'):
        args = parse(f"--ros-args --params-file {tmp_path}/p.yaml", live)
    assert "sesame" not in f"{refusal.value} {args}"


def test_the_command_line_wins_even_after_the_ros_arguments():
    args = parse(
        "--rate 100 --ros-args -p rate:=5 -p controller:=a -p motion:=a.csv -- b.csv --controller b"
    )
    assert (args.rate, args.controller, args.motion) == (100.0, ["b"], "b.csv")


def test_a_file_is_read_for_the_remapped_name_and_its_strays_are_pointed_out(tmp_path):
    (tmp_path / "p.yaml").write_text(
        "/left/arm:\n  ros__parameters: {speed: 0.25, wheel_radius: 1}\n"
        "/pose2robo:\n  ros__parameters: {loop: true}\n"
    )
    with pytest.warns(Pose2RoboWarning, match='no parameter "wheel_radius"'):
        args = parse(f"a --ros-args -r __ns:=/left -r __node:=arm --params-file {tmp_path}/p.yaml")
    assert (args.speed, args.loop) == (0.25, False)


def test_a_misspelt_name_in_a_file_is_refused(tmp_path):
    (tmp_path / "p.yaml").write_text("/**:\n  ros__parameters: {limits_scale: 0.1}\n")
    with pytest.raises(InputError, match='did you mean "limit_scale"'):
        parse(f"a --ros-args --params-file {tmp_path}/p.yaml")


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("-p stale_afer:=1.0", 'did you mean "stale_after"'),
        ("-p loop:=maybe", "write true or false"),
        ("-p rate:=[1,2]", "give one value"),
        ("-p rate:=0", 'parameter rate: "0" is not a number above 0'),
        ("-p subscribers:=1.5", "not a whole number"),
        ("-p transport:=pigeon", "choose one of"),
        ("--params-file missing.yaml", "missing.yaml"),
        ("--nonsense", "--nonsense"),
    ],
)
def test_bad_ros_arguments_are_input_errors(words, problem):
    with pytest.raises(InputError, match=problem):
        parse(f"a.csv --ros-args {words}")


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("--controller arm --timeout 0.2", "--urdf"),
        ("--view", "--urdf"),
        ("--fit", "--urdf"),
        ("--urdf rig.urdf --clamp", "--clamp needs --fit"),
        ("--log clip.csv", "would replace an input"),
        ("--urdf rig.urdf --controller a --controller a", "given twice"),
        ("--urdf rig.urdf --controller a=elbow,elbow", "list each joint once"),
        ("--urdf clip.csv", "not valid XML"),
        ("--speed 1e-12", "would last for years"),
        ("--rate 0", "not a number above 0"),
    ],
)
def test_play_refuses_bad_options(cli, tmp_path, monkeypatch, words, problem):
    if "--timeout" in words:  # it waits for the robot's own description
        pytest.importorskip("rclpy")
    write_rig(tmp_path, wave())
    monkeypatch.chdir(tmp_path)
    outcome = cli("play", "clip.csv", *words.split())
    assert outcome.status == 2 and problem in outcome.err
