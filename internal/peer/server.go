package peer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

const loopback = "127.0.0.1"

// Server is a process that listens on loopback only, with its telemetry and update checks switched off.
type Server struct {
	// Address is its HOST:PORT.
	Address string

	program Program
	dir     string
	args    []string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// StartTemporal starts a Temporal server that keeps its state in dir, with some namespaces beside the default one.
func StartTemporal(ctx context.Context, dir string, namespaces ...string) (*Server, error) {
	ports, err := freePorts(ctx, 1)
	if err != nil {
		return nil, err
	}
	s := &Server{Address: net.JoinHostPort(loopback, ports[0]), program: Temporal, dir: dir, args: []string{
		"server", "start-dev", "--headless", "--ip", loopback, "--port", ports[0], "--db-filename", filepath.Join(dir, "temporal.db"),
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false", "--disable-config-file", "--disable-config-env",
	}}
	for _, name := range namespaces {
		s.args = append(s.args, "--namespace", name)
	}
	return s, s.Start(ctx)
}

// The static credentials of an S3 server.
const accessKey, secretKey = "mercer", "only-on-loopback"

// StartS3 starts an S3 server that keeps its objects in dir. It has no buckets.
func StartS3(ctx context.Context, dir string) (*Server, error) {
	parts := []string{"s3", "master", "volume", "filer"}
	ports, err := freePorts(ctx, 2*len(parts))
	if err != nil {
		return nil, err
	}
	config := filepath.Join(dir, "s3.json")
	identity := fmt.Appendf(nil, `{"identities": [{"name": "mercer", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin"]}]}`, accessKey, secretKey)
	if err := os.WriteFile(config, identity, 0o600); err != nil {
		return nil, err
	}
	s := &Server{Address: net.JoinHostPort(loopback, ports[0]), program: SeaweedFS, dir: dir, args: []string{
		"server", "-dir=" + dir, "-ip=" + loopback, "-ip.bind=" + loopback, "-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64",
		"-volume.minFreeSpace=0", "-filer.localSocket=filer.sock", "-s3", "-s3.config=" + config, "-s3.port.iceberg=0", "-s3.localSocket=s3.sock",
	}}
	for i, part := range parts {
		s.args = append(s.args, "-"+part+".port="+ports[2*i], "-"+part+".port.grpc="+ports[2*i+1])
	}
	return s, s.Start(ctx)
}

// Confine gives this process, and so those that it starts, the credentials of [StartS3]. It keeps them from looking for
// any others, in the environment, in files or in a cloud's metadata. Starting a server calls it.
var Confine = sync.OnceValue(func() (err error) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "TEMPORAL_") {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": accessKey, "AWS_SECRET_ACCESS_KEY": secretKey, "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"TEMPORAL_CONFIG_FILE": os.DevNull, "TEMPORAL_VERSION_CHECK_DISABLED": "true",
	} {
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
})

// Start runs a server that was killed, with the state and the address that it had, and waits until it listens.
func (s *Server) Start(ctx context.Context) (err error) {
	if err := Confine(); err != nil {
		return err
	}
	if s.cmd, err = s.program.Command(context.WithoutCancel(ctx), s.args...); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(s.dir, s.program.name+".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	s.cmd.Dir, s.cmd.Stdout, s.cmd.Stderr = s.dir, log, log
	DieWithParent(s.cmd)
	if err := s.cmd.Start(); err != nil {
		return err
	}
	s.exited = make(chan struct{})
	go func() {
		_ = s.cmd.Wait() // It ends only by being killed.
		close(s.exited)
	}()
	for limit := time.After(2 * time.Minute); ; {
		if connection, err := new(net.Dialer).DialContext(ctx, "tcp", s.Address); err == nil && connection.Close() == nil && s.isReady(log.Name()) {
			return nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-s.exited:
		case <-limit:
		case <-ctx.Done():
		}
		s.Kill()
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%s did not start: %s", s.program.name, output)
	}
}

// isReady waits for Temporal to say so, since it listens before it has its namespace.
func (s *Server) isReady(log string) bool {
	output, _ := os.ReadFile(log)
	return s.program.name != Temporal.name || strings.Contains(string(output), "Server:")
}

// Kill ends the server at once.
func (s *Server) Kill() {
	_ = s.cmd.Process.Kill() // It may have ended.
	<-s.exited
}

func freePorts(ctx context.Context, count int) (ports []string, err error) {
	for range count {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(loopback, "0"))
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}
