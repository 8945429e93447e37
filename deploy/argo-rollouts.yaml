# A release gate for Argo Rollouts, on the experiment `canary` of configs/canary.yaml.
# Use it as an analysis step, after a step that sends the canary some traffic, and pass the id that the events carry.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: bayes-streamer
spec:
  args:
    - name: rollout
  metrics:
    - name: canary
      # Until the first request is counted, the answer is an error.
      initialDelay: 30s
      interval: 30s
      count: 60
      inconclusiveLimit: 60
      # Without this, sixty undecided looks would end as a success.
      consecutiveSuccessLimit: 1
      successCondition: result == "pass"
      failureCondition: result == "fail"
      provider:
        web:
          url: http://bayes-streamer.monitoring.svc:9464/api/v1/experiments/canary?rollout={{args.rollout}}
          jsonPath: "{$.gate}"
