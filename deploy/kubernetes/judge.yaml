apiVersion: apps/v1
kind: Deployment
metadata: {name: judge}
spec:
  replicas: 0  # 1 on a cluster with a GPU
  strategy: {type: Recreate}
  selector: {matchLabels: {app: judge}}
  template:
    metadata: {labels: {app: judge}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: vllm
          image: vllm/vllm-openai:v0.32.0
          command: [vllm, serve, --config, /etc/vllm/vllm.yaml]
          env:
            - {name: VLLM_NO_USAGE_STATS, value: "1"}
            - name: VLLM_API_KEY
              valueFrom: {secretKeyRef: {name: arena, key: VLLM_API_KEY}}
          readinessProbe: {httpGet: {path: /health, port: 8000}}
          resources: {limits: {nvidia.com/gpu: 1}}
          volumeMounts:
            - {name: settings, mountPath: /etc/vllm}
            - {name: weights, mountPath: /root/.cache/huggingface}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - {name: settings, configMap: {name: judge-settings}}
        - {name: weights, persistentVolumeClaim: {claimName: judge-weights}}
        - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 8Gi}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: judge-weights}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 50Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: judge}
spec:
  selector: {app: judge}
  ports: [{port: 8000}]
