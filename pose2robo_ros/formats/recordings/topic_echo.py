"""Read joint states as `ros2 topic echo` and `rostopic echo` print them.

With `--csv` or `-p`, each line is a message: its header, then all names, positions, velocities and
efforts. Lines differ in length where several nodes publish, so these files are not tables. Without
those options, each message is a YAML document.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from os import PathLike

from ...model.errors import InputError, listing, warn
from ...model.motion import Motion
from ...model.robot.model import Robot
from ..base.fields import Field
from ..base.foreign import first_text
from ..base.yaml_file import parse_yaml
from ..tables.number_text import spreadsheet_number
from ..tables.table_file import read_lines
from ..tables.table_layout import cells_of
from .recording import Recording
from .stamps import SECOND

_FIRST_SEPARATOR = re.compile(r'"?\d[\d.eE+]*"? *([,;\t])')
# A joint's name, which must not look like a damaged or missing number.
_NAME = re.compile(r"(?![-\d.]*\.[-\d]*$|[nN]/[aA]$)[\w/][\w/.: -]*")
_LATEST_NANOSECOND = 2**62
_MAX_MESSAGE_LINES = 20_000
_Times = tuple[int, int | None]


def read_ros2_echo(path: str | PathLike[str], robot: Robot | None = None) -> Motion:
    """Read `ros2 topic echo --csv`, whose lines begin with sec, nanosec and frame_id."""
    return _read(path, robot, 3, _stamp_alone)


def read_ros1_echo(path: str | PathLike[str], robot: Robot | None = None) -> Motion:
    """Read `rostopic echo -p`, whose lines begin with arrival, seq, stamp and frame_id."""

    def times(cells: list[str]) -> _Times:
        return int(cells[2]), int(cells[0])

    # rostopic leaves no trace of an empty list, so velocities would stand where positions belong.
    if "field.position0" not in first_text(path).lower():
        raise InputError(
            f"{path}: has no column field.position0, so its messages hold no positions; "
            "echo a topic of joint states that has them"
        )
    return _read(path, robot, 4, times)


def read_yaml_echo(path: str | PathLike[str], robot: Robot | None = None) -> Motion:
    """Read the YAML that an echo of ROS 1 or 2 prints by default. Raises InputError."""
    recording = Recording(str(path))
    for line, text in _yaml_messages(path):
        place = f"{path}, in the message at line {line}"
        message = parse_yaml(text, place).entries(required=("header", "name", "position"))
        names = [name.text() for name in message["name"].items()]
        _require_full_length(names, place)
        positions = [_yaml_position(field) for field in message["position"].items()]
        stamp = message["header"].entries(required=("stamp",))["stamp"].entries()
        if names and len(positions) == len(names):
            parts = [field.text() for field in stamp.values()]
            recording.add(names, positions, *_checked_times(_stamp_alone, parts, place))
    return recording.motion(robot)


def _yaml_messages(path: str | PathLike[str]) -> Iterator[tuple[int, str]]:
    """Yield each message's line number and text, without ROS's notices between them."""
    first = 0
    lines: list[str] = []
    for number, line in enumerate(read_lines(path), 1):
        if line.startswith("---") and lines:
            yield first, "".join(lines)
            lines = []
        elif lines or line.startswith("header:"):
            first = first if lines else number
            lines.append(line)
        if len(lines) > _MAX_MESSAGE_LINES:
            raise InputError(f"{path}:{first}: the message never ends with ---; is it an echo?")
    if any(line.startswith("velocity:") for line in lines):
        yield first, "".join(takewhile(lambda line: not line.startswith("velocity:"), lines))
    elif lines:
        warn(f"{path}:{first}: the last message is cut off; leaving it out")


def _yaml_position(field: Field) -> float:
    """Read a position, which is NaN where the driver does not know it."""
    return float("nan") if field.value in ("nan", ".nan") else field.number()


def _stamp_alone(cells: list[str]) -> _Times:
    seconds, nanoseconds = cells[:2]
    return int(seconds) * SECOND + int(nanoseconds), None


def _require_full_length(names: list[str], place: str) -> None:
    if "..." in names:
        raise InputError(
            f"{place}: the lists are shortened; echo again with `ros2 topic echo --full-length`"
        )


def _read(
    path: str | PathLike[str],
    robot: Robot | None,
    header_cells: int,
    times: Callable[[list[str]], _Times],
) -> Motion:
    recording = Recording(str(path))
    for number, line in enumerate(read_lines(path), 1):
        separator = _FIRST_SEPARATOR.match(line.lstrip())
        if not separator:
            continue  # the column names, or a notice such as "A message was lost!!!"
        place = f"{path}:{number}"
        cells = [cell.strip() for cell in cells_of(line, separator[1])]
        names = _names(cells[header_cells:])
        numbers = cells[header_cells + len(names) :]
        _require_full_length(names, place)
        whole = line.endswith("\n")
        if not whole and len(numbers) <= len(names):
            warn(f"{place}: the last line is cut off; leaving it out")
        elif names and (positions := _positions(names, numbers, whole, place)):
            recording.add(names, positions, *_checked_times(times, cells, place))
    return recording.motion(robot)


def _names(cells: list[str]) -> list[str]:
    """Return the leading cells that are names. `1` may be one, as a position would be `1.0`."""
    words = list(takewhile(lambda cell: cell and spreadsheet_number(cell) is None, cells))
    return words or list(takewhile(str.isdecimal, cells))


def _checked_times(times: Callable[[list[str]], _Times], cells: list[str], place: str) -> _Times:
    try:
        stamp, arrival = times(cells)
    except ValueError as error:
        raise InputError(
            f"{place}: the stamp is not a whole number, as if a spreadsheet had rounded it; "
            "use the file as ROS wrote it"
        ) from error
    if not all(0 <= time < _LATEST_NANOSECOND for time in (stamp, arrival or 0)):
        raise InputError(f"{place}: the stamp is no ROS time; remove the line")
    return stamp, arrival


def _positions(names: list[str], numbers: list[str], whole: bool, place: str) -> list[float] | None:
    """Return a line's positions, or None for a message that has only velocities or efforts.

    A damaged number would pass for one more name, and shift the rest. So each name must look like a
    name, and each list of a `whole` line must have a number for every name, or none.
    """
    values = [spreadsheet_number(cell) for cell in numbers if cell]
    sound = all(map(_NAME.fullmatch, names)) and not (whole and len(values) % len(names))
    if sound and numbers[:1] == [""]:
        return None
    positions = [value for value in values[: len(names)] if value is not None]
    if not sound or len(positions) < len(names) or not all(numbers[: len(names)]):
        raise InputError(
            f"{place}: the names {listing(names)} are not followed by a position for each, and "
            "as many velocities and efforts or none; correct or remove the line"
        )
    return positions
