# Three brokers, for a site that has no Kafka. It needs the Strimzi operator. The chart's values are then:
#   kafka: {brokers: [kafka-kafka-bootstrap:9092], sasl: scram-sha-512, user: ibscope, existingSecret: ibscope}
apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
metadata:
  name: brokers
  labels: {strimzi.io/cluster: kafka}
spec:
  replicas: 3
  roles: [controller, broker]
  storage: {type: persistent-claim, size: 200Gi}
---
apiVersion: kafka.strimzi.io/v1
kind: Kafka
metadata:
  name: kafka
spec:
  kafka:
    listeners:
      - {name: plain, port: 9092, type: internal, tls: false, authentication: {type: scram-sha-512}}
    config:
      default.replication.factor: 3
      offsets.topic.replication.factor: 3
      min.insync.replicas: 2
  entityOperator:
    userOperator: {}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: ibscope
  labels: {strimzi.io/cluster: kafka}
spec:
  authentication: {type: scram-sha-512}
