#include "zarrfs/select/kinds.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/text_file.h"
#include "zarrfs/base/util.h"

void zf_selection_clear(ZfSelection *selection)
{
	g_clear_pointer(&selection->group, g_free);
	g_clear_pointer(&selection->variables, g_ptr_array_unref);
	g_clear_pointer(&selection->steps, g_ptr_array_unref);
	if (selection->text)
		g_string_free(g_steal_pointer(&selection->text), true);
}

void zf_selection_note(ZfSelection *selection, const char *name, const char *value)
{
	g_autofree char *word =
	        zf_matches("^[\\w.,:=/@+-]+$", value) ? g_strdup(value) : g_shell_quote(value);

	if (!selection->text)
		selection->text = g_string_new(NULL);
	g_string_append_printf(selection->text, " --%s %s", name, word);
}

char *zf_selection_read_file(ZfSelection *selection, const char *path, GError **error)
{
	g_autofree char *whole = g_path_is_absolute(path)
	                                 ? g_strdup(path)
	                                 : g_build_filename(selection->base, path, NULL);
	g_autofree char *text = zf_read_text(whole, "the file", error);

	selection->has_read_files = true;
	if (text && !g_utf8_validate(text, -1, NULL))
		return zf_fail_null(
		        error, USAGE,
		        "the file is not in UTF-8; a spreadsheet calls that \"CSV UTF-8\"");
	return text ? g_strdup(text + (g_str_has_prefix(text, "\uFEFF") ? strlen("\uFEFF") : 0))
	            : NULL;
}

static const char *translate(const ZfSelection *selection, const char *name, bool is_backward)
{
	for (guint i = 0, count = selection->steps ? selection->steps->len : 0; i < count; i++) {
		const ZfStep *step = selection->steps->pdata[is_backward ? count - 1 - i : i];

		for (guint t = 0; step->kind->renames && t < step->terms->len; t++) {
			const ZfTerm *term = step->terms->pdata[t];
			const char *names[] = { term->name, zf_term_first(term)->from };

			if (zf_is(name, names[is_backward])) {
				name = names[!is_backward];
				break;
			}
		}
	}
	return name;
}

const char *zf_selection_new_name(const ZfSelection *selection, const char *name)
{
	return translate(selection, name, false);
}

bool zf_parse_group(ZfSelection *selection, const char *text, GError **error)
{
	g_free(selection->group);
	selection->group = zf_trimmed(text);
	return selection->group || zf_fail(error, USAGE, "no group is named");
}

/* Variables are chosen before any step, and so under the names that they had then. */
bool zf_parse_vars(ZfSelection *selection, const char *text, GError **error)
{
	g_autoptr(GPtrArray) paths = zf_split_list(text);

	if (!selection->variables)
		selection->variables = g_ptr_array_new_with_free_func(g_free);
	ZF_EACH (char, path, paths) {
		const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

		zf_add_printf(selection->variables, "%.*s%s", (int)(name - path), path,
		              translate(selection, name, true));
	}
	return paths->len > 0 || zf_fail(error, USAGE, "no variable is named");
}

static void free_item(void *data)
{
	ZfItem *item = data;

	g_free(item->from);
	g_free(item->to);
	g_free(item->stride);
	g_free(item);
}

static void free_term(void *data)
{
	ZfTerm *term = data;

	g_free(term->text);
	g_free(term->name);
	g_ptr_array_unref(term->items);
	g_free(term);
}

static void free_step(void *data)
{
	ZfStep *step = data;

	if (step->data)
		step->kind->free_data(step->data);
	g_ptr_array_unref(step->terms);
	g_free(step);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfStep, free_step)

static ZfStep *new_step(const ZfStepKind *kind)
{
	ZfStep step = { .kind = kind, .terms = g_ptr_array_new_with_free_func(free_term) };

	return g_memdup2(&step, sizeof step);
}

static void add_step(ZfSelection *selection, ZfStep *step)
{
	if (!selection->steps)
		selection->steps = g_ptr_array_new_with_free_func(free_step);
	g_ptr_array_add(selection->steps, step);
}

static ZfTerm *add_term(ZfStep *step, const char *text, size_t name_length)
{
	ZfTerm *term = g_new(ZfTerm, 1);

	*term = (ZfTerm){ .text = g_strdup(text),
		          .name = g_strstrip(g_strndup(text, name_length)),
		          .items = g_ptr_array_new_with_free_func(free_item) };
	g_ptr_array_add(step->terms, term);
	return term;
}

static bool fail_form(const ZfStep *step, const char *text, GError **error)
{
	return zf_fail_quoting(error, "an item", text, "not %s", step->kind->form);
}

