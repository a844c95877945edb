# The specs of the Flink operator's kinds, in the form of a CRD's schema. Four keys are weir's own:
#   isPod: Kubernetes' own types know its fields.
#   since, before: the operator's release that brought it, and the schema until then, if there was one.
#   orAfter: a later version of Flink is allowed too.
parts:
- &text {type: string}
- &whole {type: integer}
- &flag {type: boolean}
- &texts {type: array, items: *text}
- &labels {type: object, additionalProperties: *text}
- &quantities {type: object, additionalProperties: {x-kubernetes-int-or-string: true}}
- &pod {type: object, isPod: true}
- &keys {since: "1.13", before: *labels}
- &job
  type: object
  properties:
    allowNonRestoredState: *flag
    args: *texts
    autoscalerResetNonce: *whole
    checkpointTriggerNonce: *whole
    entryClass: *text
    initialSavepointPath: *text
    jarURI: *text
    parallelism: *whole
    savepointRedeployNonce: *whole
    savepointTriggerNonce: *whole
    state: {type: string, enum: [running, suspended]}
    upgradeMode: {type: string, enum: [last-state, savepoint, stateless]}
- &process
  type: object
  properties:
    podTemplate: *pod
    replicas: *whole
    resource:
      type: object
      properties: {cpu: {type: number}, ephemeralStorage: *text, memory: *text}
    resources:
      since: "1.16"
      type: object
      properties:
        claims: {type: array, items: {type: object, properties: {name: *text, request: *text}}}
        limits: *quantities
        requests: *quantities

flinkdeployments:
  properties:
    spec:
      type: object
      properties:
        flinkConfiguration: *keys
        flinkVersion:
          type: string
          enum: [v1_13, v1_14, v1_15, v1_16, v1_17, v1_18, v1_19, v1_20, v2_0, v2_1, v2_2, v2_3, v2_4]
          orAfter: v2_4
        image: *text
        imagePullPolicy: *text
        ingress:
          type: object
          properties:
            annotations: *labels
            className: *text
            labels: *labels
            template: *text
            tls: {type: array, items: {type: object, properties: {hosts: *texts, secretName: *text}}}
        job: *job
        jobManager: *process
        logConfiguration: *labels
        mode: {type: string, enum: [native, standalone]}
        podTemplate: *pod
        restartNonce: *whole
        serviceAccount: *text
        taskManager: *process

flinksessionjobs:
  properties:
    spec:
      type: object
      properties: {deploymentName: *text, flinkConfiguration: *keys, job: *job, restartNonce: *whole}

flinkstatesnapshots:
  properties:
    spec:
      type: object
      properties:
        backoffLimit: *whole
        checkpoint: {type: object}
        jobReference:
          type: object
          properties: {kind: {type: string, enum: [FlinkDeployment, FlinkSessionJob]}, name: *text}
        savepoint:
          type: object
          properties:
            alreadyExists: *flag
            disposeOnDelete: *flag
            formatType: {type: string, enum: [CANONICAL, NATIVE, UNKNOWN]}
            path: *text
