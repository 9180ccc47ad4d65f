"""No output replaces an input, and no option is dropped in silence."""

import inspect
import os
from argparse import ArgumentParser
from dataclasses import fields
from importlib import import_module
from pathlib import Path

import pytest
from reference import PROJECT
from small_robots import URDF, small_motion

from pose2robo_ros import InputError, Pose2RoboWarning, load_motion, write_csv
from pose2robo_ros.api.load import ReadOptions
from pose2robo_ros.api.readers import READERS
from pose2robo_ros.cli import inputs
from pose2robo_ros.cli.main import COMMANDS
from pose2robo_ros.formats.base.atomic import all_or_none

DUMP = PROJECT / "config" / "demo_arm.jsonl.gz"
MESH = "<visual><geometry><mesh filename='part.stl'/></geometry></visual></link>"
XACRO = """<robot name="small" xmlns:xacro="http://www.ros.org/wiki/xacro">
<xacro:arg name="body" default="none.urdf"/><xacro:include filename="$(arg body)"/></robot>"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("r.urdf").write_text(URDF.replace("</link>", MESH, 1))
    Path("part.stl").write_text("solid\nendsolid\n")
    Path("r.xacro").write_text(XACRO)
    Path("limits.yaml").write_text("joint_limits: {elbow: {has_velocity_limits: false}}")
    Path("order.txt").write_text("shoulder, elbow, wheel, grip")
    Path("arm.urdf").write_bytes((PROJECT / "urdf" / "demo_arm.urdf").read_bytes())
    Path("arm.jsonl.gz").write_bytes(DUMP.read_bytes())
    Path("path.csv").write_text("time,x,y,z\n0,0.3,0,0.3\n")
    write_csv(small_motion(0.5), "clip.csv")
    os.symlink("r.urdf", "soft.csv")
    os.link("r.urdf", "hard.csv")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "fit clip.csv --urdf r.urdf -o clip.csv",
        "fit clip.csv --urdf r.urdf -o soft.csv",
        "fit clip.csv --urdf r.urdf -o hard.csv",
        "fit clip.csv --urdf r.urdf -o part.stl",
        "fit clip.csv --urdf r.urdf --limits limits.yaml -o out.csv --time-map limits.yaml",
        "check clip.csv --urdf r.urdf --plot r.urdf",
        "rehearse clip.csv --urdf r.urdf --plot clip.csv",
        "fk clip.csv --urdf r.urdf --link hand -o ./clip.csv",
        "ik path.csv --urdf r.urdf --link hand -o path.csv",
        "export clip.csv --urdf r.urdf --format mjlab --joint-order order.txt -o order.txt",
        "solve arm.jsonl.gz --urdf arm.urdf -o out.csv --residuals arm.urdf",
        "map arm.jsonl.gz --urdf arm.urdf -o arm.jsonl.gz",
        "play clip.csv --urdf r.urdf --log r.urdf",
        "live --urdf r.urdf --take r.urdf",
    ],
)
def test_no_output_replaces_an_input(cli, line):
    before = contents()
    outcome = cli(*line.split())
    assert outcome.status == 2
    assert "would replace an input" in outcome.err
    assert contents() == before


def test_a_xacro_takes_its_arguments_and_keeps_its_includes(cli):
    pytest.importorskip("xacro")
    words = ("fk", "clip.csv", "--urdf", "r.xacro", "--xacro", "body:=r.urdf", "--link", "hand")
    assert cli(*words, "-o", "out.csv").status == 0
    assert "would replace an input" in cli(*words, "-o", "r.urdf").err
    assert "is not NAME:=VALUE" in cli(*words, "--xacro", "a=b", "-o", "out.csv").err


@pytest.mark.parametrize(("motion", "output"), [("bag", "bag/bag.mcap"), ("bag/bag.mcap", "bag")])
def test_a_bag_and_its_files_protect_each_other(cli, motion, output):
    pytest.importorskip("rosbags")
    options = ("--urdf", "r.urdf", "--format", "bag", "-o")
    assert cli("export", "clip.csv", *options, "bag").status == 0
    before = contents()
    assert "would replace an input" in cli("export", motion, *options, output).err
    assert contents() == before


def test_two_outputs_need_two_names(cli):
    outcome = cli("fit", "clip.csv", "--urdf", "r.urdf", "-o", "a.csv", "--time-map", "./a.csv")
    assert "-o and --time-map must name different files" in outcome.err


def test_an_earlier_output_is_replaced_and_a_program_may_rewrite_its_input(cli):
    for _ in range(2):
        assert (
            cli("fk", "clip.csv", "--urdf", "r.urdf", "--link", "hand", "-o", "o.csv").status == 0
        )
    write_csv(load_motion("clip.csv").select(["elbow"]), "clip.csv")
    assert load_motion("clip.csv").joint_names == ("elbow",)


def test_files_appear_together_or_not_at_all():
    before = contents()
    with pytest.raises(InputError, match="cannot be written"), all_or_none():
        write_csv(small_motion(1), "clip.csv")
        write_csv(small_motion(1), "absent/clip.csv")
    assert contents() == before


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_that_writes_a_file_is_known_to_the_guard(command):
    parser = ArgumentParser()
    import_module(f"pose2robo_ros.cli.{command.replace('-', '_')}").add_arguments(parser)
    starts = ("write ", "draw ", "record ", "the csv to write")
    writers = {
        a.dest
        for a in parser._actions
        if a.nargs != 0 and (a.help or "").lower().startswith(starts)
    }
    assert writers <= set(inputs._OUTPUTS)


@pytest.mark.parametrize(
    ("motion", "option"),
    [
        ("clip.csv", "--topic /joint_states"),
        ("clip.csv", "--fps 30"),
        ("clip.csv", "--action wave"),
        ("clip.csv", "--retarget"),
        ("arm.jsonl.gz", "--fps 30"),
        ("arm.jsonl.gz", "--degrees"),
    ],
)
def test_an_option_without_effect_is_named(cli, motion, option):
    words = ("check", motion, "--urdf", "r.urdf" if motion == "clip.csv" else "arm.urdf")
    assert "no effect" not in cli(*words).err
    outcome = cli(*words, *option.split())
    assert outcome.status == 0
    assert outcome.err.count(f"{option.split()[0]} has no effect") == 1


def test_options_for_bones_are_refused_on_a_table(cli):
    outcome = cli("check", "clip.csv", "--urdf", "r.urdf", "--pin", "hand")
    assert outcome.status == 2
    assert "holds no bones" in outcome.err
    with pytest.warns(Pose2RoboWarning, match="`topic=` has no effect on a CSV"):
        load_motion("clip.csv", topic="/joint_states")


def test_the_topic_reaches_the_run_of_a_comparison(cli):
    pytest.importorskip("rosbags")
    assert cli("export", "clip.csv", "--urdf", "r.urdf", "--format", "bag", "-o", "bag").status == 0
    assert cli("compare", "clip.csv", "bag", "--topic", "/joint_states").err == ""
    assert (
        'no joint states on "/other"' in cli("compare", "clip.csv", "bag", "--topic", "/other").err
    )


@pytest.mark.parametrize("reader", READERS, ids=lambda reader: reader.function)
def test_a_reader_takes_the_options_that_its_line_declares(reader):
    module, name = reader.function.split(":")
    function = getattr(import_module(f"pose2robo_ros.{module}"), name)
    known = {field.name for field in fields(ReadOptions)}
    assert set(reader.takes.split()) == known & set(inspect.signature(function).parameters)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("run.bag", b"#ROSBAG V2.0\n", "a ROS 1 bag.*rosbags-convert"),
        ("episode.parquet", b"PAR1", "a Parquet table"),
        ("clip.xlsx", b"PK\x03\x04", "a workbook"),
        ("r.urdf", URDF.encode(), "a robot's description.*`robot=`"),
        ("clip.dat", b"time,elbow\n0,1\n", r"not a format that pose2robo reads.*\.csv"),
        ("walk.npz", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_a_format_that_we_do_not_read_is_named(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_motion(name)


def test_a_dump_may_have_any_name(cli):
    os.rename("arm.jsonl.gz", "take.1")
    assert cli("check", "take.1", "--urdf", "arm.urdf").status == 0


def test_an_unknown_inactive_controller_gets_a_whole_sentence(cli):
    done = cli("standin", "--urdf", "r.urdf", "--controller", "arm", "--inactive", "arn")
    assert 'no controller is "arn"; did you mean "arm"?' in done.err
