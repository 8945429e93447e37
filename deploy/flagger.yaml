# Release gates for Flagger, on the experiment `canary` of configs/canary.yaml.
# In `metadata`, `experiment` names the experiment and every other key is one of its labels. The values {name},
# {namespace} and {checksum} stand for those fields of Flagger's call; the events of both arms must carry the same.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: shop
spec:
  targetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: shop
  service:
    port: 80
  analysis:
    interval: 30s
    threshold: 5
    stepWeights: [5, 10, 25, 50]
    webhooks:
      - name: not-shown-worse
        type: rollout
        url: http://bayes-streamer.monitoring.svc:9464/api/v1/flagger/rollout
        metadata: {experiment: canary, rollout: "{checksum}"}
      - name: shown-worse
        type: rollback
        url: http://bayes-streamer.monitoring.svc:9464/api/v1/flagger/rollback
        metadata: {experiment: canary, rollout: "{checksum}"}
      - name: shown-no-worse
        type: confirm-promotion
        url: http://bayes-streamer.monitoring.svc:9464/api/v1/flagger/confirm-promotion
        metadata: {experiment: canary, rollout: "{checksum}"}
