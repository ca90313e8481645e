"""Whether a sample can judge the model: one that the model has learnt by heart cannot."""

from scipy.stats import hypergeom

from evtcefr.analysis.audit.population import Population
from evtcefr.errors import UserError
from evtcefr.front_end import option
from evtcefr.labeling.labelled import Labelled
from evtcefr.metrics.confusion import Integers
from evtcefr.model_store.seen import read_seen
from evtcefr.notes import note, warn

BEYOND_CHANCE = 0.001
_MOST_SEEN = 0.1


def check_not_trained_on(labelled: Labelled, population: Population, sample: Integers) -> None:
    """A few common texts may be in any sample. More than a tenth, or than chance explains, is refused."""
    if labelled.column is not None:
        note(
            "The audit holds only if no text of the sample was an example for the source of "
            f'"{labelled.column}".'
        )
        return
    info = labelled.local_model.info if labelled.local_model else None
    if info is None or (seen := read_seen(info)) is None:
        remedy = f"Add {option('model')}." if info is None else "It keeps no record of its training data."
        warn(f"Whether the model was trained on the sample could not be checked. {remedy}")
        return
    is_seen = labelled.texts.were_seen(seen)[population.positions]
    if not (found := int(is_seen[sample].sum())):
        return
    fact = f"The model was trained on {found:,} of the sample's {len(sample):,} texts"
    chance = hypergeom.sf(found - 1, len(population), is_seen.sum(), len(sample))
    if found > _MOST_SEEN * len(sample) or chance < BEYOND_CHANCE:
        raise UserError(
            f"{fact}, which would hide its errors. Use labels from a model that has not seen them, or audit "
            "a corpus without its training texts."
        )
    warn(f"{fact}, as on a like share of the corpus. It will agree less on new texts.")
