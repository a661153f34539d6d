# One engine with local workers: kubectl apply -k deploy/kubernetes/engine
resources: [engine.yaml]
images:
  - name: linelens
    newName: registry.example.com/linelens
    newTag: 0.1.0
configMapGenerator:
  - name: linelens
    files: [linelens.toml]
    options:
      disableNameSuffixHash: true # The engine takes up an edit without a restart.
