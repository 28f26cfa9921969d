# One task for each index, each in a stage of its own. docs/fleets.md explains every right that it asks for.
#
# The volume holds project.bundle (git bundle create project.bundle HEAD), and gets packs/task-INDEX.pack.
apiVersion: v1
kind: ConfigMap
metadata:
  name: stage-tasks
data:
  # A script for each index. A real one starts an agent: claude -p 'Make the tests pass'
  "0": |
    echo 'Written by task 0.' >> NOTES.md
    git add NOTES.md
    git commit -qm 'Add a note'
  "1": |
    cat .env > /dev/null
  "2": |
    echo 'make lint' > .git/hooks/pre-commit
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: stage-fleet
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 10Gi
---
apiVersion: batch/v1
kind: Job
metadata:
  name: stage-tasks
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  # A task that fails is a result: it leaves its pack, is not tried again, and stops no other. An evicted one starts over.
  backoffLimitPerIndex: 0
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostUsers: false # procMount needs it. Not for landlock
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000 # The same as runAsGroup: only files of the run's own group can be changed in its view.
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: task
          image: registry.example.com/stage:0.1.0
          command: [/bin/sh, -ec]
          args:
            - |
              task=task-$JOB_COMPLETION_INDEX
              git -c advice.detachedHead=false clone --quiet /fleet/project.bundle /work/project
              cd /work/project
              code=0
              stage run -b "$task" --isolation "$ISOLATION" --hide /fleet --timeout 30m --max-size 2G \
                -- sh -e "/tasks/$JOB_COMPLETION_INDEX" || code=$?
              mkdir -p /fleet/packs
              stage -s "$task" pack -o "/fleet/packs/$task.pack"
              exit "$code"
          env:
            - name: ISOLATION
              value: namespace
            - name: STAGE_HOME
              value: /work/state
          resources:
            requests:
              cpu: 500m
              memory: 1Gi
            limits:
              memory: 4Gi
              squat.ai/fuse: 1 # /dev/fuse, under the name that your cluster's device plugin gives it
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: Localhost
              localhostProfile: stage.json # made by seccomp.jq, in the kubelet's seccomp directory on each node
            appArmorProfile:
              type: Unconfined # The engines' default profile forbids every mount.
            procMount: Unmasked # The sandbox mounts a /proc of its own. Not for landlock
          volumeMounts:
            - {name: fleet, mountPath: /fleet}
            - {name: tasks, mountPath: /tasks, readOnly: true}
            - {name: work, mountPath: /work}
            - {name: home, mountPath: /home/agent}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: fleet
          persistentVolumeClaim:
            claimName: stage-fleet
        - name: tasks
          configMap:
            name: stage-tasks
        - {name: work, emptyDir: {}}
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
