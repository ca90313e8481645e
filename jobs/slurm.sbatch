#!/usr/bin/env bash
# Run an evtcefr command on the nodes of a Slurm job. Activate evtcefr's environment first, and give paths that
# all nodes share:
#
#   sbatch --nodes=2 --gpus-per-node=4 jobs/slurm.sbatch train cefr --data essays.parquet --out runs/cefr --resume
#
# A job that meets its time limit is told a minute before. Submit it again, and it goes on.
#
#SBATCH --job-name=evtcefr
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --mem-per-cpu=4G
#SBATCH --time=4:00:00
#SBATCH --signal=B:TERM@60
set -euo pipefail

# One node needs no cluster: the command starts a private Ray, which listens on loopback alone.
if ((SLURM_JOB_NUM_NODES == 1)); then
  exec evtcefr "$@"
fi

# The head's address is the one from which this node reaches the next. Its own name may stand for 127.0.1.1.
next_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 2p)
head_address=$(python - "$(scontrol show node "$next_node" | grep -oP 'NodeAddr=\K\S+')" <<'ROUTE'
import socket, sys

with socket.socket(type=socket.SOCK_DGRAM) as route:
    route.connect((sys.argv[1], 9))  # sends nothing
    print(route.getsockname()[0])
ROUTE
)
RAY_ADDRESS=$head_address:$((20000 + SLURM_JOB_ID % 10000))

# Other users can reach these nodes, so every call to Ray needs this job's secret.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_ADDRESS RAY_AUTH_MODE=token
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/ HF_HUB_DISABLE_TELEMETRY=1
export HF_HOME=${HF_HOME:-$HOME/.cache/huggingface} XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache}
export AWS_SHARED_CREDENTIALS_FILE=${AWS_SHARED_CREDENTIALS_FILE:-$HOME/.aws/credentials}

# Ray would take a whole machine's cores and fixed ports, which other jobs may have. And its head would ask the
# clouds' metadata addresses where it runs, unless its home folder holds a launcher's config.
# shellcheck disable=SC2016
start='
  own=$(mktemp -d /tmp/evtcefr-XXXXXX)
  trap "rm -rf $own" EXIT
  echo "{}" > "$own/ray_bootstrap_config.yaml"
  if ((SLURM_NODEID == 0)); then
    role=(--head --port="${RAY_ADDRESS##*:}" --node-ip-address="${RAY_ADDRESS%:*}" --include-dashboard=false)
  else
    role=(--address="$RAY_ADDRESS")
  fi
  HOME=$own ray start "${role[@]}" --block --disable-usage-stats --temp-dir="$own" --num-cpus="$SLURM_CPUS_PER_TASK" \
    --num-gpus="${SLURM_GPUS_ON_NODE:-0}" --min-worker-port=0 --max-worker-port=0 --dashboard-agent-listen-port=0
'
# Slurm ends this step, and so Ray, when the command below has ended.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --output="slurm-%j-ray.out" bash -c "$start" &

python - <<'WAIT'
import os, sys, time
import ray

deadline = time.monotonic() + 600
while time.monotonic() < deadline:
    try:
        ray.init(logging_level="ERROR", ignore_reinit_error=True)
        if sum(node["Alive"] for node in ray.nodes()) == int(os.environ["SLURM_JOB_NUM_NODES"]):
            sys.exit()
    except ConnectionError:
        pass
    time.sleep(2)
sys.exit(f"Ray did not start on every node. See slurm-{os.environ['SLURM_JOB_ID']}-ray.out.")
WAIT
exec evtcefr "$@"
