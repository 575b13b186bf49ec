{{/*
Each takes a dict: `root`, `component`, `resources`, and `watches` for a pod that reads the cluster.
The Deployment stops inside the pod's spec, and the caller adds its containers.
*/}}
{{- define "firstfault.deployment" -}}
{{- $values := .root.Values -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "firstfault.name" .root }}-{{ .component }}
  {{- include "firstfault.metadata" .root | nindent 2 }}
spec:
  replicas: {{ .replicas }}
  {{- if $values.embedded.enabled }}
  strategy: {type: Recreate}  # the volume has one writer
  {{- else }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  {{- end }}
  selector:
    matchLabels:
      {{- include "firstfault.selector" .root | nindent 6 }}
      app.kubernetes.io/component: {{ .component }}
  template:
    metadata:
      labels:
        {{- include "firstfault.labels" .root | nindent 8 }}
        app.kubernetes.io/component: {{ .component }}
        {{- with $values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations: {{ toJson $values.podAnnotations }}
    spec:
      {{- if .watches }}
      serviceAccountName: {{ include "firstfault.name" .root }}
      {{- end }}
      automountServiceAccountToken: {{ .watches }}
      enableServiceLinks: false  # they would add FIRSTFAULT_PORT and others to our settings
      securityContext: {{ toJson $values.podSecurityContext }}
      {{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- with $values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "firstfault.selector" .root | nindent 14 }}
              app.kubernetes.io/component: {{ .component }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if $values.embedded.enabled }}
        - name: data
          persistentVolumeClaim:
            claimName: {{ $values.embedded.existingClaim | default (include "firstfault.name" .root) | quote }}
        {{- end }}
        {{- range concat $values.volumes (ternary $values.watcherVolumes list .watches) }}
        - {{ toJson . }}
        {{- end }}
{{- end }}

{{- define "firstfault.container" -}}
{{- $values := .root.Values -}}
image: {{ printf "%s:%s" $values.image.repository (toString ($values.image.tag | default .root.Chart.AppVersion)) | quote }}
imagePullPolicy: {{ $values.image.pullPolicy }}
resources: {{ toJson .resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  {{- if $values.embedded.enabled }}
  - {name: data, mountPath: /var/lib/firstfault}
  {{- end }}
  {{- range concat $values.volumeMounts (ternary $values.watcherVolumeMounts list .watches) }}
  - {{ toJson . }}
  {{- end }}
{{ include "firstfault.settings" .root }}
{{- end }}
