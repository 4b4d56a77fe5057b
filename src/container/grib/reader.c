/* What the inventories of one dataset share. */
#include "zarrfs/container/grib/inventory.h"

void zf_grib_reader_init(ZfGribReader *reader)
{
	reader->signatures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	reader->heads = zf_kind_table_new((GDestroyNotify)g_bytes_unref);
	g_mutex_init(&reader->lock);
}

void zf_grib_reader_clear(ZfGribReader *reader)
{
	g_clear_pointer(&reader->heads, g_hash_table_destroy);
	g_hash_table_destroy(reader->signatures);
	g_mutex_clear(&reader->lock);
}

void zf_grib_reader_note_head(ZfGribReader *reader, const ZfGribField *field, GBytes *head)
{
	ZF_LOCK_SCOPE(&reader->lock);

	if (reader->heads)
		g_hash_table_insert(reader->heads, zf_field_kind(field), g_bytes_ref(head));
}
