"""Which run a folder holds, and whether the one that is asked for may go on with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from evtcefr.labeling.corpus import digest_of

Manifest = dict[str, Any]


@dataclass(frozen=True)
class Plan:
    run: str
    """A digest of all that decides what the parts hold."""
    units: Sequence[range]

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        return cls(manifest["run"], [range(*unit) for unit in manifest["units"]])

    @property
    def rows(self) -> int:
        return self.units[-1].stop


def planned(asked: Manifest, units: Sequence[range]) -> Manifest:
    edges = [[unit.start, unit.stop] for unit in units]
    run = digest_of([asked["model"]["fingerprint"], asked["input"]["fingerprint"], asked["settings"], edges])
    return asked | {"actors": [], "run": run, "units": edges}


def differences(found: Manifest, asked: Manifest) -> list[str]:
    """What the run that was `found` had instead of what is `asked` for, in the user's words."""
    named = [
        f"another {part} ({found[part][name]}, fingerprint {found[part]['fingerprint']})"
        for part, name in (("model", "name"), ("input", "source"))
        if found[part]["fingerprint"] != asked[part]["fingerprint"]
    ]
    for name, value in asked["settings"].items():
        earlier, flag = found["settings"][name], f"--{name.replace('_', '-')}"
        # A run that began with auto keeps the precision it got, even on other hardware.
        if value != earlier and (name, value) != ("precision", found["precision_asked"]):
            named.append(f"no {flag}" if earlier is None else f"{flag} {earlier}")
    return named
