# Turns a --help text into the manual page `name`. The text has a usage line, a sentence that sums it up, and
# sections: a "Title:" line, then indented rows of a term, two spaces or more, and its meaning.

function escaped(text,    result, i, letter) {
	for (i = 1; i <= length(text); i++) {
		letter = substr(text, i, 1)
		result = result (letter in escapes ? escapes[letter] : letter)
	}
	return "\\&" result
}

function add(line) {
	body = body line "\n"
}

function add_row(row,    term) {
	if (section == "EXAMPLES" || !match(row, /  +/)) {
		add(".PP\n.EX\n" escaped(row) "\n.EE")
		return
	}
	term = escaped(substr(row, 1, RSTART - 1))
	add(".TP\n" (section == "COMMANDS" ? "\\fBtare\\-" term "\\fR(1)" : "\\fB" term "\\fR"))
	add(escaped(substr(row, RSTART + RLENGTH)))
}

BEGIN {
	escapes["\\"] = "\\e"
	escapes["-"] = "\\-"
	escapes["'"] = "\\(aq"
}

/^usage: / { usage = substr($0, 8); next }
/^[A-Z][A-Za-z ]*:$/ { section = toupper(substr($0, 1, length($0) - 1)); add(".SH " section); next }
/^ / { sub(/^ +/, ""); add_row($0); next }
/./ && summary == "" { summary = $0; next }
/./ { add(".PP\n" escaped($0)) }

END {
	sub(/^tare /, "", summary)
	sub(/\.$/, "", summary)
	print ".TH " toupper(name) " 1 \"\" \"" version "\" \"tare manual\""
	print ".SH NAME\n" name " \\- " escaped(tolower(substr(summary, 1, 1)) substr(summary, 2))
	print ".SH SYNOPSIS\n" escaped(usage)
	printf "%s", body
}
