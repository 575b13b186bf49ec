openapi: 3.1.0
info:
  title: firstfault
  version: '1'
  description: Which pod of a training job on Kubernetes failed first, why, and how
    much backoff is spent.
paths:
  /api/v1/alerts/:
    get:
      operationId: get_alerts
      summary: List the alerts of the last 30 days, the newest first
      description: For administrators.
      tags:
      - alerts
      parameters:
      - in: query
        name: kind
        description: Repeat it for any of several.
        schema:
          type: array
          items:
            type: string
            enum:
            - failed
            - loop
            - stuck
            - backoff
            - incident
            - correction
            - recovered
            - suspect_node
            - cluster_lost
            - cluster_back
            - test
      - in: query
        name: status
        description: Repeat it for any of several.
        schema:
          type: array
          items:
            type: string
            enum:
            - pending
            - sent
            - merged
            - dropped
            - failed
      - in: query
        name: limit
        description: Results a page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: As in `next` of the page before.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/Delivery'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/alerts/routes/:
    get:
      operationId: get_alerts_routes
      summary: List the Slack routes, and whether each works
      description: For administrators.
      tags:
      - alerts
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/Route'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/clusters/:
    get:
      operationId: get_clusters
      summary: List the watched clusters, and the health of each watch
      tags:
      - clusters
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/Cluster'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/evictions/:
    get:
      operationId: get_evictions
      summary: List the incidents in which the cluster took a pod away, the latest
        first
      tags:
      - evictions
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          minLength: 1
      - in: query
        name: namespace
        schema:
          type: string
          minLength: 1
      - in: query
        name: category
        description: Repeat it for any of several.
        schema:
          type: array
          items:
            type: string
            enum:
            - user_error
            - gpu_oom
            - host_oom
            - shared_memory
            - disk_full
            - numerical
            - native_crash
            - image_pull
            - config_error
            - deadline
            - gpu_hardware
            - network
            - volume
            - unschedulable
            - admission
            - node_pressure
            - node_lost
            - preemption
            - spot_reclaim
            - autoscaler
            - drain
            - hang
            - killed
            - terminated
            - unknown
            - peer_lost
            - collective_timeout
            - rendezvous_timeout
      - in: query
        name: blame
        description: Repeat it for any of several.
        schema:
          type: array
          items:
            type: string
            enum:
            - job
            - cluster
            - open
      - in: query
        name: actor
        description: Who removed the pod.
        schema:
          type: string
          minLength: 1
      - in: query
        name: node
        schema:
          type: string
          minLength: 1
      - in: query
        name: fingerprint
        description: The incidents with one and the same error.
        schema:
          type: string
          minLength: 1
      - in: query
        name: since
        description: A time, or an age such as 24h.
        schema:
          type: string
          minLength: 1
      - in: query
        name: until
        description: A time, or an age such as 24h.
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results a page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: As in `next` of the page before.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/IncidentRow'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/fleet/csv/{table}/:
    get:
      operationId: get_fleet_csv_by_table
      summary: Download all rows of a table as CSV
      description: It is `nodes`, or the name of a route under `fleet/`.
      tags:
      - fleet
      parameters:
      - in: path
        name: table
        required: true
        schema:
          type: string
          minLength: 1
      - in: query
        name: cluster
        schema:
          type: string
          minLength: 1
      - in: query
        name: namespace
        schema:
          type: string
          minLength: 1
      - in: query
        name: since
        description: A time, or an age such as 7d. By default, 30 days before `until`.
        schema:
          type: string
          minLength: 1
      - in: query
        name: until
        description: A time, or an age such as 7d. By default, now.
        schema:
          type: string
          minLength: 1
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            text/csv:
              schema:
                type: string
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/fleet/errors/:
    get:
      operationId: get_fleet_errors
      summary: List the errors that recur across jobs
      tags:
      - fleet
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          minLength: 1
      - in: query
        name: namespace
        schema:
          type: string
          minLength: 1
      - in: query
        name: since
        description: A time, or an age such as 7d. By default, 30 days before `until`.
        schema:
          type: string
          minLength: 1
      - in: query
        name: until
        description: A time, or an age such as 7d. By default, now.
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results a page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: As in `next` of the page before.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/RecurringError'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/fleet/evictions/:
    get:
      operationId: get_fleet_evictions
      summary: Count evictions by actor, node pool and capacity
      tags:
      - fleet
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          minLength: 1
      - in: query
        name: namespace
        schema:
          type: string
          minLength: 1
      - in: query
        name: since
        description: A time, or an age such as 7d. By default, 30 days before `until`.
        schema:
          type: string
          minLength: 1
      - in: query
        name: until
        description: A time, or an age such as 7d. By default, now.
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results a page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: As in `next` of the page before.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/EvictionCount'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/fleet/failures/:
    get:
      operationId: get_fleet_failures
      summary: Count incidents over time, by category
      tags:
      - fleet
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          minLength: 1
      - in: query
        name: namespace
        schema:
          type: string
          minLength: 1
      - in: query
        name: since
        description: A time, or an age such as 7d. By default, 30 days before `until`.
        schema:
          type: string
          minLength: 1
      - in: query
        name: until
        description: A time, or an age such as 7d. By default, now.
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results a page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: As in `next` of the page before.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/FailureCount'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/fleet/interruptions/:
    get:
      operationId: get_fleet_interruptions
      summary: List the time between interruptions by job size
      tags:
      - fleet
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          minLength: 1
      - in: query
        name: namespace
        schema:
          type: string
          minLength: 1
      - in: query
        name: since
        description: A time, or an age such as 7d. By default, 30 days before `until`.
        schema:
          type: string
          minLength: 1
      - in: query
        name: until
        description: A time, or an age such as 7d. By default, now.
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results a page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: As in `next` of the page before.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/SizeClass'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/fleet/losses-by-cause/:
    get:
      operationId: get_fleet_losses-by-cause
      summary: List lost GPU hours by cause
      tags:
      - fleet
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          minLength: 1
      - in: query
        name: namespace
        schema:
          type: string
          minLength: 1
      - in: query
        name: since
        description: A time, or an age such as 7d. By default, 30 days before `until`.
        schema:
          type: string
          minLength: 1
      - in: query
        name: until
        description: A time, or an age such as 7d. By default, now.
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results a page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: As in `next` of the page before.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/LostToCause'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/fleet/losses-by-job/:
    get:
      operationId: get_fleet_losses-by-job
      summary: List lost GPU hours by job
      tags:
      - fleet
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          minLength: 1
      - in: query
        name: namespace
        schema:
          type: string
          minLength: 1
      - in: query
        name: since
        description: A time, or an age such as 7d. By default, 30 days before `until`.
        schema:
          type: string
          minLength: 1
      - in: query
        name: until
        description: A time, or an age such as 7d. By default, now.
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results a page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: As in `next` of the page before.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/LostByJob'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/fleet/losses-by-namespace/:
    get:
      operationId: get_fleet_losses-by-namespace
      summary: List lost GPU hours by namespace
      tags:
      - fleet
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          minLength: 1
      - in: query
        name: namespace
        schema:
          type: string
          minLength: 1
      - in: query
        name: since
        description: A time, or an age such as 7d. By default, 30 days before `until`.
        schema:
          type: string
          minLength: 1
      - in: query
        name: until
        description: A time, or an age such as 7d. By default, now.
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results a page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: As in `next` of the page before.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/LostInNamespace'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/fleet/unprotected-jobs/:
    get:
      operationId: get_fleet_unprotected-jobs
      summary: List the evicted jobs that one annotation would protect
      tags:
      - fleet
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          minLength: 1
      - in: query
        name: namespace
        schema:
          type: string
          minLength: 1
      - in: query
        name: since
        description: A time, or an age such as 7d. By default, 30 days before `until`.
        schema:
          type: string
          minLength: 1
      - in: query
        name: until
        description: A time, or an age such as 7d. By default, now.
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results a page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: As in `next` of the page before.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/UnprotectedJob'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/incidents/:
    get:
      operationId: get_incidents
      summary: List incidents across jobs, the latest first
      tags:
      - incidents
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          minLength: 1
      - in: query
        name: namespace
        schema:
          type: string
          minLength: 1
      - in: query
        name: category
        description: Repeat it for any of several.
        schema:
          type: array
          items:
            type: string
            enum:
            - user_error
            - gpu_oom
            - host_oom
            - shared_memory
            - disk_full
            - numerical
            - native_crash
            - image_pull
            - config_error
            - deadline
            - gpu_hardware
            - network
            - volume
            - unschedulable
            - admission
            - node_pressure
            - node_lost
            - preemption
            - spot_reclaim
            - autoscaler
            - drain
            - hang
            - killed
            - terminated
            - unknown
            - peer_lost
            - collective_timeout
            - rendezvous_timeout
      - in: query
        name: blame
        description: Repeat it for any of several.
        schema:
          type: array
          items:
            type: string
            enum:
            - job
            - cluster
            - open
      - in: query
        name: actor
        description: Who removed the pod.
        schema:
          type: string
          minLength: 1
      - in: query
        name: node
        schema:
          type: string
          minLength: 1
      - in: query
        name: fingerprint
        description: The incidents with one and the same error.
        schema:
          type: string
          minLength: 1
      - in: query
        name: since
        description: A time, or an age such as 24h.
        schema:
          type: string
          minLength: 1
      - in: query
        name: until
        description: A time, or an age such as 24h.
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results a page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: As in `next` of the page before.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/IncidentRow'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/jobs/:
    get:
      operationId: get_jobs
      summary: List jobs, the newest first
      description: Give `namespace` and `name` to look one up.
      tags:
      - jobs
      parameters:
      - in: query
        name: q
        description: Part of a job's name, owner, error or run id, or the whole name
          of any of its pods or nodes.
        schema:
          type: string
          minLength: 1
          maxLength: 200
      - in: query
        name: cluster
        schema:
          type: string
          minLength: 1
      - in: query
        name: namespace
        schema:
          type: string
          minLength: 1
      - in: query
        name: name
        schema:
          type: string
          minLength: 1
      - in: query
        name: owner
        schema:
          type: string
          minLength: 1
      - in: query
        name: mine
        description: Jobs whose owner is your user name or email address.
        schema:
          type: boolean
      - in: query
        name: attention
        description: Jobs that are in trouble now, or failed within a day.
        schema:
          type: boolean
      - in: query
        name: kind
        schema:
          type: string
          minLength: 1
      - in: query
        name: state
        description: Repeat it for any of several.
        schema:
          type: array
          items:
            type: string
            enum:
            - pending
            - suspended
            - running
            - restarting
            - succeeded
            - failed
            - deleted
      - in: query
        name: category
        description: The category of the latest incident.
        schema:
          type: array
          items:
            type: string
            enum:
            - user_error
            - gpu_oom
            - host_oom
            - shared_memory
            - disk_full
            - numerical
            - native_crash
            - image_pull
            - config_error
            - deadline
            - gpu_hardware
            - network
            - volume
            - unschedulable
            - admission
            - node_pressure
            - node_lost
            - preemption
            - spot_reclaim
            - autoscaler
            - drain
            - hang
            - killed
            - terminated
            - unknown
            - peer_lost
            - collective_timeout
            - rendezvous_timeout
      - in: query
        name: blame
        description: Whose fault the latest incident was.
        schema:
          type: array
          items:
            type: string
            enum:
            - job
            - cluster
            - open
      - in: query
        name: since
        description: Jobs not ended before this time, or an age such as 24h.
        schema:
          type: string
          minLength: 1
      - in: query
        name: until
        description: Jobs created by this time or age.
        schema:
          type: string
          minLength: 1
      - in: query
        name: run_id
        description: The attempts of one run.
        schema:
          type: string
          minLength: 1
      - in: query
        name: updated_since
        description: Jobs that changed at this time or age, or later.
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results a page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: As in `next` of the page before.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/JobRow'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/jobs/{uid}/:
    get:
      operationId: get_jobs_by_uid
      summary: 'Get a job''s verdict: which pod failed first and why, its incidents,
        retries and findings'
      tags:
      - jobs
      parameters:
      - in: path
        name: uid
        required: true
        schema:
          type: string
          minLength: 1
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/jobs/{uid}/alerts/:
    get:
      operationId: get_jobs_by_uid_alerts
      summary: Get a job's Slack alerts, and its mute
      tags:
      - jobs
      parameters:
      - in: path
        name: uid
        required: true
        schema:
          type: string
          minLength: 1
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Alerts'
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/jobs/{uid}/documents/:
    get:
      operationId: get_jobs_by_uid_documents
      summary: List a job's error documents, in the order that they were stored
      tags:
      - jobs
      parameters:
      - in: path
        name: uid
        required: true
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results a page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: As in `next` of the page before.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/Document'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
    post:
      operationId: post_jobs_by_uid_documents
      summary: Add an error document, sent as the body
      description: The job is diagnosed again. Sending one twice changes nothing.
      tags:
      - jobs
      parameters:
      - in: path
        name: uid
        required: true
        schema:
          type: string
          minLength: 1
      - in: query
        name: name
        description: The file's name, such as error.pb or error.json. Without it,
          the content tells the format.
        schema:
          type: string
          minLength: 1
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
          maxLength: 200
      - in: query
        name: pod
        description: The name of the pod that wrote it.
        schema:
          type: string
          minLength: 1
          pattern: ^[a-z0-9][a-z0-9.-]*$
          maxLength: 253
      security:
      - token: []
      responses:
        '200':
          description: It was stored already
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Document'
        '201':
          description: Stored
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Document'
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '403':
          $ref: '#/components/responses/forbidden'
        '404':
          $ref: '#/components/responses/not_found'
        '409':
          $ref: '#/components/responses/conflict'
        '413':
          $ref: '#/components/responses/too_large'
        '415':
          $ref: '#/components/responses/unsupported_media_type'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
  /api/v1/jobs/{uid}/events/:
    get:
      operationId: get_jobs_by_uid_events
      summary: List the events of a job, its pods and their nodes, in the order that
        they were stored
      tags:
      - jobs
      parameters:
      - in: path
        name: uid
        required: true
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results a page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: As in `next` of the page before.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/Event'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/jobs/{uid}/export/:
    get:
      operationId: get_jobs_by_uid_export
      summary: Download a job as a recording, which `explain` and `import` read
      tags:
      - jobs
      parameters:
      - in: path
        name: uid
        required: true
        schema:
          type: string
          minLength: 1
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/gzip:
              schema:
                type: string
                format: binary
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/jobs/{uid}/findings/:
    get:
      operationId: get_jobs_by_uid_findings
      summary: List what a person should act on, with the fixes
      tags:
      - jobs
      parameters:
      - in: path
        name: uid
        required: true
        schema:
          type: string
          minLength: 1
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/Finding'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/jobs/{uid}/incidents/:
    get:
      operationId: get_jobs_by_uid_incidents
      summary: List a job's incidents, the oldest first
      tags:
      - jobs
      parameters:
      - in: path
        name: uid
        required: true
        schema:
          type: string
          minLength: 1
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/Incident'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/jobs/{uid}/logs/:
    get:
      operationId: get_jobs_by_uid_logs
      summary: List a job's logs, one for each container run
      tags:
      - jobs
      parameters:
      - in: path
        name: uid
        required: true
        schema:
          type: string
          minLength: 1
      - in: query
        name: pod
        schema:
          type: string
          minLength: 1
      - in: query
        name: pod_uid
        schema:
          type: string
          minLength: 1
      - in: query
        name: container
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results a page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: As in `next` of the page before.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/Log'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/jobs/{uid}/logs/{id}/:
    get:
      operationId: get_jobs_by_uid_logs_by_id
      summary: Get a log's text
      description: The `line` of a piece of evidence counts its lines from 1.
      tags:
      - jobs
      parameters:
      - in: path
        name: uid
        required: true
        schema:
          type: string
          minLength: 1
      - in: path
        name: id
        required: true
        schema:
          type: integer
          minimum: 0
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            text/plain:
              schema:
                type: string
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/jobs/{uid}/nodes/:
    get:
      operationId: get_jobs_by_uid_nodes
      summary: List the nodes that a job ran on
      tags:
      - jobs
      parameters:
      - in: path
        name: uid
        required: true
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results a page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: As in `next` of the page before.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/Node'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/jobs/{uid}/pods/:
    get:
      operationId: get_jobs_by_uid_pods
      summary: List every pod that a job has had, with each container's runs and exits
      tags:
      - jobs
      parameters:
      - in: path
        name: uid
        required: true
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results a page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: As in `next` of the page before.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/Pod'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/jobs/{uid}/replicas/:
    get:
      operationId: get_jobs_by_uid_replicas
      summary: List a job's replicas
      tags:
      - jobs
      parameters:
      - in: path
        name: uid
        required: true
        schema:
          type: string
          minLength: 1
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/Replica'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/jobs/{uid}/retries/:
    get:
      operationId: get_jobs_by_uid_retries
      summary: Get how much of a job's backoff is spent, as its controller counts
      tags:
      - jobs
      parameters:
      - in: path
        name: uid
        required: true
        schema:
          type: string
          minLength: 1
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Retries'
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/jobs/{uid}/timeline/:
    get:
      operationId: get_jobs_by_uid_timeline
      summary: Get a job's timeline, a lane for each replica
      tags:
      - jobs
      parameters:
      - in: path
        name: uid
        required: true
        schema:
          type: string
          minLength: 1
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Timeline'
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/nodes/:
    get:
      operationId: get_nodes
      summary: List nodes, the most suspect first
      tags:
      - nodes
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          minLength: 1
      - in: query
        name: namespace
        schema:
          type: string
          minLength: 1
      - in: query
        name: since
        description: A time, or an age such as 7d. By default, 30 days before `until`.
        schema:
          type: string
          minLength: 1
      - in: query
        name: until
        description: A time, or an age such as 7d. By default, now.
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results a page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: As in `next` of the page before.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/RankedNode'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/nodes/{node}/:
    get:
      operationId: get_nodes_by_node
      summary: Get a node's standing, conditions and GPU model
      description: '`incidents/?node=` lists what began on it.'
      tags:
      - nodes
      parameters:
      - in: path
        name: node
        required: true
        schema:
          type: string
          minLength: 1
      - in: query
        name: cluster
        schema:
          type: string
          minLength: 1
      - in: query
        name: namespace
        schema:
          type: string
          minLength: 1
      - in: query
        name: since
        description: A time, or an age such as 7d. By default, 30 days before `until`.
        schema:
          type: string
          minLength: 1
      - in: query
        name: until
        description: A time, or an age such as 7d. By default, now.
        schema:
          type: string
          minLength: 1
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NodeDetail'
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/runs/:
    get:
      operationId: get_runs
      summary: List runs, the most recently noticed first
      tags:
      - runs
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          minLength: 1
      - in: query
        name: namespace
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results a page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: As in `next` of the page before.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      $ref: '#/components/schemas/RunDetail'
                  next:
                    type:
                    - string
                    - 'null'
                    description: The URL of the next page; null on the last.
                required:
                - results
                - next
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
  /api/v1/runs/{run_id}/:
    get:
      operationId: get_runs_by_run_id
      summary: Get a run, by the `run_id` of any of its jobs
      tags:
      - runs
      parameters:
      - in: path
        name: run_id
        required: true
        schema:
          type: string
          minLength: 1
      security:
      - token: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RunDetail'
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '404':
          $ref: '#/components/responses/not_found'
        '429':
          $ref: '#/components/responses/too_many_requests'
        '503':
          $ref: '#/components/responses/unavailable'
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
  schemas:
    Affected:
      title: Affected
      description: A pod that went down in an incident without being its origin.
      type: object
      properties:
        pod:
          type: string
        pod_uid:
          anyOf:
          - type: string
          - type: 'null'
        replica:
          type: string
        node:
          anyOf:
          - type: string
          - type: 'null'
        role:
          enum:
          - cause
          - torn_down
          - unexplained
          - victim
        category:
          enum:
          - admission
          - autoscaler
          - collective_timeout
          - config_error
          - deadline
          - disk_full
          - drain
          - gpu_hardware
          - gpu_oom
          - hang
          - host_oom
          - image_pull
          - killed
          - native_crash
          - network
          - node_lost
          - node_pressure
          - numerical
          - peer_lost
          - preemption
          - rendezvous_timeout
          - shared_memory
          - spot_reclaim
          - terminated
          - unknown
          - unschedulable
          - user_error
          - volume
        message:
          type: string
        at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        exit_code:
          anyOf:
          - type: integer
          - type: 'null'
        container:
          anyOf:
          - type: string
          - type: 'null'
        restart:
          anyOf:
          - type: integer
          - type: 'null'
        line:
          anyOf:
          - type: integer
          - type: 'null'
      required:
      - pod
      - pod_uid
      - replica
      - node
      - role
      - category
      - message
      - at
      - exit_code
      - container
      - restart
      - line
    Alert:
      title: Alert
      description: One alert to one route. `status` is pending, sent, merged (told
        in another's message), dropped or failed.
      type: object
      properties:
        id:
          type: integer
        kind:
          type: string
        status:
          type: string
        incident:
          anyOf:
          - type: string
          - type: 'null'
        raised_at:
          type: string
          format: date-time
        closed_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        attempts:
          type: integer
        note:
          type: string
      required:
      - id
      - kind
      - status
      - incident
      - raised_at
      - closed_at
      - attempts
      - note
    Alerts:
      title: Alerts
      description: '`alerts` has the latest 200, the newest first.'
      type: object
      properties:
        mute:
          anyOf:
          - $ref: '#/components/schemas/Mute'
          - type: 'null'
        alerts:
          type: array
          items:
            $ref: '#/components/schemas/Alert'
      required:
      - mute
      - alerts
    Budget:
      title: Budget
      type: object
      properties:
        name:
          type: string
        limit:
          anyOf:
          - type: integer
          - type: 'null'
        counted:
          type: integer
        fails_at:
          anyOf:
          - type: integer
          - type: 'null'
        rule:
          type: string
        published:
          anyOf:
          - type: integer
          - type: 'null'
        difference:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - name
      - limit
      - counted
      - fails_at
      - rule
      - published
      - difference
    Cluster:
      title: Cluster
      description: Unless it is `current`, its jobs may have moved on, and `problem`
        says why. Empty `namespaces` means all.
      type: object
      properties:
        name:
          type: string
        current:
          type: boolean
        problem:
          anyOf:
          - type: string
          - type: 'null'
        heard_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        namespaces:
          type: array
          items:
            type: string
        streams:
          type: array
          items:
            $ref: '#/components/schemas/Stream'
      required:
      - name
      - current
      - problem
      - heard_at
      - namespaces
      - streams
    Condition:
      title: Condition
      type: object
      properties:
        type:
          type: string
        status:
          type: string
        at:
          type: string
          format: date-time
        reason:
          type: string
        message:
          type: string
      required:
      - type
      - status
      - at
      - reason
      - message
    Container:
      title: Container
      type: object
      properties:
        name:
          type: string
        role:
          type: string
        image:
          type: string
        gpus:
          type: integer
        memory_limit:
          type: string
      required:
      - name
      - role
      - image
      - gpus
      - memory_limit
    ContainerRun:
      title: ContainerRun
      type: object
      properties:
        container:
          type: string
        restart:
          type: integer
        started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        exit_code:
          anyOf:
          - type: integer
          - type: 'null'
        reason:
          type: string
        message:
          type: string
      required:
      - container
      - restart
      - started_at
      - finished_at
      - exit_code
      - reason
      - message
    Count:
      title: Count
      type: object
      properties:
        at:
          type: string
          format: date-time
        counted:
          type: integer
      required:
      - at
      - counted
    Delivery:
      title: Delivery
      description: An alert, with the id of its route. `headline` is empty until it
        has been tried.
      type: object
      properties:
        id:
          type: integer
        kind:
          type: string
        status:
          type: string
        incident:
          anyOf:
          - type: string
          - type: 'null'
        raised_at:
          type: string
          format: date-time
        closed_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        attempts:
          type: integer
        note:
          type: string
        route:
          type: integer
        cluster:
          type: string
        job_uid:
          anyOf:
          - type: string
          - type: 'null'
        headline:
          type: string
      required:
      - id
      - kind
      - status
      - incident
      - raised_at
      - closed_at
      - attempts
      - note
      - route
      - cluster
      - job_uid
      - headline
    Document:
      title: Document
      description: Flyte's error.pb or torchelastic's error.json. If it could not
        be read, `problem` says why.
      type: object
      properties:
        id:
          type: integer
        name:
          type: string
        format:
          enum:
          - flyte
          - torchelastic
        pod:
          anyOf:
          - type: string
          - type: 'null'
        at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        code:
          type: string
        message:
          type: string
        recoverable:
          anyOf:
          - type: boolean
          - type: 'null'
        origin:
          type: string
        problem:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - id
      - name
      - format
      - pod
      - at
      - code
      - message
      - recoverable
      - origin
      - problem
    Error:
      title: Error
      type: object
      properties:
        error:
          $ref: '#/components/schemas/Problem'
      required:
      - error
    Event:
      title: Event
      description: '`kind` and `name` are those of the object that it is about.'
      type: object
      properties:
        kind:
          type: string
        name:
          type: string
        at:
          type: string
          format: date-time
        last_at:
          type: string
          format: date-time
        count:
          type: integer
        warning:
          type: boolean
        reason:
          type: string
        message:
          type: string
        source:
          type: string
      required:
      - kind
      - name
      - at
      - last_at
      - count
      - warning
      - reason
      - message
      - source
    EvictionCount:
      title: EvictionCount
      description: Incidents that began with an eviction, by who did it, node pool
        and capacity.
      type: object
      properties:
        category:
          enum:
          - admission
          - autoscaler
          - collective_timeout
          - config_error
          - deadline
          - disk_full
          - drain
          - gpu_hardware
          - gpu_oom
          - hang
          - host_oom
          - image_pull
          - killed
          - native_crash
          - network
          - node_lost
          - node_pressure
          - numerical
          - peer_lost
          - preemption
          - rendezvous_timeout
          - shared_memory
          - spot_reclaim
          - terminated
          - unknown
          - unschedulable
          - user_error
          - volume
        actor:
          anyOf:
          - type: string
          - type: 'null'
        cluster:
          type: string
        pool:
          anyOf:
          - type: string
          - type: 'null'
        capacity:
          enum:
          - on_demand
          - spot
          - unknown
        evictions:
          type: integer
        jobs:
          type: integer
        last_at:
          type: string
          format: date-time
      required:
      - category
      - actor
      - cluster
      - pool
      - capacity
      - evictions
      - jobs
      - last_at
    FailureCount:
      title: FailureCount
      description: Incidents of one category in one step of the period. A step with
        none is left out.
      type: object
      properties:
        start:
          type: string
          format: date-time
        end:
          type: string
          format: date-time
        category:
          enum:
          - admission
          - autoscaler
          - collective_timeout
          - config_error
          - deadline
          - disk_full
          - drain
          - gpu_hardware
          - gpu_oom
          - hang
          - host_oom
          - image_pull
          - killed
          - native_crash
          - network
          - node_lost
          - node_pressure
          - numerical
          - peer_lost
          - preemption
          - rendezvous_timeout
          - shared_memory
          - spot_reclaim
          - terminated
          - unknown
          - unschedulable
          - user_error
          - volume
        blame:
          enum:
          - cluster
          - job
          - open
        incidents:
          type: integer
      required:
      - start
      - end
      - category
      - blame
      - incidents
    Finding:
      title: Finding
      type: object
      properties:
        code:
          type: string
        severity:
          enum:
          - critical
          - info
          - warning
        message:
          type: string
        advice:
          type: string
        fix:
          type: string
        evidence:
          type: array
          items:
            $ref: '#/components/schemas/Step'
      required:
      - code
      - severity
      - message
      - advice
      - fix
      - evidence
    FirstFailure:
      title: FirstFailure
      type: object
      properties:
        pod:
          anyOf:
          - type: string
          - type: 'null'
        pod_uid:
          anyOf:
          - type: string
          - type: 'null'
        replica:
          anyOf:
          - type: string
          - type: 'null'
        node:
          anyOf:
          - type: string
          - type: 'null'
        category:
          enum:
          - admission
          - autoscaler
          - collective_timeout
          - config_error
          - deadline
          - disk_full
          - drain
          - gpu_hardware
          - gpu_oom
          - hang
          - host_oom
          - image_pull
          - killed
          - native_crash
          - network
          - node_lost
          - node_pressure
          - numerical
          - peer_lost
          - preemption
          - rendezvous_timeout
          - shared_memory
          - spot_reclaim
          - terminated
          - unknown
          - unschedulable
          - user_error
          - volume
        blame:
          enum:
          - cluster
          - job
          - open
        message:
          type: string
        confidence:
          enum:
          - high
          - low
          - medium
        evidence:
          type: array
          items:
            $ref: '#/components/schemas/Step'
        at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        exit_code:
          anyOf:
          - type: integer
          - type: 'null'
        actor:
          anyOf:
          - type: string
          - type: 'null'
        advice:
          type: string
        node_labels:
          type: object
          additionalProperties:
            type: string
        tied_with:
          type: array
          items:
            type: string
        same_error_pods:
          type: integer
        by_elimination:
          type: boolean
        fingerprint:
          type: string
      required:
      - pod
      - pod_uid
      - replica
      - node
      - category
      - blame
      - message
      - confidence
      - evidence
      - at
      - exit_code
      - actor
      - advice
      - node_labels
      - tied_with
      - same_error_pods
      - by_elimination
      - fingerprint
    Incident:
      title: Incident
      type: object
      properties:
        id:
          type: string
        number:
          type: integer
        began_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        recovered_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        first_failure:
          $ref: '#/components/schemas/FirstFailure'
        victims:
          type: array
          items:
            $ref: '#/components/schemas/Affected'
        torn_down:
          type: array
          items:
            $ref: '#/components/schemas/Affected'
        counted:
          type: integer
        uncounted:
          type: integer
        ended_job:
          type: boolean
      required:
      - id
      - number
      - began_at
      - recovered_at
      - first_failure
      - victims
      - torn_down
      - counted
      - uncounted
      - ended_job
    IncidentRow:
      title: IncidentRow
      description: An incident's first failure. `id` is as in its job's `incidents`,
        and `actor` is who removed the pod.
      type: object
      properties:
        id:
          type: string
        job:
          $ref: '#/components/schemas/JobRef'
        at:
          type: string
          format: date-time
        category:
          enum:
          - admission
          - autoscaler
          - collective_timeout
          - config_error
          - deadline
          - disk_full
          - drain
          - gpu_hardware
          - gpu_oom
          - hang
          - host_oom
          - image_pull
          - killed
          - native_crash
          - network
          - node_lost
          - node_pressure
          - numerical
          - peer_lost
          - preemption
          - rendezvous_timeout
          - shared_memory
          - spot_reclaim
          - terminated
          - unknown
          - unschedulable
          - user_error
          - volume
        blame:
          enum:
          - cluster
          - job
          - open
        confidence:
          enum:
          - high
          - low
          - medium
        actor:
          anyOf:
          - type: string
          - type: 'null'
        pod:
          anyOf:
          - type: string
          - type: 'null'
        node:
          anyOf:
          - type: string
          - type: 'null'
        message:
          type: string
        fingerprint:
          type: string
      required:
      - id
      - job
      - at
      - category
      - blame
      - confidence
      - actor
      - pod
      - node
      - message
      - fingerprint
    Job:
      title: Job
      description: |-
        A job as `explain --json` prints it, and what only a server knows.

        `suspect_nodes` are the nodes that are suspect now, of those on which one of its incidents began.
        `documents_problem` says why some of its error documents may be missing.
      type: object
      properties:
        kind:
          type: string
        namespace:
          type: string
        name:
          type: string
        uid:
          type: string
        state:
          enum:
          - deleted
          - failed
          - pending
          - restarting
          - running
          - succeeded
          - suspended
        reason:
          type: string
        created_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        ended_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        replicas:
          type: integer
        gpus:
          type: integer
        run:
          anyOf:
          - $ref: '#/components/schemas/Run'
          - type: 'null'
        first_failure:
          anyOf:
          - $ref: '#/components/schemas/FirstFailure'
          - type: 'null'
        latest_failure:
          anyOf:
          - $ref: '#/components/schemas/FirstFailure'
          - type: 'null'
        incidents:
          type: array
          items:
            $ref: '#/components/schemas/Incident'
        incident_count:
          type: integer
        retries:
          $ref: '#/components/schemas/Retries'
        findings:
          type: array
          items:
            $ref: '#/components/schemas/Finding'
        suspect_nodes:
          type: array
          items:
            type: string
        documents_problem:
          anyOf:
          - type: string
          - type: 'null'
        cluster:
          type: string
        owner:
          type: string
        labels:
          type: object
          additionalProperties:
            type: string
        run_id:
          anyOf:
          - type: string
          - type: 'null'
        imported:
          type: boolean
        url:
          type: string
        version:
          type: integer
        updated_at:
          type: string
          format: date-time
      required:
      - kind
      - namespace
      - name
      - uid
      - state
      - reason
      - created_at
      - started_at
      - ended_at
      - replicas
      - gpus
      - run
      - first_failure
      - latest_failure
      - incidents
      - incident_count
      - retries
      - findings
      - suspect_nodes
      - documents_problem
      - cluster
      - owner
      - labels
      - run_id
      - imported
      - url
      - version
      - updated_at
    JobRef:
      title: JobRef
      type: object
      properties:
        cluster:
          type: string
        namespace:
          type: string
        kind:
          type: string
        name:
          type: string
        uid:
          type: string
        url:
          type: string
      required:
      - cluster
      - namespace
      - kind
      - name
      - uid
      - url
    JobRow:
      title: JobRow
      description: 'A job in a list: failures and findings come without their evidence,
        and retries without their history.'
      type: object
      properties:
        kind:
          type: string
        namespace:
          type: string
        name:
          type: string
        uid:
          type: string
        state:
          enum:
          - deleted
          - failed
          - pending
          - restarting
          - running
          - succeeded
          - suspended
        created_at:
          type: string
          format: date-time
        ended_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        replicas:
          type: integer
        gpus:
          type: integer
        run:
          anyOf:
          - $ref: '#/components/schemas/Run'
          - type: 'null'
        first_failure:
          anyOf:
          - $ref: '#/components/schemas/FirstFailure'
          - type: 'null'
        latest_failure:
          anyOf:
          - $ref: '#/components/schemas/FirstFailure'
          - type: 'null'
        incident_count:
          type: integer
        recent_incidents:
          type: array
          items:
            $ref: '#/components/schemas/Tick'
        retries:
          $ref: '#/components/schemas/Retries'
        findings:
          type: array
          items:
            $ref: '#/components/schemas/Finding'
        needs_attention:
          type: boolean
        cluster:
          type: string
        owner:
          type: string
        labels:
          type: object
          additionalProperties:
            type: string
        run_id:
          anyOf:
          - type: string
          - type: 'null'
        imported:
          type: boolean
        url:
          type: string
        version:
          type: integer
        updated_at:
          type: string
          format: date-time
      required:
      - kind
      - namespace
      - name
      - uid
      - state
      - created_at
      - ended_at
      - replicas
      - gpus
      - run
      - first_failure
      - latest_failure
      - incident_count
      - recent_incidents
      - retries
      - findings
      - needs_attention
      - cluster
      - owner
      - labels
      - run_id
      - imported
      - url
      - version
      - updated_at
    Lane:
      title: Lane
      type: object
      properties:
        replica:
          type: string
        spans:
          type: array
          items:
            $ref: '#/components/schemas/Span'
        marks:
          type: array
          items:
            $ref: '#/components/schemas/Mark'
      required:
      - replica
      - spans
      - marks
    Log:
      title: Log
      description: The masked tail of one container run's log. Where there is none,
        `missing` says why.
      type: object
      properties:
        id:
          type: integer
        pod:
          type: string
        pod_uid:
          type: string
        container:
          type: string
        restart:
          type: integer
        lines:
          type: integer
        final:
          type: boolean
        missing:
          anyOf:
          - type: string
          - type: 'null'
        text_url:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - id
      - pod
      - pod_uid
      - container
      - restart
      - lines
      - final
      - missing
      - text_url
    LostByJob:
      title: LostByJob
      description: GPU hours.
      type: object
      properties:
        certain:
          type: number
        at_most:
          type: number
        restarting:
          type: number
        waiting:
          type: number
        stalled:
          type: number
        failed_attempt:
          type: number
        cluster:
          type: string
        namespace:
          type: string
        name:
          type: string
        uid:
          type: string
      required:
      - certain
      - at_most
      - restarting
      - waiting
      - stalled
      - failed_attempt
      - cluster
      - namespace
      - name
      - uid
    LostInNamespace:
      title: LostInNamespace
      description: GPU hours.
      type: object
      properties:
        certain:
          type: number
        at_most:
          type: number
        restarting:
          type: number
        waiting:
          type: number
        stalled:
          type: number
        failed_attempt:
          type: number
        cluster:
          type: string
        namespace:
          type: string
        jobs:
          type: integer
      required:
      - certain
      - at_most
      - restarting
      - waiting
      - stalled
      - failed_attempt
      - cluster
      - namespace
      - jobs
    LostToCause:
      title: LostToCause
      description: GPU hours. `cause` is a category, `slow_start` or `stall`.
      type: object
      properties:
        certain:
          type: number
        at_most:
          type: number
        restarting:
          type: number
        waiting:
          type: number
        stalled:
          type: number
        failed_attempt:
          type: number
        cause:
          type: string
        jobs:
          type: integer
      required:
      - certain
      - at_most
      - restarting
      - waiting
      - stalled
      - failed_attempt
      - cause
      - jobs
    Mark:
      title: Mark
      type: object
      properties:
        kind:
          enum:
          - cause
          - eviction
          - job
          - node
          - succeeded
          - torn_down
          - unexplained
          - victim
        at:
          type: string
          format: date-time
        text:
          type: string
        first:
          type: boolean
        category:
          anyOf:
          - enum:
            - admission
            - autoscaler
            - collective_timeout
            - config_error
            - deadline
            - disk_full
            - drain
            - gpu_hardware
            - gpu_oom
            - hang
            - host_oom
            - image_pull
            - killed
            - native_crash
            - network
            - node_lost
            - node_pressure
            - numerical
            - peer_lost
            - preemption
            - rendezvous_timeout
            - shared_memory
            - spot_reclaim
            - terminated
            - unknown
            - unschedulable
            - user_error
            - volume
          - type: 'null'
        incident:
          anyOf:
          - type: string
          - type: 'null'
        pod:
          anyOf:
          - type: string
          - type: 'null'
        pod_uid:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - kind
      - at
      - text
    Mute:
      title: Mute
      type: object
      properties:
        by:
          type: string
        at:
          type: string
          format: date-time
      required:
      - by
      - at
    Node:
      title: Node
      description: '`states` and `conditions` hold every change that was seen, the
        oldest first.'
      type: object
      properties:
        name:
          type: string
        deleted_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        states:
          type: array
          items:
            $ref: '#/components/schemas/NodeState'
        conditions:
          type: array
          items:
            $ref: '#/components/schemas/Condition'
      required:
      - name
      - deleted_at
      - states
      - conditions
    NodeCondition:
      title: NodeCondition
      description: A change of a condition. `current` marks the latest of its type.
      type: object
      properties:
        type:
          type: string
        status:
          type: string
        at:
          type: string
          format: date-time
        reason:
          type: string
        message:
          type: string
        healthy:
          type: boolean
        current:
          type: boolean
      required:
      - type
      - status
      - at
      - reason
      - message
      - healthy
      - current
    NodeDetail:
      title: NodeDetail
      description: Where the Node object was not seen, `cordoned` is null. `conditions`
        has the current ones, then the newest.
      type: object
      properties:
        cluster:
          type: string
        name:
          type: string
        standing:
          enum:
          - ordinary
          - suspect
          - unusual
        strikes:
          type: integer
        expected_strikes:
          type: number
        chance:
          type: number
        hours:
          type: number
        incidents:
          type: integer
        causes:
          type: object
          additionalProperties:
            type: integer
        last_strike_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        flagged_since:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        gpu_model:
          anyOf:
          - type: string
          - type: 'null'
        pool:
          anyOf:
          - type: string
          - type: 'null'
        capacity:
          enum:
          - on_demand
          - spot
          - unknown
        cordoned:
          anyOf:
          - type: boolean
          - type: 'null'
        deleted_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        conditions:
          type: array
          items:
            $ref: '#/components/schemas/NodeCondition'
        cordon:
          type: string
      required:
      - cluster
      - name
      - standing
      - strikes
      - expected_strikes
      - chance
      - hours
      - incidents
      - causes
      - last_strike_at
      - flagged_since
      - gpu_model
      - pool
      - capacity
      - cordoned
      - deleted_at
      - conditions
      - cordon
    NodeState:
      title: NodeState
      type: object
      properties:
        at:
          type: string
          format: date-time
        labels:
          type: object
          additionalProperties:
            type: string
        taints:
          type: array
          items:
            type: string
        cordoned:
          type: boolean
      required:
      - at
      - labels
      - taints
      - cordoned
    Pod:
      title: Pod
      description: '`conditions` holds every change that was seen, the oldest first.'
      type: object
      properties:
        name:
          type: string
        uid:
          type: string
        node:
          anyOf:
          - type: string
          - type: 'null'
        phase:
          type: string
        reason:
          type: string
        message:
          type: string
        created_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        deleted_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        labels:
          type: object
          additionalProperties:
            type: string
        containers:
          type: array
          items:
            $ref: '#/components/schemas/Container'
        container_runs:
          type: array
          items:
            $ref: '#/components/schemas/ContainerRun'
        conditions:
          type: array
          items:
            $ref: '#/components/schemas/Condition'
      required:
      - name
      - uid
      - node
      - phase
      - reason
      - message
      - created_at
      - deleted_at
      - labels
      - containers
      - container_runs
      - conditions
    Problem:
      title: Problem
      type: object
      properties:
        code:
          type: string
        message:
          type: string
        parameter:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - code
      - message
      - parameter
    RankedNode:
      title: RankedNode
      description: A node, judged by the jobs asked about. `flagged_since` alone rests
        on all jobs of the last 30 days.
      type: object
      properties:
        cluster:
          type: string
        name:
          type: string
        standing:
          enum:
          - ordinary
          - suspect
          - unusual
        strikes:
          type: integer
        expected_strikes:
          type: number
        chance:
          type: number
        hours:
          type: number
        incidents:
          type: integer
        causes:
          type: object
          additionalProperties:
            type: integer
        last_strike_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        flagged_since:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
      required:
      - cluster
      - name
      - standing
      - strikes
      - expected_strikes
      - chance
      - hours
      - incidents
      - causes
      - last_strike_at
      - flagged_since
    RecurringError:
      title: RecurringError
      description: An error that hit two jobs or more in the period. `first_at` may
        lie before it, and `message` is an example.
      type: object
      properties:
        fingerprint:
          type: string
        category:
          enum:
          - admission
          - autoscaler
          - collective_timeout
          - config_error
          - deadline
          - disk_full
          - drain
          - gpu_hardware
          - gpu_oom
          - hang
          - host_oom
          - image_pull
          - killed
          - native_crash
          - network
          - node_lost
          - node_pressure
          - numerical
          - peer_lost
          - preemption
          - rendezvous_timeout
          - shared_memory
          - spot_reclaim
          - terminated
          - unknown
          - unschedulable
          - user_error
          - volume
        blame:
          enum:
          - cluster
          - job
          - open
        message:
          type: string
        jobs:
          type: integer
        incidents:
          type: integer
        namespaces:
          type: integer
        first_at:
          type: string
          format: date-time
        last_at:
          type: string
          format: date-time
      required:
      - fingerprint
      - category
      - blame
      - message
      - jobs
      - incidents
      - namespaces
      - first_at
      - last_at
    Replica:
      title: Replica
      description: A slot in a job, with the names of the pods that have filled it,
        and how each of its runs ended.
      type: object
      properties:
        name:
          type: string
        pods:
          type: array
          items:
            type: string
        latest:
          anyOf:
          - $ref: '#/components/schemas/Span'
          - type: 'null'
        marks:
          type: array
          items:
            $ref: '#/components/schemas/Mark'
      required:
      - name
      - pods
      - latest
      - marks
    Retries:
      title: Retries
      type: object
      properties:
        limit:
          anyOf:
          - type: integer
          - type: 'null'
        counted:
          type: integer
        fails_at:
          anyOf:
          - type: integer
          - type: 'null'
        uncounted:
          type: integer
        unlimited:
          type: boolean
        exact:
          type: boolean
        countable:
          type: boolean
        incidents_left:
          anyOf:
          - type: integer
          - type: 'null'
        rule:
          type: string
        budgets:
          type: array
          items:
            $ref: '#/components/schemas/Budget'
        history:
          type: array
          items:
            $ref: '#/components/schemas/Count'
        by_blame:
          type: object
          propertyNames:
            enum:
            - cluster
            - job
            - open
          additionalProperties:
            type: integer
      required:
      - limit
      - counted
      - fails_at
      - uncounted
      - unlimited
      - exact
      - countable
      - incidents_left
      - rule
      - budgets
      - history
      - by_blame
    Route:
      title: Route
      description: An empty filter matches all. `problem` says why it is disabled,
        or why its last try failed.
      type: object
      properties:
        id:
          type: integer
        name:
          type: string
        clusters:
          type: array
          items:
            type: string
        namespaces:
          type: array
          items:
            type: string
        labels:
          type: object
          additionalProperties:
            type: string
        kinds:
          type: array
          items:
            type: string
        disabled:
          type: boolean
        problem:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - id
      - name
      - clusters
      - namespaces
      - labels
      - kinds
      - disabled
      - problem
    Run:
      title: Run
      description: The task that this job is one attempt at.
      type: object
      properties:
        system:
          enum:
          - argo
          - flyte
          - metaflow
        key:
          type: string
        name:
          type: string
        attempt:
          anyOf:
          - type: integer
          - type: 'null'
        ids:
          type: object
          additionalProperties:
            type: string
      required:
      - system
      - key
      - name
      - attempt
      - ids
    RunDetail:
      title: RunDetail
      description: '`attempts` has the oldest first, and `state` is that of the last.'
      type: object
      properties:
        id:
          type: string
        system:
          type: string
        name:
          type: string
        cluster:
          type: string
        namespace:
          type: string
        state:
          enum:
          - deleted
          - failed
          - pending
          - restarting
          - running
          - succeeded
          - suspended
        attempts:
          type: array
          items:
            $ref: '#/components/schemas/JobRow'
      required:
      - id
      - system
      - name
      - cluster
      - namespace
      - state
      - attempts
    SizeClass:
      title: SizeClass
      description: Jobs of one size. `hours_between` is their hours of running over
        their interruptions, and null with none.
      type: object
      properties:
        fewest_gpus:
          type: integer
        most_gpus:
          anyOf:
          - type: integer
          - type: 'null'
        jobs:
          type: integer
        hours:
          type: number
        interruptions:
          type: integer
        hours_between:
          anyOf:
          - type: number
          - type: 'null'
        cluster_interruptions:
          type: integer
        hours_between_cluster:
          anyOf:
          - type: number
          - type: 'null'
      required:
      - fewest_gpus
      - most_gpus
      - jobs
      - hours
      - interruptions
      - hours_between
      - cluster_interruptions
      - hours_between_cluster
    Span:
      title: Span
      type: object
      properties:
        kind:
          enum:
          - backoff
          - pending
          - running
          - starting
          - suspended
          - unwatched
        start:
          type: string
          format: date-time
        end:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        pod:
          anyOf:
          - type: string
          - type: 'null'
        pod_uid:
          anyOf:
          - type: string
          - type: 'null'
        node:
          anyOf:
          - type: string
          - type: 'null'
        restart:
          anyOf:
          - type: integer
          - type: 'null'
        text:
          type: string
      required:
      - kind
      - start
      - end
    Step:
      title: Step
      description: One step of reasoning, and the evidence that it rests on.
      type: object
      properties:
        source:
          enum:
          - condition
          - document
          - event
          - exit
          - log
          - missing
          - node
          - spec
        text:
          type: string
        at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        pod:
          anyOf:
          - type: string
          - type: 'null'
        pod_uid:
          anyOf:
          - type: string
          - type: 'null'
        container:
          anyOf:
          - type: string
          - type: 'null'
        restart:
          anyOf:
          - type: integer
          - type: 'null'
        line:
          anyOf:
          - type: integer
          - type: 'null'
        document:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - source
      - text
      - at
      - pod
      - pod_uid
      - container
      - restart
      - line
      - document
    Stream:
      title: Stream
      description: One list and watch. A `namespace` of null is all of them.
      type: object
      properties:
        resource:
          type: string
        namespace:
          anyOf:
          - type: string
          - type: 'null'
        state:
          type: string
        detail:
          type: string
        heard_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        malformed:
          type: integer
      required:
      - resource
      - namespace
      - state
      - detail
      - heard_at
      - malformed
    Tick:
      title: Tick
      type: object
      properties:
        at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        category:
          enum:
          - admission
          - autoscaler
          - collective_timeout
          - config_error
          - deadline
          - disk_full
          - drain
          - gpu_hardware
          - gpu_oom
          - hang
          - host_oom
          - image_pull
          - killed
          - native_crash
          - network
          - node_lost
          - node_pressure
          - numerical
          - peer_lost
          - preemption
          - rendezvous_timeout
          - shared_memory
          - spot_reclaim
          - terminated
          - unknown
          - unschedulable
          - user_error
          - volume
        blame:
          enum:
          - cluster
          - job
          - open
      required:
      - at
      - category
      - blame
    Timeline:
      title: Timeline
      type: object
      properties:
        lanes:
          type: array
          items:
            $ref: '#/components/schemas/Lane'
        marks:
          type: array
          items:
            $ref: '#/components/schemas/Mark'
        spans:
          type: array
          items:
            $ref: '#/components/schemas/Span'
      required:
      - lanes
      - marks
      - spans
    UnprotectedJob:
      title: UnprotectedJob
      description: A job whose evictions `annotation` on its pod template would have
        prevented.
      type: object
      properties:
        cluster:
          type: string
        namespace:
          type: string
        name:
          type: string
        uid:
          type: string
        annotation:
          type: string
        evictions:
          type: integer
        last_at:
          type: string
          format: date-time
      required:
      - cluster
      - namespace
      - name
      - uid
      - annotation
      - evictions
      - last_at
  responses:
    invalid:
      description: invalid
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
    not_authenticated:
      description: not_authenticated
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
    forbidden:
      description: forbidden
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
    not_found:
      description: not_found
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
    conflict:
      description: conflict
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
    too_large:
      description: too_large
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
    unsupported_media_type:
      description: unsupported_media_type
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
    too_many_requests:
      description: too_many_requests
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
    unavailable:
      description: unavailable
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
