# Runs a training job. If it fails and firstfault says that a retry will help, the exit handler submits the workflow again.
#
#   kubectl create secret generic firstfault --from-literal=token="$FIRSTFAULT_TOKEN"
#   kubectl apply -f argo-exit-handler.yaml
#   argo submit --from workflowtemplate/train
#
# The workflow's service account must be able to create and get Jobs, and to create Workflows.
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata:
  name: train
spec:
  entrypoint: main
  onExit: after
  arguments:
    parameters:
      - {name: attempt, value: "1"}
  templates:
    - name: main
      steps:
        - - {name: submit, template: submit}
        - - {name: watch, template: watch}

    # A separate step from `watch`, so that the job's UID is known even if the job fails.
    - name: submit
      resource:
        action: create
        manifest: |
          apiVersion: batch/v1
          kind: Job
          metadata:
            name: "{{workflow.name}}"
          spec:
            backoffLimit: 0
            template:
              spec:
                restartPolicy: Never
                containers:
                  - name: trainer
                    image: registry.example.com/trainer:1
                    resources: {limits: {nvidia.com/gpu: 1}}
      outputs:
        parameters:
          - {name: uid, globalName: uid, valueFrom: {jsonPath: "{.metadata.uid}"}}

    - name: watch
      resource:
        action: get
        successCondition: status.succeeded > 0
        failureCondition: status.failed > 0
        manifest: |
          apiVersion: batch/v1
          kind: Job
          metadata:
            name: "{{workflow.name}}"

    - name: after
      steps:
        - - {name: recover, template: recover, when: "{{workflow.status}} != Succeeded"}

    - name: recover
      steps:
        - - {name: decide, template: decide, continueOn: {failed: true}}
        - - name: resubmit
            template: resubmit
            when: "{{steps.decide.exitCode}} == 10 && {{workflow.parameters.attempt}} < 5"

    - name: decide
      container:
        image: registry.example.com/firstfault:0.2.0 # built from firstfault's Dockerfile
        command: [firstfault, wait]
        args:
          - "job/{{workflow.name}}"
          - "--namespace={{workflow.namespace}}"
          - "--uid={{workflow.outputs.parameters.uid}}"
          - "--timeout=900"
        env:
          - {name: FIRSTFAULT_URL, value: "https://firstfault.example.com"}
          - {name: FIRSTFAULT_TOKEN, valueFrom: {secretKeyRef: {name: firstfault, key: token}}}

    - name: resubmit
      resource:
        action: create
        manifest: |
          apiVersion: argoproj.io/v1alpha1
          kind: Workflow
          metadata:
            generateName: train-
          spec:
            workflowTemplateRef: {name: train}
            arguments:
              parameters:
                - {name: attempt, value: "{{=asInt(workflow.parameters.attempt) + 1}}"}
