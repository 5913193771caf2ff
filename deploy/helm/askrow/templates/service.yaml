apiVersion: v1
kind: Service
metadata:
  name: {{ include "askrow.name" . }}-bot
  labels: {{- include "askrow.labels" . | nindent 4 }}
spec:
  selector: {{- include "askrow.labels" . | nindent 4 }}
    app.kubernetes.io/component: bot
  ports:
    - name: http
      port: 80
      targetPort: http
