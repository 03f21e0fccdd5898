# KubeRay's own RayCronJob is alpha and lets runs overlap.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: photoray-nightly
spec:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  failedJobsHistoryLimit: 7
  jobTemplate:
    spec:
      # A lost launcher is replaced, and follows the same run. A failed run fails this Job at once.
      backoffLimit: 6
      podFailurePolicy:
        rules: [{action: FailJob, onExitCodes: {operator: In, values: [3]}}]
      activeDeadlineSeconds: 82800
      template:
        metadata:
          labels: {app.kubernetes.io/name: photoray}
        spec:
          serviceAccountName: photoray-nightly
          restartPolicy: Never
          securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: launcher
              image: photoray
              command: [python, /launcher/nightly.py, photoray-nightly, /var/run/secrets/kubernetes.io/serviceaccount]
              terminationMessagePolicy: FallbackToLogsOnError
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              resources:
                requests: {cpu: 10m, memory: 64Mi}
                limits: {cpu: 500m, memory: 128Mi}
              volumeMounts: [{name: launcher, mountPath: /launcher}]
          volumes: [{name: launcher, configMap: {name: photoray-launcher}}]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: photoray-nightly
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: photoray-nightly
rules:
  - {apiGroups: [ray.io], resources: [rayjobs], verbs: [get], resourceNames: [photoray-nightly]}
  - {apiGroups: [ray.io], resources: [rayjobs], verbs: [get, delete], resourceNames: [photoray-nightly-run]}
  - {apiGroups: [ray.io], resources: [rayjobs], verbs: [create]} # Kubernetes cannot limit this verb by name
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: photoray-nightly
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: photoray-nightly}
subjects: [{kind: ServiceAccount, name: photoray-nightly}]
