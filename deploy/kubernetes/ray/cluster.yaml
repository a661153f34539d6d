# Twelve places for the engine's eight workers, so that those of a dead node find new ones at once.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: linelens
spec:
  headGroupSpec:
    rayStartParams: { num-cpus: "0", include-dashboard: "false" }
    template:
      metadata: &metadata
        labels: { ray-cluster: linelens }
      spec:
        automountServiceAccountToken: false
        securityContext: &pod-security
          runAsNonRoot: true
          seccompProfile: { type: RuntimeDefault }
        containers:
          - name: ray
            image: linelens-ray
            ports:
              - { name: gcs-server, containerPort: 6379 }
            env: &environment
              - { name: RAY_USAGE_STATS_ENABLED, value: "0" }
              - { name: RAY_worker_niceness, value: "0" } # Ray's default yields to all other work.
              - name: RAY_AUTH_TOKEN
                valueFrom: { secretKeyRef: { name: linelens, key: ray-token } }
            # KubeRay's own probes need Ray's dashboard, which the image leaves out.
            readinessProbe:
              tcpSocket: { port: 6379 }
            livenessProbe:
              tcpSocket: { port: 6379 }
              initialDelaySeconds: 60
            resources:
              requests: { cpu: "1", memory: 2Gi }
              limits: { memory: 2Gi }
            securityContext: &container-security
              allowPrivilegeEscalation: false
              capabilities: { drop: [ALL] }
  workerGroupSpecs:
    - groupName: inspectors
      replicas: 3
      minReplicas: 3
      maxReplicas: 3
      rayStartParams: { num-cpus: "4", node-manager-port: "6380" }
      template:
        metadata: *metadata
        spec:
          automountServiceAccountToken: false
          securityContext: *pod-security
          topologySpreadConstraints:
            - maxSkew: 1
              topologyKey: kubernetes.io/hostname
              whenUnsatisfiable: ScheduleAnyway
              labelSelector:
                matchLabels: { ray.io/cluster: linelens, ray.io/group: inspectors }
          containers:
            - name: ray
              image: linelens-ray
              env: *environment
              readinessProbe:
                tcpSocket: { port: 6380 }
              livenessProbe:
                tcpSocket: { port: 6380 }
                initialDelaySeconds: 60
              resources:
                requests: { cpu: "4", memory: 4Gi }
                limits: { memory: 4Gi }
              securityContext: *container-security
---
# Ray runs whatever code it is sent, so only the cluster and its engine may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: linelens-ray
spec:
  podSelector:
    matchLabels: { ray-cluster: linelens }
  ingress:
    - from:
        - podSelector:
            matchLabels: { ray-cluster: linelens }
    - ports:
        - { port: 8080 }
