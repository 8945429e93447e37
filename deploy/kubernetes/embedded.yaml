# The embedded service: one pod, which takes in events by HTTP and keeps its state on a volume.
# Put your own config and image here, then:
#
#   kubectl create secret generic bayes-streamer -n monitoring --from-literal=token=$(openssl rand -hex 16)
#   kubectl apply -n monitoring -f deploy/kubernetes/embedded.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: bayes-streamer
data:
  config.yaml: |
    name: shop
    state_dir: /data/state
    write_token: ${STREAMER_TOKEN}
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
kind: StatefulSet
metadata:
  name: bayes-streamer
spec:
  replicas: 1
  serviceName: bayes-streamer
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
          env:
            - {name: STREAMER_TOKEN, valueFrom: {secretKeyRef: {name: bayes-streamer, key: token}}}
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
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 10Gi}}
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
