# Three nodes. They only ever join, so one that has lost its volume cannot found a second cluster.
# founder.yaml founds the cluster, once; docs/install.md has the commands.
apiVersion: v1
kind: Service
metadata:
  name: tsdl
spec:
  clusterIP: None
  # Nodes find each other here before any is ready.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: tsdl}
  ports:
    - {name: cluster, port: 7401}
    - {name: gossip, port: 7401, protocol: UDP}
    - {name: https, port: 7501}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tsdl
spec:
  maxUnavailable: 1
  # A pod that is not ready may hold the only copy of some state, so it too goes only while the others are ready.
  unhealthyPodEvictionPolicy: IfHealthyBudget
  selector:
    matchLabels: {app.kubernetes.io/name: tsdl}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tsdl
spec:
  serviceName: tsdl
  replicas: 3
  # No pod is ready without a majority, so they must start together. An update still takes one at a time.
  podManagementPolicy: Parallel
  updateStrategy: {type: RollingUpdate}
  minReadySeconds: 5
  selector:
    matchLabels: {app.kubernetes.io/name: tsdl}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tsdl}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # A node takes up to 10 s to hand over, and up to 20 s to close the agents that stay.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tsdl}
      containers:
        - name: node
          image: tsdl-platform
          imagePullPolicy: IfNotPresent
          args:
            - node
            - --no-link
            - --name=$(POD_NAME)
            - --data-dir=/data
            - --files=/files
            - --bind=0.0.0.0:7401
            - --advertise=$(POD_IP)
            - --http=0.0.0.0:7501
            - --tls-name=tsdl,$(POD_NAME).tsdl
            - --join=tsdl
          env:
            - {name: PLATFORM_KEY_FILE, value: /key/cluster.key}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          ports:
            - {name: cluster, containerPort: 7401}
            - {name: gossip, containerPort: 7401, protocol: UDP}
            - {name: https, containerPort: 7501}
          startupProbe:
            httpGet: &health {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          # Ready means that the node has caught up, and holds its copies of the others' state.
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe: {httpGet: *health, timeoutSeconds: 3}
          # No CPU limit: a throttled node misses ticks.
          resources:
            requests: {cpu: 250m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /data, subPath: data}
            - {name: state, mountPath: /files, subPath: files}
            - {name: scratch, mountPath: /config, subPath: config}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
            - {name: key, mountPath: /key, readOnly: true}
      volumes:
        - {name: scratch, emptyDir: {}}
        - {name: key, secret: {secretName: tsdl-key, defaultMode: 0440}}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
