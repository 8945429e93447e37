name: ${NAME}
kafka:
  bootstrap: ${BOOTSTRAP}
sources:
  requests:
    topics: ["${TOPIC}"]
    time: ts
metrics:
  errors:
    by: [service, region]
    model: proportion
    value: status >= 500
    half_life: never
    alerts:
      over_budget: {kind: threshold, when: proportion > 1%}
