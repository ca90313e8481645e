# kubectl apply --filename jobs/kuberay-service.yaml    Fill in REGISTRY, after the steps in docs/cluster.md.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: evtcefr
spec:
  # As jobs/serve.yaml, but reachable inside Kubernetes, with the key. docs/serving.md explains every setting.
  serveConfigV2: |
    proxy_location: EveryNode
    http_options:
      host: 0.0.0.0
      port: 8000
    controller_options:
      runtime_env:
        env_vars:
          RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH: evtcefr.serving.proxy.middlewares
    logging_config:
      enable_access_log: false
    applications:
      - name: evtcefr
        import_path: evtcefr.serving.application:build
        args:
          ingress: { replicas: 2 } # on the head and on the CPU pod
          # With min_replicas 0, no GPU runs while nobody asks, and the first request waits for one.
          evt:
            model: evt@2
            min_replicas: 0
            max_replicas: 4
            cpus: 2
            gpus: 0.5
          cefr:
            model: cefr@2 # for non-commercial use: see `evtcefr models`
            min_replicas: 0
            max_replicas: 4
            cpus: 2
            gpus: 0.5

  rayClusterConfig:
    rayVersion: "2.61.0"
    authOptions: { mode: token } # KubeRay makes the token, and gives it to every pod
    enableInTreeAutoscaling: true
    autoscalerOptions: { version: v2, idleTimeoutSeconds: 300 }

    headGroupSpec:
      rayStartParams: { num-cpus: "0" } # no model runs here
      template:
        spec:
          serviceAccountName: evtcefr # give it access to the bucket, if a model lies there
          containers:
            - name: ray
              image: REGISTRY/evtcefr
              env: &variables
                - name: EVTCEFR_API_KEY
                  valueFrom: { secretKeyRef: { name: evtcefr-key, key: key } }
                - name: RAY_CLUSTER_NAMESPACE # where evtcefr reads how far the cluster may grow
                  valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
              resources:
                limits: { cpu: "2", memory: 8Gi }

    workerGroupSpecs:
      # Takes requests beside the head, so that no one pod is needed for an answer.
      - groupName: cpu
        replicas: 1
        minReplicas: 1
        maxReplicas: 1
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: evtcefr
            containers:
              - name: ray
                image: REGISTRY/evtcefr
                env: *variables
                resources:
                  limits: { cpu: "2", memory: 8Gi }
      - groupName: gpu
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: evtcefr
            tolerations: [{ key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }]
            containers:
              - name: ray
                image: REGISTRY/evtcefr
                env: *variables
                resources:
                  limits: { cpu: "4", memory: 16Gi, nvidia.com/gpu: "1" }
