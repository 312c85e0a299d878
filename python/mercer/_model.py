"""The handle of a model that lives in the Go library."""

import contextlib
import os
import sys
import weakref
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np

from mercer._library import Library, Message, allocate_handle, get_library

type PathLike = str | bytes | os.PathLike[str] | os.PathLike[bytes]

_live_models: weakref.WeakSet[Model] = weakref.WeakSet()


def encode_path(path: PathLike) -> np.ndarray:
    """Return a path as an array of bytes, since JSON cannot hold every file name."""
    return np.frombuffer(os.fsencode(path), np.uint8)


class Model:
    """An immutable model. Go frees it when this object is deleted, and it pickles as a model file."""

    _library: Library | None = None

    def __init__(self, content: bytes | None = None) -> None:
        self.handle = allocate_handle()
        # The model file, while the library of this process does not have the model.
        self._content = content
        self._fork_snapshot: bytes | None = None
        # Arrays that have been copied from the model.
        self.attributes: dict[str, Any] = {}

    def __del__(self) -> None:
        if self._library is not None:
            self._library.release(self.handle)

    def __reduce__(self) -> tuple[type[Self], tuple[bytes]]:
        return type(self), (self.serialize(),)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def create(self, request: Message, report_progress: Callable[[float], None] | None = None) -> Message:
        """Run the request that makes this model, and return its reply."""
        library = self._library = get_library()
        request["model"] = self.handle
        reply = library.run(request, report_progress)
        self._content = self._fork_snapshot = None
        _live_models.add(self)
        return reply

    def run(self, request: Message) -> Message:
        """Run a request that uses this model, and return its reply."""
        library = get_library()
        if (content := self._get_pending_content()) is not None:
            self.create({"operation": "load", "content": np.frombuffer(content, np.uint8)})
        elif self._library is not library:
            raise RuntimeError("The model was not copied when this process was forked: load or fit it again.")
        request["model"] = self.handle
        return library.run(request)

    def _get_pending_content(self) -> bytes | None:
        """Return the model file if the model was unpickled or inherited by fork, and has not been used since."""
        if self._content is None and self._library is not None and not self._library.is_usable:
            self._content = self._fork_snapshot
        return self._content

    def serialize(self) -> bytes:
        """Return the content of the model file."""
        return self._get_pending_content() or self.run({"operation": "save"})["content"].tobytes()

    @cached_property
    def description(self) -> Message:
        """The parts of the model that take little memory."""
        description: Message = self.run({"operation": "describe"})["value"]
        return description


def _store_snapshots() -> None:
    for model in list(_live_models):
        with contextlib.suppress(RuntimeError):  # An earlier fork lost the model, and using it reports that.
            model._fork_snapshot = model.serialize()


def _drop_snapshots() -> None:
    for model in list(_live_models):
        model._fork_snapshot = None


if sys.platform == "linux":
    # A child has a Go runtime of its own, into which it reads the models that it uses.
    os.register_at_fork(before=_store_snapshots, after_in_parent=_drop_snapshots)
