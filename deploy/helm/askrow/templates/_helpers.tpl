{{- define "askrow.name" -}}
{{- contains "askrow" .Release.Name | ternary .Release.Name (printf "%s-askrow" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end -}}

{{- define "askrow.labels" -}}
app.kubernetes.io/name: askrow
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* Helm reads every number as a float, and would write 20000000 as 2e+07. */}}
{{- define "askrow.text" -}}
{{- kindIs "string" . | ternary . (toJson .) | quote -}}
{{- end -}}
