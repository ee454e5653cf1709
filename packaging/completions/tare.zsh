#compdef tare
# Commands, flags, views and formats come from tare's --help, so they are never out of date.

# _tare_rows SECTION [COMMAND]: sets `reply` to the rows of one section of a help text, as TERM:MEANING.
_tare_rows() {
	reply=(${(f)"$($tare $2 --help 2>/dev/null | sed -n "/^$1:/,/^\$/ { s/^  *//; s/   */:/p; }")"})
}

_tare_terms() {
	_tare_rows $argv[-2] $argv[-1]
	_describe ${(L)argv[-2]} reply
}

# _tare_action FLAG PLACEHOLDER: sets REPLY to what completes the flag's value.
_tare_action() {
	case "$1 $2" in
	'--to '*) REPLY='_tare_terms Formats export' ;;
	'--sampler '*) REPLY='(perf timer)' ;;
	*' VIEW') REPLY='_tare_terms Views report' ;;
	*' FORMAT') REPLY='(text csv json)' ;;
	*' PID') REPLY=_pids ;;
	*' COMMAND') REPLY=_cmdstring ;;
	*' FILE' | *' PAGE' | *' PROGRAM') REPLY=_files ;;
	*) REPLY=' ' ;;
	esac
}

_tare_command() {
	local row flag meaning placeholder
	local -a specs term
	_tare_rows Options $words[1]
	for row in $reply; do
		term=(${=${row%%:*}//, / })
		meaning=${${row#*:}//(#m)[][:]/\\$MATCH}
		placeholder=${term[-1]:#-*}
		for flag in ${(M)term:#-*}; do
			if [[ -z $placeholder ]]; then
				specs+=("${flag}[$meaning]")
				continue
			fi
			_tare_action $flag $placeholder
			[[ $flag == --* ]] && flag+== || flag+=+
			specs+=("*${flag}[$meaning]:$placeholder:$REPLY")
		done
	done
	case $words[1] in
	record | cache | check) specs+=('(-)1:program:{_command_names -e}' '*:argument:_files') ;;
	list) specs+=('1:what:(functions events)' '*:program:_files') ;;
	*) specs+=('*:file:_files') ;;
	esac
	_arguments -S '--help[show options and examples]' $specs
}

local tare=${~words[1]} REPLY MATCH MBEGIN MEND
local -a reply
_arguments '(- *)--help[list the commands]' '(- *)--version[show the version and what is built in]' \
	'1:command:{_tare_terms Commands ""}' '*::option:_tare_command'
