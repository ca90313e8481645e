# serve deploy jobs/serve.yaml        (docs/serving.md explains every setting)
#
# evtcefr must be installed on every node: `serve deploy` uploads no code. The key does not belong in this
# file. Set EVTCEFR_API_KEY on the head node before `ray start`.

proxy_location: HeadOnly
http_options:
  host: 127.0.0.1 # 0.0.0.0 lets other hosts connect; they then need the key
  port: 8000
controller_options:
  runtime_env:
    env_vars:
      # Makes a request retryable (503, not 500) if the ingress dies under it.
      RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH: evtcefr.serving.proxy.middlewares
logging_config:
  enable_access_log: false

applications:
  - name: evtcefr
    import_path: evtcefr.serving.application:build
    args:
      # A model is a ready one, a Hub id, an s3:// address, or an absolute path that every node shares.
      # Name any number of them. To roll out a new one, change its line and deploy again.
      evt:
        model: evt@2
        min_replicas: 1 # 0 gives up the last replica when idle
        max_replicas: 2
        # cpus: 4   # for each replica; set it on a cluster of CPU nodes
        # gpus: 0.5 # for each replica; left out, 0.25 if the cluster has GPUs
      cefr:
        model: cefr@2 # for non-commercial use: see `evtcefr models`
        min_replicas: 1
        max_replicas: 2
      open: false # true answers other hosts without a key
      cors_origins: []
