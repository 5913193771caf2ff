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
          {{- $paths := dict "/slack/events" "Exact" "/api/messages" "Exact" }}
          {{- if .Values.ingress.api }}
          {{- $paths = merge $paths (dict "/v1" "Prefix" "/mcp" "Exact" "/openapi.json" "Exact" "/.well-known/oauth-protected-resource" "Prefix") }}
          {{- end }}
          {{- range $path, $type := $paths }}
          - path: {{ $path }}
            pathType: {{ $type }}
            backend:
              service:
                name: {{ include "askrow.name" $ }}-bot
                port:
                  name: http
          {{- end }}
{{- end }}
