#!/bin/sh
# cloud-init runs this in a Debian guest. It takes the package through its life, and says on the console what it sees.
systemctl mask --now serial-getty@ttyS0 # its start would hang up the console
exec >/dev/console 2>&1
set -e
trap 'journalctl --no-pager -u firesteel; echo "seen: the end"' EXIT
export DEBIAN_FRONTEND=noninteractive
mount -o ro LABEL=CIDATA /mnt
cd /mnt
property() { systemctl show --value -p "$1" firesteel; }
state() { echo "seen: $1: $(property ActiveState), $(property UnitFileState)"; }

cp sources.list /etc/apt/sources.list
apt-get -qq update
apt-get -qq install --no-install-recommends ./firesteel.deb
state installed
pid=$(property MainPID)
[ "$(stat -c %u "/proc/$pid")" -ge 61184 ] # where systemd's dynamic users begin
echo "seen: a dynamic user, $(grep CapBnd "/proc/$pid/status" | tr -d '\t')"

firesteel assets put vmlinuz lab/
firesteel assets put initrd.img lab/
firesteel apply -f rack.yaml
sleep 7 # the daemon looks for an IPv6 router
echo 'seen: ready for a machine'
until firesteel events node1 | grep -q ' config '; do sleep 3; done
echo "seen: $(firesteel events node1 | grep -o "ended iPXE's wait" | head -1)"

echo "seen: doctor: $(firesteel doctor --config /etc/firesteel/config.yaml >&2 && echo content)"

# The manual's way to give the service a key that only root may read.
openssl req -x509 -newkey ed25519 -nodes -subj /CN=server -days 365 -keyout /etc/ssl/private/firesteel.key -out /etc/firesteel/api.crt
mkdir /etc/systemd/system/firesteel.service.d
cat >/etc/systemd/system/firesteel.service.d/key.conf <<'END'
[Service]
LoadCredential=api.key:/etc/ssl/private/firesteel.key
Environment=FIRESTEEL_API_KEY=%d/api.key
END
echo FIRESTEEL_API_CERT=/etc/firesteel/api.crt >/etc/default/firesteel
echo 'log-format: json' >>/etc/firesteel/config.yaml
dpkg -i firesteel.deb
[ "$(property MainPID)" != "$pid" ]
state 'upgraded and restarted'
systemctl reload firesteel
until journalctl -u firesteel | grep -q '"msg":"applied the --load files again"'; do sleep 1; done
echo 'seen: reloaded, with the config that was edited'

systemctl stop firesteel
dpkg -i firesteel.deb
state 'upgraded while stopped'
systemctl start firesteel
dpkg -r firesteel
echo "seen: removed: $(property ActiveState)"
dpkg -i firesteel.deb
state 'installed again'
dpkg -P firesteel

printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
dpkg -i firesteel.deb
state 'installed under a policy that forbids starts'
systemctl start firesteel
echo "seen: after a purge: $(firesteel get machines | grep -o node1)"
