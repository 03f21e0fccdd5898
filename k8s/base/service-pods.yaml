# How the service's pods differ from a job's.
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: service-pods
target: {kind: RayService}
patch: |
  - op: add
    path: /spec/rayClusterConfig/headGroupSpec/template/spec/containers/0/envFrom/-
    value: {configMapRef: {name: photoray-serve}}
  - op: add
    path: /spec/rayClusterConfig/headGroupSpec/template/spec/containers/0/envFrom/-
    value: {secretRef: {name: photoray-tokens}}
  - op: add
    path: /spec/rayClusterConfig/workerGroupSpecs/0/template/spec/containers/0/envFrom/-
    value: {configMapRef: {name: photoray-serve}}
  - op: add
    path: /spec/rayClusterConfig/workerGroupSpecs/0/template/spec/containers/0/envFrom/-
    value: {secretRef: {name: photoray-tokens}}
  # Three deployments of eight replicas, and a quarter more during an update.
  - {op: replace, path: /spec/rayClusterConfig/workerGroupSpecs/0/maxReplicas, value: 30}
  # A worker gets traffic while its proxy has a replica to send it to, and is not being drained.
  - op: replace
    path: /spec/rayClusterConfig/workerGroupSpecs/0/template/spec/containers/0/readinessProbe
    value: {httpGet: {path: /-/healthz, port: 8000}, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 2}
  - op: add
    path: /spec/rayClusterConfig/workerGroupSpecs/0/template/spec/containers/0/ports
    value: [{name: serve, containerPort: 8000}]
