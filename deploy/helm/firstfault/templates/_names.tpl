{{- define "firstfault.name" -}}
{{- ternary .Release.Name (printf "%s-firstfault" .Release.Name) (contains "firstfault" .Release.Name) | trunc 54 | trimSuffix "-" -}}
{{- end }}

{{- define "firstfault.selector" -}}
app.kubernetes.io/name: firstfault
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "firstfault.labels" -}}
{{ include "firstfault.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "firstfault.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "firstfault.labels" . | nindent 2 }}
{{- end }}
