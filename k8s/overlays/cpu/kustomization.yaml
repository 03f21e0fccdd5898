apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: photoray
resources: [../../base]
images:
  - {name: photoray, newName: registry.example.com/photoray, newTag: 0.2.0-cpu}

configMapGenerator:
  - name: photoray
    behavior: merge
    literals:
      - PHOTORAY_SOURCE=s3://photos/uploads
      - PHOTORAY_TABLE=s3://photos/photoray.lance
      - PHOTORAY_ALLOW=s3://photos/uploads
      # The most model actors of a job. Each takes a worker pod.
      - PHOTORAY_WORKERS=16
      # For training
      - PHOTORAY_RATINGS=s3://photos/ratings.csv
      - PHOTORAY_PHOTOS=s3://photos/uploads
      - PHOTORAY_OUT=s3://photos/models/taste
