#include "zarrfs/base/io.h"

#include <errno.h>

ssize_t zf_read_at(int file, void *data, size_t size, uint64_t offset)
{
	size_t done = 0;

	for (ssize_t got = 1; done < size && got > 0; done += got)
		if ((got = TEMP_FAILURE_RETRY(pread(file, (char *)data + done, size - done,
		                                    (off_t)(offset + done)))) < 0)
			return -1;
	return (ssize_t)done;
}

bool zf_write_at(int file, const void *data, size_t size, uint64_t offset)
{
	ssize_t written;

	for (size_t done = 0; done < size; done += written)
		if ((written = TEMP_FAILURE_RETRY(pwrite(file, (const char *)data + done,
		                                         size - done, (off_t)(offset + done)))) <=
		    0)
			return false;
	return true;
}
