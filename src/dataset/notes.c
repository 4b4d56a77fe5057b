#include "zarrfs/dataset/notes.h"

#include "zarrfs/base/util.h"
#include "zarrfs/view/classic/schema.h"

#define SUBJECTS_SHOWN 3
#define WARNINGS_LOGGED 50 /* kinds of them; a store could be written to have millions */

typedef struct {
	GString *subjects;
	const char *text; /* from the colon on; empty if the line has none */
} Group;

static void add_grouped(GPtrArray *grouped, const GPtrArray *lines)
{
	g_autoptr(GHashTable) by_text = g_hash_table_new(g_str_hash, g_str_equal),
	                      seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(g_free);

	ZF_EACH (char, line, lines) {
		const char *colon = strstr(line, ": "), *text = colon ? colon : strchr(line, 0);
		Group *group = colon ? g_hash_table_lookup(by_text, text) : NULL;

		if (!g_hash_table_add(seen, line))
			continue;
		if (group) {
			g_string_append(group->subjects, ", ");
		} else {
			group = g_memdup2(&(Group){ g_string_new(NULL), text }, sizeof *group);
			g_hash_table_insert(by_text, (void *)text, group);
			g_ptr_array_add(groups, group);
		}
		g_string_append_len(group->subjects, line, text - line);
	}
	ZF_EACH (Group, group, groups) {
		g_ptr_array_add(grouped,
		                zf_printable(g_string_append(group->subjects, group->text)->str));
		g_string_free(group->subjects, true);
	}
}

/* A doubt about values goes before an omission, which a user finds out in any case. */
GPtrArray *zf_list_notes(const ZfGeneration *generation, const ZfSubset *subset,
                         size_t *warning_count)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) warnings = g_ptr_array_new(), notes = g_ptr_array_new(),
	                     of_classic = g_ptr_array_new_with_free_func(g_free);

	ZF_EACH (ZfStoreState, state, generation->sources.states)
		if (state->container.warning)
			g_ptr_array_add(warnings, state->container.warning);
	g_ptr_array_extend(warnings, subset->dataset->warnings, NULL, NULL);
	g_ptr_array_extend(warnings, subset->model->warnings, NULL, NULL);
	g_ptr_array_extend(warnings, subset->dataset->omissions, NULL, NULL);
	add_grouped(lines, warnings);
	*warning_count = lines->len;

	zf_schema_note_omissions(subset->model, of_classic);
	g_ptr_array_extend(notes, subset->dataset->notes, NULL, NULL);
	g_ptr_array_extend(notes, subset->model->notes, NULL, NULL);
	g_ptr_array_extend(notes, of_classic, NULL, NULL);
	add_grouped(lines, notes);
	return lines;
}

char *zf_shorten_note(const char *line)
{
	const char *text = strstr(line, ": "), *cut = NULL;
	size_t count = 1;

	for (const char *at = line; text && (at = strstr(at, ", ")) && at < text; at++)
		if (count++ == SUBJECTS_SHOWN)
			cut = at;
	return count <= SUBJECTS_SHOWN + 1
	               ? g_strdup(line)
	               : g_strdup_printf("%.*s and %zu more%s", (int)(cut - line), line,
	                                 count - SUBJECTS_SHOWN, text);
}

void zf_log_warnings(const GPtrArray *lines, size_t count, ZfLog *log, const char *prefix)
{
	for (size_t i = 0; i < MIN(count, WARNINGS_LOGGED); i++) {
		g_autofree char *line = zf_shorten_note(lines->pdata[i]);

		zf_log(log, ZF_LOG_WARNING, "%s%s", prefix, line);
	}
	if (count > WARNINGS_LOGGED)
		zf_log(log, ZF_LOG_WARNING, "%s%zu more warnings are in .zarrfs/notes.txt", prefix,
		       count - WARNINGS_LOGGED);
}
