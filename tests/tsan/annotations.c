/*
 * Debian's GLib is built without ThreadSanitizer and locks with bare futexes, which the sanitizer
 * cannot see. The linker sends each call named in a WRAP line here, where its ordering is stated.
 */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

/* clang-format off */
/* NOLINTBEGIN(bugprone-reserved-identifier): the linker sets the names */
#define WRAP(Type, name, ...) \
	Type __real_##name(__VA_ARGS__); \
	Type __wrap_##name(__VA_ARGS__); \
	Type __wrap_##name(__VA_ARGS__)

WRAP(void, g_mutex_lock, GMutex *mutex)
{
	__real_g_mutex_lock(mutex);
	__tsan_acquire(mutex);
}

WRAP(void, g_mutex_unlock, GMutex *mutex)
{
	__tsan_release(mutex);
	__real_g_mutex_unlock(mutex);
}

WRAP(void, g_cond_wait, GCond *cond, GMutex *mutex)
{
	__tsan_release(mutex);
	__real_g_cond_wait(cond, mutex);
	__tsan_acquire(mutex);
}

WRAP(gboolean, g_cond_wait_until, GCond *cond, GMutex *mutex, gint64 time)
{
	__tsan_release(mutex);
	gboolean was_woken = __real_g_cond_wait_until(cond, mutex, time);
	__tsan_acquire(mutex);
	return was_woken;
}

WRAP(void, g_rw_lock_reader_lock, GRWLock *lock)
{
	__real_g_rw_lock_reader_lock(lock);
	__tsan_acquire(lock);
}

WRAP(void, g_rw_lock_reader_unlock, GRWLock *lock)
{
	__tsan_release(lock->i);
	__real_g_rw_lock_reader_unlock(lock);
}

WRAP(void, g_rw_lock_writer_lock, GRWLock *lock)
{
	__real_g_rw_lock_writer_lock(lock);
	__tsan_acquire(lock);
	__tsan_acquire(lock->i); /* what the readers did */
}

WRAP(void, g_rw_lock_writer_unlock, GRWLock *lock)
{
	__tsan_release(lock);
	__real_g_rw_lock_writer_unlock(lock);
}

static void *acquired(void *item)
{
	if (item)
		__tsan_acquire(item);
	return item;
}

WRAP(void, g_async_queue_push, GAsyncQueue *queue, void *item)
{
	__tsan_release(item);
	__real_g_async_queue_push(queue, item);
}

WRAP(void *, g_async_queue_pop, GAsyncQueue *queue)
{
	return acquired(__real_g_async_queue_pop(queue));
}

WRAP(void *, g_async_queue_try_pop, GAsyncQueue *queue)
{
	return acquired(__real_g_async_queue_try_pop(queue));
}

typedef struct {
	GOnce *once;
	GThreadFunc function;
	void *argument;
} Once;

static void *run_once(void *data)
{
	const Once *call = data;
	void *result = call->function(call->argument);

	__tsan_release(call->once);
	return result;
}

WRAP(void *, g_once_impl, GOnce *once, GThreadFunc function, void *argument)
{
	void *result = __real_g_once_impl(once, run_once, &(Once){ once, function, argument });

	__tsan_acquire(once);
	return result;
}

/* Whoever drops the last reference comes after all who dropped one before. */
static _Thread_local GDestroyNotify clear_box;

static void acquire_and_clear(void *box)
{
	acquired(box);
	if (clear_box)
		clear_box(box);
}

WRAP(void, g_atomic_rc_box_release_full, void *box, GDestroyNotify clear)
{
	__tsan_release(box);
	clear_box = clear;
	__real_g_atomic_rc_box_release_full(box, acquire_and_clear);
}

/* A slice hides which bytes it is cut from, so all of them share one clock. */
static char all_bytes;

typedef struct {
	GDestroyNotify free;
	void *data;
} Disposal;

static void acquire_and_dispose(void *data)
{
	__tsan_acquire(&all_bytes);

	g_autofree Disposal *disposal = data;

	disposal->free(disposal->data);
}

WRAP(GBytes *, g_bytes_new_with_free_func, const void *bytes, gsize size, GDestroyNotify free, void *data)
{
	return __real_g_bytes_new_with_free_func(bytes, size, acquire_and_dispose,
	                                         g_memdup2(&(Disposal){ free, data }, sizeof(Disposal)));
}

WRAP(void, g_bytes_unref, GBytes *bytes)
{
	__tsan_release(&all_bytes);
	__real_g_bytes_unref(bytes);
}

/*
 * GLib's own allocations and copies are ordered by locks that are out of sight. OpenSSL decodes a
 * shared certificate's extensions once, and publishes them by an atomic store that is too.
 */
const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void)
{
	return "called_from_lib:libglib-2.0.so\n"
	       "race:libcrypto.so\n";
}
/* NOLINTEND(bugprone-reserved-identifier) */
