// A Node-API addon whose one function queues a job. It declares what it uses, so that it builds without Node's headers.
#include <stddef.h>
#include <unistd.h>

typedef void *Handle;
int napi_create_string_utf8(Handle env, const char *text, size_t length, Handle *string);
int napi_create_function(Handle env, const char *name, size_t length, Handle (*call)(Handle, Handle), void *data,
                         Handle *function);
int napi_create_async_work(Handle env, Handle resource, Handle name, void (*execute)(Handle, void *),
                           void (*complete)(Handle, int, void *), void *data, Handle *work);
int napi_queue_async_work(Handle env, Handle work);
Handle napi_register_module_v1(Handle env, Handle exports);

static void resize_image(Handle env, void *data) {
  (void)env, (void)data;
  usleep(1000);
}

static Handle resize(Handle env, Handle call) {
  (void)call;
  Handle name, work;
  napi_create_string_utf8(env, "resize", 6, &name);
  napi_create_async_work(env, NULL, name, resize_image, NULL, NULL, &work);
  napi_queue_async_work(env, work);
  return NULL;
}

Handle napi_register_module_v1(Handle env, Handle exports) {
  napi_create_function(env, "resize", 6, resize, NULL, &exports);
  return exports;
}
