/* Mistakes are error codes. Its argument is city.toml. */
#include <math.h>

#include "check.h"

/* Calls each function that takes a handle, with zero for all else. `.ci/c` writes the calls from the header.
 * With live handles, which CITYRP_OK stands for, each may do anything but panic. */
static void call_each(cityrp_status expected, cityrp_schema schema, cityrp_server server, cityrp_client client) {
    const cityrp_value value = cityrp_nil();
    const cityrp_world world = server.world;
#define CALL(call) \
    if (expected != CITYRP_OK) IS(expected, call); \
    else if (!strstr(#call, "_free(")) CHECK((call) != CITYRP_ERROR_PANIC);
#include "calls.inc"
}

int main(int count, char **arguments) {
    cityrp_schema schema, no_schema = {0};
    cityrp_server server, heir, no_server = {{0}};
    cityrp_client client, no_client = {{0}};
    cityrp_entity thing, gone;
    cityrp_entities entities;
    cityrp_key any, price, bell, unknown;
    cityrp_value value, loop = {.kind = CITYRP_LIST, .len = 1};
    cityrp_query query = {{0}, 0, 0, 0};
    cityrp_event event;

    CHECK(count == 2 && !*cityrp_error_message());
    IS(CITYRP_ERROR_NULL, cityrp_schema_load(NULL, &schema));
    IS(CITYRP_ERROR_NULL, cityrp_schema_parse("", NULL));
    IS(CITYRP_ERROR_ARGUMENT, cityrp_schema_parse("\xff", &schema));
    IS(CITYRP_ERROR_SCHEMA, cityrp_schema_load("missing.toml", &schema));
    CHECK(strstr(cityrp_error_message(), "missing.toml") != NULL);
    IS(CITYRP_ERROR_SCHEMA, cityrp_schema_parse("var = [{ name = 'a', client_owned = true }]", &schema));
    OK(cityrp_schema_load(arguments[1], &schema));
    IS(CITYRP_ERROR_ARGUMENT, cityrp_server_new(schema, &(cityrp_server_config){.features = "wings"}, &server));
    IS(CITYRP_ERROR_ARGUMENT, cityrp_client_new(NULL, &(cityrp_client_config){.call_timeout = -1}, &client));
    IS(CITYRP_ERROR_NULL, cityrp_client_new(NULL, &(cityrp_client_config){.credentials_len = 1}, &client));
    IS(CITYRP_ERROR_NULL, cityrp_client_new(&no_schema, NULL, &client));
    IS(CITYRP_ERROR_NULL, cityrp_client_new(NULL, NULL, NULL));
    OK(cityrp_server_new(schema, NULL, &server));
    OK(cityrp_client_new(&schema, NULL, &client));

    /* A null result changes nothing. */
    IS(CITYRP_ERROR_NULL, cityrp_server_spawn(server, NULL, NULL));
    OK(cityrp_list_entities(server.world, NULL, &entities));
    CHECK(entities.len == 0);

    OK(cityrp_server_spawn(server, NULL, &gone));
    OK(cityrp_server_despawn(server, gone));
    OK(cityrp_server_spawn(server, NULL, &thing));
    OK(cityrp_find_key(server.world, "thing.any", &any));
    OK(cityrp_find_key(server.world, "thing.price", &price));
    OK(cityrp_find_key(server.world, "city.bell", &bell));
    IS(CITYRP_ERROR_UNKNOWN, cityrp_find_key(server.world, "thing.prize", &unknown));
    IS(CITYRP_ERROR_UNKNOWN, cityrp_get(server.world, thing, 12345, &value));
    IS(CITYRP_ERROR_UNKNOWN, cityrp_server_spawn(server, "window", &gone));
    IS(CITYRP_ERROR_NULL, cityrp_get(server.world, thing, 0, &value));
    IS(CITYRP_ERROR_NULL, cityrp_get(server.world, CITYRP_NONE, any, &value));
    IS(CITYRP_ERROR_STALE, cityrp_get(server.world, gone, any, &value));
    IS(CITYRP_ERROR_STALE, cityrp_get(server.world, UINT64_MAX, any, &value));
    IS(CITYRP_ERROR_STALE, cityrp_get(server.world, 129, any, &value));
    IS(CITYRP_ERROR_STALE, cityrp_get(client.world, thing, any, &value));
    IS(CITYRP_ERROR_TARGET, cityrp_get(server.world, CITYRP_GLOBALS, any, &value));
    IS(CITYRP_ERROR_TARGET, cityrp_server_set_backed_up(server, thing, true));
    IS(CITYRP_ERROR_TARGET, cityrp_server_set(server, CITYRP_ME, any, cityrp_nil(), NULL));
    IS(CITYRP_ERROR_ROLE, cityrp_server_set(server, CITYRP_GLOBALS, bell, cityrp_text(""), NULL));
    IS(CITYRP_ERROR_VALUE, cityrp_server_set(server, thing, price, cityrp_int(-1), NULL));
    CHECK(strstr(cityrp_error_message(), "thing.price") != NULL);
    IS(CITYRP_EMPTY, cityrp_server_poll_event(server, &event));
    CHECK(strstr(cityrp_error_message(), "thing.price") != NULL);

    loop.items = &loop;
    IS(CITYRP_ERROR_VALUE, cityrp_server_set(server, thing, any, loop, NULL));
    IS(CITYRP_ERROR_VALUE, cityrp_server_set(server, thing, any, cityrp_reference(gone), NULL));
    IS(CITYRP_ERROR_NULL, cityrp_server_set(server, thing, any, cityrp_text(NULL), NULL));
    IS(CITYRP_ERROR_NULL, cityrp_server_set(server, thing, any, cityrp_list(NULL, 1), NULL));
    IS(CITYRP_ERROR_ARGUMENT, cityrp_server_set(server, thing, any, cityrp_table(&loop, SIZE_MAX), NULL));
    IS(CITYRP_ERROR_ARGUMENT, cityrp_server_set(server, thing, any, (cityrp_value){.kind = 99}, NULL));
    CHECK(cityrp_field(cityrp_table(NULL, 1), "a").kind == CITYRP_NIL && cityrp_field(loop, NULL).kind == CITYRP_NIL);

    IS(CITYRP_ERROR_ARGUMENT, cityrp_server_flush(server, NAN, NULL));
    IS(CITYRP_ERROR_ARGUMENT, cityrp_client_flush(client, INFINITY));
    IS(CITYRP_ERROR_ARGUMENT, cityrp_client_close(client, 99, NULL));
    IS(CITYRP_ERROR_IO, cityrp_server_tcp_listen(server, "no port", false, NULL));
    IS(CITYRP_ERROR_NULL, cityrp_client_receive(client, NULL, 1));
    IS(CITYRP_ERROR_DATAGRAM, cityrp_client_receive_datagram(client, "junk", 4, 0));
    IS(CITYRP_ERROR_NULL, cityrp_query_value(NULL, &value));
    query.world = server.world;
    IS(CITYRP_ERROR_STALE, cityrp_query_refuse(&query, "too late"));
    IS(CITYRP_ERROR_STALE, cityrp_client_flush((cityrp_client){server.world}, 0));

    call_each(CITYRP_OK, schema, server, client);
    call_each(CITYRP_ERROR_NULL, no_schema, no_server, no_client);
    OK(cityrp_client_free(client));
    OK(cityrp_server_free(server));
    OK(cityrp_server_new(schema, NULL, &heir));
    OK(cityrp_schema_free(schema));
    call_each(CITYRP_ERROR_STALE, schema, server, client);
    OK(cityrp_server_free(heir));
    return 0;
}
