{{- if and .Values.embedded.enabled (not .Values.embedded.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "firstfault.name" . }}
  {{- include "firstfault.metadata" . | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep  # the history outlives `helm uninstall`
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.embedded.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ .Values.embedded.size | quote }}}
{{- end }}
