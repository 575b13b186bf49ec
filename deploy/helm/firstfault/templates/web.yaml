{{- $embedded := .Values.embedded.enabled }}
{{- $pod := dict "root" . "component" "web" "watches" $embedded
  "replicas" (ternary 1 .Values.web.replicas $embedded)
  "resources" (ternary .Values.embedded.resources .Values.web.resources $embedded) }}
{{- include "firstfault.deployment" $pod }}
      containers:
        - name: web
          command: [firstfault, serve, {{ if not $embedded }}--web-only, {{ end }}--host, 0.0.0.0, --port, "8000"]
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:  # it migrates before it listens
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 360
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:  # pages, the API and /metrics work without Redis
            httpGet: {path: "/readyz?exclude=redis", port: http}
            timeoutSeconds: 10
          {{- include "firstfault.container" $pod | nindent 10 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "firstfault.name" . }}
  {{- include "firstfault.metadata" . | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "firstfault.selector" . | nindent 4 }}
    app.kubernetes.io/component: web
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
