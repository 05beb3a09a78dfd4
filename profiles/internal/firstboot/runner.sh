# report PATH TEXT tells firesteel how the first boot ended. Any answer but a 5xx is final.
report() {
	[ -n "$report_urls" ] && [ ! -e "$state/reported" ] || return 0
	tries=0
	while [ $((tries += 1)) -le 360 ]; do
		for url in $report_urls; do
			case $(post "$url/$1" "$2") in
			[234]??)
				touch "$state/reported"
				sync
				return
				;;
			esac
		done
		sleep 10
	done
}

# post URL TEXT prints the answer's status. A small image has no curl, and cloud-init itself needs Python.
post() {
	if command -v curl >/dev/null; then
		curl -sS --noproxy '*' --max-time 20 -o /dev/null -w '%{http_code}' --data-binary "$2" "$1"
	else
		no_proxy='*' python3 -c '
import sys, urllib.error, urllib.request
try:
    print(urllib.request.urlopen(sys.argv[1], sys.argv[2].encode(), 20).status)
except urllib.error.HTTPError as refusal:
    print(refusal.code)
except OSError as error:
    sys.exit(str(error))' "$1" "$2"
	fi
}

stop() {
	echo "$1" >&2
	echo "To try that step again: rm $state/failed; systemctl restart firesteel-setup" >&2
	report failed "$1; see journalctl -u firesteel-setup"
	exit 1
}

# reboot returns before the system is down, and logind may put it off. The rest is then for the next boot.
leave_if_going_down() {
	if [ "$(systemctl is-system-running)" = stopping ] || [ -e /run/systemd/shutdown/scheduled ] ||
		[ "$(busctl get-property org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager PreparingForShutdown)" = "b true" ]; then
		echo "The system is going down; the rest follows at the next boot."
		exit 0
	fi 2>/dev/null
}

# step STAMP NAME COMMAND runs COMMAND at most once. It goes through a file, since any user can read a command line.
step() {
	[ ! -e "$state/$1" ] || return 0
	leave_if_going_down
	{ printf '%s\n' "$3" >"$state/$1.sh" && touch "$state/$1"; } || stop "$2 was not run, since $state cannot be written"
	sync
	echo "Running $2"
	sh "$state/$1.sh" </dev/null
	status=$?
	rm -f "$state/$1.sh"
	[ $status != 0 ] || return 0
	[ $status -le 128 ] || leave_if_going_down
	reason="$2 ended with status $status"
	printf '%s\n' "$reason" >"$state/failed" && rm "$state/$1"
	sync
	stop "$reason"
}

finish() {
	leave_if_going_down
	sync
	report booted ''
}

(umask 077 && mkdir -p "$state")
[ ! -e "$state/failed" ] || stop "$(cat "$state/failed")"
