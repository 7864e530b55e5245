apiVersion: v2
name: ibscope
description: How busy every InfiniBand link is, whether it is healthy, and who is using it
type: application
# A release stamps both.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
