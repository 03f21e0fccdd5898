# A copy of the CPU group, with a GPU. It starts at no pods.
- {op: copy, from: /spec/rayClusterSpec/workerGroupSpecs/0, path: /spec/rayClusterSpec/workerGroupSpecs/-}
- {op: replace, path: /spec/rayClusterSpec/workerGroupSpecs/1/groupName, value: gpu}
- {op: replace, path: /spec/rayClusterSpec/workerGroupSpecs/1/replicas, value: 0}
- {op: replace, path: /spec/rayClusterSpec/workerGroupSpecs/1/minReplicas, value: 0}
- {op: replace, path: /spec/rayClusterSpec/workerGroupSpecs/1/maxReplicas, value: 8}
- op: add
  path: /spec/rayClusterSpec/workerGroupSpecs/1/template/spec/tolerations/-
  value: {key: nvidia.com/gpu, operator: Exists}
- op: replace
  path: /spec/rayClusterSpec/workerGroupSpecs/1/template/spec/containers/0/resources
  value:
    requests: {cpu: "7", memory: 14Gi, nvidia.com/gpu: "1"}
    limits: {cpu: "7", memory: 14Gi, nvidia.com/gpu: "1"}
# Decoders never ask the autoscaler for nodes, so their group starts with what they need.
- {op: replace, path: /spec/rayClusterSpec/workerGroupSpecs/0/replicas, value: 8}
- {op: replace, path: /spec/rayClusterSpec/workerGroupSpecs/0/minReplicas, value: 8}
