# Workers on Kafka. They keep nothing on disk, so scale `replicas` freely, up to the config's `shards`.
# Put your own config and image here, then: kubectl apply -n monitoring -f deploy/kubernetes/kafka.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: bayes-streamer
data:
  config.yaml: |
    name: shop
    kafka:
      bootstrap: kafka.kafka.svc:9092
    listen: 0.0.0.0:9464
    # Where people reach the page; this is right under `kubectl port-forward service/bayes-streamer 9464`.
    public_url: http://localhost:9464
    notify:
      - alertmanager: http://alertmanager.monitoring.svc:9093
    sources:
      requests: {time: ts}
    metrics:
      errors:
        by: [service]
        model: proportion
        value: status >= 500
        half_life: 10m
        alerts:
          spike: proportion > 2%
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bayes-streamer
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: bayes-streamer}
  template:
    metadata:
      labels: {app.kubernetes.io/name: bayes-streamer}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: streamer
          image: bayes-streamer:0.1.0
          args: [run, /etc/streamer/config.yaml]
          ports:
            - {name: http, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/streamer, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - {name: config, configMap: {name: bayes-streamer}}
        - {name: data, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: bayes-streamer
  labels: {app.kubernetes.io/name: bayes-streamer}
spec:
  selector: {app.kubernetes.io/name: bayes-streamer}
  ports:
    - {name: http, port: 9464, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: bayes-streamer
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: bayes-streamer}
