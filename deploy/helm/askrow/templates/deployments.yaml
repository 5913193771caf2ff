{{- $name := include "askrow.name" . }}
{{- range $role := list "bot" "worker" }}
{{- $own := get $.Values $role }}
{{- $worker := eq $role "worker" }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $role }}
  labels: {{- include "askrow.labels" $ | nindent 4 }}
spec:
  {{- if not (and $worker $.Values.autoscaling.enabled) }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels: {{- include "askrow.labels" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
  template:
    metadata:
      labels: {{- include "askrow.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $role }}
      annotations:
        # Settings are read at start, so a change must restart the pods.
        checksum/settings: {{ list $.Values.config $.Values.secrets | toJson | sha256sum | quote }}
        {{- with $.Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      # Kubernetes would else set variables that begin with ASKROW_.
      enableServiceLinks: false
      automountServiceAccountToken: false
      {{- with $.Values.serviceAccountName }}
      serviceAccountName: {{ . }}
      {{- end }}
      terminationGracePeriodSeconds: {{ $own.terminationGracePeriodSeconds | default 30 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
      nodeSelector: {{ toJson $.Values.nodeSelector }}
      tolerations: {{ toJson $.Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "askrow.labels" $ | nindent 14 }}
              app.kubernetes.io/component: {{ $role }}
      containers:
        - name: {{ $role }}
          image: "{{ required "Set image.repository to where you pushed the image." $.Values.image.repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}"
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args: [{{ $role }}, --host, 0.0.0.0, --port, "3000"{{ if $worker }}, --concurrency, {{ $own.concurrency | quote }}{{ end }}]
          ports:
            - name: http
              containerPort: 3000
          env:
            - name: ASKROW_CONFIG
              value: /etc/askrow/askrow.toml
            {{- range $variable, $value := $.Values.env }}
            - name: {{ $variable }}
              value: {{ include "askrow.text" $value }}
            {{- end }}
          {{- if or $.Values.existingSecret $.Values.secrets }}
          envFrom:
            {{- with $.Values.existingSecret }}
            - secretRef:
                name: {{ . }}
            {{- end }}
            {{- if $.Values.secrets }}
            - secretRef:
                name: {{ $name }}-values
            {{- end }}
          {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: {{ $worker | ternary 300 30 }}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 15
            timeoutSeconds: 5
            failureThreshold: 4
          {{- if not $worker }}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Events still arrive until every proxy has heard that the pod is leaving.
            preStop:
              sleep:
                seconds: 5
          {{- end }}
          resources: {{ toJson $own.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/askrow, readOnly: true}
            - {name: home, mountPath: /var/lib/askrow}
            - {name: tmp, mountPath: /tmp}
            {{- with $.Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        {{- with $.Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-{{ $role }}
  labels: {{- include "askrow.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "askrow.labels" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
{{- end }}
