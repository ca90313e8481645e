from pathlib import Path

import yaml

import evtcefr

ROOT = Path(__file__).parents[1]


def test_the_citation_and_the_changelog_name_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == evtcefr.__version__
    assert f"\n## {evtcefr.__version__}\n" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
