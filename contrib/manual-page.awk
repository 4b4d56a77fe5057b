# Prints the manual page: its template, with the options that "zarrfs --help" gives on the input.
#
#   zarrfs --help | awk -f manual-page.awk - zarrfs.1.in

FNR == NR && /^[A-Z][a-z ]+:$/ && !/^Usage/ {
	options = options ".SS " substr($0, 1, length($0) - 1) "\n"
}

FNR == NR && /^  -/ {
	gsub(/-/, "\\-")
	split(substr($0, 3), columns, /  +/)
	options = options ".TP\n.B " columns[1] "\n" columns[2] "\n"
}

FNR != NR {
	printf "%s", $0 == "@OPTIONS@" ? options : $0 "\n"
}
