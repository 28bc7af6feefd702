# What happens to the store. Run it with: rift run scenario.yaml
about: {{if gt (len .Services) 1}}A node is cut off, and later one{{else}}The node{{end}} is killed.
system: system.yaml
workload: {name: register}
duration: 12et   # of the store's election timeouts

faults:
{{- if gt (len .Services) 1}}
  - {at: 1et, for: 4et, partition: {shape: isolate, node: random}}
{{- end}}
  - {at: 7et, for: 2et, kill: {node: random}}
