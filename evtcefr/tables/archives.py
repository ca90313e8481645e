"""A ZIP archive as a folder. Its files are unpacked into a private temporary one."""

import posixpath
import re
import shutil
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable

from evtcefr.errors import UserError, writing_to
from evtcefr.storage.locations import Location, locate
from evtcefr.tables.folders import Entry
from evtcefr.tables.inputs import Input
from evtcefr.tables.limits import MAX_ARCHIVE_BYTES, MAX_ARCHIVE_FILES, MIB, check_expansion
from evtcefr.tables.text import encoding_of

_IS_ENCRYPTED = 0x1
_NAME_IS_UTF8 = 0x800
# Windows names an archive's files in the code page of DOS.
_DOS_CODE_PAGES = ("cp850", "cp866", "cp932", "gb18030", "cp949")
_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f<>:"|?*\\]')
_LONGEST_NAME = 60


def entries_in(asked: Input, is_wanted: Callable[[str], bool]) -> list[Entry]:
    """Every file of the archive. Those whose names are wanted are unpacked, and last as long as `asked`."""
    source = asked.location
    with source.fs.open_input_file(source.path) as stream, zipfile.ZipFile(stream) as archive:
        members = _members_by_name(archive)
        wanted = {name for name in members if is_wanted(name)}
        _check_size(source, len(members), sum(members[name].file_size for name in wanted))
        scratch = tempfile.mkdtemp(prefix="evtcefr-")
        weakref.finalize(asked, shutil.rmtree, scratch, ignore_errors=True)
        entries = []
        for number, (name, member) in enumerate(members.items()):
            # The archive has no say in where a file goes. The end of its name serves only for messages.
            last = _NOT_IN_A_NAME.sub("_", posixpath.basename(name)[-_LONGEST_NAME:])
            file = locate(scratch) / str(number) / (last if last.strip(". ") else "_")
            obstacle = _unpack(archive, member, file) if name in wanted else None
            entries.append(Entry(name, file, obstacle and f"{name} {obstacle}."))
    return entries


def _members_by_name(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    files = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
    undeclared = {each: each.filename.encode("cp437", "replace") for each in files if _lacks_encoding(each)}
    encoding = encoding_of(b"\n".join(undeclared.values()), _DOS_CODE_PAGES)
    members: dict[str, zipfile.ZipInfo] = {}
    for number, member in enumerate(files, 1):
        spelled = undeclared[member].decode(encoding, "replace") if member in undeclared else member.filename
        name = "/".join(part for part in re.split(r"[/\\]", spelled) if part not in ("", ".", ".."))
        while name in members:
            stem, suffix = posixpath.splitext(name)
            name = f"{stem} ({number}){suffix}"
        members[name] = member
    return members


def _lacks_encoding(member: zipfile.ZipInfo) -> bool:
    """zipfile then reads the name as cp437, unless a further field gives it in Unicode."""
    is_cp437 = member.filename.encode("cp437", "replace").decode("cp437") == member.filename
    return not member.flag_bits & _NAME_IS_UTF8 and is_cp437


def _check_size(source: Location, files: int, unpacked: int) -> None:
    """zipfile never gives more of a member than the size that the archive declares."""
    check_expansion(source, source.info().size, unpacked)
    if files > MAX_ARCHIVE_FILES or unpacked > MAX_ARCHIVE_BYTES:
        raise UserError(
            f"{source.name} holds {files:,} files of {unpacked // MIB:,} MiB, and the limit is "
            f"{MAX_ARCHIVE_FILES:,} files and {MAX_ARCHIVE_BYTES // MIB:,} MiB. Unpack it, and give its "
            "folder."
        )


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo, file: Location) -> str | None:
    """None, or what kept the member from being unpacked."""
    if member.flag_bits & _IS_ENCRYPTED:
        return "has a password. Unpack the archive, and give its folder"
    # zipfile cannot bound the memory that the other methods take.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "is compressed in an unusual way. Unpack the archive, and give its folder"
    try:
        with archive.open(member) as content, writing_to("the temporary folder"), file.writing() as sink:
            shutil.copyfileobj(content, sink, MIB)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError):
        return "is damaged in the archive. Download it again"
    return None
