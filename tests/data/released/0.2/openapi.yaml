openapi: 3.1.0
info:
  title: firstfault
  version: 0.2.0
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
            - loss_diverged
            - not_resumed
            - slowed_down
            - on_faulty_node
            - backoff
            - incident
            - correction
            - recovered
            - outbreak
            - outbreak_over
            - faulty_node
            - suspect_node
            - cluster_lost
            - cluster_back
            - weekly_summary
            - resolved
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
      summary: List the alert routes, and whether each works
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
  /api/v1/errors/{fingerprint}/notes/:
    get:
      operationId: get_errors_by_fingerprint_notes
      summary: List the latest notes on an error
      tags:
      - errors
      parameters:
      - in: path
        name: fingerprint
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
                      $ref: '#/components/schemas/Note'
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
      operationId: post_errors_by_fingerprint_notes
      summary: Write a note on an error
      description: It replaces your earlier one, and shows only on jobs that you may
        see.
      tags:
      - errors
      parameters:
      - in: path
        name: fingerprint
        required: true
        schema:
          type: string
          minLength: 1
      security:
      - token: []
      responses:
        '201':
          description: Stored
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Note'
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
          application/json:
            schema:
              $ref: '#/components/schemas/NewNote'
  /api/v1/errors/{fingerprint}/notes/{id}/:
    delete:
      operationId: delete_errors_by_fingerprint_notes_by_id
      summary: Remove a note of yours
      tags:
      - errors
      parameters:
      - in: path
        name: fingerprint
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
        '204':
          description: Removed
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '403':
          $ref: '#/components/responses/forbidden'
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
            - early_exit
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
            - node_software
            - external_service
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
            - outside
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
        description: Only the incidents whose error has this fingerprint.
        schema:
          type: string
          minLength: 1
      - in: query
        name: corrected
        description: Whether a person has corrected it.
        schema:
          type: boolean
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
  /api/v1/fleet/corrections/:
    get:
      operationId: get_fleet_corrections
      summary: Count how often people corrected us, by our confidence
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
                      $ref: '#/components/schemas/CorrectionRate'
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
  /api/v1/fleet/csv/goodput/:
    get:
      operationId: get_fleet_csv_goodput
      summary: Download all rows of `fleet/goodput/` as CSV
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
        name: by
        description: Give fleet, cluster, namespace, owner, job or label:KEY. A label's
          key has only letters, digits, dots, slashes, _ and -.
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
  /api/v1/fleet/goodput/:
    get:
      operationId: get_fleet_goodput
      summary: List what the held GPU hours went into
      description: The groups are namespaces, unless `by` says otherwise.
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
        name: by
        description: Give fleet, cluster, namespace, owner, job or label:KEY. A label's
          key has only letters, digits, dots, slashes, _ and -.
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
                      $ref: '#/components/schemas/GroupGoodput'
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
  /api/v1/fleet/unknown-errors/:
    get:
      operationId: get_fleet_unknown-errors
      summary: List the errors that no rule knows, the costliest first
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
                      $ref: '#/components/schemas/UnknownError'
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
            - early_exit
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
            - node_software
            - external_service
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
            - outside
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
        description: Only the incidents whose error has this fingerprint.
        schema:
          type: string
          minLength: 1
      - in: query
        name: corrected
        description: Whether a person has corrected it.
        schema:
          type: boolean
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
        description: Part of a job's name, owner, cause, error or run id, or the whole
          name of any of its pods or nodes.
        schema:
          type: string
          minLength: 1
          maxLength: 2000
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
            - unknown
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
            - early_exit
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
            - node_software
            - external_service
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
            - outside
            - open
      - in: query
        name: since
        description: Jobs still alive at this time or later. An age such as 24h works
          too.
        schema:
          type: string
          minLength: 1
      - in: query
        name: until
        description: Jobs created up to this time or age.
        schema:
          type: string
          minLength: 1
      - in: query
        name: run_id
        description: Only the attempts of this run.
        schema:
          type: string
          minLength: 1
      - in: query
        name: updated_since
        description: Jobs that changed since this time, or within an age such as 24h.
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
      summary: Get a job's alerts, and whether it is muted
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
  /api/v1/jobs/{uid}/changes/:
    get:
      operationId: get_jobs_by_uid_changes
      summary: 'Compare a job with its last good run: image, arguments, resources,
        replicas and nodes'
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
                $ref: '#/components/schemas/Changes'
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
  /api/v1/jobs/{uid}/corrections/:
    get:
      operationId: get_jobs_by_uid_corrections
      summary: List a job's corrections, including those whose incident is no longer
        listed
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
                      $ref: '#/components/schemas/Correction'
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
      operationId: post_jobs_by_uid_corrections
      summary: Correct an incident's pod and category
      description: It replaces that incident's earlier correction.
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
        '201':
          description: Stored
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Correction'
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
          application/json:
            schema:
              $ref: '#/components/schemas/NewCorrection'
  /api/v1/jobs/{uid}/corrections/{key}/:
    delete:
      operationId: delete_jobs_by_uid_corrections_by_key
      summary: Undo a correction
      description: '`key` is its `id`.'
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
        name: key
        required: true
        schema:
          type: string
          minLength: 1
      security:
      - token: []
      responses:
        '204':
          description: Removed
        '400':
          $ref: '#/components/responses/invalid'
        '401':
          $ref: '#/components/responses/not_authenticated'
        '403':
          $ref: '#/components/responses/forbidden'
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
          the format is detected.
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
  /api/v1/jobs/{uid}/freshness/:
    get:
      operationId: get_jobs_by_uid_freshness
      summary: Get how up to date a job's verdict is
      description: A verdict that is fetched afterwards is at least as new.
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
                $ref: '#/components/schemas/Freshness'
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
      description: A piece of evidence refers to it by `line`, counted from 1.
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
      - in: query
        name: rank
        description: Only this rank's lines. Each is prefixed with its line number
          in the whole log and a colon.
        schema:
          type: integer
          minimum: 0
          maximum: 999999999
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
  /api/v1/jobs/{uid}/series/:
    get:
      operationId: get_jobs_by_uid_series
      summary: List a job's steps, loss and checkpoints, for each start of training
      description: Old samples are thinned.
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
                      $ref: '#/components/schemas/TrainingStart'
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
      summary: 'List nodes: the faulty ones, the suspects, and then by recent faults'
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
        name: avoid
        description: 'With true, the nodes to keep jobs off: the faulty and the flagged
          ones.'
        schema:
          type: boolean
      - in: query
        name: order
        description: With recent_faults, the nodes likeliest to fail next come first,
          whatever their standing.
        schema:
          type: string
          minLength: 1
      - in: query
        name: limit
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
      summary: Get a node's standing, faults, repairs and conditions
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
  /api/v1/nodes/{node}/repairs/:
    post:
      operationId: post_nodes_by_node_repairs
      summary: Mark a node repaired
      description: Its faults and strikes so far no longer count. Nothing is written
        to the cluster.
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
        description: Needed if several clusters have a node of this name.
        schema:
          type: string
          minLength: 1
      - in: query
        name: note
        description: What was done.
        schema:
          type: string
          minLength: 1
          maxLength: 200
      security:
      - token: []
      responses:
        '201':
          description: Stored
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NodeRepair'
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
  /api/v1/outbreaks/:
    get:
      operationId: get_outbreaks
      summary: List outbreaks, the latest first
      tags:
      - outbreaks
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          minLength: 1
      - in: query
        name: namespace
        description: Outbreaks that hit a job in this namespace.
        schema:
          type: string
          minLength: 1
      - in: query
        name: job
        description: Outbreaks that hit the job with this UID.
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
                      $ref: '#/components/schemas/OutbreakRow'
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
  /api/v1/outbreaks/{outbreak_id}/:
    get:
      operationId: get_outbreaks_by_outbreak_id
      summary: Get an outbreak
      description: If it has been merged into another, that one is returned.
      tags:
      - outbreaks
      parameters:
      - in: path
        name: outbreak_id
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
                $ref: '#/components/schemas/OutbreakRow'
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
  /api/v1/outbreaks/{outbreak_id}/incidents/:
    get:
      operationId: get_outbreaks_by_outbreak_id_incidents
      summary: List an outbreak's incidents, the latest first
      tags:
      - outbreaks
      parameters:
      - in: path
        name: outbreak_id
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
            - early_exit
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
            - node_software
            - external_service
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
            - outside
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
        description: Only the incidents whose error has this fingerprint.
        schema:
          type: string
          minLength: 1
      - in: query
        name: corrected
        description: Whether a person has corrected it.
        schema:
          type: boolean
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
        description: Results per page; 50 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 200
      - in: query
        name: cursor
        description: The cursor from the previous page's `next` URL.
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
          - early_exit
          - external_service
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
          - node_software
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
      description: One alert to one route. `status` is pending, sent, merged (into
        another alert's message), dropped or failed.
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
      description: A job's mute, if any, and its latest 200 alerts, the newest first.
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
    Changes:
      title: Changes
      description: A job compared with its last good run. `how_chosen` says how that
        run was chosen, or why there is none.
      type: object
      properties:
        last_good_run:
          anyOf:
          - $ref: '#/components/schemas/GoodRun'
          - type: 'null'
        chosen_by:
          anyOf:
          - enum:
            - name
            - name_prefix
            - task
          - type: 'null'
        how_chosen:
          type: string
        comparisons:
          type: array
          items:
            $ref: '#/components/schemas/Comparison'
      required:
      - last_good_run
      - chosen_by
      - how_chosen
      - comparisons
    Cluster:
      title: Cluster
      description: |-
        A watched cluster. If `current` is false, its jobs may be out of date, and `problem` says why.

        An empty `namespaces` means that all namespaces are watched.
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
        lost_gaps:
          type: array
          items:
            $ref: '#/components/schemas/LostGap'
        prometheus:
          anyOf:
          - $ref: '#/components/schemas/Prometheus'
          - type: 'null'
      required:
      - name
      - current
      - problem
      - heard_at
      - namespaces
      - streams
      - lost_gaps
      - prometheus
    Comparison:
      title: Comparison
      description: |-
        One aspect of a job (`after`) and of its last good run (`before`).

        `parts` names the roles or containers that it holds for, and is empty if it holds for the whole job.
        `note` says why the status is `unknown`.
      type: object
      properties:
        aspect:
          enum:
          - arguments
          - digest
          - driver
          - environment
          - gpu_model
          - image
          - node_pool
          - replicas
          - resources
        status:
          enum:
          - changed
          - same
          - unknown
        parts:
          type: array
          items:
            type: string
        before:
          anyOf:
          - type: string
          - type: 'null'
        after:
          anyOf:
          - type: string
          - type: 'null'
        note:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - aspect
      - status
      - parts
      - before
      - after
      - note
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
    Correction:
      title: Correction
      description: A person's correction of what failed first. `pod` is null if no
        single pod is at fault.
      type: object
      properties:
        id:
          type: string
        by:
          type: string
        at:
          type: string
          format: date-time
        pod:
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
          - early_exit
          - external_service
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
          - node_software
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
        note:
          type: string
        said:
          $ref: '#/components/schemas/OriginalAnswer'
      required:
      - id
      - by
      - at
      - pod
      - category
      - note
      - said
    CorrectionRate:
      title: CorrectionRate
      description: |-
        Of the incidents that we diagnosed with this confidence, those that a person has corrected.

        The others are not confirmed: nobody may have looked. So `share` is a lower bound on how often we were wrong.
      type: object
      properties:
        confidence:
          enum:
          - high
          - low
          - medium
        incidents:
          type: integer
        corrected:
          type: integer
        share:
          type: number
      required:
      - confidence
      - incidents
      - corrected
      - share
    Cost:
      title: Cost
      description: What an incident cost. Each figure is null where the evidence does
        not give it.
      type: object
      properties:
        steps_lost:
          anyOf:
          - type: integer
          - type: 'null'
          description: The steps from the point that training resumed from to the
            last one logged before the incident.
        exact:
          type: boolean
          description: False if the end of the log was not read. `steps_lost` is then
            a lower bound.
        last_step:
          anyOf:
          - type: integer
          - type: 'null'
        basis:
          anyOf:
          - enum:
            - checkpoint
            - resume
          - type: 'null'
          description: '`resume` once training has restarted. Until then `checkpoint`:
            counted from the last one logged.'
        seconds_to_catch_up:
          anyOf:
          - type: number
          - type: 'null'
          description: From the incident until training was back at `last_step`. Null
            until it is.
        gpu_hours:
          anyOf:
          - type: number
          - type: 'null'
          description: The GPU hours of the lost steps, any stall before the incident,
            and the recovery so far.
      required:
      - steps_lost
      - exact
      - last_step
      - basis
      - seconds_to_catch_up
      - gpu_hours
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
      description: A Kubernetes event. `kind` and `name` identify the object that
        it is about.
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
          - early_exit
          - external_service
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
          - node_software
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
          - early_exit
          - external_service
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
          - node_software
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
          - outside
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
          - early_exit
          - external_service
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
          - node_software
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
          - outside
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
        retry:
          enum:
          - elsewhere
          - later
          - 'no'
          - now
          - unknown
        rank:
          anyOf:
          - type: integer
          - type: 'null'
          description: The global rank of the process that failed first. Null where
            the evidence does not give it.
        local_rank:
          anyOf:
          - type: integer
          - type: 'null'
          description: That process's number within its pod. It is neither a rank
            nor a GPU's index.
        gpu:
          anyOf:
          - $ref: '#/components/schemas/Gpu'
          - type: 'null'
          description: The GPU, only where the error names it.
        location:
          anyOf:
          - $ref: '#/components/schemas/Location'
          - type: 'null'
          description: The line of code, where the error has a traceback.
        details:
          anyOf:
          - type: object
            additionalProperties:
              anyOf:
              - type: integer
              - type: number
              - type: string
          - type: 'null'
          description: Figures from the error. Keys may be added. Today they are `bytes_asked`,
            `bytes_free`, `bytes_total`, `bytes_allocated`, `bytes_reserved_unused`,
            `xid`, `collective`, `collective_number`, `timeout_seconds`, `errno` and
            `signal`.
        rival:
          anyOf:
          - $ref: '#/components/schemas/Rival'
          - type: 'null'
          description: Another failure that may well have been the first, if there
            is one.
        runbook:
          anyOf:
          - type: string
          - type: 'null'
        unrecognised:
          type: boolean
          description: Whether `message` is a logged error that no signature or rule
            knows.
        correction:
          anyOf:
          - $ref: '#/components/schemas/Correction'
          - type: 'null'
          description: Null unless a person has corrected the incident. The pod and
            category are then theirs, `confidence` is `high`, and the incident's `diagnosed`
            has firstfault's own answer.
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
      - retry
      - rank
      - local_rank
      - gpu
      - location
      - details
      - rival
      - runbook
      - unrecognised
      - correction
    Freshness:
      title: Freshness
      description: |-
        How up to date a job's verdict is. `now`, `watched_until` and `evidence_at` use the server's clock.

        `watched_until` is the time up to which the watch is current, and `problem` says why it is behind.
        `evidence_at` is when the latest object, log or error document of a finished job was stored.
        `diagnosed` is true if the verdict takes all stored evidence into account.
        `deleted_at` is when the job's object was deleted, and `replaced` is true if a newer job has its name.
      type: object
      properties:
        state:
          enum:
          - deleted
          - failed
          - pending
          - restarting
          - running
          - succeeded
          - suspended
          - unknown
        now:
          type: string
          format: date-time
        watched_until:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        problem:
          anyOf:
          - type: string
          - type: 'null'
        evidence_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        diagnosed:
          type: boolean
        deleted_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        replaced:
          type: boolean
      required:
      - state
      - now
      - watched_until
      - problem
      - evidence_at
      - diagnosed
      - deleted_at
      - replaced
    GoodRun:
      title: GoodRun
      type: object
      properties:
        uid:
          type: string
        name:
          type: string
        ended_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        url:
          type: string
      required:
      - uid
      - name
      - ended_at
      - url
    Goodput:
      title: Goodput
      description: What the held time went into. `hours` and `unknown_hours` add up
        to `held_hours`, and `shares` to 1.
      type: object
      properties:
        share:
          anyOf:
          - type: number
          - type: 'null'
          description: The share of the known time spent on steps that were kept.
            Null if under half the time is known.
        shares:
          anyOf:
          - $ref: '#/components/schemas/Split'
          - type: 'null'
        coverage:
          type: number
          description: The share of the time that the job held its GPUs or pods whose
            use is known.
        unit:
          enum:
          - gpu
          - pod
          description: Whether the hours are GPU hours, or pod hours for a job with
            no GPUs.
        hours:
          $ref: '#/components/schemas/Split'
        unknown_hours:
          type: number
        held_hours:
          type: number
        until:
          type: string
          format: date-time
      required:
      - share
      - shares
      - coverage
      - unit
      - hours
      - unknown_hours
      - held_hours
      - until
    Gpu:
      title: Gpu
      description: A GPU as the error names it.
      type: object
      properties:
        index:
          anyOf:
          - type: integer
          - type: 'null'
          description: The index among the GPUs that the process can see. The node's
            index for it may differ.
        uuid:
          anyOf:
          - type: string
          - type: 'null'
        pci:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - index
      - uuid
      - pci
    GroupGoodput:
      title: GroupGoodput
      description: |-
        GPU hours. The five parts and `unknown` add up to `held`. `goodput` is the productive share of the five.

        `group` is the name of the cluster, namespace, owner or job, or the label's value. It is null for jobs with none.
      type: object
      properties:
        group:
          anyOf:
          - type: string
          - type: 'null'
        cluster:
          anyOf:
          - type: string
          - type: 'null'
        namespace:
          anyOf:
          - type: string
          - type: 'null'
        uid:
          anyOf:
          - type: string
          - type: 'null'
        jobs:
          type: integer
        goodput:
          anyOf:
          - type: number
          - type: 'null'
        coverage:
          type: number
        held:
          type: number
        productive:
          type: number
        startup:
          type: number
        redone:
          type: number
        stalled:
          type: number
        recovery:
          type: number
        unknown:
          type: number
      required:
      - group
      - cluster
      - namespace
      - uid
      - jobs
      - goodput
      - coverage
      - held
      - productive
      - startup
      - redone
      - stalled
      - recovery
      - unknown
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
        rank_groups:
          type: array
          items:
            $ref: '#/components/schemas/RankGroup'
          description: The ranks that ended in the same way, causes first. Empty where
            no rank is known.
        cost:
          anyOf:
          - $ref: '#/components/schemas/Cost'
          - type: 'null'
        diagnosed:
          anyOf:
          - $ref: '#/components/schemas/FirstFailure'
          - type: 'null'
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
      - rank_groups
      - cost
      - diagnosed
    IncidentRow:
      title: IncidentRow
      description: |-
        An incident's first failure. `id` matches the job's `incidents`, and `actor` is who removed the pod.

        `rank`, `local_rank`, `gpu`, `location`, `details` and `correction` mean the same as in a job's `first_failure`.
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
          - early_exit
          - external_service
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
          - node_software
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
          - outside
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
        rank:
          anyOf:
          - type: integer
          - type: 'null'
        local_rank:
          anyOf:
          - type: integer
          - type: 'null'
        gpu:
          anyOf:
          - $ref: '#/components/schemas/Gpu'
          - type: 'null'
        location:
          anyOf:
          - $ref: '#/components/schemas/Location'
          - type: 'null'
        details:
          anyOf:
          - type: object
            additionalProperties:
              anyOf:
              - type: integer
              - type: number
              - type: string
          - type: 'null'
        correction:
          anyOf:
          - $ref: '#/components/schemas/Correction'
          - type: 'null'
        cost:
          anyOf:
          - $ref: '#/components/schemas/Cost'
          - type: 'null'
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
      - rank
      - local_rank
      - gpu
      - location
      - details
      - correction
      - cost
    Job:
      title: Job
      description: |-
        A job as `explain --json` prints it, plus the fields that only a server knows.

        `suspect_nodes` lists the currently suspect nodes on which one of its incidents began.
        `documents_problem` says why some of its error documents may be missing.
        `error_notes` has people's notes on the errors of its incidents.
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
          - unknown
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
        progress:
          anyOf:
          - $ref: '#/components/schemas/Progress'
          - type: 'null'
        goodput:
          anyOf:
          - $ref: '#/components/schemas/Goodput'
          - type: 'null'
        detached_corrections:
          type: array
          items:
            $ref: '#/components/schemas/Correction'
        suspect_nodes:
          type: array
          items:
            type: string
        documents_problem:
          anyOf:
          - type: string
          - type: 'null'
        error_notes:
          type: array
          items:
            $ref: '#/components/schemas/Note'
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
      - progress
      - goodput
      - detached_corrections
      - suspect_nodes
      - documents_problem
      - error_notes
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
          - unknown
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
        progress:
          anyOf:
          - $ref: '#/components/schemas/Progress'
          - type: 'null'
        goodput:
          anyOf:
          - $ref: '#/components/schemas/Goodput'
          - type: 'null'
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
      - progress
      - goodput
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
    Location:
      title: Location
      description: The innermost frame of the job's own code, or else the innermost
        frame.
      type: object
      properties:
        file:
          type: string
        line:
          type: integer
        function:
          type: string
      required:
      - file
      - line
      - function
    Log:
      title: Log
      description: |-
        The masked tail of one container run's log. If no log was captured, `missing` says why.

        `ranks` lists the ranks that appear in it, which its text can be filtered by.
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
        ranks:
          type: array
          items:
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
      - ranks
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
    LostGap:
      title: LostGap
      description: A period that the watch missed and could not catch up on. `namespace`
        is null if all were affected.
      type: object
      properties:
        namespace:
          anyOf:
          - type: string
          - type: 'null'
        start:
          type: string
          format: date-time
        end:
          type: string
          format: date-time
      required:
      - namespace
      - start
      - end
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
            - early_exit
            - external_service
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
            - node_software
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
    NewCorrection:
      title: NewCorrection
      description: A correction. `incident` is an incident's `id`. `pod` is a pod's
        name, or null if no single pod is at fault.
      type: object
      properties:
        incident:
          type: string
        pod:
          anyOf:
          - type: string
          - type: 'null'
        category:
          type: string
        note:
          type: string
      required:
      - incident
      - pod
      - category
      additionalProperties: false
    NewNote:
      title: NewNote
      type: object
      properties:
        text:
          type: string
      required:
      - text
      additionalProperties: false
    Node:
      title: Node
      description: A node that the job ran on. `states` and `conditions` hold every
        change that was seen, the oldest first.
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
        faulty:
          type: boolean
        faulty_since:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        fault:
          anyOf:
          - type: string
          - type: 'null'
        avoid:
          type: boolean
        hostname:
          anyOf:
          - type: string
          - type: 'null'
        recent_faults:
          type: number
        last_fault_at:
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
        zone:
          anyOf:
          - type: string
          - type: 'null'
        faults:
          type: array
          items:
            $ref: '#/components/schemas/NodeFault'
        repairs:
          type: array
          items:
            $ref: '#/components/schemas/NodeRepair'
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
      - faulty
      - faulty_since
      - fault
      - avoid
      - hostname
      - recent_faults
      - last_fault_at
      - gpu_model
      - pool
      - capacity
      - cordoned
      - deleted_at
      - conditions
      - cordon
      - zone
      - faults
      - repairs
    NodeFault:
      title: NodeFault
      description: |-
        A fault of a node. Only a `sure` one makes it faulty.

        `ended_by` is `cleared`, `repaired`, `marked`, `deleted` or `lapsed`, and null while the fault holds.
        `still_reported` is true if the agent has not withdrawn it.
        `message` is null unless you see the whole cluster.
      type: object
      properties:
        source:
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
          - early_exit
          - external_service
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
          - node_software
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
        summary:
          type: string
        message:
          anyOf:
          - type: string
          - type: 'null'
        sure:
          type: boolean
        xid:
          anyOf:
          - type: integer
          - type: 'null'
        gpu:
          anyOf:
          - $ref: '#/components/schemas/Gpu'
          - type: 'null'
        began_at:
          type: string
          format: date-time
        ended_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        ended_by:
          anyOf:
          - type: string
          - type: 'null'
        still_reported:
          type: boolean
        node_uid:
          anyOf:
          - type: string
          - type: 'null'
        jobs:
          type: array
          items:
            $ref: '#/components/schemas/StruckJob'
      required:
      - source
      - category
      - summary
      - message
      - sure
      - xid
      - gpu
      - began_at
      - ended_at
      - ended_by
      - still_reported
      - node_uid
      - jobs
    NodeRepair:
      title: NodeRepair
      description: '`kind` is `agent`, `marked` or `replaced`. A mark''s `by` and
        `note` are null unless you see the whole cluster.'
      type: object
      properties:
        kind:
          type: string
        by:
          anyOf:
          - type: string
          - type: 'null'
        note:
          anyOf:
          - type: string
          - type: 'null'
        began_at:
          type: string
          format: date-time
        ended_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
      required:
      - kind
      - by
      - note
      - began_at
      - ended_at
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
    Note:
      title: Note
      description: A note that someone wrote on the error with this `fingerprint`.
      type: object
      properties:
        id:
          type: integer
        fingerprint:
          type: string
        text:
          type: string
        by:
          type: string
        at:
          type: string
          format: date-time
      required:
      - id
      - fingerprint
      - text
      - by
      - at
    OriginalAnswer:
      title: OriginalAnswer
      description: firstfault's own answer for an incident, at the time when it was
        corrected.
      type: object
      properties:
        pod:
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
          - early_exit
          - external_service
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
          - node_software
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
        confidence:
          enum:
          - high
          - low
          - medium
      required:
      - pod
      - category
      - confidence
    OutbreakRow:
      title: OutbreakRow
      description: |-
        Several jobs that failed close together from one cause. Every field is computed from the jobs that you may see.

        `name` is the name of the host, node, pool, zone, volume or image. `category` is the most common category, and
        `message` comes from its earliest failure. `last_at` is the time of the latest failure. `ended_at` is null until 20
        minutes pass with no new failure, and then equals `last_at`.
      type: object
      properties:
        cause:
          enum:
          - error
          - image
          - node
          - pool
          - service
          - volume
          - zone
        name:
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
          - early_exit
          - external_service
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
          - node_software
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
          - outside
        summary:
          type: string
        message:
          type: string
        advice:
          type: string
        job_count:
          type: integer
        incident_count:
          type: integer
        began_at:
          type: string
          format: date-time
        last_at:
          type: string
          format: date-time
        ended_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        id:
          type: string
        url:
          type: string
        cluster:
          type: string
        imported:
          type: boolean
      required:
      - cause
      - name
      - category
      - blame
      - summary
      - message
      - advice
      - job_count
      - incident_count
      - began_at
      - last_at
      - ended_at
      - id
      - url
      - cluster
      - imported
    Phase:
      title: Phase
      description: A period of a job's time that was used for one thing.
      type: object
      properties:
        kind:
          enum:
          - productive
          - recovery
          - redone
          - stalled
          - startup
          - unknown
        start:
          type: string
          format: date-time
        end:
          type: string
          format: date-time
        gpus:
          type: number
      required:
      - kind
      - start
      - end
      - gpus
    Pod:
      title: Pod
      description: A pod of the job. `conditions` holds every change that was seen,
        the oldest first.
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
    Progress:
      title: Progress
      description: How far training has got. Each field is None where the logs do
        not give it.
      type: object
      properties:
        step:
          anyOf:
          - type: integer
          - type: 'null'
        total_steps:
          anyOf:
          - type: integer
          - type: 'null'
        loss:
          anyOf:
          - type: number
          - type: 'null'
        seconds_per_step:
          anyOf:
          - type: number
          - type: 'null'
        at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        checkpoint_step:
          anyOf:
          - type: integer
          - type: 'null'
        steps_redone:
          anyOf:
          - type: integer
          - type: 'null'
        percent_done:
          anyOf:
          - type: integer
          - type: 'null'
        seconds_left:
          anyOf:
          - type: integer
          - type: 'null'
      required:
      - step
      - total_steps
      - loss
      - seconds_per_step
      - at
      - checkpoint_step
      - steps_redone
      - percent_done
      - seconds_left
    Prometheus:
      title: Prometheus
      description: Where the cluster's GPU metrics come from. Unless it is `answering`,
        verdicts may lack them.
      type: object
      properties:
        state:
          enum:
          - answering
          - connecting
          - empty
          - failing
        problem:
          anyOf:
          - type: string
          - type: 'null'
        answered_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        retry_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        waiting:
          type: integer
      required:
      - state
      - problem
      - answered_at
      - retry_at
      - waiting
    RankGroup:
      title: RankGroup
      description: The ranks that ended in the same way in one incident.
      type: object
      properties:
        ranks:
          type: string
          description: Ranks and ranges of them, such as `0-12, 14-63`.
        count:
          type: integer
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
          - early_exit
          - external_service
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
          - node_software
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
        pod:
          type: string
          description: With `container`, `restart` and `line`, this locates the end
            of the lowest rank's log.
        pod_uid:
          type: string
        container:
          type: string
        restart:
          type: integer
        line:
          anyOf:
          - type: integer
          - type: 'null'
          description: The line number, counted from 1. Null if that rank logged nothing.
      required:
      - ranks
      - count
      - role
      - category
      - message
      - pod
      - pod_uid
      - container
      - restart
      - line
    RankedNode:
      title: RankedNode
      description: |-
        A node, judged by the jobs asked about, since it was last marked repaired or replaced.

        The fields from `flagged_since` to `avoid` say how it is now, by all namespaces. It is `faulty` from one sure fault,
        which `fault` names, until that is cleared or repaired. `avoid` is true if it is faulty or flagged, and still there.
        `hostname` is its label kubernetes.io/hostname, where the Node object was seen.
        `recent_faults` counts its sure faults and its strikes, each halved for every three days before the period's end.
        `last_fault_at` is when the latest of those began.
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
        faulty:
          type: boolean
        faulty_since:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        fault:
          anyOf:
          - type: string
          - type: 'null'
        avoid:
          type: boolean
        hostname:
          anyOf:
          - type: string
          - type: 'null'
        recent_faults:
          type: number
        last_fault_at:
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
      - faulty
      - faulty_since
      - fault
      - avoid
      - hostname
      - recent_faults
      - last_fault_at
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
          - early_exit
          - external_service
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
          - node_software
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
          - outside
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
        notes:
          type: array
          items:
            $ref: '#/components/schemas/Note'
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
      - notes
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
            - outside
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
    Rival:
      title: Rival
      description: Another failure that may have been the first.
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
        rank:
          anyOf:
          - type: integer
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
          - early_exit
          - external_service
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
          - node_software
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
        settled_by:
          type: string
          description: A sentence that says what evidence would show which of the
            two was first.
      required:
      - pod
      - pod_uid
      - rank
      - category
      - message
      - at
      - settled_by
    Route:
      title: Route
      description: |-
        An alert route. An empty filter matches everything. `problem` says why it is disabled or its last try failed.

        `type` is slack, webhook, pagerduty or apprise. A route is `read_only` if FIRSTFAULT_ROUTES defines it.
      type: object
      properties:
        id:
          type: integer
        name:
          type: string
        type:
          type: string
        read_only:
          type: boolean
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
        blame:
          type: array
          items:
            type: string
        category:
          type: array
          items:
            type: string
        min_confidence:
          anyOf:
          - type: string
          - type: 'null'
        min_severity:
          anyOf:
          - type: string
          - type: 'null'
        min_gpus:
          type: integer
        weekly_summary:
          type: boolean
        paused:
          type: boolean
        disabled:
          type: boolean
        problem:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - id
      - name
      - type
      - read_only
      - clusters
      - namespaces
      - labels
      - kinds
      - blame
      - category
      - min_confidence
      - min_severity
      - min_gpus
      - weekly_summary
      - paused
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
      description: A run and its attempts, the oldest first. `state` is the last attempt's,
        and `goodput` is summed over all.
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
          - unknown
        goodput:
          anyOf:
          - $ref: '#/components/schemas/Goodput'
          - type: 'null'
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
      - goodput
      - attempts
    SavedCheckpoint:
      title: SavedCheckpoint
      type: object
      properties:
        step:
          type: integer
        began_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        whole:
          type: boolean
      required:
      - step
      - began_at
      - finished_at
      - whole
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
    Split:
      title: Split
      description: A figure for each part of the held time.
      type: object
      properties:
        productive:
          type: number
          description: Time on steps that were kept, with their routine pauses.
        startup:
          type: number
          description: Time before the first step, and the wind-down after the last.
        redone:
          type: number
          description: Time on steps that were thrown away.
        stalled:
          type: number
        recovery:
          type: number
          description: Time from a fault until the next step.
      required:
      - productive
      - startup
      - redone
      - stalled
      - recovery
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
          - person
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
        rule:
          anyOf:
          - type: string
          - type: 'null'
          description: The id of the rule that gave this step, as `firstfault rules`
            lists them.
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
      - rule
    StepSample:
      title: StepSample
      description: One logged step. `loss` is null if none was logged, or if it was
        NaN or infinite (see `loss_not_finite`).
      type: object
      properties:
        at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
        step:
          type: integer
        loss:
          anyOf:
          - type: number
          - type: 'null'
        loss_not_finite:
          type: boolean
        seconds_per_step:
          anyOf:
          - type: number
          - type: 'null'
      required:
      - at
      - step
      - loss
      - loss_not_finite
      - seconds_per_step
    Stream:
      title: Stream
      description: The watch of one Kubernetes resource. `namespace` is null if it
        covers all namespaces.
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
    StruckJob:
      title: StruckJob
      description: A job that failed first on the node while the fault lasted, through
        no fault of its own.
      type: object
      properties:
        uid:
          type: string
        namespace:
          type: string
        name:
          type: string
        incident_id:
          type: string
      required:
      - uid
      - namespace
      - name
      - incident_id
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
          - early_exit
          - external_service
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
          - node_software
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
          - outside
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
        phases:
          type: array
          items:
            $ref: '#/components/schemas/Phase'
      required:
      - lanes
      - marks
      - spans
      - phases
    TrainingStart:
      title: TrainingStart
      description: |-
        One start of training. `resumed_from` is 0 for a start from scratch, and null if the log does not show it.

        If `approximate` is true, the log counts steps within each epoch, so these are not the trainer's own step numbers.
      type: object
      properties:
        pod:
          type: string
        pod_uid:
          type: string
        container:
          type: string
        restart:
          type: integer
        resumed_from:
          anyOf:
          - type: integer
          - type: 'null'
        total_steps:
          anyOf:
          - type: integer
          - type: 'null'
        approximate:
          type: boolean
        samples:
          type: array
          items:
            $ref: '#/components/schemas/StepSample'
        checkpoints:
          type: array
          items:
            $ref: '#/components/schemas/SavedCheckpoint'
      required:
      - pod
      - pod_uid
      - container
      - restart
      - resumed_from
      - total_steps
      - approximate
      - samples
      - checkpoints
    UnknownError:
      title: UnknownError
      description: |-
        Errors that are alike but for numbers, paths and quoted names. `message` and `fingerprint` are the latest's.

        `certain` and `at_most` are GPU hours. `category` is what people corrected it to, or else our guess.
        `signature` is a site file in one line of YAML, or null if too little of the error stays the same.
      type: object
      properties:
        message:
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
          - early_exit
          - external_service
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
          - node_software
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
        at_most:
          type: number
        certain:
          type: number
        jobs:
          type: integer
        incidents:
          type: integer
        corrected:
          type: integer
        last_at:
          type: string
          format: date-time
        fingerprint:
          type: string
        signature:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - message
      - category
      - at_most
      - certain
      - jobs
      - incidents
      - corrected
      - last_at
      - fingerprint
      - signature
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
