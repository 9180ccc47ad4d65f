"""Write docs/reference.md from the docstrings of the public names."""

import inspect
import re
from functools import cached_property
from importlib import import_module
from pathlib import Path

import pose2robo_ros

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
HEADER = """# Python reference

`scripts/make_python_reference.py` makes this page from the docstrings, so edit those.
[Python](python.md) has examples.
"""
SECTIONS = {
    "Args": "Arguments",
    "Attributes": "Attributes",
    "Returns": "Returns",
    "Raises": "Raises",
}
# The classes that users are given but do not import, and their modules.
RESULT_CLASSES = {
    "Comparison": "analysis.compare.motions",
    "Cue": "api.connection",
    "Exported": "analysis.export.formats",
    "Finding": "trajectory.safety.finding",
    "Fit": "trajectory.fit.result",
    "JointError": "analysis.compare.motions",
    "LinkPoses": "model.robot.kinematics",
    "LinkServo": "model.servo.orientation",
    "Preparation": "trajectory.preparation.preparation",
    "Rehearsal": "analysis.sim.rehearsal.report",
    "Report": "trajectory.safety.report",
    "Residuals": "authoring.solve.residuals",
    "RetargetedFolder": "api.dataset",
    "Retargeting": "authoring.retarget.clip",
    "Run": "api.connection",
    "Score": "authoring.retarget.score",
    "ServoReading": "model.servo.orientation",
    "Show": "api.connection",
    "Solution": "authoring.solve.solution",
}
# The methods and properties that are public.
MEMBERS = {
    "Comparison": "ok lines to_json",
    "Connection": "play show close",
    "Cue": "wait cancel",
    "Fit": "lines write_time_map",
    "LinkServo": "read",
    "Motion": "duration select",
    "OrientationServo": "torque read between reset setpoint input_names neutral",
    "Preparation": "check fit lines",
    "Rehearsal": "ok lines to_json",
    "Report": "ok lines to_json",
    "Residuals": "write_csv",
    "RetargetedFolder": "summary",
    "Retargeting": "score summary write_csv",
    "Robot": "neutral poses",
    "Run": "state progress pause resume stop wait",
    "Show": "clip cue",
    "Solution": "write_csv",
}


def call_of(name, function):
    """Return how a function is called, without its annotations."""
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    return name + str(inspect.Signature(parameters))


def as_list_item(entry):
    """Format an entry such as "lower, upper: In rad." with its names as code."""
    names, text = entry.split(": ", 1)
    return "- " + ", ".join(f"`{name}`" for name in names.split(", ")) + f": {text}"


def as_markdown(docstring):
    """Convert a Google-style docstring to Markdown, with its sections as lists."""
    blocks = []
    for block in docstring.split("\n\n"):
        heading, _, body = block.partition(":\n")
        if heading not in SECTIONS:
            blocks.append(block if block.startswith("    ") else " ".join(block.split()))
        elif heading == "Returns":
            blocks.append(f"**Returns:** {' '.join(body.split())}")
        else:
            items = [" ".join(item.split()) for item in re.split(r"\n(?=    \S)", body)]
            lines = [as_list_item(item) for item in items]
            blocks.append("\n".join([f"**{SECTIONS[heading]}:**", "", *lines]))
    return "\n\n".join(blocks)


def public_functions():
    """Return the package's public functions."""
    public = [getattr(pose2robo_ros, name) for name in pose2robo_ros.__all__]
    return [each for each in public if not inspect.isclass(each)]


def public_classes():
    """Return the classes that users import or are given, sorted by name."""
    classes = [getattr(pose2robo_ros, name) for name in pose2robo_ros.__all__]
    for name, module in RESULT_CLASSES.items():
        classes.append(getattr(import_module(f"pose2robo_ros.{module}"), name))
    return sorted(filter(inspect.isclass, classes), key=lambda each: each.__name__)


def public_members(owner):
    """Yield how each public method or property of a class is used, and its function."""
    for name in MEMBERS.get(owner.__name__, "").split():
        member = getattr(owner, name)
        if isinstance(member, property):
            yield name, member.fget
        elif isinstance(member, cached_property):
            yield name, member.func
        else:
            yield call_of(name, member), member


def reference():
    """Return the page's text."""
    parts = [HEADER, "## Functions\n"]
    for function in public_functions():
        parts.append(f"### {function.__name__}\n\n`{call_of(function.__name__, function)}`\n")
        parts.append(as_markdown(inspect.getdoc(function)) + "\n")

    parts.append("## Classes\n")
    for owner in public_classes():
        parts.append(f"### {owner.__name__}\n\n{as_markdown(inspect.getdoc(owner))}\n")
        for use, member in public_members(owner):
            parts.append(f"#### `{owner.__name__}.{use}`\n")
            parts.append(as_markdown(inspect.getdoc(member)) + "\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
