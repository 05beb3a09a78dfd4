apiVersion: v1
kind: Namespace
metadata:
  name: firesteel-system
  labels: {cluster.x-k8s.io/provider: infrastructure-firesteel, pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: Secret
metadata:
  name: firesteel-credentials
  namespace: firesteel-system
  labels: {cluster.x-k8s.io/provider: infrastructure-firesteel}
stringData:
  server: "${FIRESTEEL_SERVER}"
  token: "${FIRESTEEL_TOKEN}"
  fingerprint: "${FIRESTEEL_FINGERPRINT:= }"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: firesteel-controller-manager
  namespace: firesteel-system
  labels: {cluster.x-k8s.io/provider: infrastructure-firesteel}
spec:
  replicas: 1
  selector:
    matchLabels: {cluster.x-k8s.io/provider: infrastructure-firesteel}
  template:
    metadata:
      labels: {cluster.x-k8s.io/provider: infrastructure-firesteel}
    spec:
      serviceAccountName: firesteel-manager
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
      containers:
        - name: manager
          image: CAPI_IMAGE
          args: [--leader-elect, "--health-addr=:9440"]
          livenessProbe:
            httpGet: {path: /healthz, port: 9440}
          readinessProbe:
            httpGet: {path: /readyz, port: 9440}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: credentials, mountPath: /etc/firesteel-capi, readOnly: true}
      volumes:
        - name: credentials
          secret: {secretName: firesteel-credentials}