static bool is_index(const char *text, int64_t least)
{
	return !text || g_ascii_string_to_signed(text, 10, least, INT64_MAX - 1, NULL, NULL);
}

/* "1...2" may end at .2 or begin at 1., whereas "0....6" is a stride with no end. */
static bool has_three_dots(const char *text)
{
	for (; (text = strstr(text, "..")); text += strspn(text, "."))
		if (strspn(text, ".") % 2 != 0)
			return true;
	return false;
}

static bool add_item(const ZfStep *step, ZfTerm *term, const char *text, const char *written,
                     GError **error)
{
	g_auto(GStrv) parts = g_strsplit(text, "..", -1);
	guint count = g_strv_length(parts);
	ZfItem *item = g_new(ZfItem, 1);

	*item = (ZfItem){ .is_single = count == 1,
		          .from = zf_trimmed(parts[0]),
		          .to = count > 1 ? zf_trimmed(parts[1]) : NULL,
		          .stride = count > 2 ? zf_trimmed(parts[2]) : NULL };
	g_ptr_array_add(term->items, item);
	if (count == 0 || count > (step->kind->takes_ranges ? 3 : 1) ||
	    (count == 3 && !item->stride) || has_three_dots(text) ||
	    (step->kind->renames && term->items->len > 1))
		return fail_form(step, written, error);
	return !step->kind->takes_indices ||
	       (is_index(item->from, -INT64_MAX) && is_index(item->to, -INT64_MAX) &&
	        is_index(item->stride, 1)) ||
	       zf_fail_quoting(error, "an item", text,
	                       "not an index such as 3, or a range such as 0..743 or 0..743..6");
}

/* Each line is one value, whatever dots and commas it has. */
static bool add_lines(ZfSelection *selection, ZfTerm *term, const char *path, GError **error)
{
	g_autofree char *text = zf_selection_read_file(selection, path, error);
	guint before = term->items->len;
	char *rest;

	if (!text)
		return false;
	term->is_from_file = true;
	for (char *line = strtok_r(text, "\r\n", &rest); line;
	     line = strtok_r(NULL, "\r\n", &rest)) {
		ZfItem item = { .is_single = true, .from = zf_trimmed(line) };

		if (item.from)
			g_ptr_array_add(term->items, g_memdup2(&item, sizeof item));
		if (term->items->len > ZF_MOST_IN_FILE)
			return zf_fail(error, USAGE, "the file is past the limit of %d lines",
			               ZF_MOST_IN_FILE);
	}
	return term->items->len > before || zf_fail(error, USAGE, "the file is empty");
}

/* A word without "=" continues the list before it. */
bool zf_selection_add_terms(ZfSelection *selection, const ZfStepKind *kind, const char *text,
                            GError **error)
{
	g_autoptr(GPtrArray) words = zf_split_list(text);
	g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(ZfStep) step = new_step(kind);
	ZfTerm *term = NULL;

	if (words->len == 0)
		return zf_fail(error, USAGE, "no dimension is named");
	if (words->len > ZF_MOST_LISTED)
		return zf_fail(error, USAGE, "%u values are past the limit of %d in a list",
		               words->len, ZF_MOST_LISTED);
	ZF_EACH (char, word, words) {
		const char *equals = strchr(word, '=');

		term = equals ? add_term(step, word, equals - word) : term;
		if (!term || !*term->name)
			return fail_form(step, word, error);
		if (equals && !g_hash_table_add(named, term->name))
			return zf_fail_quoting(error, "an item", term->name, "named twice");

		const char *item = equals ? equals + 1 + strspn(equals + 1, " ") : word;

		if (*item == '@' && kind->takes_files && selection->base) {
			if (!add_lines(selection, term, item + 1, error))
				return zf_fail_as_it_is(error);
		} else if (!add_item(step, term, item, word, error)) {
			return false;
		}
	}
	add_step(selection, g_steal_pointer(&step));
	return true;
}

const ZfTerm *zf_selection_add_name(ZfSelection *selection, const ZfStepKind *kind,
                                    const char *text)
{
	ZfStep *step = new_step(kind);

	add_step(selection, step);
	return add_term(step, text, strlen(text));
}

void zf_selection_add_data(ZfSelection *selection, const ZfStepKind *kind, void *data)
{
	ZfStep *step = new_step(kind);

	step->data = data;
	add_step(selection, step);
}

bool zf_fail_in_term(const ZfTerm *term, GError **error)
{
	g_prefix_error(error, "%s%s: ", term->text, term->items->len > 1 ? ",..." : "");
	return false;
}
