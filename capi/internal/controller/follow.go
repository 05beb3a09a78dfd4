package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/api/client"
	"github.com/firesteel/firesteel/capi/api/v1alpha1"
)

// follow brings the status in line with the claim.
func (v *visit) follow(ctx context.Context, daemon *client.Client, claim api.Claim) (state, error) {
	hardware := claim.Machine
	err := v.edit(ctx, func(own *v1alpha1.FiresteelMachine) {
		metav1.SetMetaDataAnnotation(&own.ObjectMeta, hardwareAnnotation, hardware.Name)
	})
	cluster, clusterErr := v.clusterSpec(ctx)
	if err := errors.Join(err, clusterErr); err != nil {
		return state{}, err
	}
	v.status.Hardware, v.status.Addresses, v.status.FailureDomain = hardware.Name, nil, ""
	if domain := hardware.Labels[cluster.FailureDomainLabel]; isDomainName(domain) {
		v.status.FailureDomain = domain
	}
	if claim.Hostname != "" {
		v.status.Addresses = append(v.status.Addresses, clusterv1.MachineAddress{Type: clusterv1.MachineHostName, Address: claim.Hostname})
	}
	for _, address := range claim.Addresses {
		v.status.Addresses = append(v.status.Addresses, clusterv1.MachineAddress{Type: clusterv1.MachineInternalIP, Address: address.String()})
	}
	switch status := hardware.Status; status.Phase {
	case api.PhaseProvisioned:
		v.status.Initialization.Provisioned = new(true)
		return state{reason: "Provisioned", met: true}, nil
	case api.PhaseProvisioning:
		return progressOf(ctx, daemon, hardware), nil
	case api.PhaseReleasing:
		return troubled("HardwareLost", fmt.Errorf("%s is being released by an operator; delete the Machine", hardware.Name)), nil
	default:
		return troubled("ProvisioningFailed", fmt.Errorf("%s: %s; to try again run `firesteel provision %[1]s`, or delete the Machine",
			hardware.Name, cmp.Or(status.Reason, status.Warning, "its install was cancelled"))), nil
	}
}

var stageWords = map[api.Stage]string{
	api.StageFetching:  "the files of its system are being downloaded",
	api.StageStopping:  "it is being switched off",
	api.StageStarting:  "it is being switched on",
	api.StageBooting:   "it is booting its installer",
	api.StageRunning:   "its installer is at work",
	api.StageFirstBoot: "its new system is booting",
}

func progressOf(ctx context.Context, daemon *client.Client, hardware *api.Machine) state {
	attempt, boot := cmp.Or(hardware.Status.Attempt, &api.Attempt{}), hardware.Status.LastBoot
	if attempt.Stage == api.StageWaiting {
		return troubled("WaitingForOperator", fmt.Errorf("%s: someone has to %s", hardware.Name, attempt.ManualStep))
	}
	if boot != nil && boot.State == api.BootStopped && boot.Time.After(attempt.Opened) {
		if explanation, err := daemon.Explain(ctx, hardware.Name); err == nil && explanation.Cause != "" {
			return troubled("BootStopped", fmt.Errorf("%s: its boot has stopped at the %s step: %s", hardware.Name, boot.Step, explanation.Cause))
		}
	}
	return waiting("Provisioning", hardware.Name+": "+cmp.Or(stageWords[attempt.Stage], string(attempt.Stage)))
}
