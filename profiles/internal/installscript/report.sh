# shellcheck shell=sh

export FIRESTEEL_WORK="$_machine/run/firesteel"
_state=$FIRESTEEL_WORK/.state

_hide() { LC_ALL=C sed "s/$_ticket_pattern/TICKET/g"; }

_say() { printf 'firesteel: %s\n' "$*" | _hide >&2; }

# _post URL FILE sets _status, which is 000 without a whole reply, and leaves the reply's body in a file.
_post() {
	: >"$_state/reply"
	if command -v curl >/dev/null; then
		_status=$(curl -q --silent --globoff --noproxy '*' --connect-timeout 10 --max-time 120 --header 'Content-Type: text/plain' \
			--data-binary "@$2" --output "$_state/reply" --write-out '%{http_code}' "$1") || _status=000
		return 0
	fi
	# Only GNU's wget keeps the body of a refusal.
	if wget --version >/dev/null 2>&1; then
		set -- "$@" --no-config --no-proxy --content-on-error --tries=1 --timeout=120 --max-redirect=0
	else
		set -- "$@" -Y off
	fi
	_url=$1 _body=$2 _whole=true
	shift 2
	wget "$@" -q -S --header 'Content-Type: text/plain' --post-file "$_body" -O "$_state/reply" "$_url" 2>"$_state/headers" || _whole=false
	_status=$(sed -n 's|^ *HTTP/[0-9.]* \([0-9][0-9][0-9]\).*|\1|p' "$_state/headers" | tail -n 1)
	case $_whole$_status in true | false | false2*) _status=000 ;; esac
}

# _send PATH FILE [TRIES] posts until a daemon has answered for good, and fails if that is a refusal.
_send() {
	_tries=0
	while :; do
		for _report_url in $_report_urls; do
			_post "$_report_url/$1" "$2"
			case $_status in
			2*) return 0 ;;
			000 | 5* | 408 | 429) ;;
			*) return 1 ;;
			esac
		done
		_tries=$((_tries + 1))
		[ "$_tries" != "${3-}" ] || return 0
		[ $((_tries % 30)) != 1 ] || _say "the daemon has not taken the report (HTTP status $_status); trying again"
		sleep 2
	done
}

# _tell PATH FILE [TRIES] ends the script on a refusal.
_tell() {
	_send "$@" && return 0
	_refusal="the daemon refused the report to /$1 with HTTP status $_status: $(head -c 2000 "$_state/reply")"
	[ "$_status" = 410 ] || fail "$_refusal"
	: >"$_state/over"
	_say "stopping, since the attempt is over"
	exit 1
}

# _announce TEXT [TRIES] puts a line on the timeline. An empty one only asks whether the attempt is still open.
_announce() {
	[ -z "$1" ] || _say "$1"
	printf '%s\n' "$1" | _hide >"$_state/message"
	_tell progress "$_state/message" "${2-}"
}

# An install does not wait for a daemon that is away.
progress() { _announce "$*" 2; }

# fail REASON ends the script, or the step that it is called in. _report_failure then finds the reason.
fail() {
	printf '%s\n' "$*" >"$_state/reason"
	exit 1
}

_report_failure() {
	[ ! -e "$_state/over" ] || return 0
	[ -s "$_state/reason" ] || echo "install.sh ended with status $1; see the machine's console" >"$_state/reason"
	_hide <"$_state/reason" >"$_state/message"
	_say "failed: $(cat "$_state/message")"
	_send failed "$_state/message" || true
}

_last_output() {
	_output=$(_hide <"$_state/output" | LC_ALL=C sed '/^firesteel: /d' | tail -c 1000 | LC_ALL=C tr -s '\000-\040' ' ')
	_output=${_output% }
	printf '%s' "${_output:-none}"
}

# _step NAME COMMAND... runs a command under set -e. A shell ignores that within a condition, so no caller may be in one.
_step() {
	_step_name=$1
	shift
	(
		set -e
		"$@"
	) >"$_state/output" 2>&1
	_step_status=$?
	_hide <"$_state/output" >&2
	if [ -e "$_state/over" ] || [ -s "$_state/reason" ]; then exit 1; fi
	[ "$_step_status" = 0 ] || fail "$_step_name failed with exit status $_step_status; its last output: $(_last_output)"
}
