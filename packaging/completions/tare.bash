# shellcheck shell=bash
# Completion for tare. Commands, flags, views and formats come from its --help, so they are never out of date.

# _tare_terms SECTION: the terms of one section of the help text on standard input, a line each.
_tare_terms() {
	sed -n "/^$1:/,/^\$/ { s/^  *//; s/  .*//; /:\$/!p; }"
}

_tare_offer() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

# _tare_value PLACEHOLDER FLAG: a flag's value. Offering nothing leaves it to bash, which offers files.
_tare_value() {
	case "$2 $1" in
	"--to "*) _tare_offer -W "$("$tare" export --help | _tare_terms Formats)" ;;
	"--sampler "*) _tare_offer -W "perf timer" ;;
	*" VIEW") _tare_offer -W "$("$tare" report --help | _tare_terms Views)" ;;
	*" FORMAT") _tare_offer -W "text csv json" ;;
	*" PID") _tare_offer -W "$(cd /proc && echo [0-9]*)" ;;
	*" COMMAND" | *" PROGRAM") _tare_offer -c ;;
	esac
}

_tare() {
	local tare=${1/#\~/$HOME} current=$2 flag=$3 help options placeholder word
	COMPREPLY=()
	if ((COMP_CWORD == 1)); then
		_tare_offer -W "$("$tare" --help | _tare_terms Commands) --help --version"
		return
	fi
	for word in "${COMP_WORDS[@]:2:COMP_CWORD-2}"; do
		if [[ $word == -- ]]; then
			[[ $flag == -- && $current != */* ]] && _tare_offer -c
			return 0
		fi
	done

	help=$("$tare" "${COMP_WORDS[1]}" --help 2>/dev/null) || return 0
	options=$(_tare_terms Options <<<"$help")
	# bash makes three words of --flag=value.
	[[ $flag == = ]] && flag=${COMP_WORDS[COMP_CWORD - 2]}
	placeholder=$(awk -v flag="$flag" '($1 == flag || $1 == flag "," || $2 == flag) && $NF !~ /^-/ { print $NF }' \
		<<<"$options")
	if [[ $flag == -* && $placeholder ]]; then
		_tare_value "$placeholder" "$flag"
	elif [[ $current == -* ]]; then
		_tare_offer -W "$(grep -oE -- '--[A-Za-z0-9-]+' <<<"$options") --help"
	elif [[ ${COMP_WORDS[1]} == list && ! " ${COMP_WORDS[*]:2:COMP_CWORD-2} " =~ \ (functions|events)\  ]]; then
		_tare_offer -W "functions events"
	fi
}

complete -o default -F _tare tare
