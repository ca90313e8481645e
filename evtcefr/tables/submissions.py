"""Who wrote each file of a class's download, as Moodle and Canvas put it into the file's name."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from evtcefr.tables.inputs import InputFile

# "Ana Ruiz_1001_assignsubmission_file/essay.docx", or with "_" for the slash.
_MOODLE = re.compile(r"(?:^|/)(?P<name>[^/]+?)_(?P<id>\d+)_assignsubmission_")
# "ruizana_LATE_1001_52001_essay.docx" or "ruizana_1001_text.html". Anonymous grading gives "anon_x7Kq2_…".
_CANVAS = re.compile(
    r"(?:LATE_)?(?P<name>[^\W_][\w-]*?)(?:_LATE|_late)?_(?P<id>(?<=anon_)[^\W_]{5}|[1-9]\d*)_"
    r"(?:(?:question_\d+_)?(?P<upload>[1-9]\d{2,})_.+|(?P<page>text|link)\.html)"
)


class Student(NamedTuple):
    name: str
    id: str | None


def students_of(names: Sequence[str]) -> dict[str, Student]:
    """By the name of each file that is named as Moodle or Canvas names them."""
    moodle = {name: found for name in names if (found := _MOODLE.search(name))}
    if moodle:
        return _moodles_students(moodle)
    canvas = {name: found for name in names if (found := _CANVAS.fullmatch(posixpath.basename(name)))}
    students = {name: Student(each["name"], each["id"]) for name, each in canvas.items()}
    uploads = [each["upload"] for each in canvas.values() if each["upload"]]
    # People's own names, such as "anna_2025_101_essay.docx", may look alike, but their numbers repeat.
    are_ids = len(set(students.values())) == len({each.id for each in students.values()})
    are_uploads = len(set(uploads)) == len(uploads)
    people = {each.id if each.name == "anon" else each.name for each in students.values()}
    is_a_class = 2 * len(students) >= len(names) and (len(people) > 1 or len(names) == 1)
    return students if are_ids and are_uploads and is_a_class else {}


def _moodles_students(files: Mapping[str, re.Match[str]]) -> dict[str, Student]:
    """Moodle's ids differ between assignments. Downloads that share most names are one class's."""
    downloads: dict[str, dict[str, Student]] = defaultdict(dict)
    for file, found in files.items():
        downloads[file[: found.start()]][file] = Student(found["name"].strip(), found["id"])
    students = {}
    first_known: dict[str, Student] = {}
    for download in downloads.values():
        uses = Counter(student.name for student in set(download.values()))
        distinct = {each.name: each for each in download.values() if uses[each.name] == 1}
        is_the_same_class = 2 * len(distinct.keys() & first_known.keys()) > len(distinct)
        first_known = distinct | first_known if is_the_same_class else first_known | distinct
        for file, student in download.items():
            students[file] = first_known[student.name] if student.name in distinct else student
    return students


def with_student(file: InputFile, student: Student | None) -> InputFile:
    """A file that someone has added to the download stands for a student of its own."""
    name, number = student or Student(posixpath.splitext(file.name)[0], None)
    columns = {"student_name": pa.scalar(name, pa.string()), "student_id": pa.scalar(number, pa.string())}
    return replace(file, partition=file.partition | columns)


def canvas_page(name: str) -> str | None:
    """ "text" for the page that Canvas makes of a typed answer, and "link" for that of a web address."""
    found = _CANVAS.fullmatch(posixpath.basename(name))
    return found["page"] if found else None
