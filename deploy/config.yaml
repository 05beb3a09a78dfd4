# The settings of firesteel's service. After a change: systemctl restart firesteel
#
# Each key is a flag of `firesteel serve`; `man firesteel-serve` lists them all. To set one, take the # from
# its line. The service is not root, so this file must be readable by all. For keys and secret settings,
# see "Running as a service" in /usr/share/doc/firesteel/docs/install.md.
#
# As it stands, the daemon gives no addresses, and answers no machine until you apply one.

# Where DHCP listens. The default is every interface.
#interface: [eth1]

# The address that machines are told to use. The default is the one that each request arrived on.
#advertise: 192.0.2.10

# proxy answers PXE beside the site's DHCP server, server gives addresses too, and off leaves both to the site.
#dhcp: proxy

# The networks in which `dhcp: server` gives addresses.
#dhcp-networks:
#  - ranges: [192.0.2.100-192.0.2.199]
#    router: 192.0.2.1
#    dns: [192.0.2.53]

# Where loaders and boot files are served, or off.
#tftp: ":69"
#http: ":8080"

# The networks that may fetch boot files. The default is any address.
#boot-network: [192.0.2.0/24]

# Where the API, the web page and the metrics are served. Off loopback they have TLS, with a generated
# certificate unless you name one.
#api: 127.0.0.1:8090
#api-cert: /etc/firesteel/api.crt
#api-key: /run/credentials/firesteel.service/api.key

# An etcd that several daemons share, in place of the files in the data folder; see docs/etcd.md.
#store: etcd://192.0.2.21:2379,192.0.2.22:2379,192.0.2.23:2379

# A URL that is told of each change of a machine's phase.
#webhook: https://hooks.example.org/firesteel

# Files and folders to apply at each start, and at `systemctl reload firesteel`.
#load: [/etc/firesteel/resources]

# Boot each unknown machine into the agent once, which only reads its hardware.
#discover: true

# A mirror in place of the publisher of a system.
#os-mirror: [debian=http://mirror.example.org/debian]

# A Matchbox data folder to serve as well.
#matchbox-dir: /var/lib/matchbox

# debug, info, warn or error; text or json.
#log-level: info
#log-format: text
