{{- if not (or .Values.existingSecret .Values.secrets.ASKROW_REDIS_URL .Values.env.ASKROW_REDIS_URL) }}
{{- fail "Askrow needs a Redis. Set existingSecret to a Secret that holds ASKROW_REDIS_URL, or set secrets.ASKROW_REDIS_URL." }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "askrow.name" . }}
  labels: {{- include "askrow.labels" . | nindent 4 }}
data:
  askrow.toml: {{ .Values.config | quote }}
{{- with .Values.secrets }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "askrow.name" $ }}-values
  labels: {{- include "askrow.labels" $ | nindent 4 }}
stringData:
  {{- range $name, $value := . }}
  {{ $name }}: {{ include "askrow.text" $value }}
  {{- end }}
{{- end }}
