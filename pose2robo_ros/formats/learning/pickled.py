"""Read the data in a pickle, without running it.

A pickle is a program for a small stack machine that can import and call anything. This machine
knows only the steps that build plain containers and NumPy arrays. It imports nothing
and calls nothing that the file names.
"""

from __future__ import annotations

import pickletools
import re
from collections.abc import Collection
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from ...model.errors import InputError
from ..base.text import read_bytes

MAX_BYTES = 512 << 20
MAX_STEPS = 10_000_000
_LONGEST_NAME = 100
_LITERAL = re.compile(r"(SHORT_)?(BIN)?(UNICODE|BYTES|STRING|INT|FLOAT|LONG|BYTEARRAY)\d?")
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_JOBLIB = b"joblib.numpy_pickle"  # it writes raw arrays between a pickle's steps
_PLAIN_TYPE = re.compile(r"[fiub][1248]|[US][1-9]\d{0,3}")  # numbers and names


@dataclass(eq=False)
class _Object:
    """What the pickle would have built: `maker(*arguments)`, then given `state`."""

    maker: str
    arguments: tuple[Any, ...]
    state: Any = None


def read_pickled_dict(path: str | PathLike[str], wanted: Collection[str]) -> dict[str, Any]:
    """Return the dictionary that a pickle holds. Raises InputError.

    Arrays and NumPy's scalars come as arrays. Other objects, and all that is not wanted, are None.
    """
    data = read_bytes(path, MAX_BYTES)
    if _JOBLIB in data:
        raise InputError(
            f"{path}: written by joblib, whose files pose2robo does not read. If you trust it, "
            "use joblib.load, and save dof_pos, root_pos, root_rot and fps with numpy.savez"
        )
    try:
        top = _Machine().run(data)
        if not isinstance(top, dict):
            raise ValueError("it holds no dictionary")
        return {key: _as_data(value) if key in wanted else None for key, value in top.items()}
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(
            f"{path}: not a whole pickle of plain arrays ({str(error)[:100]}). Its code is never "
            "run; if you trust it, load it in Python and save its arrays with numpy.savez"
        ) from error


class _Machine:
    def __init__(self) -> None:
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}

    def run(self, data: bytes) -> Any:
        for count, (opcode, argument, _) in enumerate(pickletools.genops(data)):
            if count > MAX_STEPS:
                raise ValueError(f"over {MAX_STEPS:,} steps")
            self._step(opcode.name, argument)
        return self._stack.pop()

    def _step(self, name: str, argument: Any) -> None:
        stack = self._stack
        match name:
            case "PROTO" | "FRAME" | "STOP":
                pass
            case _ if name in _CONSTANTS:
                stack.append(_CONSTANTS[name])
            case _ if _LITERAL.fullmatch(name):
                stack.append(argument)
            case "MARK":
                self._marks.append(len(stack))
            case "MEMOIZE":
                self._memo[len(self._memo)] = stack[-1]
            case "PUT" | "BINPUT" | "LONG_BINPUT":
                self._memo[argument] = stack[-1]
            case "GET" | "BINGET" | "LONG_BINGET":
                stack.append(self._memo[argument])
            case "EMPTY_LIST":
                stack.append([])
            case "EMPTY_DICT":
                stack.append({})
            case "EMPTY_SET":  # no motion is stored in a set, so its items are dropped
                stack.append(_Object("set", ()))
            case "FROZENSET":
                self._pop_to_mark()
                stack.append(_Object("frozenset", ()))
            case "ADDITEMS" | "POP_MARK":
                self._pop_to_mark()
            case "POP":
                stack.pop()
            case "LIST":
                stack.append(self._pop_to_mark())
            case "DICT":
                stack.append(_named_items(self._pop_to_mark()))
            case "TUPLE":
                stack.append(tuple(self._pop_to_mark()))
            case "TUPLE1" | "TUPLE2" | "TUPLE3":
                stack.append(tuple(self._pop(int(name[-1]))))
            case "APPEND" | "APPENDS":
                items = self._pop(1) if name == "APPEND" else self._pop_to_mark()
                if not isinstance(stack[-1], _Object):
                    stack[-1].extend(items)
            case "SETITEM" | "SETITEMS":
                items = self._pop(2) if name == "SETITEM" else self._pop_to_mark()
                if not isinstance(stack[-1], _Object):
                    stack[-1].update(_named_items(items))
            case "GLOBAL":
                stack.append(argument.replace(" ", "."))
            case "STACK_GLOBAL":
                stack.append(".".join(part[:_LONGEST_NAME] for part in self._pop(2)))
            case "REDUCE" | "NEWOBJ":
                maker, arguments = self._pop(2)
                is_dict = maker in ("collections.OrderedDict", "collections.defaultdict")
                stack.append({} if is_dict else _Object(maker, arguments))
            case "NEWOBJ_EX":
                maker, arguments, _ = self._pop(3)
                stack.append(_Object(maker, arguments))
            case "BUILD":
                (state,) = self._pop(1)
                if isinstance(stack[-1], _Object):
                    stack[-1].state = state
            case _:
                raise ValueError(f"it has the step {name}")

    def _pop(self, count: int) -> list[Any]:
        return [self._stack.pop() for _ in range(count)][::-1]

    def _pop_to_mark(self) -> list[Any]:
        return self._pop(len(self._stack) - self._marks.pop())


def _named_items(keys_and_values: list[Any]) -> dict[str, Any]:
    pairs = zip(keys_and_values[::2], keys_and_values[1::2], strict=True)
    return {key: value for key, value in pairs if isinstance(key, str)}


def _as_data(value: Any) -> Any:
    """Build the NumPy array that an object stands for. Any other object gives None."""
    if not isinstance(value, _Object):
        return value
    order = "C"
    match value.maker.replace("._core.", ".core."):  # NumPy 2 renamed the module
        case "numpy.core.multiarray._reconstruct":
            _, shape, dtype, fortran, data = value.state
            order = "F" if fortran else "C"
        case "numpy.core.numeric._frombuffer":
            data, dtype, shape, order = value.arguments[:4]
        case "numpy.core.multiarray.scalar":
            dtype, data = value.arguments
            shape = ()
        case _:
            return None
    code, byte_order = dtype.arguments[0], dtype.state[1]
    if isinstance(data, list):  # an array of objects, such as names
        return data
    if not _PLAIN_TYPE.fullmatch(code):
        return None
    if isinstance(data, _Object):  # protocol 2 has no bytes, and stores them as text
        data = data.arguments[0]
    if isinstance(data, str):
        data = data.encode("latin-1")
    numbers = np.frombuffer(data, (">" if byte_order == ">" else "<") + code)
    return numbers.reshape(shape, order="F" if order == "F" else "C")
