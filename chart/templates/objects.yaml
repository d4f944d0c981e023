{{- /* The objects of deploy/, moved into the release's namespace. The CRDs are among them, since Helm never upgrades a crds/ folder. */}}
{{- range .Files.Get "generated/objects.yaml" | fromYamlArray }}
  {{- if .metadata.namespace }}
    {{- $_ := set .metadata "namespace" $.Release.Namespace }}
  {{- end }}
  {{- range .subjects }}
    {{- $_ := set . "namespace" $.Release.Namespace }}
  {{- end }}
  {{- if $.Values.commonLabels }}
    {{- $_ := set .metadata "labels" (merge (dict) (.metadata.labels | default dict) $.Values.commonLabels) }}
  {{- end }}
  {{- $annotations := get (dict "ServiceAccount" $.Values.serviceAccountAnnotations "Service" $.Values.serviceAnnotations) .kind }}
  {{- if $annotations }}
    {{- $_ := set .metadata "annotations" $annotations }}
  {{- end }}
---
{{ toYaml . }}
{{- end }}
