# Written by `npm run generate` from deploy/ and package.json.
apiVersion: v2
name: towline
description: A pull-based GitOps agent for Kubernetes
version: 0.1.0
appVersion: 0.1.0
