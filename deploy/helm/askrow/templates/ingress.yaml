{{- if .Values.ingress.enabled }}
{{- $host := required "Set ingress.host." .Values.ingress.host }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "askrow.name" . }}
  labels: {{- include "askrow.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - hosts: [{{ $host | quote }}]
      secretName: {{ . }}
  {{- end }}
  rules:
    - host: {{ $host | quote }}
      http:
        paths:
          {{- range list "/slack/events" "/api/messages" }}
          - path: {{ . }}
            pathType: Exact
            backend:
              service:
                name: {{ include "askrow.name" $ }}-bot
                port:
                  name: http
          {{- end }}
{{- end }}
