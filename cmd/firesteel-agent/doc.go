// Command firesteel-agent runs in RAM on a machine that is being provisioned. It reports the hardware, and
// writes an image or wipes disks as the daemon says. docs/agent.md is its manual.
package main
