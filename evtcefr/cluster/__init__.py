"""Join a Ray cluster, or start a private embedded one. Ray is imported only when a session starts."""

from evtcefr.cluster.capacity import Cluster
from evtcefr.cluster.session import ray_session, refuse_relative

__all__ = ["Cluster", "ray_session", "refuse_relative"]
