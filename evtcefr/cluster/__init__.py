"""Join a Ray cluster, or start a private embedded one. Ray is imported only when a session starts."""

from evtcefr.cluster.capacity import Cluster
from evtcefr.cluster.session import in_ray_job, ray_session, refuse_relative

__all__ = ["Cluster", "in_ray_job", "ray_session", "refuse_relative"]
