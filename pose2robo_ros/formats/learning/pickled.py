"""Read the data in a pickle, without running it.

A pickle is a program for a small stack machine that can import and call anything. This machine
knows only the steps that build plain containers and arrays: those of NumPy, joblib and PyTorch. It
imports nothing and calls nothing that the file names.
"""

from __future__ import annotations

import io
import pickletools
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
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
_JOBLIB_ARRAY = "joblib.numpy_pickle.NumpyArrayWrapper"
_TORCH_TYPES = {"Half": "<f2", "Float": "<f4", "Double": "<f8", "Int": "<i4", "Long": "<i8"}
_DAMAGED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)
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
    top = unpickled(read_bytes(path, MAX_BYTES), path)
    with _refusing_damage(path):
        if not isinstance(top, dict):
            raise ValueError("it holds no dictionary")
        return {key: _as_data(value) if key in wanted else None for key, value in top.items()}


def unpickled(
    data: bytes, path: str | PathLike[str], storages: Mapping[str, bytes] | None = None
) -> Any:
    """Return a pickle's containers. `plain_data` makes arrays of their items. Raises InputError.

    Args:
        storages: For PyTorch's pickles, the bytes of each tensor by its key.
    """
    with _refusing_damage(path):
        return _Machine(io.BytesIO(data), storages or {}).run()


def plain_data(value: Any, path: str | PathLike[str]) -> Any:
    """Return an item of `unpickled` as an array if it is one, and None for any other object."""
    with _refusing_damage(path):
        return _as_data(value)


@contextmanager
def _refusing_damage(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except _DAMAGED as error:
        raise InputError(
            f"{path}: not a whole, uncompressed pickle of plain arrays ({str(error)[:100]}). Its "
            "code is never run; if you trust it, load it in Python and save its arrays with "
            "numpy.savez"
        ) from error


class _Machine:
    def __init__(self, file: io.BytesIO, storages: Mapping[str, bytes]) -> None:
        self._file = file
        self._storages = storages
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}

    def run(self) -> Any:
        for count, (opcode, argument, _) in enumerate(pickletools.genops(self._file)):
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
                    if stack[-1].maker == _JOBLIB_ARRAY:
                        stack[-1].arguments = (self._joblib_array(state),)
            case "BINPERSID":  # PyTorch's reference to a tensor's bytes
                _, kind, key, *_ = stack.pop()
                stack.append((kind, self._storages[key]))
            case _:
                raise ValueError(f"it has the step {name}")

    def _joblib_array(self, state: dict[str, Any]) -> Any:
        """Read the array that joblib writes between a pickle's steps."""
        code = state["dtype"].arguments[0]
        if not _PLAIN_TYPE.fullmatch(code):  # objects, in a pickle of their own
            return _as_data(_Machine(self._file, {}).run())
        if state.get("numpy_array_alignment_bytes") is not None:
            self._file.read(self._file.read(1)[0])
        dtype = _dtype(state["dtype"])
        data = self._file.read(prod(state["shape"]) * dtype.itemsize)
        return np.frombuffer(data, dtype).reshape(state["shape"], order=state["order"])

    def _pop(self, count: int) -> list[Any]:
        return [self._stack.pop() for _ in range(count)][::-1]

    def _pop_to_mark(self) -> list[Any]:
        return self._pop(len(self._stack) - self._marks.pop())


def _named_items(keys_and_values: list[Any]) -> dict[str, Any]:
    """Keep the items whose keys are names, or whole numbers such as a tracker gives to people."""
    pairs = zip(map(_as_data, keys_and_values[::2]), keys_and_values[1::2], strict=True)
    return {str(key): value for key, value in pairs if isinstance(key, str | int | np.ndarray)}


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
        case "torch._utils._rebuild_tensor_v2":
            return _tensor(*value.arguments[:4])
        case maker if maker == _JOBLIB_ARRAY:
            return value.arguments[0]
        case _:
            return _wrapped_array(value.state) if isinstance(value.state, dict) else None
    code = dtype.arguments[0]
    if isinstance(data, list):  # an array of objects, such as names
        return data
    if not _PLAIN_TYPE.fullmatch(code):
        return None
    if isinstance(data, _Object):  # protocol 2 has no bytes, and stores them as text
        data = data.arguments[0]
    if isinstance(data, str):
        data = data.encode("latin-1")
    numbers = np.frombuffer(data, _dtype(dtype))
    return numbers.reshape(shape, order="F" if order == "F" else "C")


def _dtype(pickled: _Object) -> np.dtype[Any]:
    byte_order = ">" if pickled.state[1] == ">" else "<"
    return np.dtype(f"{byte_order}{pickled.arguments[0]}")


def _tensor(
    storage: tuple[str, bytes], offset: int, shape: tuple[int, ...], strides: tuple[int, ...]
) -> Any:
    """View a tensor's bytes as an array. NumPy refuses a view that reaches beyond them."""
    kind, data = storage
    code = _TORCH_TYPES.get(kind.removeprefix("torch.").removesuffix("Storage"))
    if code is None:
        return None
    size = np.dtype(code).itemsize
    _require_small(shape, size)
    return np.ndarray(shape, code, data, size * offset, [size * stride for stride in strides])


def _wrapped_array(state: dict[str, Any]) -> Any:
    """Build the arrays of SMPL's model files: chumpy's, and SciPy's in compressed columns."""
    if "x" in state:
        return _as_data(state["x"])
    if "indptr" not in state:
        return None
    _require_small(state["_shape"], 8)
    values, rows, starts = (_as_data(state[key]) for key in ("data", "indices", "indptr"))
    if starts[-1] != len(rows) or starts[0] != 0:
        raise ValueError("a sparse matrix is damaged")
    dense = np.zeros(state["_shape"])
    dense[rows, np.arange(dense.shape[1]).repeat(np.diff(starts))] = values
    return dense


def _require_small(shape: tuple[int, ...], item_bytes: int) -> None:
    if item_bytes * prod(shape) > MAX_BYTES:
        raise ValueError(f"an array of over {MAX_BYTES >> 20} MiB")
