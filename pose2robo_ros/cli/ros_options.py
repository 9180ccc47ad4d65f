"""Options of the commands that run a ROS node. Each option is also a ROS parameter.

The parameters become the parser's defaults, so an option wins over its parameter. Any node can read
the parameters of another, which is why no command takes a secret as an option.
"""

from __future__ import annotations

from argparse import SUPPRESS, Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from itertools import pairwise
from typing import Any

from ..control.drive.settings import RosSettings
from ..model.errors import InputError, listing, needs, suggest, warn

_ROS_OWN_PARAMETERS = ("qos_overrides", "start_type_description_service")
_MISSPELT = 0.85  # the likeness of two names, from 0 to 1


def add_sim_time_option(parser: ArgumentParser) -> None:
    parser.add_argument("--use-sim-time", action="store_true", help="take the time from /clock")


def options_of(parser: ArgumentParser) -> dict[str, Action]:
    """Return the parser's options by parameter name."""
    return {action.dest: action for action in parser._actions if action.default != SUPPRESS}


def is_true(name: str, value: object) -> bool:
    text = str(value).lower()
    if text not in ("true", "1", "false", "0", ""):
        raise InputError(f'{name} is "{value}"; write true or false')
    return text in ("true", "1")


def parse_with_ros_args(parser: ArgumentParser, words: Sequence[str]) -> Namespace:
    """Parse a command line that may have `--ros-args`.

    The result's `ros` is what `nodes.session.open_session` takes. The node is named by the parser's
    default for `node_name`, or else `pose2robo`.
    """
    add_sim_time_option(parser)
    parser.epilog = "Each option is also a ROS parameter, with _ for -, and --ros-args works."
    node_name = parser.get_default("node_name") or RosSettings.name
    own_words, ros_words = _split(words)
    parameters: dict[str, Any] = {}
    if ros_words:
        with needs("standalone", "--ros-args"):
            from ..nodes.parameters import read_parameters

        parameters = read_parameters(node_name, ros_words)
        _report_unknown(parser, parameters, ros_words)
    args = _parse_with_defaults(parser, own_words, parameters)
    in_effect = {name: getattr(args, name) for name in options_of(parser)}
    args.ros = RosSettings(node_name, tuple(ros_words), in_effect)
    return args


def _split(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Split the arguments into ours and ROS's, which run from each `--ros-args` to a `--`."""
    own_words: list[str] = []
    ros_words: list[str] = []
    is_for_ros = False
    for word in words:
        if is_for_ros or word == "--ros-args":
            ros_words.append(word)
            is_for_ros = word != "--"
        else:
            own_words.append(word)
    return own_words, ros_words


def _report_unknown(
    parser: ArgumentParser, parameters: Mapping[str, Any], ros_words: list[str]
) -> None:
    """Refuse a name that was typed or is misspelt. A file's other names may serve other nodes."""
    options = options_of(parser)
    rules = [rule for flag, rule in pairwise(ros_words) if flag in ("-p", "--param")]
    typed = {rule.partition(":=")[0].rpartition(":")[2] for rule in rules}  # [NODE:]NAME:=VALUE
    for name in parameters:
        if name in options or name.startswith(_ROS_OWN_PARAMETERS):
            continue
        problem = f'{parser.prog} has no parameter "{name}"; {suggest(name, options)}'
        if name in typed or get_close_matches(name, options, cutoff=_MISSPELT):
            raise InputError(problem)
        warn(problem)


def _parse_with_defaults(
    parser: ArgumentParser, words: list[str], parameters: Mapping[str, Any]
) -> Namespace:
    repeatable: dict[str, list[Any]] = {}
    for name, action in options_of(parser).items():
        if parameters.get(name) in (None, ""):  # launch gives "" for an argument that is not set
            continue
        value = _option_value(action, parameters[name])
        action.required = False
        if _is_repeatable(action):
            repeatable[name] = value  # as a default, the command line would add to it
        else:
            action.default = value
    args = parser.parse_args(words)
    for name, values in repeatable.items():
        if not getattr(args, name):
            setattr(args, name, values)

    # argparse checks these groups only among the words of the command line.
    for group in parser._mutually_exclusive_groups:
        chosen = [action.dest for action in group._group_actions if getattr(args, action.dest)]
        if len(chosen) > 1:
            raise InputError(f"{listing(chosen)} exclude each other; give one of them")
    return args


def _is_repeatable(action: Action) -> bool:
    return isinstance(action.default, list)


def _option_value(action: Action, value: Any) -> Any:
    """Convert a parameter's value as if it had been typed after its option."""
    if action.nargs == 0:  # a flag
        return action.const if is_true(f"parameter {action.dest}", value) else action.default
    if action.nargs == "?" and str(value).lower() in ("true", "false"):  # as in --smooth [HZ]
        return action.const if is_true(action.dest, value) else action.default
    if _is_repeatable(action) or action.nargs not in (None, "?"):
        items = value if isinstance(value, list) else str(value).split()
        if isinstance(action.nargs, int) and len(items) != action.nargs:
            raise InputError(f"parameter {action.dest} takes {action.nargs} values")
        return [_converted(action, str(item)) for item in items]
    if isinstance(value, list):
        raise InputError(f"parameter {action.dest} is a list; give one value")
    return _converted(action, str(value))


def _converted(action: Action, text: str) -> Any:
    convert = action.type if callable(action.type) else str
    try:
        value = convert(text)
    except ArgumentTypeError as error:
        raise InputError(f"parameter {action.dest}: {error}") from None
    except ValueError:
        kind = "a whole number" if convert is int else "a number"
        raise InputError(f'parameter {action.dest}: "{text}" is not {kind}') from None
    if action.choices is not None and value not in action.choices:
        choices = listing(map(str, action.choices))
        raise InputError(f'parameter {action.dest} is "{text}"; choose one of {choices}')
    return value
