"""The routes that take files, without Ray: they run no model."""

import tempfile

import pytest

from evtcefr.serving import access
from evtcefr.serving.access import Access
from evtcefr.serving.workbench import uploads
from tests.serving.test_access import ask

TABLE = b"id,text\n1,I enjoy maths.\n"


@pytest.fixture(autouse=True)
def _nothing_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    yield
    assert list(tmp_path.iterdir()) == []


def upload(route="read", name="a.csv", content=TABLE, rules=None, results=None, **fields):
    files = {"files": (name, content)} | ({"results": ("r.json", results)} if results else {})
    return ask(rules or Access(), f"/v1/evt/{route}", json=None, files=files, data=fields)


def test_a_files_name_cannot_lead_out_of_its_upload():
    assert upload(name="../../a.csv").json()["texts"] == ["I enjoy maths."]


def test_a_refusal_names_the_file_and_none_of_the_servers_folders():
    reply = upload(name="a.xlsx")
    assert (reply.status_code, "a.xlsx" in reply.text, "evtcefr-" in reply.text) == (422, True, False)
    assert "one result for each row" in upload("export", results=b"[1]", **{"as": "csv"}).text


def test_uploads_need_the_key_and_have_limits(monkeypatch):
    assert upload(rules=Access(b"digest")).status_code == 401
    assert upload(content=b"x" * access.MAX_UPLOAD_BYTES).status_code == 413
    assert "at most 20,000 rows" in upload(content=TABLE + b"2,I do not.\n" * 20_000).json()["problem"]
    monkeypatch.setattr(uploads, "TIME_LIMIT_S", 0.01)
    assert "took more than" in upload().text
    monkeypatch.setattr(uploads, "MOST_WAITING", -uploads.AT_ONCE)
    assert upload().status_code == 429
