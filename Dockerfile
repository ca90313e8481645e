# docker build --tag REGISTRY/evtcefr .        One image for head and workers; docs/cluster.md shows its use.

# It has the nvcc that DeepSpeed looks for, and the wget with which KubeRay asks after a pod's health.
FROM rayproject/ray:2.61.0-py311-gpu

ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/ HF_HUB_DISABLE_TELEMETRY=1

USER root
RUN apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends build-essential \
    && rm -rf /var/lib/apt/lists/*
USER ray
WORKDIR /home/ray

# Only what is named here enters the image, so data that lies in the checkout stays out.
COPY --chown=ray:users pyproject.toml constraints.txt README.md LICENSE source/
COPY --chown=ray:users evtcefr source/evtcefr
COPY --chown=ray:users jobs jobs

# The image's own boto3 cannot be imported beside the cryptography that evtcefr brings, so it is renewed too.
RUN pip install --no-cache-dir --constraint source/constraints.txt ./source boto3 \
    && python jobs/check_node.py

# With the ready models' encoders in the image, a new pod has nothing to download.
RUN evtcefr models --download
