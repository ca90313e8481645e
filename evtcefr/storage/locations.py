"""Paths on any `pyarrow.fs` file system, so that a local folder and ``s3://`` are one code path."""

import hashlib
import json
import os
import posixpath
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import fs as arrow_fs

from evtcefr.errors import UserError

PathLike = str | os.PathLike[str]
Stamp = tuple[int | None, int | None]
_LARGEST_REMOTE_MOVE = 5 * 10**9


@dataclass(frozen=True)
class Location:
    """A file or folder. It can be sent to a Ray worker; ``str()`` gives what `locate` reads back."""

    fs: arrow_fs.FileSystem = field(compare=False, repr=False)
    path: str
    scheme: str = ""
    query: str = ""
    account: str = ""
    """On Azure, the storage account's host. A container's name means nothing without it."""

    def __str__(self) -> str:
        if self.is_local:
            return self.path
        address = f"{self.account}/{self.path}" if self.account else self.path
        if self.account.endswith(".dfs.core.windows.net"):
            container, slash, key = self.path.partition("/")
            address = f"{container}@{self.account}{slash}{key}"
        return f"{self.scheme}://{address}" + (f"?{self.query}" if self.query else "")

    def __truediv__(self, name: str) -> "Location":
        return self.at(posixpath.join(self.path, name))

    def at(self, path: str) -> "Location":
        """Another path on the same file system."""
        return Location(self.fs, path, self.scheme, self.query, self.account)

    @property
    def is_local(self) -> bool:
        return not self.scheme

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.path)[1].lower()

    @property
    def parent(self) -> "Location":
        """That of a root, such as ``/`` or ``D:/``, is the root itself."""
        return self.at((os.path if self.is_local else posixpath).dirname(self.path))

    def resolved(self) -> "Location":
        """Where any symbolic links lead."""
        return self.at(os.path.realpath(self.path).replace(os.sep, "/")) if self.is_local else self

    def is_within(self, outer: "Location") -> bool:
        """Whether this is `outer` or lies in it. Letter case is ignored, as it is on macOS and Windows."""
        inside, around = (each.resolved().path.casefold().rstrip("/") + "/" for each in (self, outer))
        if self.is_local and outer.is_local:
            with suppress(OSError):
                if os.path.samefile(self.path, outer.path):  # a hard link
                    return True
        return (self.scheme, self.account) == (outer.scheme, outer.account) and inside.startswith(around)

    def info(self) -> arrow_fs.FileInfo:
        try:
            return self.fs.get_file_info(self.path)
        except OSError:
            if self.is_local and re.search(r"[*?]", self.path):  # no name on Windows may hold these
                return arrow_fs.FileInfo(self.path, arrow_fs.FileType.NotFound)
            raise

    def exists(self) -> bool:
        return self.info().type != arrow_fs.FileType.NotFound

    def stamp(self) -> Stamp:
        """What changes when the file is saved, made or deleted."""
        info = self.info()
        return info.size, info.mtime_ns

    def is_file(self) -> bool:
        return self.info().is_file

    def is_folder(self) -> bool:
        return self.info().type == arrow_fs.FileType.Directory

    def children(self) -> list["Location"]:
        """What the folder holds, by name; nothing if there is no such folder."""
        found = self.fs.get_file_info(arrow_fs.FileSelector(self.path, allow_not_found=True))
        return [self.at(path) for path in sorted(info.path for info in found)]

    def make_folder(self) -> None:
        self.fs.create_dir(self.path, recursive=True)

    def remove(self) -> None:
        """Delete the file, or the folder with all that it holds, if it is there."""
        with suppress(FileNotFoundError):
            (self.fs.delete_dir if self.is_folder() else self.fs.delete_file)(self.path)

    def read_bytes(self) -> bytes:
        with self.fs.open_input_stream(self.path, compression=None) as stream:
            return stream.read()

    def read_json(self) -> Any:
        try:
            return json.loads(self.read_bytes())
        except (ValueError, RecursionError) as error:
            raise UserError(f"{self} is damaged: it is not valid JSON ({error}).") from error

    def sha256(self) -> str:
        with self.fs.open_input_stream(self.path, compression=None) as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    def writing(self, permissions_of: "Location | None" = None) -> pa.NativeFile:
        if self.is_local:
            self.parent.make_folder()
        stream = self.fs.open_output_stream(self.path, compression=None)
        if self.is_local and permissions_of is not None:
            with suppress(OSError):  # there is no such file, or the disk keeps no permissions
                shutil.copymode(permissions_of.path, self.path)
                if os.name == "posix":
                    os.chown(self.path, -1, os.stat(permissions_of.path).st_gid)
        return stream

    def move_to(self, destination: "Location") -> None:
        if self.account:  # Arrow moves nothing in an Azure account that has no hierarchical namespace
            self.fs.copy_file(self.path, destination.path)
            self.fs.delete_file(self.path)
            return
        if self.is_local or (self.info().size or 0) <= _LARGEST_REMOTE_MOVE:
            self.fs.move(self.path, destination.path)
            return
        # S3 moves a file by one copy, which it refuses past 5 GiB. An upload goes in parts.
        try:
            with destination.writing() as sink:
                self.send_to(sink)
        except BaseException:
            destination.remove()
            raise
        self.remove()

    def send_to(self, sink: pa.NativeFile) -> None:
        with self.fs.open_input_stream(self.path, compression=None) as source:
            shutil.copyfileobj(source, sink, 8 << 20)

    @contextmanager
    def replacing(self) -> Iterator[pa.NativeFile]:
        """A stream whose bytes take this file's place when the block ends, and only if it ends well."""
        file = self.resolved()
        # Readers of Parquet folders pass over such a name. A character may take four of its 255 bytes.
        draft = file.parent / f".{file.name[:50]}.{uuid.uuid4().hex[:8]}.tmp"
        try:
            with draft.writing(permissions_of=file) as stream:
                yield stream
            draft.move_to(file)
        except BaseException:
            with suppress(OSError):
                draft.remove()
            raise

    def write_bytes(self, content: bytes) -> None:
        with self.replacing() as stream:
            stream.write(content)

    def write_json(self, content: Any) -> None:
        self.write_bytes(json_bytes(content))

    def copy_to(self, destination: "Location") -> None:
        """Copy this file, or all that this folder holds, to `destination`."""
        if self.is_folder():
            destination.make_folder()
            for child in self.children():
                child.copy_to(destination / child.name)
            return
        with destination.replacing() as sink:
            self.send_to(sink)


def json_bytes(content: Any) -> bytes:
    return json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False).encode() + b"\n"


def locate(where: PathLike | Location) -> Location:
    """The `Location` of a local path, made absolute, or of a URI such as ``s3://bucket/key``."""
    if isinstance(where, Location):
        return where
    text = os.fspath(where)
    scheme, separator, rest = text.partition("://")
    if not separator or scheme == "file":
        local = Path(rest if separator else text).expanduser()
        return Location(arrow_fs.LocalFileSystem(), Path(os.path.abspath(local)).as_posix())
    # A key is taken as it is typed, as `aws s3` takes it, though a URI could not hold its spaces or brackets.
    address, *options = re.split(r"\?(?=\w+=)", rest, maxsplit=1)
    (host, _, key), query = address.partition("/"), "".join(options)
    try:
        filesystem, top = arrow_fs.FileSystem.from_uri(f"{scheme}://{host}" + (query and f"?{query}"))
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"Cannot open {text}: {error}") from error
    if scheme in ("abfs", "abfss"):
        container = top.strip("/")
        account = host.removeprefix(f"{container}@")
        return Location(filesystem, f"{container}/{key}".strip("/"), scheme, query, account)
    return Location(filesystem, f"{top}/{key}".rstrip("/"), scheme, query)
