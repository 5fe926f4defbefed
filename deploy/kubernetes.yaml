# Push an image built from the Dockerfile and name it below. Then:
#
#   kubectl create secret generic waypost --from-literal=WAYPOST_DATABASE_URL=postgresql://...
#   kubectl apply -f deploy/kubernetes.yaml
#   kubectl exec deployment/waypost -- waypost keys create operator --role admin
#
# Every entry of the secret becomes an environment variable, so model keys go there too.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: waypost
spec:
  # No `replicas`: the autoscaler owns that number.
  selector:
    matchLabels:
      app: waypost
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app: waypost
    spec:
      # The pause before stopping (5), the drain (25) and the last writes (up to 10), with time to spare.
      terminationGracePeriodSeconds: 45
      # Or the service below would set WAYPOST_PORT=tcp://..., which Waypost reads as its own setting.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: waypost
          image: waypost:0.1.0
          ports:
            - name: http
              containerPort: 8123
          envFrom:
            - secretRef:
                name: waypost
          env:
            # Named, so that a pod without it fails and does not start an embedded database of its own.
            - name: WAYPOST_DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: waypost
                  key: WAYPOST_DATABASE_URL
            - name: WAYPOST_DRAIN_SECONDS
              value: "25"
          startupProbe:
            httpGet: { path: /ok, port: http }
            periodSeconds: 2
            failureThreshold: 90
          # Patient, because a graph's node may block the event loop for a while.
          livenessProbe:
            httpGet: { path: /ok, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # Patient too: while the database restarts, clients should get 503 and not a service with no pods.
          readinessProbe:
            httpGet: { path: /ready, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 18
          lifecycle:
            # Keep serving until the pod has been taken out of the service everywhere.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            # One process uses one core. Scale by adding pods.
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
---
apiVersion: v1
kind: Service
metadata:
  name: waypost
spec:
  selector:
    app: waypost
  ports:
    - name: http
      port: 8123
      targetPort: http
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: waypost
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: waypost
  minReplicas: 2
  # Each replica has its own connections, so check Postgres's max_connections before raising this.
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 70
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: waypost
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: waypost
