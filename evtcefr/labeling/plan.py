"""Which run a folder holds, and whether the one that is asked for may go on with it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Self

from evtcefr.front_end import option
from evtcefr.labeling.corpus import digest_of
from evtcefr.storage.manifests import Manifest


@dataclass(frozen=True)
class Plan:
    run: str
    """A digest of all that decides what the parts hold."""
    units: Sequence[range]

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        assert manifest.run
        return cls(manifest.run, [range(*unit) for unit in manifest.units or ()])

    @property
    def rows(self) -> int:
        return self.units[-1].stop


def planned(asked: Manifest, units: Sequence[range]) -> Manifest:
    assert asked.model and asked.input
    edges = [[unit.start, unit.stop] for unit in units]
    run = digest_of([asked.model.fingerprint, asked.input.fingerprint, asdict(asked.settings), edges])
    return replace(asked, actors=[], run=run, units=edges)


def differences(found: Manifest, asked: Manifest) -> list[str]:
    """What the run that was `found` had instead of what is `asked` for, in the user's words."""
    assert found.model and found.input and asked.model and asked.input
    named = []
    if found.model.fingerprint != asked.model.fingerprint:
        named.append(f"another model ({found.model.name}, fingerprint {found.model.fingerprint})")
    if found.input.fingerprint != asked.input.fingerprint:
        named.append(f"another input ({found.input.source}, fingerprint {found.input.fingerprint})")
    for name, value in asdict(asked.settings).items():
        earlier = getattr(found.settings, name)
        # A run that began with auto keeps the precision it got, even on other hardware.
        if value != earlier and (name, value) != ("precision", found.precision_asked):
            unset = option("no_stem", True) if name == "stem_column" else f"no {option(name)}"
            named.append(unset if earlier is None else option(name, earlier))
    return named
