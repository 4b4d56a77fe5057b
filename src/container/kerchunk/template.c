#include "zarrfs/container/kerchunk/template.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"
#define LONGEST_RESULT (16 * ZF_KIB)
#define MOST_OPERANDS 200 /* in all that one text leads to, which bounds the depth too */
#define MOST_ARGUMENTS 8

typedef struct {
	GHashTable *templates;
	GStringChunk *texts;
	unsigned operands;
	GError **error;
} Job;

typedef struct {
	Job *job;
	const char *text, *at; /* it may hold a password, so errors give only the place */
	const ZfBinding *bindings;
} Parser;

typedef ZfBinding Value; /* with no name */

static bool parse_level(Parser *parser, size_t level, Value *value);
static bool render(Job *job, const char *text, const ZfBinding *bindings, Value *value);

static bool fail(const Parser *parser, const char *why)
{
	return zf_fail(parser->job->error, UNSUPPORTED, "%s at character %td of a template", why,
	               parser->at - parser->text + 1);
}

static bool skip(Parser *parser, const char *token)
{
	parser->at += strspn(parser->at, " \t\n");

	bool is_next = g_str_has_prefix(parser->at, token);

	parser->at += is_next ? strlen(token) : 0;
	return is_next;
}

static const char *take(Parser *parser, size_t length)
{
	parser->at += length;
	return g_string_chunk_insert_len(parser->job->texts, parser->at - length, (gssize)length);
}

static const char *take_word(Parser *parser)
{
	skip(parser, "");
	return take(parser, strspn(parser->at, NAME_CHARACTERS));
}

static void append(GString *out, const Value *value)
{
	if (value->text)
		g_string_append(out, value->text);
	else
		g_string_append_printf(out, "%" PRId64, value->number);
}

static bool keep(const Parser *parser, const GString *text, Value *value)
{
	*value = (Value){ .text = g_string_chunk_insert(parser->job->texts, text->str) };
	return text->len <= LONGEST_RESULT ||
	       fail(parser, "the result is past the limit of 16 KiB");
}

static bool parse_call(Parser *parser, const char *template, Value *value)
{
	ZfBinding arguments[MOST_ARGUMENTS];
	size_t count = 0;

	for (; !skip(parser, ")"); count++) {
		if (count == MOST_ARGUMENTS || (count > 0 && !skip(parser, ",")))
			return fail(parser, "a closing bracket is expected");

		const char *name = take_word(parser);

		if (!*name || !skip(parser, "="))
			return fail(parser, "NAME= is expected");
		if (!parse_level(parser, 0, &arguments[count]))
			return false;
		arguments[count].name = name;
		arguments[count].outer = count ? &arguments[count - 1] : NULL;
	}
	return render(parser->job, template, count ? &arguments[count - 1] : NULL, value);
}

static bool parse_word(Parser *parser, Value *value)
{
	const char *word = take_word(parser);
	const char *template = g_hash_table_lookup(parser->job->templates, word);

	*value = (Value){ .text = template };
	if (g_ascii_string_to_signed(word, 10, 0, INT64_MAX, &value->number, NULL)) {
		value->text = NULL;
		return true;
	}
	for (const ZfBinding *binding = parser->bindings; binding; binding = binding->outer) {
		if (zf_is(binding->name, word)) {
			*value = *binding;
			return true;
		}
	}
	if (!template) {
		parser->at -= strlen(word);
		return fail(parser, "a number or a known name is expected");
	}
	return skip(parser, "(")
	               ? parse_call(parser, template, value)
	               : !strstr(template, "{{") || fail(parser, "arguments are expected");
}

/* Division rounds down, as in Python. */
static bool compute(const Parser *parser, char sign, Value *left, const Value *right)
{
	int64_t a = left->number, b = right->number;

	if (sign == '~' || (sign == '+' && left->text && right->text)) {
		g_autoptr(GString) joined = g_string_new(NULL);

		append(joined, left);
		append(joined, right);
		return keep(parser, joined, left);
	}
	if (left->text || right->text)
		return fail(parser, "arithmetic on text is not supported");
	if (sign == '/' || sign == '%') {
		if (b == 0 || a == INT64_MIN)
			return fail(parser, "there is a division by zero, or an overflow");

		bool rounds = a % b != 0 && (a < 0) != (b < 0);

		left->number = sign == '/' ? a / b - rounds : a % b + rounds * b;
		return true;
	}
	return !(sign == '+'   ? __builtin_add_overflow(a, b, &left->number)
	         : sign == '-' ? __builtin_sub_overflow(a, b, &left->number)
	                       : __builtin_mul_overflow(a, b, &left->number)) ||
	       fail(parser, "a number overflows");
}

static bool parse_operand(Parser *parser, Value *value)
{
	Value negated;

	if (++parser->job->operands > MOST_OPERANDS)
		return fail(parser, "the expression is past the limit of 200 operands");
	if (skip(parser, "-")) {
		*value = (Value){ 0 };
		return parse_operand(parser, &negated) && compute(parser, '-', value, &negated);
	}
	if (skip(parser, "("))
		return parse_level(parser, 0, value) &&
		       (skip(parser, ")") || fail(parser, "a closing bracket is expected"));
	if (!skip(parser, "'") && !skip(parser, "\""))
		return parse_word(parser, value);

	char ends[] = { parser->at[-1], '\\', '\0' };

	*value = (Value){ .text = take(parser, strcspn(parser->at, ends)) };
	ends[1] = '\0';
	return skip(parser, ends) || fail(parser, "a closing quote is expected");
}

/* From the operators that bind least to those that bind most. */
static bool parse_level(Parser *parser, size_t level, Value *value)
{
	static const char *const levels[][4] = { { "+", "-" }, { "~" }, { "*", "//", "%" } };
	Value right;

	if (level == G_N_ELEMENTS(levels))
		return parse_operand(parser, value);
	if (!parse_level(parser, level + 1, value))
		return false;
	for (const char *const *sign = levels[level]; *sign;) {
		if (!skip(parser, *sign))
			sign++;
		else if (parse_level(parser, level + 1, &right) &&
		         compute(parser, **sign, value, &right))
			sign = levels[level];
		else
			return false;
	}
	return true;
}

static bool render(Job *job, const char *text, const ZfBinding *bindings, Value *value)
{
	g_autoptr(GString) out = g_string_new(NULL);
	Parser parser = { .job = job, .text = text, .at = text, .bindings = bindings };

	if (strlen(text) > LONGEST_RESULT)
		return fail(&parser, "the text is past the limit of 16 KiB");
	if (strstr(text, "{%"))
		return fail(&parser, "statements are not supported");
	for (const char *opening; (opening = strstr(parser.at, "{{"));) {
		g_string_append_len(out, parser.at, opening - parser.at);
		parser.at = opening + strlen("{{");
		if (!parse_level(&parser, 0, value))
			return false;
		if (!skip(&parser, "}}"))
			return fail(&parser,
			            "only + - * // % and ~ are supported, and }} is expected");
		append(out, value);
	}
	return keep(&parser, g_string_append(out, parser.at), value);
}

char *zf_template_render(const char *text, GHashTable *templates, const ZfBinding *bindings,
                         GError **error)
{
	if (!strchr(text, '{'))
		return g_strdup(text);

	Job job = { .templates = templates, .texts = g_string_chunk_new(256), .error = error };
	Value value;
	char *result = render(&job, text, bindings, &value) ? g_strdup(value.text) : NULL;

	g_string_chunk_free(job.texts);
	return result;
}
