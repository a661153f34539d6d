# The engine reaches Ray through a node beside it, which takes no work.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: linelens
spec:
  template:
    metadata:
      labels: { ray-cluster: linelens }
    spec:
      shareProcessNamespace: true # A Ray node knows its driver by process id.
      initContainers:
        - name: ray
          image: linelens-ray
          restartPolicy: Always # A sidecar, so that it ends after the engine.
          command: [ray, start, --block]
          args:
            - --address=linelens-head-svc:6379
            - --num-cpus=0
            - --object-store-memory=500000000
          env:
            - { name: RAY_USAGE_STATS_ENABLED, value: "0" }
            - name: RAY_AUTH_TOKEN
              valueFrom: { secretKeyRef: { name: linelens, key: ray-token } }
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            - { name: objects, mountPath: /dev/shm }
      containers:
        - name: engine
          image: linelens-ray
          env:
            - name: RAY_AUTH_TOKEN
              valueFrom: { secretKeyRef: { name: linelens, key: ray-token } }
          resources:
            requests: { cpu: "2" }
          volumeMounts:
            - { name: objects, mountPath: /dev/shm }
      volumes:
        - { name: objects, emptyDir: { medium: Memory } }
