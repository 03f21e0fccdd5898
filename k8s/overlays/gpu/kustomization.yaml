# The CPU overlay's settings, with GPU workers for the models. A job keeps its CPU workers, which decode.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: photoray
resources: [../cpu]
images:
  - {name: registry.example.com/photoray, newTag: 0.2.0-cu130}

configMapGenerator:
  - name: photoray
    behavior: merge
    literals: [PHOTORAY_DEVICE=cuda, PHOTORAY_WORKERS=2]

patches:
  - {target: {kind: RayJob}, path: job-workers.yaml}
  - {target: {kind: RayService}, path: service-workers.yaml}
