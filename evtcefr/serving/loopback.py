"""Keep a private Ray private once Serve runs on it."""

from ray.serve._private import replica
from ray.util import get_node_ip_address

from evtcefr.serving.access import is_loopback


def keep_replica_on_loopback() -> None:
    """Call this in a deployment's constructor.

    After the constructor, Serve opens a gRPC port for calls between deployments, on every interface and
    with no setting to say otherwise. Ray's token guards it, but a cluster on loopback should offer the
    network nothing. A test of the listening sockets holds this to Ray's version.
    """
    address = get_node_ip_address()
    if is_loopback(address):
        add_port = replica.add_port_to_grpc_server
        own = f"[{address}]:0" if ":" in address else f"{address}:0"
        replica.add_port_to_grpc_server = lambda server, address: add_port(server, own)
