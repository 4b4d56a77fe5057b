#include "zarrfs/base/pages.h"

#include <sys/mman.h>

#include "zarrfs/base/util.h"

#define MAPPING (64 * ZF_MIB) /* of addresses; memory comes only as they are touched */

void zf_pages_return(void *start, size_t size)
{
	if (size > 0)
		munmap(start, size);
}

void *zf_pages_take(ZfPages *pages, size_t size)
{
	ZF_LOCK_SCOPE(&pages->lock);

	if (size > pages->left) {
		size_t length = MAX(size, MAPPING);
		void *mapping = mmap(NULL, length, PROT_READ | PROT_WRITE,
		                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (mapping == MAP_FAILED)
			return NULL;
		madvise(mapping, length, MADV_HUGEPAGE);
		zf_pages_return(pages->next, pages->left);
		pages->next = mapping;
		pages->left = length;
	}
	pages->next += size;
	pages->left -= size;
	return pages->next - size;
}

void zf_pages_clear(ZfPages *pages)
{
	zf_pages_return(pages->next, pages->left);
	g_mutex_clear(&pages->lock);
}
