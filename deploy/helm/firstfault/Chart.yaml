apiVersion: v2
name: firstfault
description: Which pod of a training job on Kubernetes failed first, why, and how much backoff is spent.
type: application
version: 0.2.0
appVersion: 0.2.0
