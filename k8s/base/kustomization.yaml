apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [cluster.yaml, jobs.yaml, nightly.yaml, service.yaml, network.yaml]
configurations: [references.yaml]

configMapGenerator:
  - name: photoray # an overlay adds the PHOTORAY_* options
    literals: [AWS_EC2_METADATA_DISABLED=true]
  - name: photoray-serve
    envs: [serve.env]
  - name: photoray-launcher
    files: [nightly.py]

# Every job and the service get a cluster of their own, from the one in cluster.yaml.
replacements:
  - source: {kind: RayCluster, fieldPath: spec}
    targets:
      - {select: {kind: RayJob}, fieldPaths: [spec.rayClusterSpec], options: {create: true}}
      - {select: {kind: RayService}, fieldPaths: [spec.rayClusterConfig], options: {create: true}}
  - source: {kind: PodTemplate, fieldPath: template}
    targets:
      - {select: {kind: RayJob}, fieldPaths: [spec.submitterPodTemplate], options: {create: true}}
transformers: [service-pods.yaml]
