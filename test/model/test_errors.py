"""One message serves Python, which has arguments, and the command line, which has flags."""

import pytest

from pose2robo_ros.model.errors import as_flags


@pytest.mark.parametrize(
    ("in_python", "in_a_shell"),
    [
        ("give its rate with `fps=`", "give its rate with --fps"),
        ("pass `degrees=True`, or `robot=`", "pass --degrees, or --urdf"),
        ("pass `limit_scale=0.5`", "pass --limit-scale 0.5"),
        ("see `floor=False`", "see --no-floor"),
        ('pass `quaternion_order="wxyz"`', "pass --quaternion-order wxyz"),
        ('pass `skip=["torque", "balance"]`', "pass --skip torque,balance"),
        ('give `xacro={"ur_type": "VALUE"}`', "give --xacro ur_type:=VALUE"),
        ('as in `controller="arm=a,b"`', "as in --controller arm=a,b"),
        ("set `travel_scale: 2` under `root`; a=b", "set `travel_scale: 2` under `root`; a=b"),
    ],
)
def test_arguments_become_flags(in_python, in_a_shell):
    assert as_flags(in_python) == in_a_shell
