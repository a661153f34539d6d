# The engine with its workers on KubeRay: kubectl apply -k deploy/kubernetes/ray
resources: [../engine, cluster.yaml]
patches:
  - path: engine.yaml
images:
  - name: linelens-ray
    newName: registry.example.com/linelens-ray
    newTag: 0.1.0
configMapGenerator:
  - name: linelens
    behavior: replace
    files: [linelens.toml]
