"""Loads the Go library and runs requests on it. python/internal/bridge describes the protocol."""

import ctypes
import itertools
import json
import os
import sys
import threading
from collections.abc import Callable
from numbers import Real
from typing import Any
lazy import shutil
lazy import tempfile

import numpy as np

type Message = dict[str, Any]

_PATH = os.path.join(os.path.dirname(__file__), "libmercer.so")

# Jobs and models share one sequence of handles.
allocate_handle = itertools.count(1).__next__


def _encode_value(value: object) -> object:
    """Return the JSON form of a NumPy array or a number. An array is described, not copied."""
    if isinstance(value, np.ndarray):
        interface = value.__array_interface__
        return {
            "address": interface["data"][0],
            "type": interface["typestr"][1:],
            "shape": interface["shape"],
            "strides": interface["strides"],
        }
    if isinstance(value, np.generic) and not isinstance(value, np.floating):  # A long double's item is itself.
        return value.item()
    if isinstance(value, Real):
        return float(value)
    raise TypeError(f"A value of type {type(value).__name__} cannot be part of a request.")


_encode_request = json.JSONEncoder(
    default=_encode_value, ensure_ascii=False, allow_nan=False, check_circular=False
).encode


def _build_exception(failure: Message) -> Exception:
    match failure["kind"]:
        case "value":
            return ValueError(failure["message"])
        case "os":
            return OSError(failure["errno"], failure["message"])
        case _:
            return RuntimeError(f"Internal error in Mercer: {failure['message']}")


class Library:
    """One instance of the Go runtime. ctypes releases the GIL during each call into it."""

    def __init__(self, path: str) -> None:
        functions, integer, pointer = ctypes.CDLL(path), ctypes.c_int64, ctypes.c_void_p

        def bind(name: str, result_type: Any, *argument_types: Any) -> Any:
            return ctypes.CFUNCTYPE(result_type, *argument_types)((name, functions))

        self._start = bind("mercer_start", None, integer, ctypes.c_char_p, integer)
        self._wait = bind("mercer_wait", integer, integer, pointer)
        self._read = bind("mercer_read", None, integer, integer, pointer, integer)
        self._release = bind("mercer_release", None, integer)
        self._active_requests: dict[int, Message] = {}
        self.is_usable = True

    def run(self, request: Message, report_progress: Callable[[float], None] | None = None) -> Message:
        """Run a request, and return its reply with each array under its name."""
        handle, encoded = allocate_handle(), _encode_request(request).encode()
        fraction = ctypes.c_double()
        # Go reads the arrays until the job is released. This reference outlives a second KeyboardInterrupt.
        self._active_requests[handle] = request
        try:
            self._start(handle, encoded, len(encoded))
            while (size := self._wait(handle, ctypes.addressof(fraction))) < 0:
                if report_progress is not None:
                    report_progress(fraction.value)
            return self._read_reply(handle, size)
        finally:
            self.release(handle)
            del self._active_requests[handle]

    def _read_reply(self, handle: int, size: int) -> Message:
        header = bytearray(size)
        self._read(handle, 0, ctypes.addressof(ctypes.c_char.from_buffer(header)), size)
        reply: Message = json.loads(header.decode())
        if "failure" in reply:
            raise _build_exception(reply["failure"])
        for index, output in enumerate(reply.pop("arrays", ()), start=1):
            array = reply[output["name"]] = np.empty(output["shape"], output["type"])
            self._read(handle, index, array.ctypes.data, array.nbytes)
        return reply

    def release(self, handle: int) -> None:
        """Free a model, or cancel a job and wait for it to stop."""
        if self.is_usable:
            self._release(handle)


_library: Library | None = None
_lock = threading.Lock()


def get_library() -> Library:
    """Return the library of this process, which the first call loads."""
    global _library
    if _library is not None and _library.is_usable:
        return _library
    with _lock:
        if _library is None:
            _library = Library(_PATH)
        elif not _library.is_usable:
            _library = _load_copy()
        return _library


def _load_copy() -> Library:
    """Start a new Go runtime in a forked child, which inherits none of the threads of its parent's."""
    advice = "use the 'spawn' or 'forkserver' start method"
    if sys.platform != "linux":
        raise RuntimeError(f"Mercer cannot run in the forked child of a process that has used it: {advice}.")
    try:
        # The dynamic loader opens one file only once.
        with tempfile.NamedTemporaryFile(prefix="libmercer-", suffix=".so") as copy:
            shutil.copyfile(_PATH, copy.name)
            return Library(copy.name)
    except OSError as error:
        raise RuntimeError(f"Mercer could not load a copy of its library after fork ({error}): {advice}.") from error


def _invalidate_in_child() -> None:
    global _lock
    _lock = threading.Lock()
    if _library is not None:
        _library.is_usable = False


if sys.platform != "win32":
    # Holding the lock keeps a fork from interrupting the first load.
    os.register_at_fork(
        before=lambda: _lock.acquire(),
        after_in_parent=lambda: _lock.release(),
        after_in_child=_invalidate_in_child,
    )
