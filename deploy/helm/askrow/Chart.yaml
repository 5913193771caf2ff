apiVersion: v2
name: askrow
description: Ask your company's database a question in Slack or Teams and get a checked answer in the thread.
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0"
