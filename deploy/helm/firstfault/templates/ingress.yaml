{{- if .Values.ingress.enabled }}
{{- if not .Values.url }}{{ fail "ingress.enabled needs `url`, such as https://firstfault.example.com." }}{{ end }}
{{- $url := urlParse (lower .Values.url) }}
{{- $name := include "firstfault.name" . }}
{{- /* Most controllers pass WebSockets on unasked, and F5's NGINX does not. An error document may be 10 MiB. */}}
{{- $annotations := dict
  "nginx.org/websocket-services" $name
  "nginx.org/client-max-body-size" "11m"
  "nginx.ingress.kubernetes.io/proxy-body-size" "11m" }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  {{- include "firstfault.metadata" . | nindent 2 }}
  annotations: {{- mergeOverwrite $annotations .Values.ingress.annotations | toYaml | nindent 4 }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecretName }}
  tls:
    - {hosts: [{{ quote $url.hostname }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $url.hostname }}
      http:
        paths:
          - path: {{ (urlParse .Values.url).path | trimSuffix "/" | default "/" | quote }}
            pathType: Prefix
            backend:
              service: {name: {{ $name }}, port: {name: http}}
{{- end }}
