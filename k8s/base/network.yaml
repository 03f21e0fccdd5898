apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: photoray
spec:
  podSelector: &photoray
    matchLabels: {app.kubernetes.io/name: photoray}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{podSelector: *photoray}]
    # KubeRay's operator, for the dashboard's API and the proxy's health.
    - from:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kuberay}}
      ports: [{port: 8265}, {port: 8000}]
    # The API's callers, Prometheus among them, and Ray's own metrics.
    - from:
        - namespaceSelector: {matchLabels: {photoray/client: "true"}}
      ports: [{port: 8000}, {port: 8080}]
  egress:
    - to: [{podSelector: *photoray}]
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    # S3, its token service, and the Kubernetes API.
    - ports: [{port: 443}, {port: 6443}]
