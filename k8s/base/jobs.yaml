# Each retry starts a new cluster, and goes on from what was committed. The options come from the ConfigMap.

# The first scoring. It starts when it is applied.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: photoray-score
spec:
  entrypoint: photoray score "$PHOTORAY_SOURCE" --cluster auto
  backoffLimit: 2
  shutdownAfterJobFinishes: true
---
# Stays suspended. The CronJob runs a copy of it every night.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: photoray-nightly
spec:
  suspend: true
  entrypoint: photoray label "$PHOTORAY_SOURCE" --cluster auto
  backoffLimit: 2
  activeDeadlineSeconds: 79200
  shutdownAfterJobFinishes: true
---
# Starts when `suspend` is set to false.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: photoray-train
spec:
  suspend: true
  entrypoint: photoray train aesthetics --cluster auto --workers 1 --resume
  backoffLimit: 2
  shutdownAfterJobFinishes: true
