"""Write docs/reference.md from the docstrings of the public names.

A class's methods and properties are public if docs/python.md names them. So are the classes that
public functions return. Run this in an environment that has the extras.
"""

import inspect
import re
import sys
from functools import cached_property
from pathlib import Path

import pose2robo_ros

DOCS = Path(__file__).parents[1] / "docs"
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


def call_of(name, function):
    """Return how a function is called, without its annotations."""
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    return name + str(inspect.Signature(parameters))


def as_markdown(docstring):
    """Turn the sections of a Google-style docstring into lists."""
    blocks = []
    for block in docstring.split("\n\n"):
        heading, _, body = block.partition(":\n")
        if heading not in SECTIONS:
            blocks.append(block if block.startswith("    ") else " ".join(block.split()))
        elif heading == "Returns":
            blocks.append(f"**Returns:** {' '.join(body.split())}")
        else:
            items = [" ".join(item.split()) for item in re.split(r"\n(?=    \S)", body)]
            lines = [re.sub(r"^([^:]+):", r"- `\1`:", item) for item in items]
            blocks.append("\n".join([f"**{SECTIONS[heading]}:**", "", *lines]))
    return "\n\n".join(blocks)


def public_members(owner, named):
    """Yield the name and the function of each method or property that the manual names."""
    for name, member in vars(owner).items():
        if name in named and isinstance(member, property):
            yield name, member.fget
        elif name in named and isinstance(member, cached_property):
            yield name, member.func
        elif name in named and inspect.isfunction(member):
            yield call_of(name, member), member


def returned_classes(function):
    """Return the classes of ours that a function's return annotation names."""
    module = vars(sys.modules[function.__module__])
    words = re.findall(r"\w+", str(inspect.signature(function).return_annotation))
    classes = [module[word] for word in words if inspect.isclass(module.get(word))]
    return [each for each in classes if each.__module__.startswith(pose2robo_ros.__name__)]


def reference():
    """Return the page's text."""
    named = set(re.findall(r"[`.](\w+)", (DOCS / "python.md").read_text()))
    public = [getattr(pose2robo_ros, name) for name in pose2robo_ros.__all__]
    functions = [each for each in public if not inspect.isclass(each)]
    classes = [each for each in public if inspect.isclass(each)]
    parts = [HEADER, "## Functions\n"]
    for function in functions:
        parts.append(f"### {function.__name__}\n\n`{call_of(function.__name__, function)}`\n")
        parts.append(as_markdown(inspect.getdoc(function)) + "\n")
        classes += returned_classes(function)

    parts.append("## Classes\n")
    done = set()
    for owner in classes:  # which grows by what the methods return
        if owner in done:
            continue
        done.add(owner)
        parts.append(f"### {owner.__name__}\n\n{as_markdown(inspect.getdoc(owner))}\n")
        for call, member in public_members(owner, named):
            parts.append(f"#### `{owner.__name__}.{call}`\n")
            parts.append(as_markdown(inspect.getdoc(member) or "") + "\n")
            if owner.__module__.startswith(f"{pose2robo_ros.__name__}.api"):
                classes += returned_classes(member)
    return "\n".join(parts)


if __name__ == "__main__":
    (DOCS / "reference.md").write_text(reference())
