"""python jobs/local_cluster.py [PORT]: a one-node Ray cluster that takes jobs, on loopback, until Ctrl-C."""

import signal
import sys
import tempfile
from contextlib import suppress

from evtcefr.cluster.embedded import embedded_ray
from evtcefr.cluster.ray_internals import keep_jobs_on_this_ray

if __name__ == "__main__":
    port = int(sys.argv[1]) if sys.argv[1:] else 8265
    with (
        suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory(prefix="evtcefr-") as folder,
        embedded_ray(include_dashboard=True, dashboard_port=port, log_to_driver=False, _temp_dir=folder),
    ):
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # in place of Ray's, which aborts
        keep_jobs_on_this_ray()
        print(f"Ready for jobs at http://127.0.0.1:{port}. Ctrl-C stops the cluster.", flush=True)
        while True:
            signal.pause()
