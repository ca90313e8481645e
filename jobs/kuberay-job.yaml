# kubectl apply --filename jobs/kuberay-job.yaml        Fill in REGISTRY and BUCKET, after the steps in docs/cluster.md.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: evtcefr-job
spec:
  # Any evtcefr command. To label: evtcefr label s3://BUCKET/corpus/ --model cefr --out s3://BUCKET/labels/
  entrypoint: >-
    evtcefr train cefr --data s3://BUCKET/essays.parquet --group-column prompt
    --workers 8 --out s3://BUCKET/runs/cefr --resume
  backoffLimit: 2 # after a lost head, the command goes on in a new cluster
  shutdownAfterJobFinishes: true

  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: { mode: token } # KubeRay makes the token, and gives it to every pod
    enableInTreeAutoscaling: true
    autoscalerOptions: { version: v2, idleTimeoutSeconds: 300 }

    headGroupSpec:
      rayStartParams: { num-cpus: "0" } # no worker runs here
      template:
        spec:
          serviceAccountName: evtcefr # give it access to the bucket
          containers:
            - name: ray
              image: REGISTRY/evtcefr
              env:
                - name: RAY_CLUSTER_NAMESPACE # where evtcefr reads how far the cluster may grow
                  valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
              resources:
                # The driver holds the training data and one copy of the encoder.
                limits: { cpu: "4", memory: 24Gi }

    workerGroupSpecs:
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
                resources:
                  # A pod must fit one machine. Ranks in one pod exchange gradients fastest.
                  limits: { cpu: "32", memory: 128Gi, nvidia.com/gpu: "4" }
