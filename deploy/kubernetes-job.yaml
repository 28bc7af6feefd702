# Three shards of one hunt. Set the image, which has your store and its system file,
# and a claim that several nodes
# can write (ReadWriteMany), then: kubectl create -f deploy/kubernetes-job.yaml
# The shards go to JOB-NAME/shard-I on the claim, for `rift campaign merge`.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: rift-nightly-
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  activeDeadlineSeconds: 10800
  # A pod that was evicted or killed is replaced, and resumes its shard.
  backoffLimitPerIndex: 3
  podFailurePolicy:
    rules:
      # A shard that finds a bug (1), breaks (2) or proves nothing (3) fails, and the others go on.
      - action: FailIndex
        onExitCodes: {containerName: rift, operator: In, values: [1, 2, 3]}
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: rift
          image: registry.example.com/rift:latest
          args:
            - hunt
            - /store/system.yaml
            - --budget=2h
            - --shard=3 # the index is JOB_COMPLETION_INDEX
            - --seed=$(JOB_NAME)
            - --out=/results/$(JOB_NAME)
            - --runtime=sandbox
          env:
            - name: JOB_NAME
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/job-name']"}
          # The sandbox makes namespaces and mounts, which a default pod may not.
          securityContext: {privileged: true}
          # Rift counts its cores from the limit.
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {cpu: "2", memory: 4Gi}
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: rift-results}
