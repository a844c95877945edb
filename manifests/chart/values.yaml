# Turns every rule that is not off to `warn`: weir then refuses nothing and adds nothing to a spec.
# It still writes Events and its annotations. To end a trial, set this to false; do not just leave it out.
trial: false

# weir's configuration file. The webhook registrations follow it too.
config: {}
#  flinkOperator: {configMap: flink/flink-operator-config}    # if weir does not find it
#  modes: {default: enforce, blocked-delete: warn}
#  namespaces: {sandbox: {modes: {default: "off"}}, team-a-*: {modes: {default: warn}}}
#  registration: {failurePolicy: {stale-status: Fail}, onlyNamespaces: [streaming]}

image:
  repository: weir
  # Empty means the chart's appVersion.
  tag: ""
  # Wins over the tag: sha256:...
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2

# The webhook's port. Private GKE clusters let the control plane reach 10250 with no firewall rule.
# On EKS Fargate the kubelet holds 10250 at the pod's address, so choose another, such as 10260.
port: 10250
# Probes and metrics.
opsPort: 8080
# For a control plane that cannot reach pods. Needs another `port`, because the kubelet has 10250.
hostNetwork: false

service:
  port: 443
  ipFamilyPolicy: PreferDualStack
  # Empty means the cluster's own order.
  ipFamilies: []

# How long a stopping pod keeps serving, while the cluster stops sending it calls.
drainSeconds: 10

reconciler:
  # Off, weir finds no crash loops or stuck deletes, and may patch no FlinkDeployment.
  enabled: true

rbac:
  # With config.registration.onlyNamespaces, weir gets Roles there, so those namespaces must exist.
  # false gives it a ClusterRole all the same.
  namespaced: auto
  # Where the operators run. Empty lets weir get pods and list Leases anywhere, to tell which pod is in charge.
  operatorNamespaces: []
  # ValidatingAdmissionPolicies that hold weir's account to its own fields. They need Kubernetes 1.30.
  admissionPolicy: true

certificates:
  # self-managed, cert-manager or files
  mode: self-managed
  certManager:
    # An issuer that fills ca.crt, such as {kind: ClusterIssuer, name: internal}. Empty makes a CA for weir.
    issuerRef: {}
  files:
    # A Secret of yours with tls.crt and tls.key.
    secretName: ""
    # The CA that signed it, in PEM.
    caBundle: ""

callers:
  # In PEM. Only callers with a certificate from this CA are served.
  clientCA: ""
  # Only callers that have this secret in the webhook's path are served. Empty lets weir make one.
  pathSecret: ""

networkPolicy:
  enabled: false
  # Peers that may call the webhook, which is the control plane. Empty means any.
  webhookFrom: []
  # Peers that may read the metrics. Empty means any.
  metricsFrom: []
  # weir needs DNS, the API server and the JobManagers' REST ports. Empty means anywhere.
  egress: []

monitoring:
  serviceMonitor:
    enabled: false
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
    # Where people can open docs/runbook.md. Each alert links to a section of it.
    runbookUrl: ""
  dashboard:
    # A ConfigMap for Grafana's sidecar.
    enabled: false
    labels:
      grafana_dashboard: "1"

resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 256Mi

priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
podLabels: {}
podAnnotations: {}

# More for `weir serve` and its container.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
