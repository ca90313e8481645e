# ray up cluster.yaml        Run it in this folder, after the one-time step in docs/cluster.md.
cluster_name: evtcefr
auth_mode: token # `ray up` copies ~/.ray/auth_token to every node
max_workers: 4
upscaling_speed: 10 # start all the nodes that a job asks for together
idle_timeout_minutes: 10

# Ray makes the security group: SSH from outside, and all else only between the cluster's own nodes.
provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false # terminate an idle node, so that its disk stops costing too
auth:
  ssh_user: ubuntu

# One image for all nodes, since Ray needs the same Python on each. It has the nvcc that DeepSpeed looks for.
docker:
  image: rayproject/ray:2.61.0-py311-gpu
  container_name: evtcefr
  run_options:
    - --ulimit nofile=65536:65536
    - --env RAY_USAGE_STATS_ENABLED=0
    - --env RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
    - --env HF_HUB_DISABLE_TELEMETRY=1

head_node_type: head
available_node_types:
  head:
    resources: { CPU: 8 }
    node_config:
      InstanceType: m7i.2xlarge # 32 GB: a job's driver holds the training data and one copy of the encoder
      IamInstanceProfile: { Name: evtcefr-head }
      # Ubuntu with Docker, NVIDIA's driver and its container toolkit.
      ImageId: &image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-22.04/latest/ami-id
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: { VolumeSize: 250, VolumeType: gp3, Encrypted: true }
  gpu:
    min_workers: 0
    max_workers: 4
    resources: { CPU: 48, GPU: 4 }
    node_config:
      InstanceType: g6.12xlarge # four L4s of 24 GB; change `resources` with it
      IamInstanceProfile: { Name: evtcefr-worker }
      ImageId: *image
      BlockDeviceMappings: *disk
      # Cheaper, and may be taken away. Training and labeling go on from what they had finished.
      # InstanceMarketOptions: { MarketType: spot }

file_mounts:
  ~/evtcefr-source: .
rsync_exclude: ["**/.git"]
rsync_filter: [.gitignore, .rayignore]

setup_commands:
  - sudo apt-get update -qq && sudo apt-get install -y -qq build-essential
  # The image's own boto3 cannot be imported beside the cryptography that evtcefr brings, so it is renewed too.
  - pip install --constraint ~/evtcefr-source/constraints.txt ~/evtcefr-source boto3
  - python ~/evtcefr-source/jobs/check_node.py

# The dashboard, which takes jobs, stays on loopback: `ray dashboard cluster.yaml` tunnels to it over SSH.
head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
