# Where Ray's resources name a ConfigMap. Its name changes with its content, so new settings roll out like a new image.
nameReference:
  - kind: ConfigMap
    fieldSpecs:
      - {kind: RayJob, path: spec/submitterPodTemplate/spec/containers/envFrom/configMapRef/name}
      - {kind: RayJob, path: spec/rayClusterSpec/headGroupSpec/template/spec/containers/envFrom/configMapRef/name}
      - {kind: RayJob, path: spec/rayClusterSpec/workerGroupSpecs/template/spec/containers/envFrom/configMapRef/name}
      - {kind: RayService, path: spec/rayClusterConfig/headGroupSpec/template/spec/containers/envFrom/configMapRef/name}
      - {kind: RayService, path: spec/rayClusterConfig/workerGroupSpecs/template/spec/containers/envFrom/configMapRef/name}
