# Founds the cluster on the volume that the pod tsdl-0 then takes over. Create this once, before the
# StatefulSet, and delete the pod, but not the claim, when it is ready.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: state-tsdl-0
  labels: {app.kubernetes.io/name: tsdl}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 2Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: tsdl-founder
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    fsGroup: 65532
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: node
      image: tsdl-platform
      imagePullPolicy: IfNotPresent
      # Its cluster port stays on loopback, where no other node can find it.
      args: [node, --no-link, --name=tsdl-0, --data-dir=/data, --files=/files, --http=0.0.0.0:7501, --bootstrap]
      env:
        - {name: PLATFORM_KEY_FILE, value: /key/cluster.key}
      readinessProbe:
        httpGet: {path: /readyz, port: 7501, scheme: HTTPS}
        periodSeconds: 2
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: state, mountPath: /data, subPath: data}
        - {name: state, mountPath: /files, subPath: files}
        - {name: scratch, mountPath: /config, subPath: config}
        - {name: key, mountPath: /key, readOnly: true}
  volumes:
    - {name: state, persistentVolumeClaim: {claimName: state-tsdl-0}}
    - {name: scratch, emptyDir: {}}
    - {name: key, secret: {secretName: tsdl-key, defaultMode: 0440}}
