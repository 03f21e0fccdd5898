# The service's workers become GPU workers. Its replicas decode their own photos, so a CPU worker would get no replica,
# and without one it would never turn ready.
- {op: replace, path: /spec/rayClusterConfig/workerGroupSpecs/0/groupName, value: gpu}
# Eight replicas of each deployment, which share their pods, and a quarter more during an update.
- {op: replace, path: /spec/rayClusterConfig/workerGroupSpecs/0/maxReplicas, value: 10}
- op: add
  path: /spec/rayClusterConfig/workerGroupSpecs/0/template/spec/tolerations/-
  value: {key: nvidia.com/gpu, operator: Exists}
- op: replace
  path: /spec/rayClusterConfig/workerGroupSpecs/0/template/spec/containers/0/resources
  value:
    requests: {cpu: "7", memory: 14Gi, nvidia.com/gpu: "1"}
    limits: {cpu: "7", memory: 14Gi, nvidia.com/gpu: "1"}
