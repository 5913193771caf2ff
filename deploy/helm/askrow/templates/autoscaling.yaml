{{- if .Values.autoscaling.enabled }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ include "askrow.name" . }}-worker
  labels: {{- include "askrow.labels" . | nindent 4 }}
spec:
  scaleTargetRef:
    name: {{ include "askrow.name" . }}-worker
  minReplicaCount: {{ .Values.autoscaling.minReplicas }}
  maxReplicaCount: {{ .Values.autoscaling.maxReplicas }}
  triggers:
    # Any bot reports the whole installation's depth, running questions included, so this asks for a slot for each.
    - type: metrics-api
      metricType: AverageValue
      metadata:
        url: http://{{ include "askrow.name" . }}-bot.{{ .Release.Namespace }}.svc/metrics
        format: prometheus
        valueLocation: askrow_queue_depth
        targetValue: {{ .Values.worker.concurrency | quote }}
{{- end }}
