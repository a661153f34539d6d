apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: linelens
spec:
  replicas: 1 # A station has one engine. For more stations, add a set with another name.
  serviceName: linelens
  selector:
    matchLabels: { app: linelens }
  template:
    metadata:
      labels: { app: linelens }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: engine
          image: linelens
          ports:
            - { name: console, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /healthz, port: console }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: console }
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 4
          readinessProbe:
            httpGet: { path: /readyz, port: console }
            periodSeconds: 5
            timeoutSeconds: 3
          resources: # No limit on the processor: throttling would cost deadlines.
            requests: { cpu: "4", memory: 2Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: home, mountPath: /var/lib/linelens }
            - { name: config, mountPath: /etc/linelens, readOnly: true }
            - { name: secrets, mountPath: /run/secrets/linelens, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: config, configMap: { name: linelens } }
        - { name: secrets, secret: { secretName: linelens } }
        - { name: tmp, emptyDir: {} }
  volumeClaimTemplates:
    - metadata:
        name: home
      spec: # Local or block storage: the journal is SQLite, which NFS does not keep safe.
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 50Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: linelens
  labels: { app: linelens }
spec:
  clusterIP: None
  publishNotReadyAddresses: true # The console and the metrics say why it is not ready.
  selector: { app: linelens }
  ports:
    - { name: console, port: 8080, targetPort: console }
