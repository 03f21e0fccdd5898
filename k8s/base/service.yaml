apiVersion: ray.io/v1
kind: RayService
metadata:
  name: photoray
spec:
  # After a change to the pods, traffic moves to a new cluster once that is ready. A change below rolls replica by replica.
  upgradeStrategy: {type: NewCluster}
  rayClusterDeletionDelaySeconds: 120
  excludeHeadPodFromServeSvc: true
  serveConfigV2: |
    logging_config: {log_level: WARNING, enable_access_log: false}
    applications:
      - name: photoray
        import_path: photoray.serve.application:build
        args:
          cores: 4  # a replica fills a CPU worker; on a GPU worker, one of each deployment shares them
          min_replicas: 2
          max_replicas: 8
          max_replicas_per_node: 1  # so that a lost pod never takes all of a deployment
          label: false
          ask: false
