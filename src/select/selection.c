#include "zarrfs/select/selection.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

void zf_selection_clear(ZfSelection *selection)
{
	g_clear_pointer(&selection->group, g_free);
	g_clear_pointer(&selection->variables, g_ptr_array_unref);
	g_clear_pointer(&selection->ranges, g_ptr_array_unref);
}

bool zf_parse_group(ZfSelection *selection, const char *text, GError **error)
{
	g_free(selection->group);
	selection->group = zf_trimmed(text);
	return selection->group || zf_fail(error, USAGE, "no group is named");
}

bool zf_parse_vars(ZfSelection *selection, const char *text, GError **error)
{
	GPtrArray *names = zf_split_list(text);
	bool has_names = names->len > 0;

	if (selection->variables)
		g_ptr_array_extend_and_steal(selection->variables, names);
	else
		selection->variables = names;
	return has_names || zf_fail(error, USAGE, "no variable is named");
}

static void free_range(void *data)
{
	ZfRange *range = data;

	g_free(range->item);
	g_free(range->dimension);
	g_free(range->from);
	g_free(range->to);
	g_free(range);
}

static bool is_index(const char *text)
{
	return !text || g_ascii_string_to_signed(text, 10, -INT64_MAX, INT64_MAX - 1, NULL, NULL);
}

static bool parse_range(ZfRange *range, GError **error)
{
	g_auto(GStrv) sides = g_strsplit(range->item, "=", 2);
	g_auto(GStrv) ends = g_strsplit(sides[1] ? sides[1] : "", "..", -1);

	range->dimension = zf_trimmed(sides[0]);
	if (!range->dimension || !ends[0] || g_strv_length(ends) > 2 || strstr(range->item, "..."))
		return zf_fail(error, USAGE, "\"%s\" is not DIMENSION=VALUE or DIMENSION=FROM..TO",
		               range->item);
	range->is_single = !ends[1];
	range->from = zf_trimmed(ends[0]);
	range->to = zf_trimmed(ends[1]);
	return !range->is_by_index || (is_index(range->from) && is_index(range->to)) ||
	       zf_fail(error, USAGE, "\"%s\" is not an index such as 3, or a range such as 0..743",
	               sides[1]);
}

static bool add_ranges(ZfSelection *selection, const char *text, bool is_by_index, GError **error)
{
	g_autoptr(GPtrArray) items = zf_split_list(text);
	g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);

	if (!selection->ranges)
		selection->ranges = g_ptr_array_new_with_free_func(free_range);
	ZF_EACH (char, item, items) {
		ZfRange *range = g_new(ZfRange, 1);

		*range = (ZfRange){ g_strdup(item), .is_by_index = is_by_index };
		g_ptr_array_add(selection->ranges, range);
		if (!parse_range(range, error))
			return false;
		if (!g_hash_table_add(named, range->dimension))
			return zf_fail(error, USAGE, "\"%s\" is named twice", range->dimension);
	}
	return items->len > 0 || zf_fail(error, USAGE, "no dimension is named");
}

bool zf_parse_isel(ZfSelection *selection, const char *text, GError **error)
{
	return add_ranges(selection, text, true, error);
}

bool zf_parse_sel(ZfSelection *selection, const char *text, GError **error)
{
	return add_ranges(selection, text, false, error);
}
