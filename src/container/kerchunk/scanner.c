#include "zarrfs/container/kerchunk/scanner.h"

#include <inttypes.h>
#include <stdio.h>

#include "zarrfs/base/error.h"

#define LONGEST_VALUE (256 * ZF_MIB)

bool zf_scan_expected(ZfScanner *scanner, const char *what)
{
	if (!scanner->error)
		zf_set_error(&scanner->error, INVALID, "%s was expected at byte %" PRIu64 "%s",
		             what, scanner->passed - (scanner->end - scanner->at),
		             scanner->at == scanner->end ? ", where the text ends" : "");
	return false;
}

static bool has_more(ZfScanner *scanner)
{
	size_t size;

	if (scanner->error || scanner->at < scanner->end)
		return !scanner->error;
	if (!zf_text_source_next(scanner->source, &scanner->at, &size, &scanner->error)) {
		scanner->end = scanner->at;
		return false;
	}
	scanner->end = scanner->at + size;
	scanner->passed += size;
	return true;
}

static int next_byte(ZfScanner *scanner)
{
	return has_more(scanner) ? (unsigned char)*scanner->at++ : EOF;
}

int zf_scan_peek(ZfScanner *scanner)
{
	while (has_more(scanner) && g_ascii_isspace(*scanner->at))
		scanner->at++;
	return has_more(scanner) ? (unsigned char)*scanner->at : EOF;
}

bool zf_scan_skip(ZfScanner *scanner, char character)
{
	bool is_next = zf_scan_peek(scanner) == (unsigned char)character;

	if (is_next)
		scanner->at++;
	return is_next;
}

static bool has_room(ZfScanner *scanner, const GString *out)
{
	return out->len <= LONGEST_VALUE ||
	       zf_fail(&scanner->error, UNSUPPORTED, "a value is past the limit of 256 MiB");
}

static bool scan_code_unit(ZfScanner *scanner, gunichar *unit)
{
	*unit = 0;
	for (int i = 0; i < 4; i++) {
		int digit = g_ascii_xdigit_value((char)next_byte(scanner));

		if (digit < 0)
			return zf_scan_expected(scanner, "a hexadecimal digit");
		*unit = *unit << 4 | digit;
	}
	return true;
}

/* Python writes a byte that is no text as a lone surrogate, from \udc80 on. */
static bool scan_escape(ZfScanner *scanner, GString *out)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	int letter = next_byte(scanner);
	const char *simple = letter > 0 ? strchr(letters, letter) : NULL;
	gunichar unit, low;

	if (simple)
		return g_string_append_c(out, meanings[simple - letters]);
	if (letter != 'u' || !scan_code_unit(scanner, &unit))
		return zf_scan_expected(scanner, "an escape");
	if (unit >> 7 == 0xDC80 >> 7)
		return g_string_append_c(out, (char)unit);
	if (unit >> 10 != 0xD800 >> 10)
		return g_string_append_unichar(out, unit);
	if (next_byte(scanner) != '\\')
		return zf_scan_expected(scanner, "the second half of a surrogate pair");
	if (next_byte(scanner) != 'u' || !scan_code_unit(scanner, &low) ||
	    low >> 10 != 0xDC00 >> 10)
		return zf_scan_expected(scanner, "the second half of a surrogate pair");
	return g_string_append_unichar(out, 0x10000 + ((unit & 0x3FF) << 10 | (low & 0x3FF)));
}

bool zf_scan_string(ZfScanner *scanner, GString *out)
{
	g_string_truncate(out, 0);
	if (!zf_scan_skip(scanner, '"'))
		return zf_scan_expected(scanner, "a string");
	while (has_more(scanner) && has_room(scanner, out)) {
		const char *start = scanner->at, *at = start;

		while (at < scanner->end && *at != '"' && *at != '\\')
			at++;
		g_string_append_len(out, start, at - start);
		scanner->at = at + (at < scanner->end);
		if (at < scanner->end && *at == '"')
			return true;
		if (at < scanner->end && !scan_escape(scanner, out))
			return false;
	}
	return zf_scan_expected(scanner, "the end of a string");
}

/* Only brackets and quotes are followed. Whoever uses the text parses it. */
bool zf_scan_text(ZfScanner *scanner, GString *out)
{
	bool is_quoted = false, is_escaped = false;
	size_t depth = 0;

	g_string_truncate(out, 0);
	for (zf_scan_peek(scanner); has_more(scanner) && has_room(scanner, out); scanner->at++) {
		char c = *scanner->at;
		bool closes = c == ']' || c == '}';

		if (!is_quoted && depth == 0 && (closes || c == ',' || g_ascii_isspace(c)))
			return out->len > 0 || zf_scan_expected(scanner, "a value");
		g_string_append_c(out, c);
		if (!is_quoted)
			depth += (c == '[' || c == '{') - closes;
		is_quoted ^= c == '"' && !is_escaped;
		is_escaped = is_quoted && c == '\\' && !is_escaped;
	}
	return zf_scan_expected(scanner, "the end of a value");
}

bool zf_scan_member(ZfScanner *scanner, bool is_first, GString *key)
{
	if (is_first && !zf_scan_skip(scanner, '{'))
		return zf_scan_expected(scanner, "an object");
	if (zf_scan_skip(scanner, '}'))
		return false;
	if (!is_first && !zf_scan_skip(scanner, ','))
		return zf_scan_expected(scanner, "a comma");
	return zf_scan_string(scanner, key) &&
	       (zf_scan_skip(scanner, ':') || zf_scan_expected(scanner, "a colon"));
}
