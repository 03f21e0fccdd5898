# For workload identity, annotate this account. KubeRay gives it the autoscaler's rights, which only the head can use.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: photoray
automountServiceAccountToken: false
---
# A pattern that kustomization.yaml copies. It is not applied itself.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: pattern
  annotations: {config.kubernetes.io/local-config: "true"}
spec:
  rayVersion: 2.61.0
  authOptions: {mode: token}
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 120
    securityContext: &unprivileged
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    volumeMounts: [{name: tmp, mountPath: /tmp}]

  # The head offers Ray no CPU, so no photo is read there. It holds the job's driver, and tolerates no spot node.
  headGroupSpec:
    rayStartParams: {num-cpus: "0", object-store-memory: "500000000"}
    template:
      metadata:
        labels: &labels {app.kubernetes.io/name: photoray}
        annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false", karpenter.sh/do-not-disrupt: "true"}
      spec:
        serviceAccountName: photoray
        automountServiceAccountToken: true
        enableServiceLinks: false
        securityContext: &not-root
          runAsNonRoot: true
          runAsUser: 1000
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: ray
            image: photoray
            securityContext: *unprivileged
            envFrom: &environment
              - configMapRef: {name: photoray}
              - secretRef: {name: photoray-s3, optional: true}
            resources:
              requests: {cpu: "2", memory: 6Gi}
              limits: {cpu: "2", memory: 6Gi}
            livenessProbe: &raylet-answers
              httpGet: {path: /api/healthz, port: 52365}
              initialDelaySeconds: 30
              periodSeconds: 10
              timeoutSeconds: 5
              failureThreshold: 12
            readinessProbe: &raylet-is-up
              httpGet: {path: /api/healthz, port: 52365}
              periodSeconds: 5
              timeoutSeconds: 5
              failureThreshold: 6
            volumeMounts: &mounts
              - {name: tmp, mountPath: /tmp}
              - {name: shared-memory, mountPath: /dev/shm}
        volumes: &volumes
          - {name: tmp, emptyDir: {sizeLimit: 20Gi}}
          - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 2Gi}}

  workerGroupSpecs:
    - groupName: cpu
      replicas: 1
      minReplicas: 1
      maxReplicas: 16
      rayStartParams: {object-store-memory: "1500000000"}
      template:
        metadata:
          labels: *labels
        spec:
          serviceAccountName: photoray
          enableServiceLinks: false
          securityContext: *not-root
          tolerations:
            - {key: cloud.google.com/gke-spot, operator: Exists}
            - {key: kubernetes.azure.com/scalesetpriority, operator: Exists}
            - {key: spot, operator: Exists}
          containers:
            - name: ray
              image: photoray
              securityContext: *unprivileged
              envFrom: *environment
              resources:
                requests: {cpu: "4", memory: 8Gi}
                limits: {cpu: "4", memory: 8Gi}
              livenessProbe: *raylet-answers
              readinessProbe: *raylet-is-up
              volumeMounts: *mounts
          volumes: *volumes
---
# The pod that submits a job and shows its log. Also a pattern.
apiVersion: v1
kind: PodTemplate
metadata:
  name: pattern
  annotations: {config.kubernetes.io/local-config: "true"}
template:
  metadata:
    labels: {app.kubernetes.io/name: photoray}
  spec:
    restartPolicy: Never
    automountServiceAccountToken: false
    securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
    containers:
      - name: submitter
        image: photoray
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
        envFrom: [{configMapRef: {name: photoray}}]
        resources:
          requests: {cpu: 100m, memory: 256Mi}
          limits: {cpu: "1", memory: 512Mi}
