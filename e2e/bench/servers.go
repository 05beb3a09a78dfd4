//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/firesteel/firesteel/e2e/internal/crowd"
	"github.com/firesteel/firesteel/e2e/internal/lab"
)

// Both servers give the same loader, kernel and initrd. The kernel is not quiet, so that it says when it starts.

func firesteel(l *lab.Lab, program string) (server, error) {
	profile := "kind: Profile\nname: lab\nboot: {kernel: /assets/lab/vmlinuz, initrd: /assets/lab/initrd.img, args: console=ttyS0}\n"
	daemon, err := l.Serve(program, profile+lab.Machine("node1", mac))
	if err != nil {
		return nil, err
	}
	return func() ([]*lab.Process, error) {
		err := daemon.Start()
		return []*lab.Process{daemon.Process}, err
	}, daemon.Stop()
}

// Without a master, which would leave its workers behind if it were killed, several of these share the port.
const nginxConfig = `daemon off; master_process off; pid nginx.pid; error_log stderr notice;
events {}
http {
	access_log off; sendfile on; keepalive_requests 1000000;
	client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
	server { listen 8080 reuseport; root %s; }
}
`

func startNginx(l *lab.Lab, folder string) (*lab.Process, error) {
	nginx, err := lab.Nginx()
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(folder, "nginx.conf"), fmt.Appendf(nil, nginxConfig, folder), 0o644); err != nil {
		return nil, err
	}
	web, err := l.Server.Start(exec.Command(nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"))
	if err != nil {
		return nil, err
	}
	return web, web.WaitFor("nginx/", 30*time.Second)
}

// startFleetPeers starts an nginx for each core, dnsmasq as a proxy, and tftpd-hpa. None logs a request.
func startFleetPeers(l *lab.Lab, folder string) (processes []*lab.Process, _ error) {
	for range runtime.NumCPU() {
		web, err := startNginx(l, folder)
		if err != nil {
			return nil, err
		}
		processes = append(processes, web)
	}
	proxy, err := l.Dnsmasq(l.Server, "--interface="+crowd.Interface, "--quiet-dhcp", "--dhcp-range=100.64.0.0,proxy,255.252.0.0", "--pxe-prompt=boot,0",
		"--pxe-service=x86PC,iPXE,undionly.kpxe", "--pxe-service=X86-64_EFI,iPXE,snponly.efi")
	if err != nil {
		return nil, err
	}
	tftpd, err := lab.TFTPD()
	if err != nil {
		return nil, err
	}
	files := filepath.Join(folder, "tftp") // Debian's are links that lead out of their folder
	if err := lab.CopyFile(crowd.LoaderFolder+"snponly.efi", filepath.Join(files, "snponly.efi"), 0o644); err != nil {
		return nil, err
	}
	tftp, err := l.Server.Start(exec.Command(tftpd, "--foreground", "--ipv4", "--address", ":69", "--secure", files))
	return append(processes, proxy, tftp), err
}

func dnsmasqWithNginx(l *lab.Lab) (server, error) {
	folder := filepath.Join(l.Dir, "peer")
	if err := lab.CopyGuestImage(folder); err != nil {
		return nil, err
	}
	const text = "#!ipxe\nkernel vmlinuz initrd=initrd.img console=ttyS0\ninitrd initrd.img\nboot\n"
	if err := os.WriteFile(filepath.Join(folder, "boot.ipxe"), []byte(text), 0o644); err != nil {
		return nil, err
	}
	script := "http://" + lab.ServerAddress + ":8080/boot.ipxe"
	return func() ([]*lab.Process, error) {
		web, err := startNginx(l, folder)
		if err != nil {
			return nil, err
		}
		proxy, err := l.Dnsmasq(l.Server, "--interface=eth0", "--dhcp-range=192.0.2.0,proxy", "--enable-tftp", "--tftp-root=/usr/lib/ipxe",
			"--dhcp-userclass=set:ipxe,iPXE", "--pxe-prompt=boot,0",
			"--pxe-service=tag:!ipxe,x86PC,iPXE,undionly.kpxe", "--pxe-service=tag:!ipxe,X86-64_EFI,iPXE,snponly.efi",
			"--pxe-service=tag:ipxe,x86PC,script,"+script, "--pxe-service=tag:ipxe,X86-64_EFI,script,"+script)
		return []*lab.Process{web, proxy}, err
	}, nil
}
