# The service alone: Kafka, PostgreSQL and Prometheus are the cluster's. docs/operations.md has the steps.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: erisk-monitor
  labels:
    app.kubernetes.io/name: erisk-monitor
spec:
  replicas: 2
  # A pod that cannot start, as with a model that the store refuses, then costs no running worker.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  minReadySeconds: 15
  selector:
    matchLabels:
      app.kubernetes.io/name: erisk-monitor
  template:
    metadata:
      labels:
        app.kubernetes.io/name: erisk-monitor
    spec:
      automountServiceAccountToken: false
      # A Service whose name starts with "monitor" would otherwise add variables with the settings' prefix.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: erisk-monitor
      containers:
        - name: monitor
          # Yours: deploy/Dockerfile's image, with your model added.
          image: registry.example.org/erisk-monitor:0.1.0.dev0-model1
          args: [serve]
          env:
            - {name: MONITOR_MODEL, value: /models/monitor.model}
            - {name: MONITOR_HTTP_HOST, value: 0.0.0.0}
            # Required by name: with no store given, each pod would keep an SQLite file of its own.
            - name: MONITOR_STORE
              valueFrom:
                secretKeyRef: {name: erisk-monitor, key: MONITOR_STORE}
          # MONITOR_KAFKA, and any other setting.
          envFrom:
            - secretRef: {name: erisk-monitor}
          ports:
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          # This stays well during an outage of Kafka or the store, which a restart would not mend.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 3
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 1536Mi}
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
