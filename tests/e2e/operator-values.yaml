# For the Flink operator's own chart.
webhook: {create: false}
watchNamespaces: [weir-e2e-flink-jobs]
# The operator reads a session job's jar itself.
operatorVolumes:
  create: true
  data: [{name: job, configMap: {name: job}}, {name: artifacts, emptyDir: {}}]
operatorVolumeMounts:
  create: true
  data: [{name: job, mountPath: /opt/job}, {name: artifacts, mountPath: /opt/flink/artifacts}]
# On a busy machine the operator may be slow to answer.
operatorHealth:
  livenessProbe: {timeoutSeconds: 30}
  startupProbe: {timeoutSeconds: 30}
jvmArgs:
  operator: >-
    -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1
    --add-opens=java.base/java.lang=ALL-UNNAMED --add-opens=java.base/java.util=ALL-UNNAMED
defaultConfiguration:
  flink-conf.yaml: |
    kubernetes.operator.reconcile.interval: 10 s
    kubernetes.operator.observer.progress-check.interval: 3 s
    kubernetes.operator.observer.rest-ready.delay: 3 s
    kubernetes.operator.flink.client.timeout: 60 s
    kubernetes.jobmanager.cpu.limit-factor: 10
    kubernetes.taskmanager.cpu.limit-factor: 10
    env.java.opts.all: -XX:TieredStopAtLevel=1 --add-opens=java.base/java.lang=ALL-UNNAMED --add-opens=java.base/java.util=ALL-UNNAMED
