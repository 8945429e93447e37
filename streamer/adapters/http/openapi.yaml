# openapi.py serves this, and `python -m tests.references` writes the tables of docs/outputs.md from it.
openapi: 3.1.0
info:
  title: bayes-streamer
  description: >-
    Posteriors, alerts and verdicts. Answers are strict JSON: a figure that is undefined or infinite is null. Times are
    RFC 3339 in UTC. A token is needed only where the config sets `read_token` or `write_token`.
  license: {name: MIT, identifier: MIT}
security: [{}, {bearer: []}, {basic: []}]

paths:
  /healthz:
    get:
      operationId: health
      summary: 200, or 503 while the worker is stuck
      security: []
      responses:
        "200":
          description: The worker is alive
          content:
            application/json:
              schema: {type: object, required: [status], properties: {status: {const: ok}}}
        4XX: &refused {$ref: "#/components/responses/Refused"}
        "503": &unavailable {$ref: "#/components/responses/Unavailable"}
  /readyz:
    get:
      operationId: readiness
      summary: 200, or 503 with the reason. Both hold the worker's figures from `/api/v1/status`
      security: []
      responses:
        "200":
          description: Ready
          content: &readiness {application/json: {schema: {$ref: "#/components/schemas/Readiness"}}}
        4XX: *refused
        "503": {description: Not ready, content: *readiness}
  /metrics:
    get:
      operationId: metrics
      summary: The worker's own series, for Prometheus
      responses:
        "200": {description: Prometheus' text format, content: {text/plain: {schema: {type: string}}}}
        4XX: *refused
  /api/v1/openapi.json:
    get:
      operationId: description
      summary: The OpenAPI description of this service's routes and records
      responses:
        "200": {description: OpenAPI 3.1, content: {application/json: {schema: {type: object}}}}
        4XX: *refused
  /api/v1/status:
    get:
      operationId: status
      summary: How the worker that answers is doing
      responses:
        "200": {description: Ready or not, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        4XX: *refused
  /api/v1/streams:
    get:
      operationId: streams
      summary: Summaries
      description: "`label.NAME` keeps the streams whose label has exactly that value."
      parameters:
        - &metric {name: metric, in: query, description: The metric's exact name, schema: {type: string}}
        - name: q
          in: query
          description: Words, each of which must be in the metric's name or in a label's value, in any case
          schema: {type: string, maxLength: 200}
        - name: sort
          in: query
          description: >-
            From the least, or with `-` from the greatest. `probability` is that of the stream's likeliest alert, and
            `state` puts firing streams first, then pending ones. Ties go by name, and a missing figure goes last
          schema:
            default: name
            enum: [name, -name, observations, -observations, estimate, -estimate, probability, -probability, state, -state]
        - &offset {$ref: "#/components/parameters/offset"}
        - &limit {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                <<: &page {type: object, required: [items, total, next]}
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Summary"}}
                  <<: &paging
                    total: {type: integer, description: "How many items there are, on all pages"}
                    next: {type: [string, "null"], description: The path of the next page}
        4XX: *refused
        "503": *unavailable
  /api/v1/alerts:
    get:
      operationId: alerts
      summary: The latest record of each alert on each stream, firing ones first
      description: "`label.NAME` keeps the alerts whose label has exactly that value."
      parameters:
        - *metric
        - {name: alert, in: query, description: The alert's exact name, schema: {type: string}}
        - {name: state, in: query, schema: {enum: [firing, resolved]}}
        - *offset
        - *limit
      responses: &alerts
        "200":
          description: One page
          content:
            application/json:
              schema:
                <<: *page
                properties: {items: {type: array, items: {$ref: "#/components/schemas/Alert"}}, <<: *paging}
        4XX: *refused
        "503": *unavailable
  /api/v1/alerts/history:
    get:
      operationId: alertHistory
      summary: "Embedded: every alert record, the newest first"
      parameters: [*offset, *limit]
      responses: *alerts
  /api/v1/experiments:
    get:
      operationId: experiments
      summary: Experiment records
      description: "`label.NAME` keeps the tests whose label has exactly that value."
      parameters:
        - {name: experiment, in: query, description: The experiment's exact name, schema: {type: string}}
        - *offset
        - *limit
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                <<: *page
                properties: {items: {type: array, items: {$ref: "#/components/schemas/Experiment"}}, <<: *paging}
        4XX: *refused
        "503": *unavailable
  /api/v1/experiments/{name}:
    get:
      operationId: gate
      summary: One test's record with its `gate`, for Argo Rollouts. Give each of its labels as a parameter
      description: With other labels than that experiment's the answer is 400, without data 404, and with stale data 503.
      parameters: [{name: name, in: path, required: true, schema: {type: string}}]
      responses:
        "200":
          description: The record is up to date
          content: {application/json: {schema: {$ref: "#/components/schemas/Experiment"}}}
        4XX: *refused
        "503": *unavailable
  /api/v1/flagger/{hook}:
    post:
      operationId: flagger
      summary: "A release gate for Flagger: 200 is yes, and 412 is no"
      parameters: [{name: hook, in: path, required: true, schema: {enum: [confirm-promotion, rollback, rollout]}}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [metadata]
              properties:
                metadata:
                  type: object
                  additionalProperties: {type: string}
                  description: "`experiment` names the experiment, and every other key is one of its labels"
                name: {type: string}
                namespace: {type: string}
                checksum: {type: string}
      responses:
        "200": {description: "Yes", content: &gate {application/json: {schema: {$ref: "#/components/schemas/Gate"}}}}
        "412": {description: "No", content: *gate}
        4XX: *refused
        "503": *unavailable
  /api/v1/sources:
    get:
      operationId: sources
      summary: Each source's counters, lag and watermark
      parameters: [*offset, *limit]
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                <<: *page
                properties: {items: {type: array, items: {$ref: "#/components/schemas/Source"}}, <<: *paging}
        4XX: *refused
        "503": *unavailable
  /api/v1/rejected:
    get:
      operationId: rejections
      summary: Rejections, the newest first. On Kafka only the latest, since its topic holds them all
      parameters: [*offset, *limit]
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                <<: *page
                properties: {items: &rejections {type: array, items: {$ref: "#/components/schemas/Rejection"}}, <<: *paging}
        4XX: *refused
        "503": *unavailable
  /api/v1/rejected/{position}:
    get:
      operationId: rejectedEvent
      summary: "Embedded: the rejected event itself"
      parameters: [{name: position, in: path, required: true, schema: {type: string}}]
      responses:
        "200": {description: Its bytes as they came, content: {application/octet-stream: {}}}
        4XX: *refused
  /api/v1/events/{source}:
    post:
      operationId: events
      summary: "Embedded: takes in events, as JSON Lines"
      description: >-
        At most 2,000,000 lines and 32 MiB, both as sent and once decompressed. `Content-Encoding` may be gzip, deflate
        or zstd. After any answer but 200, no event was counted.
      parameters: [{name: source, in: path, required: true, schema: {type: string}}]
      requestBody:
        description: "`Content-Type` is not looked at"
        content: {application/jsonl: {schema: {type: string}}, text/plain: {schema: {type: string}}}
      responses:
        "200":
          description: Every event is on disk, counted or rejected
          content:
            application/json:
              schema:
                type: object
                required: [events, rejected_events, rejected]
                properties: {events: {type: integer}, rejected_events: {type: integer}, rejected: *rejections}
        4XX: *refused
        "503": *unavailable

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    basic: {type: http, scheme: basic, description: "The token is the password, with any user name"}
  parameters:
    offset: {name: offset, in: query, schema: {type: integer, minimum: 0, maximum: 1000000000000, default: 0}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}}
  responses:
    Refused:
      description: The request is wrong, too large, or not allowed
      content: &error
        application/json:
          schema: {type: object, required: [error], properties: {error: {type: string, description: The cause}}}
    Unavailable: {description: The service cannot answer just now, content: *error}

  # In the manual, a field without a description shares the row of the one before it.
  schemas:
    Summary:
      type: object
      required:
        [type, metric, labels, time, observations, quantity, posterior, estimate, estimate_sd, median, mode, interval, hpd, hypotheses]
      properties:
        type: {const: summary}
        metric: {type: string, description: The stream}
        labels: &labels {type: object, additionalProperties: {type: string}}
        time: {<<: &time {type: string, format: date-time}, description: The end of the last closed step}
        observations: {type: integer, description: "Events folded in, with no forgetting"}
        posterior:
          description: >-
            `family`, and the keys that `prior` takes for it. It is `null` while the posterior is improper, or where a
            discrete prior rules the data out, which `error` then says
          oneOf: [{$ref: "#/components/schemas/Posterior"}, {type: "null"}]
        error: {type: string}
        quantity: {enum: [proportion, rate, mean, variance, median], description: What the next fields describe}
        estimate: {<<: &figure {type: [number, "null"]}, description: "The posterior's mean, and its other figures"}
        estimate_sd: *figure
        median: *figure
        mode: *figure
        interval:
          <<: &interval {type: [array, "null"], items: *figure, minItems: 2, maxItems: 2}
          description: The equal-tailed interval, and the highest-density region as a list of intervals
        hpd: &region {type: [array, "null"], items: *interval}
        variance:
          type: object
          description: "For a normal: the same fields for its variance"
          properties:
            {estimate: *figure, estimate_sd: *figure, median: *figure, mode: *figure, interval: *interval, hpd: *region}
        predictive:
          type: object
          description: "With `predict`: `mean`, `sd` and `interval`"
          properties: {mean: *figure, sd: *figure, interval: *interval}
        hypotheses:
          type: object
          description: >-
            For each alert: the posterior `probability`, the `log10_evidence` that its rule weighs, and its `state`:
            `inactive`, `pending` or `firing`
          additionalProperties:
            type: object
            required: [probability, log10_evidence, state]
            properties: {probability: *figure, log10_evidence: *figure, state: {enum: [inactive, pending, firing]}}
    Posterior:
      type: object
      required: [family]
      properties:
        family: {enum: [beta, gamma, normal, inverse_gamma, normal_inverse_gamma, discrete, mixture]}
        alpha: *figure
        beta: *figure
        shape: *figure
        rate: *figure
        scale: *figure
        mean: *figure
        sd: *figure
        weight: *figure
        values: {type: array, items: *figure}
        weights: {type: array, items: *figure}
        mixture: {type: array, items: {$ref: "#/components/schemas/Posterior"}}
    Alert:
      type: object
      required:
        [type, id, metric, alert, labels, state, time, onset, probability, estimate, interval, explanation, alert_labels, annotations]
      properties:
        type: {const: alert}
        id: {type: string, description: "The same whenever the same transition is computed again, live or replayed"}
        metric: {type: string, description: What it is about}
        alert: {type: string}
        labels: *labels
        experiment: {type: string, description: "For an experiment, whose name is also in `metric`"}
        verdict: &verdict {enum: [undecided, winner, equivalent, invalid]}
        winner: &name_or_null {type: [string, "null"]}
        state: {enum: [firing, resolved], description: "`firing`, or `resolved` as `recovered`, `expired` or `removed`"}
        reason: {enum: [recovered, expired, removed]}
        time: {<<: *time, description: The end of the step that decided it}
        onset:
          <<: *time
          description: When the incident is thought to have begun; for a threshold, when its condition began to hold
        probability:
          <<: *figure
          description: >-
            For a change alert, of the data since the onset or the recovery, under Jeffreys' prior; otherwise of the stream
        estimate: *figure
        interval: *interval
        explanation: {type: string, description: All that in a sentence}
        alert_labels: {<<: *labels, description: From the config}
        annotations: *labels
        url: {type: string, description: "At a webhook only: a link to the page. Alertmanager gets it as `generatorURL`"}
    Experiment:
      type: object
      required: [type, experiment, labels, time, control, verdict, winner, explanation, reason, arms]
      properties:
        type: {const: experiment}
        experiment: {type: string, description: The test}
        labels: *labels
        time: &time_or_null {type: [string, "null"], format: date-time}
        control: {type: string}
        verdict: {<<: *verdict, description: "`undecided`, `winner`, `equivalent` or `invalid`, and why in a sentence"}
        winner: *name_or_null
        explanation: {type: string}
        reason:
          enum: [sample_ratio_mismatch, too_many_arms, too_many_tests, null]
          description: "Why it is invalid: `sample_ratio_mismatch`, `too_many_arms` or `too_many_tests`"
        ended: {type: boolean, description: "Whether `end` has passed, and whether the figures allow for a split that moved"}
        adjusted: {type: boolean}
        arms: {type: object, additionalProperties: {$ref: "#/components/schemas/Arm"}, description: Each arm by its name}
        unknown_arms:
          <<: &counts {type: object, additionalProperties: {type: integer}}
          description: What was not counted, and why
        outside_window: {type: integer}
        subjects: *counts
        gate: {<<: &gate_state {enum: [pass, fail, wait]}, description: "From a release gate only: `pass`, `fail` or `wait`"}
    Arm:
      type: object
      required:
        [observations, estimate, interval, probability_best, probability_beats_control, expected_loss, relative_lift, relative_lift_interval, decision]
      properties:
        observations: {type: integer, description: "Subjects counted, and when the last arrived"}
        last_seen: *time_or_null
        estimate: {<<: *figure, description: The posterior's mean and equal-tailed interval}
        interval: *interval
        probability_best: {<<: *figure, description: Posterior probabilities}
        probability_beats_control: *figure
        expected_loss: {<<: *figure, description: What choosing the arm is expected to lose against the best}
        relative_lift: {<<: *figure, description: "The median difference from the control, as a share of the control"}
        relative_lift_interval: *interval
        decision:
          <<: &decision {enum: [better, worse, no_worse, undecided, null]}
          description: "`better`, `worse`, `no_worse` or `undecided`; `null` for the control"
        dispersion: {<<: *figure, description: How many times the textbook's variance the decision allows for}
        subjects_needed:
          type: [integer, "null"]
          description: A forecast of how many more subjects, over all arms, would bring the arm's next decision
        guardrails:
          type: object
          description: Each guardrail's figures and decision, and those in which the arm is worse
          additionalProperties:
            type: object
            properties:
              estimate: *figure
              interval: *interval
              probability_beats_control: *figure
              relative_lift: *figure
              relative_lift_interval: *interval
              decision: *decision
        blocked_by: &names {type: array, items: {type: string}}
    Gate:
      type: object
      required: [gate, explanation]
      properties: {gate: *gate_state, explanation: {type: string}}
    Rejection:
      type: object
      required: [type, source, metric, position, count, reason]
      properties:
        type: {const: rejected}
        source:
          type: string
          description: >-
            `metric` is `null` where none could use the event. For an experiment it is the name, with `/` after it for
            assignments and `/NAME` for a guardrail
        metric: *name_or_null
        position:
          type: string
          description: >-
            `TOPIC/PARTITION/OFFSET`, `SOURCE/0/NUMBER` when embedded, or `FILE:LINE`. A flood with one cause collapses
            into ranges, `FIRST-LAST`
        count: {type: integer, description: How many events in that range were rejected for that cause}
        reason:
          type: string
          description: It quotes at most 40 characters of the first offending value, since events hold personal data
    Source:
      type: object
      required: [source, events, rejected_events, late_events, lost_events, lag_events, watermark, absent_fields]
      properties:
        source: {type: string, description: Its name}
        events: {type: integer, description: "Events read, and those of them that at least one metric rejected"}
        rejected_events: {type: integer}
        late_events: {type: integer, description: Events counted in a later step than their own}
        lost_events: {type: integer, description: Events deleted before they were read}
        lag_events: {type: integer, description: "Events that wait to be read, over all workers"}
        watermark: {<<: *time_or_null, description: The event time up to which steps are closed}
        absent_fields: {<<: *names, description: Fields that the config names and no event at this worker has had}
    Status:
      type: object
      required:
        [name, version, url, shards, is_ready, trouble, is_stuck, shards_held, shards_restoring, restore_progress, snapshot_age_seconds, lag_events, undelivered_alerts]
      properties:
        name: {type: string, description: "The service, and where its page is"}
        version: {type: string}
        url: {type: string}
        shards: {type: integer}
        is_ready: {type: boolean, description: "Whether `/readyz` answers 200, and if not, why"}
        trouble: *name_or_null
        <<: &vitals
          is_stuck: {type: boolean, description: Whether the worker has stopped making progress}
          shards_held: {type: integer, description: "The shards that it holds, and that it is restoring"}
          shards_restoring: {type: integer}
          restore_progress: {type: number, minimum: 0, maximum: 1, description: From 0 to 1; 1 when no restore is under way}
          snapshot_age_seconds: {<<: *figure, description: The age of its snapshot}
          lag_events: {<<: *counts, description: "For each source, the events that wait to be read"}
          undelivered_alerts: {type: integer, description: Alerts that wait for a receiver}
    Readiness:
      type: object
      properties: {status: {const: ready}, error: {type: string}, <<: *vitals}
