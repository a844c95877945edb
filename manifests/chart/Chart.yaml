apiVersion: v2
name: weir
description: An admission webhook that guards the custom resources of the Flink and Spark operators
type: application
version: 0.3.0
appVersion: 0.3.0
keywords: [flink, spark, admission, webhook]
