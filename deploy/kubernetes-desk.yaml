# The review desk, on the store and the secret of kubernetes.yaml. docs/operations.md has the steps, and TLS.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: erisk-monitor-desk
  labels: &labels
    app.kubernetes.io/name: erisk-monitor-desk
spec:
  # Sessions are in the store, so any pod can answer any request.
  replicas: 2
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: desk
          # The same as in kubernetes.yaml.
          image: registry.example.org/erisk-monitor:0.1.0.dev0-model1
          args: [desk]
          env:
            - {name: MONITOR_DESK_HOST, value: 0.0.0.0}
          # The store, and Kafka's login for reading the writings.
          envFrom:
            - secretRef: {name: erisk-monitor}
          ports:
            - {name: http, containerPort: 8080}
          # The icon needs no login and no store, so in an outage the desk stays up to say so.
          startupProbe:
            httpGet: &icon {path: /static/icon.svg, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: *icon
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: numba, mountPath: /var/cache/numba}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: numba
          emptyDir: {sizeLimit: 128Mi}
        - name: tmp
          emptyDir: {sizeLimit: 128Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: erisk-monitor-desk
spec:
  selector:
    app.kubernetes.io/name: erisk-monitor-desk
  ports:
    - {name: http, port: 8080, targetPort: http}
