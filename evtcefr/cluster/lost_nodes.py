"""Say at once that a node is lost. Its work may wait for minutes, or for ever, before it goes on."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from evtcefr.cluster.ray_internals import was_given_up_as_idle

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOOKS = 2


@contextmanager
def lost_nodes_reported() -> Iterator[None]:
    """Warn of each node that ends during the block, unless the autoscaler had no more use for it."""
    import ray

    gone = {node["NodeID"] for node in ray.nodes() if not node["Alive"]}
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(_SECONDS_BETWEEN_LOOKS):
            for node in ray.nodes():
                if node["Alive"] or node["NodeID"] in gone:
                    continue
                gone.add(node["NodeID"])
                if not was_given_up_as_idle(node):
                    log.warning(
                        "Lost the node at %s (%s). Any work that it had goes on as soon as the cluster has "
                        "room for it.",
                        node["NodeManagerAddress"],
                        node["DeathReasonMessage"] or "Ray gives no cause",
                    )

    watching = threading.Thread(target=watch, daemon=True)
    watching.start()
    try:
        yield
    finally:
        ended.set()
        watching.join()
