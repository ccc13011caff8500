package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// freePort returns a loopback port that was free a moment ago.
func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

type broker struct {
	*process
	addr string
}

// The long queue turns a short stall into a backlog, where the default would drop messages.
const mosquittoConfig = `listener %d 127.0.0.1
allow_anonymous true
persistence false
set_tcp_nodelay true
max_queued_messages 1000000
`

func startBroker(b *bench) (*broker, error) {
	program, err := exec.LookPath("mosquitto")
	if err != nil {
		// Debian has it outside an ordinary user's PATH.
		if program, err = exec.LookPath("/usr/sbin/mosquitto"); err != nil {
			return nil, fmt.Errorf("this workload needs Mosquitto: %w", err)
		}
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	if err := b.write("mosquitto.conf", fmt.Sprintf(mosquittoConfig, port)); err != nil {
		return nil, err
	}
	p, err := b.start(nil, program, "-c", "mosquitto.conf")
	if err != nil {
		return nil, err
	}
	addr := fmt.Sprintf("127.0.0.1:%d", port)
	return &broker{p, addr}, b.await(p, func() error {
		conn, err := dialMQTT(addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// With neither editor nor HTTP nodes, Node-RED listens on no port.
const nodeREDSettings = `module.exports = {
  uiHost: "127.0.0.1",
  httpAdminRoot: false,
  httpNodeRoot: false,
  disableEditor: true,
  flowFile: "flows.json",
  credentialSecret: false,
  telemetry: {enabled: false, updateNotification: false},
  diagnostics: {enabled: false},
  externalModules: {autoInstall: false, palette: {allowInstall: false}, modules: {allowInstall: false}},
}
`

// A node without x and y would be taken for a configuration node.
const nodeREDFlow = `[
  {"id": "flow", "type": "tab"},
  {"id": "broker", "type": "mqtt-broker", "broker": %q, "port": %q, "protocolVersion": "4",
   "autoConnect": true, "cleansession": true, "keepalive": "60"},
  {"id": "sensor", "z": "flow", "x": 0, "y": 0, "type": "mqtt in", "broker": "broker", "topic": %q, "qos": "0",
   "datatype": "json", "inputs": 0, "wires": [["hot"]]},
  {"id": "hot", "z": "flow", "x": 0, "y": 0, "type": "switch", "property": "payload.temp", "propertyType": "msg",
   "rules": [{"t": "gt", "v": "%d", "vt": "num"}], "checkall": "false", "outputs": 1, "wires": [["scale"]]},
  {"id": "scale", "z": "flow", "x": 0, "y": 0, "type": "range", "property": "payload.temp", "action": "scale",
   "minin": "0", "maxin": "100", "minout": "32", "maxout": "212", "round": false, "wires": [["out"]]},
  {"id": "out", "z": "flow", "x": 0, "y": 0, "type": "mqtt out", "broker": "broker", "topic": %q, "qos": "0", "retain": "false", "wires": []}
]
`

// startNodeRED also returns its name and version. The error is exec.ErrNotFound without node or npm.
func startNodeRED(b *bench, broker string) (*process, string, error) {
	nodeVersion, err := b.output("node", "--version")
	if err != nil {
		return nil, "", err
	}
	dir, err := installNodeRED(b)
	if err != nil {
		return nil, "", err
	}
	manifest, err := os.ReadFile(filepath.Join(dir, "package.json"))
	if err != nil {
		return nil, "", err
	}
	var installed struct{ Version string }
	if err := json.Unmarshal(manifest, &installed); err != nil {
		return nil, "", fmt.Errorf("%s: %w", dir, err)
	}
	host, port, _ := strings.Cut(broker, ":")
	if err := b.write("flows.json", fmt.Sprintf(nodeREDFlow, host, port, inTopic, threshold, outTopic)); err != nil {
		return nil, "", err
	}
	if err := b.write("settings.js", nodeREDSettings); err != nil {
		return nil, "", err
	}
	p, err := b.start(nil, "node", filepath.Join(dir, "red.js"), "--userDir", b.dir, "--settings", b.path("settings.js"))
	return p, fmt.Sprintf("Node-RED %s on Node.js %s", installed.Version, strings.TrimSpace(nodeVersion)), err
}

// installNodeRED returns the package's folder in the user's cache.
func installNodeRED(b *bench) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "tsdl-bench", "node-red")
	// npm writes this file last, so an interrupted installation is repeated.
	if _, err = os.Stat(filepath.Join(prefix, "node_modules", ".package-lock.json")); err != nil {
		log.Printf("installing Node-RED in %s", prefix)
		_, err = b.output("npm", "install", "--prefix", prefix, "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "node-red@4")
	}
	return filepath.Join(prefix, "node_modules", "node-red"), err
}
